"""Finishes what forgetting, erasing and restoring began, between other work."""

import asyncio
from collections.abc import Callable
from functools import partial
from itertools import chain, repeat

from bot.runtime.hooks import Hooks
from bot.runtime.keyed_workers import KeyedWorkers
from core import threads
from core.workspace import Workspace
from memory.database import Database, wiping
from memory.database.batches import PAUSE
from memory.forgetting import sweeping


class Sweeper(Hooks):
    def __init__(self, workers: KeyedWorkers) -> None:
        self._workers = workers
        self._turn = asyncio.Lock()
        """One batch at a time for all workspaces, so that many sweeps cost no more than one."""

    def on_resume(self, workspace: Workspace, mine: Callable[[str], bool]) -> None:
        self.on_message(workspace)

    def on_message(self, workspace: Workspace) -> None:
        """It may have been a command, or the command line may have left work unfinished."""
        if sweeping.unfinished(workspace.store):
            self._workers.wake((workspace.name, None), partial(self._drain, workspace))

    async def _drain(self, workspace: Workspace) -> None:
        store = workspace.store
        for pause in chain(wiping.PAUSES, repeat(wiping.PAUSES[-1])):
            while store.sweeps.count():
                async with self._turn:
                    sweeping.advance(store)
                    await asyncio.sleep(PAUSE)
            async with workspace.wiping():
                if await _wipe(store.db):
                    return
            await asyncio.sleep(pause)


async def _wipe(db: Database) -> bool:
    if wiping.is_small(db):
        return wiping.attempt(db)
    try:
        return await threads.run(wiping.attempt, db)
    finally:
        db.interrupt()  # At a shutdown, this is what ends the thread.
