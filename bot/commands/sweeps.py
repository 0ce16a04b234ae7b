"""Starting the sweep that takes what a command withdrew out of the journal, in batches."""

from bot.commands.command import Caller, ChatCaller, CommandError
from memory.forgetting import sweeping

MOST_PENDING = 10
"""Sweeps of one person. Each adds a little to every request until it is done."""


def start_sweeps(caller: Caller) -> None:
    """Call this after recording a sweep. The bot does it in the background, and a shell at once."""
    store = caller.workspace.store
    if not isinstance(caller, ChatCaller):
        sweeping.finish(store)
        return
    if store.sweeps.claim(caller.person.id) > MOST_PENDING:
        # The command's transaction is rolled back.
        raise CommandError(
            "I am still working through your earlier changes to memory, so nothing changed. "
            "Try again in a minute."
        )
    sweeping.advance(store)  # In a small workspace, that is all of it.
