"""Reads Slack's payloads, which may be JSON of any shape, and escapes text for them."""

import re
from typing import Any

Json = dict[str, Any]

PLATFORM = "slack"
PRIVATE_ID = "private-"
"""Starts the id that we give to a private answer, for which Slack gives none."""


def record(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def records(value: object) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def string(source: object, *fields: str) -> str:
    """The first of these fields that holds any text."""
    values = (record(source).get(field) for field in fields)
    return next((value for value in values if value and isinstance(value, str)), "")


def escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def plain_text(text: str) -> Json:
    """A text object in which nothing is markup."""
    return {"type": "plain_text", "text": escape(text), "emoji": False}


def next_cursor(page: Json) -> str:
    return string(page.get("response_metadata"), "next_cursor")


def seconds(ts: str) -> float:
    return float(ts) if re.fullmatch(r"\d+(\.\d+)?", ts) else 0
