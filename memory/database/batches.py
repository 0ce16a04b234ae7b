"""Long work in short transactions, so that neither the bot nor another process waits for it."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TypeVar

from memory.database import Database

T = TypeVar("T")

SECONDS = 0.02
"""How long one batch may take."""
PAUSE = 0.025
"""Seconds between batches. SQLite has no queue for its lock, so a writer retries this often."""


def batch(items: Iterable[T]) -> Iterator[T]:
    """The first item, and as many more as the caller deals with in the time of a batch."""
    end = time.monotonic() + SECONDS
    for item in items:
        yield item
        if time.monotonic() >= end:
            return


def in_batches(db: Database, items: Iterable[T], write: Callable[[T], object]) -> None:
    """Write each item, and pause between batches. It blocks, so it is not for the event loop."""
    rest = iter(items)
    for number, first in enumerate(rest):
        if number:
            time.sleep(PAUSE)
        with db.transaction():
            for item in batch(chain([first], rest)):
                write(item)
