"""From the inbox to a command or a task."""
