"""The service: chat platforms, routing, access, delivery, commands and settings."""
