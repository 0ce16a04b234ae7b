"""What a node does while it owns a workspace: holds its lease, takes its mail, and runs it."""
