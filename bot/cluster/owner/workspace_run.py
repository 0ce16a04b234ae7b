"""One workspace's time on a node: its mail is taken and its work run, until it has none."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from bot.cluster.owner.lease import uninterrupted
from bot.cluster.owner.mail_taker import TRANSIENT_ERRORS, MailTaker
from bot.cluster.owner.owned import OwnedWorkspace
from bot.operation.housekeeping import DAY, expire, tidy
from bot.runtime import Runtime
from bot.runtime.keyed_workers import KeyedWorkers
from bot.runtime.pacing import wait_at_most
from memory.cluster.store import ClusterStore
from memory.database import STORAGE_ERRORS

log = logging.getLogger(__name__)

_TICK = 0.25
_EARLY = 2
"""Seconds by which a workspace wakes before its job is due."""
_MAIL_AGAIN, _BLOCKED_AGAIN = 600, 3600
"""The longest sleep with mail that could not be taken, or with a chat that cannot be reached."""


class WorkspaceRun:
    def __init__(
        self,
        runtime: Runtime,
        store: ClusterStore,
        workspace: OwnedWorkspace,
        *,
        tidying: KeyedWorkers,
        crowded: Callable[[], bool],
    ) -> None:
        self._runtime, self._store, self._tidying, self._crowded = runtime, store, tidying, crowded
        self.workspace, self._lease = workspace, workspace.lease
        self._mail = MailTaker(runtime, store.mail, workspace)
        self.notified = asyncio.Event()
        self.leave_by: float | None = None
        """When the node shuts down: the monotonic time by which it must be handed over."""
        self._last_work, self._tidied = time.monotonic(), False
        self._tidy_by = time.monotonic() + DAY

    async def run(self) -> float:
        """Returns once the workspace is released, with the seconds for which it may sleep."""
        runtime, workspace = self._runtime, self.workspace
        workspace.watched = lambda: {c for each in runtime.hooks for c in each.watched(workspace)}
        try:
            await self._take_mail()  # So that what is resumed finds a stop that was sent meanwhile.
            runtime.start(workspace)
            self._mail.started.set()
            due = await self._until_done()
        finally:
            self._mail.close()
            await uninterrupted(runtime.stop(workspace))
        await workspace.sync()
        with suppress(*STORAGE_ERRORS):
            await workspace.delete_old_replicas()
        self._lease.write(partial(self._store.placements.release, due=due, mail=self._mail.taken))
        return self._lease.row.due - time.time()

    async def _until_done(self) -> float:
        """Returns when it must be awake again, or 0 if it is to go on elsewhere at once."""
        while True:
            if self.leave_by and time.monotonic() > self.leave_by:
                return 0
            try:
                await self._keep_up()
                if (due := self._may_leave()) is not None:
                    return due
            except TRANSIENT_ERRORS as error:
                self._runtime.alerts.work_failed(self.workspace.name, error)
            await wait_at_most(self.notified, 0.02 if self.leave_by else _TICK)

    async def _keep_up(self) -> None:
        """Take new mail, and ship what was written."""
        notified, had_mail = self.notified.is_set(), False
        self.notified.clear()
        if notified or self._lease.row.mail != self._mail.taken:
            had_mail = await self._take_mail()
        if self.workspace.has_unshipped:
            await self.workspace.sync()
        elif notified and not had_mail:  # It was claimed by another, or reserved.
            self._lease.write(self._store.placements.renew)
        await self.workspace.delete_old_replicas()

    async def _take_mail(self) -> bool:
        had_mail = False
        while not self.leave_by and await self._mail.take():
            self._last_work, had_mail = time.monotonic(), True
        return had_mail

    def _may_leave(self) -> float | None:
        """As `_until_done`, or None while it must stay."""
        runtime, workspace, now = self._runtime, self.workspace, time.monotonic()
        if now > self._tidy_by:
            self._start_tidying()
        if runtime.busy(workspace):
            if not (self._tidied and self._tidying.busy(workspace.name)):
                self._last_work = now
            return None
        if self.leave_by or self._lease.row.wanted:
            return 0
        crowded = self._crowded()
        idle_seconds = 1 if crowded else 4 * self._lease.seconds
        if now - self._last_work < idle_seconds:
            return None
        if runtime.agent.has_open(workspace.folder) and not crowded:
            return None
        if not self._tidied:
            self._start_tidying()
            return None
        if (due := self._due()) > time.time() + idle_seconds + _EARLY:
            return due
        self._last_work = now
        return None

    def _due(self) -> float:
        """It wakes at least once a day, to be tidied."""
        workspace, sleep = self.workspace, DAY
        if self._store.mail.has_any(workspace.name):
            sleep = _MAIL_AGAIN
        elif self._runtime.outbox.held_up(workspace):
            sleep = _BLOCKED_AGAIN
        times = (each.next_due(workspace) for each in self._runtime.hooks)
        return min([time.time() + sleep, *(each - _EARLY for each in times if each is not None)])

    def _start_tidying(self) -> None:
        """Beside its other work, since removing a large folder takes long."""

        async def attempt() -> None:
            try:
                await expire(self.workspace, time.time())
                if days := self._runtime.settings.keep_days:
                    await tidy(self.workspace, days, time.time())
            except Exception as error:
                log.warning("%s was not tidied: %s", self.workspace.name, error)

        self._tidied, self._tidy_by = True, time.monotonic() + DAY
        self._tidying.wake((self.workspace.name, None), attempt)
