"""A workspace in the hands of its owner, whose sync is the fence."""

import asyncio
import logging
import os
import shutil
import time
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path

from bot.cluster.engines import Engines
from bot.cluster.owner.lease import DeposedError, Lease, uninterrupted
from core.workspace import DATABASE, Workspace
from memory.cluster.placements import Placement
from memory.database import UnavailableError
from memory.store import Store

log = logging.getLogger(__name__)

_PAUSE = 0.25
_SLOWEST_BYTES = 2_000_000
"""A file gets one more second to be shipped for each so many bytes."""


class OwnedWorkspace(Workspace):
    """Its folder is on the shared volume, and its database on this machine's own disk."""

    def __init__(self, engines: Engines, lease: Lease, database: Path) -> None:
        settings = engines.settings
        folder = settings.home / "workspaces" / lease.row.name
        super().__init__(folder, settings.tokens(), settings.cipher)
        self.store = Store(database, folder)
        self.lease, self._engines = lease, engines
        self.watched: Callable[[], Collection[str] | None] = lambda: None
        """The chats that its jobs watch. With None, Postgres keeps those that it has."""
        self.handled_mail: dict[int, str | None] = {}
        """By id, the replies to mail that is in the database, and still in the mailbox too."""
        self.after_crash = False
        """Its last owner did not release it."""
        self._replica, self._only_replica = lease.row.epoch, 0
        self._shipping = asyncio.Lock()
        self._asked = self._confirmed = 0
        self._shipped_log: tuple[int, int] | None = None

    @property
    def has_unshipped(self) -> bool:
        """A hint, which may miss a commit of the last milliseconds."""
        return self._shipped_log != self._log_stamp()

    async def sync(self) -> None:
        """Return once the next owner is sure to find every commit so far, and there is none yet.

        It waits out a server that is down, until the lease ends and the caller is cancelled.
        """
        self._asked = mine = self._asked + 1
        async with self._shipping:
            began = time.monotonic()
            while self._confirmed < mine:  # One shipment serves all who asked before it began.
                try:
                    await self._ship()
                except UnavailableError as error:
                    late = time.monotonic() - began > self.lease.seconds
                    if late and not isinstance(error, DeposedError):
                        log.warning("%s is given up: %s", self.name, error)
                        self.lease.end()
                    await asyncio.sleep(_PAUSE)
                    self.lease.check()
        self.lease.check()

    async def keep_crash_marks(self) -> None:
        """Or a message that kills a node at once would kill each of the others in turn."""
        if self.after_crash:
            await self.sync()

    def erase_mail(self, person: str) -> None:
        """The command to erase may itself be among the mail that is not replicated yet."""
        self._engines.store.mail.erase(self.name, person, but=list(self.handled_mail))

    @asynccontextmanager
    async def wiping(self) -> AsyncIterator[None]:
        """The replica holds the deleted text too, so a new one is begun, to take its place."""
        async with self._shipping:
            await self._engines.litestream.forget(self.store.db.path)
            self._replica += 1
            self._shipped_log = None
            yield

    async def delete_old_replicas(self) -> None:
        """Those before the last that was confirmed, which no owner will restore."""
        if (confirmed := self.lease.row.replica) != self._only_replica:
            await asyncio.to_thread(self._engines.replicas.delete_before, self.name, confirmed)
            self._only_replica = confirmed

    async def _ship(self) -> None:
        engines, path = self._engines, self.store.db.path
        asked, stamp, watched = self._asked, self._log_stamp(), self.watched()
        seconds = self.lease.seconds + path.stat().st_size / _SLOWEST_BYTES
        url = engines.replicas.url(self.name, self._replica)
        position = await engines.litestream.ship(path, url, seconds)
        confirm = engines.store.placements.confirm
        self.lease.write(
            partial(confirm, replica=self._replica, position=position, watched=watched)
        )
        self._confirmed, self._shipped_log = asked, stamp

    def _log_stamp(self) -> tuple[int, int]:
        with suppress(FileNotFoundError):
            status = os.stat(f"{self.store.db.path}-wal")
            return status.st_mtime_ns, status.st_size
        return 0, 0


@asynccontextmanager
async def owned(engines: Engines, lease: Lease, disk: Path) -> AsyncIterator[OwnedWorkspace]:
    """Restore the workspace into a folder of its own on this disk, and remove that afterwards."""
    folder = disk / f"{lease.row.name}-{lease.row.epoch}"
    workspace = OwnedWorkspace(engines, lease, folder / DATABASE)
    try:
        await engines.restore(lease.row, folder / DATABASE)
        workspace.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        await asyncio.to_thread(workspace.store.db.open_ahead)
        yield workspace
    finally:
        workspace.store.db.retire()
        await uninterrupted(_discard(engines, lease.row, folder / DATABASE))


async def _discard(engines: Engines, held: Placement, database: Path) -> None:
    with suppress(UnavailableError):
        await engines.litestream.forget(database)
    await asyncio.to_thread(shutil.rmtree, database.parent, ignore_errors=True)
    # Litestream may have written again what the next owner had deleted, erased text and all.
    with suppress(UnavailableError):
        row = engines.store.placements.get(held.name) if held.node else None
        if row and row.replica > held.replica:
            await asyncio.to_thread(engines.replicas.delete_before, row.name, row.replica)
