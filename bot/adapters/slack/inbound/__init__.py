"""From what Slack sends to the bot's own terms."""
