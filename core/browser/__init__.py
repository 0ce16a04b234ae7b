"""One Chromium for all, and the two calls that read and work its pages."""
