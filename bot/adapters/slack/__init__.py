"""Slack, through Bolt, by Socket Mode or over HTTP."""

from bot.adapters.slack.adapter import SlackAdapter
from bot.adapters.slack.setup import check, creation_link, manifest

__all__ = ["SlackAdapter", "check", "creation_link", "manifest"]
