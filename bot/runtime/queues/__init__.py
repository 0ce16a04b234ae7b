"""Putting messages into a workspace's inbox and outbox, and what guards them there."""
