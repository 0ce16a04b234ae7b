"""A person's own page, for a platform that has one. Features fill it, and an adapter draws it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from bot.messages import Address, Button, Person
from memory.scope import Scope

MOST_ITEMS = 12
"""The most that one section lists."""


@dataclass(frozen=True)
class Item:
    text: str
    """Plain text."""
    buttons: tuple[Button, ...] = ()
    """A press is delivered as one in the person's direct chat."""


@dataclass(frozen=True)
class Section:
    title: str
    items: Sequence[Item] = ()
    note: str = ""
    """A last line, such as where the rest is listed."""


@runtime_checkable
class Overviews(Protocol):
    """An `Intake` that has such pages."""

    async def overview(self, chat: Address, person: Person, scope: Scope) -> Sequence[Section]:
        """As seen from their direct chat, once what was accepted there has been dealt with."""
