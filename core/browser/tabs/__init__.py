"""A session's tabs: what happens in them, and how they are read."""
