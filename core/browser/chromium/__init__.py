"""Chromium's processes: starting them, and ending those that were left behind."""
