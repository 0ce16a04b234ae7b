"""Slack, through Bolt and Socket Mode."""

from bot.adapters.slack.adapter import SlackAdapter
from bot.adapters.slack.setup import check, creation_link, manifest

__all__ = ["SlackAdapter", "check", "creation_link", "manifest"]
