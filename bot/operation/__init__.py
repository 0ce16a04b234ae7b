"""The process around the service: its life, locks, log, health and housekeeping."""
