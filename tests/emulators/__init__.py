"""Strict loopback stand-ins for the services that Worktop talks to."""
