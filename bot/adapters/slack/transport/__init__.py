"""How Slack reaches us: by Socket Mode or over HTTP, with the pages of an install."""
