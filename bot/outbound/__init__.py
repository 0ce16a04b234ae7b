"""From a task or a command to the chat."""
