"""Keeps what a feature has withheld from a message out of every later copy of that message."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from bot.messages import Incoming, Message
from bot.runtime.hooks import Hooks, Redact
from core.workspace import Workspace

Received = TypeVar("Received", bound=Incoming)


def redactor(hooks: Iterable[Hooks], workspace: Workspace) -> Redact:
    steps = [step for each in hooks if (step := each.redactor(workspace))]

    def redact(message: str, text: str) -> str:
        for step in steps:
            text = step(message, text)
        return text

    return redact


def with_quotes_redacted(
    hooks: Iterable[Hooks], workspace: Workspace, incoming: Received
) -> Received:
    given: Incoming = incoming
    if not (isinstance(given, Message) and given.quotes):
        return incoming
    redact = redactor(hooks, workspace)
    quotes = tuple(replace(each, text=redact(each.message, each.text)) for each in given.quotes)
    return replace(given, quotes=quotes)  # type: ignore[return-value]
