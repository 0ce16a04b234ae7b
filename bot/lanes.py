"""Work that runs in order within a key, and side by side across keys."""

import asyncio
import sqlite3
from collections.abc import Awaitable, Callable, Hashable

from memory.database import NewerDatabaseError

STORAGE_ERRORS = (sqlite3.DatabaseError, NewerDatabaseError)
"""A full disk, or a locked or damaged file. The work is still in its rows, so try again."""
_LONGEST_PAUSE = 30


class Lanes:
    """A lane's work is in the database. Its coroutine drains that, and exists only meanwhile."""

    def __init__(self, on_error: Callable[[Hashable, Exception], None]) -> None:
        self._on_error = on_error
        self._running: dict[Hashable, asyncio.Task[None]] = {}
        self._woken: set[Hashable] = set()
        self._closed = False

    def wake(self, key: Hashable, drain: Callable[[], Awaitable[None]]) -> None:
        self._woken.add(key)
        if key not in self._running and not self._closed:
            self._running[key] = asyncio.create_task(self._run(key, drain))

    def __len__(self) -> int:
        return len(self._running)

    async def wait(self, key: Hashable | None = None, *, timeout: float | None = None) -> None:
        """Until this lane is drained, or with no key, all that are running now."""
        if tasks := [task for own, task in self._running.items() if key in (None, own)]:
            await asyncio.wait(tasks, timeout=timeout)

    async def close(self) -> None:
        self._closed = True
        for task in self._running.values():
            task.cancel()
        await self.wait()

    async def _run(self, key: Hashable, drain: Callable[[], Awaitable[None]]) -> None:
        pause = 1
        try:
            while key in self._woken:
                self._woken.discard(key)
                try:
                    await drain()
                except Exception as error:
                    self._on_error(key, error)
                    self._woken.add(key)
                    await asyncio.sleep(pause)
                    pause = min(pause * 2, _LONGEST_PAUSE)
        finally:
            del self._running[key]
