"""A node: the service, and the placements that Temporal gives it to run."""

import asyncio
import logging
import time
from collections.abc import Sequence
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from cachetools import TTLCache

from bot.adapters import Adapter
from bot.adapters.peers import Peer
from bot.cluster.engines import Engines, ReplicaLostError
from bot.cluster.hosting import NodeWorkspaces
from bot.cluster.owner.lease import DeposedError, Lease, leased
from bot.cluster.owner.owned import owned
from bot.cluster.owner.workspace_run import WorkspaceRun
from bot.cluster.reception import node_service
from bot.cluster.temporal import Temporal
from bot.operation.housekeeping import DAY
from bot.operation.serving import DRAIN_SECONDS, listen_always
from bot.runtime.workspaces import LOBBY, TERMINAL
from bot.startup import build_service
from memory.cluster.placements import CHANNEL, MIGRATIONS, Placement
from memory.database import UnavailableError

log = logging.getLogger(__name__)

LISTENER = "listener:"
"""Starts the name of the placement that listens to a platform."""
LITESTREAM, REPLICA_STORE = "Litestream", "The replica store"
LIVE = "live"
"""The folder for the databases, in WORKTOP_NODE_DIR."""
_CROWDED = 0.8
"""With this share of its places taken, a node lets idle workspaces go at once."""


class Node:
    def __init__(self, engines: Engines, adapters: Sequence[Adapter[Any]]) -> None:
        settings = engines.settings
        self.engines, self.temporal = engines, Temporal(engines)
        self._workspaces = NodeWorkspaces(engines)
        build = node_service(engines, self._workspaces, self.temporal.wake)
        self.service = build_service(settings, adapters, settings.log_format, build=build)
        self.runtime = self.service.runtime
        self.running: dict[str, WorkspaceRun] = {}
        self._placements, self._settings = engines.store.placements, settings
        self._turns = WeakValueDictionary[str, asyncio.Lock]()
        self._leaving, self._tidying = asyncio.Event(), self.runtime.new_workers()
        self.problems: dict[str, str] = {}
        """What the latest health check of each engine found. Empty while that one works."""
        self._refused_since: TTLCache[tuple[str, int], float] = TTLCache(10_000, 6 * 3600)
        self._peers = {each.platform: each for each in adapters if isinstance(each, Peer)}
        for platform, peer in self._peers.items():
            peer.join(self.service.reception, partial(engines.store.tell_nodes, platform))

    @property
    def sole_listeners(self) -> list[str]:
        return [each.name for each in self._settings.configured_platforms if each.one_listener]

    async def work(self) -> None:
        """Run placements until `hand_over`."""
        most = self._settings.node_workspaces + len(self.sole_listeners)
        await self.temporal.work(self._run, most)

    async def hand_over(self) -> None:
        """Take no more, and release each workspace as soon as its steps under way have ended."""
        self._leaving.set()
        self.runtime.drain()
        for running in self.running.values():
            running.leave_by = time.monotonic() + DRAIN_SECONDS
            running.notified.set()
        await self.temporal.stop()

    async def follow_notifications(self) -> None:
        """Those of mail only save time: each renewal of a lease tells the same."""
        while True:
            async for notice in self.engines.store.db.notifications(CHANNEL):
                name, _, news = notice.partition(" ")
                if not notice:
                    self._missed_notifications()
                elif news and (peer := self._peers.get(name)):
                    peer.hear(news)
                elif running := self.running.get(name):
                    running.notified.set()
            self._missed_notifications()
            await asyncio.sleep(1)

    def _missed_notifications(self) -> None:
        for peer in self._peers.values():
            peer.missed_news()
        for running in self.running.values():
            running.notified.set()

    async def _run(self, name: str, epoch: int) -> float:
        if self._leaving.is_set():
            return 0
        if not name.startswith((LISTENER, LOBBY, *self.runtime.adapters)):
            # One machine does not run it either. Its platform may be configured later.
            pause = DAY if name == TERMINAL else 300
            self._placements.postpone(name, pause, self._settings.heartbeat_seconds)
            return pause
        try:
            row, after_crash = self._claim(name, epoch)
            async with (
                leased(self._placements, row, self._settings.heartbeat_seconds) as lease,
                self._turns.setdefault(name, asyncio.Lock()),  # Its last epoch may have been here.
            ):
                return await (
                    self._listen(lease) if row.listener else self._host(lease, after_crash)
                )
        except ReplicaLostError as error:
            self._tell_once(str(error))
            raise
        except UnavailableError:  # The health checks tell of a server that is down.
            raise
        except Exception as error:
            self.runtime.alerts.work_failed(name, error)
            raise

    def _claim(self, name: str, epoch: int) -> tuple[Placement, bool]:
        """Its row, and whether its last owner failed to release it."""
        before = self._placements.get(name)
        if before and before.migrations > MIGRATIONS:
            self._leave_to_a_newer_node(before)
        elif before and not before.listener and (problem := self._cannot_replicate()):
            raise UnavailableError(problem)  # Another node may be able to.
        elif before and (row := self._placements.claim(name, epoch, self.engines.node)):
            return row, before.node is not None
        raise DeposedError(name)

    def _cannot_replicate(self) -> str | None:
        return self.problems.get(LITESTREAM) or self.problems.get(REPLICA_STORE)

    def _leave_to_a_newer_node(self, row: Placement) -> None:
        since = self._refused_since.setdefault((row.name, row.epoch), time.monotonic())
        if time.monotonic() - since > 2 * self._settings.heartbeat_seconds:
            self._tell_once(
                "Some workspaces were last run by a newer Worktop, and no such node takes them "
                "now. Their messages and jobs wait. Start a newer node, or upgrade the others."
            )

    def _tell_once(self, problem: str) -> None:
        """Past the outbox, since the owners' own workspace may be the one that waits."""
        if not self.runtime.alerts.is_repeat(problem):
            self.runtime.alerts.tell_directly(f"⚠️ {problem}")

    async def _host(self, lease: Lease, after_crash: bool) -> float:
        name, disk = lease.row.name, self._settings.own_disk / LIVE
        async with owned(self.engines, lease, disk) as workspace:
            workspace.after_crash = after_crash
            platform, _, own_id = name.partition("-")
            if peer := self._peers.get(platform):
                peer.take_over(own_id)
            running = WorkspaceRun(
                self.runtime,
                self.engines.store,
                workspace,
                tidying=self._tidying,
                crowded=self._crowded,
            )
            if self._leaving.is_set():
                running.leave_by = time.monotonic()
            self._workspaces.owned[name], self.running[name] = workspace, running
            log.info("%s runs here", name)
            try:
                return await running.run()
            finally:
                del self._workspaces.owned[name], self.running[name]
                log.info("%s no longer runs here", name)

    def _crowded(self) -> bool:
        return len(self.running) >= _CROWDED * self._settings.node_workspaces

    async def _listen(self, lease: Lease) -> float:
        platform, due = lease.row.name.removeprefix(LISTENER), time.time() + DAY
        if platform in self.sole_listeners:
            listening, due = asyncio.create_task(listen_always(self.service, platform)), 0
            try:
                await self._leaving.wait()
            finally:
                listening.cancel()
                await asyncio.wait([listening])
        lease.write(partial(self._placements.release, due=due, mail=lease.row.mail))
        return due - time.time()
