"""From the bot's answers to what Slack shows."""
