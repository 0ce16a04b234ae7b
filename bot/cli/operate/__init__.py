"""Setting Worktop up, and looking after it."""
