"""A task's sign of life, and its one message that shows the latest steps."""

import asyncio
from collections import deque
from contextlib import suppress

from bot.adapters.registry import traits
from bot.layout import line
from bot.messages import STOP, Activity, Button, address_of
from bot.outbound.delivery import Delivery
from bot.runtime.adapters import Adapters
from bot.runtime.pacing import wait_at_most
from core.workspace import Workspace
from memory.database import STORAGE_ERRORS
from memory.records.tasks import TaskRow

_WAITING = "**Waiting for a free place…** I am busy with other tasks, and start on this by myself."
_LINES = 4
_SIGNAL_EVERY = 4
_SILENCE = 0.6
"""Where nothing else shows that work has begun, the message is posted after this many seconds."""
_SLOW = 2
"""A task with no step yet gets the message, and so its Stop button, after this many seconds."""
_LONGEST_CLOSE = 2
"""How long an answer waits for a progress update that is on its way."""


class ProgressMessage:
    def __init__(
        self, delivery: Delivery, adapters: Adapters, workspace: Workspace, row: TaskRow
    ) -> None:
        self._delivery, self._adapters = delivery, adapters
        self._workspace, self._row, self._address = workspace, row, address_of(row)
        self._lines: deque[str] = deque(maxlen=_LINES)
        self._news, self._closed = asyncio.Event(), asyncio.Event()
        self._begun = asyncio.Event()
        self._signalled, self.message = False, row.progress
        self._shown_waiting = False
        self._signalling = asyncio.create_task(self._keep_signalling())
        self._showing = asyncio.create_task(self._keep_showing())

    def begin(self) -> None:
        """The task has its place. Until now it was shown as waiting for one."""
        self._begun.set()
        if self._shown_waiting:
            self._news.set()

    def report(self, news: str) -> None:
        if not self._lines or news != self._lines[-1]:
            self._lines.append(news)
            self._news.set()

    async def close(self) -> None:
        self._signalling.cancel()
        self._closed.set()
        self._news.set()
        try:
            await asyncio.wait([self._showing], timeout=_LONGEST_CLOSE)
        finally:
            self._showing.cancel()

    async def signal(self, activity: Activity) -> bool:
        # A status that is not taken down stays, so only its repetition waits out a rate limit.
        if activity == "working" and self._delivery.quiet_for(self._address):
            return False
        return await self._adapters.signal(self._address, activity)

    async def _keep_signalling(self) -> None:
        while True:
            self._signalled = await self.signal("working")
            await asyncio.sleep(_SIGNAL_EVERY)
            await self._begun.wait()  # Thousands may wait, so each has a message in its place.

    async def _keep_showing(self) -> None:
        # A private answer to a slash command can be changed only a few times.
        if self._address.via:
            return
        await wait_at_most(self._news, _SILENCE)
        if self._signalled:
            await wait_at_most(
                self._news, (_SLOW if self._begun.is_set() else _SIGNAL_EVERY) - _SILENCE
            )
        stop = [Button("Stop", f"{STOP}:{self._row.id}")]
        while not self._closed.is_set():
            self._news.clear()
            self._shown_waiting = not self._begun.is_set()
            heading = _WAITING if self._shown_waiting else "**Working…**"
            lines = "  \n".join([heading, *map(line, self._lines)])
            text = self._workspace.vault.mask(lines)
            shown = await self._delivery.show(self._address, text, stop, self.message)
            if shown and shown != self.message:
                self.message = shown
                with suppress(*STORAGE_ERRORS):  # It is stored again as the task ends.
                    self._workspace.store.tasks.update(self._row.id, progress=shown)
            if self._delivery.quiet_for(self._address, self.message):
                self._news.set()  # It was held back, so show it once the wait is over.
            await wait_at_most(
                self._closed, traits(self._address.platform).edit_pause(self._address)
            )
            await self._news.wait()
