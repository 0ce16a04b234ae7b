"""Handing something to a workspace from outside its own work, wherever that workspace runs."""

import inspect
from collections.abc import Awaitable, Callable, Iterator
from itertools import count

from cachetools import TTLCache

from bot.runtime.workspaces import Workspaces
from core.workspace import Workspace

Handler = Callable[[Workspace, str], str | Awaitable[str] | None]
"""Takes a payload, perhaps twice after a crash, and may reply. Only one that just reads awaits."""


class Mailbox:
    """One machine runs every workspace, so it calls the handler at once."""

    def __init__(self, workspaces: Workspaces) -> None:
        self._workspaces = workspaces
        self.handlers: dict[str, Handler] = {}
        """By the kind of mail. Kinds are stored, so rename none."""
        self._counts: TTLCache[str, Iterator[int]] = TTLCache(10_000, 60)

    def within_rate(self, source: str, most_a_minute: int) -> bool:
        """Count one more from this source of mail, wherever the others came in."""
        return next(self._counts.setdefault(source, count(1))) <= most_a_minute

    def send(self, workspace: str, kind: str, payload: str) -> None:
        """It is stored once this returns. Raises one of `STORAGE_ERRORS`."""
        self.handlers[kind](self._workspaces.named(workspace), payload)

    async def ask(self, workspace: str, kind: str, payload: str) -> str | None:
        """As `send`, with the reply. None if that is late, and the mail still waits."""
        opened = self._workspaces.named(workspace)
        reply = self.handlers[kind](opened, payload)
        if inspect.isawaitable(reply):
            return await reply
        await opened.sync()
        return reply or ""
