"""The agent's JavaScript, and the helpers that it can call."""
