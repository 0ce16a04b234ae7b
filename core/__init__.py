"""The agent: its loop, context, model client, tools and learning. It knows no chat platform."""
