"""The runtime's seams, as a node fills them: it runs some workspaces, and writes to the others."""

import asyncio
import time
import uuid
from collections.abc import Callable
from contextlib import suppress

from bot.cluster.engines import Engines
from bot.cluster.owner.owned import OwnedWorkspace
from bot.runtime.ownership import Ownership
from bot.runtime.queues.mailbox import Mailbox
from bot.runtime.workspaces import Workspaces
from core.workspace import Workspace
from memory.database import UnavailableError

REPLY_SECONDS = 5


class NodeWorkspaces(Workspaces):
    """Of one that runs elsewhere, the folder can be used. Its store raises UnavailableError."""

    def __init__(self, engines: Engines) -> None:
        settings = engines.settings
        super().__init__(settings.home, settings.tokens(), settings.cipher)
        self._placements = engines.store.placements
        self.owned: dict[str, OwnedWorkspace] = {}

    def named(self, name: str) -> Workspace:
        if name in self.owned:
            return self.owned[name]
        workspace = super().named(name)
        workspace.store.db.retire()
        return workspace

    def exists(self, name: str) -> bool:
        return name in self.owned or self._placements.get(name) is not None

    def names(self, platform: str = "") -> list[str]:
        return self._placements.workspaces(platform)

    def mask(self, text: str) -> str:
        for workspace in list(self.owned.values()):
            text = workspace.vault.latest_mask(text)
        return super().mask(text)


class NodeOwnership(Ownership):
    def __init__(self) -> None:
        super().__init__()
        self._claimed: set[str] = set()

    def owns(self, workspace: str) -> bool:
        return workspace in self._claimed

    def claim(self, workspace: str) -> None:
        self._claimed.add(workspace)

    def release(self, workspace: str) -> None:
        self._claimed.discard(workspace)


class PostgresMailbox(Mailbox):
    """`wake` is given the name and the epoch of a workspace that sleeps."""

    def __init__(
        self, workspaces: Workspaces, engines: Engines, wake: Callable[[str, int], None]
    ) -> None:
        super().__init__(workspaces)
        self._store, self._mail, self._wake = engines.store, engines.store.mail, wake

    def within_rate(self, source: str, most_a_minute: int) -> bool:
        # This node's own count keeps a flood away from Postgres.
        within = super().within_rate(source, most_a_minute)
        return within and self._store.count_in_minute(source) <= most_a_minute

    def send(
        self, workspace: str, kind: str, payload: str, key: str = "", sender: str = ""
    ) -> None:
        epoch = self._mail.add(workspace, key or uuid.uuid4().hex, kind, payload, sender=sender)
        self._wake_if_asleep(workspace, epoch)

    async def ask(self, workspace: str, kind: str, payload: str) -> str | None:
        key, began = uuid.uuid4().hex, time.monotonic()
        epoch = self._mail.add(workspace, key, kind, payload, wants_reply=True)
        self._wake_if_asleep(workspace, epoch)
        while (waited := time.monotonic() - began) < REPLY_SECONDS:
            await asyncio.sleep(0.015 + waited / 4)
            with suppress(UnavailableError):
                if (reply := self._mail.take_reply(key)) is not None:
                    return reply
        return None

    def _wake_if_asleep(self, workspace: str, epoch: int | None) -> None:
        if epoch is not None:
            self._wake(workspace, epoch)
