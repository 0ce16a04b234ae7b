"""Tries each of the cluster's engines in turn, and tells the owners when one is down or back."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from importlib.metadata import version

from bot.cluster.node import LISTENER, LITESTREAM, REPLICA_STORE, Node
from bot.cluster.owner.lease import RENEWALS
from bot.operation.housekeeping import DAY
from memory.database import UnavailableError

_FAILURES = 3
"""The owners are told after so many failed checks in a row."""


class HealthChecks:
    def __init__(self, node: Node) -> None:
        self._node, self._engines, self._alerts = node, node.engines, node.runtime.alerts
        self._version = version("worktop")
        self._trim_at = 0.0

    async def run(self) -> None:
        engines = self._engines
        await asyncio.gather(
            self._watch("Postgres", self._postgres),
            self._watch("Temporal", self._node.temporal.check),
            self._watch(LITESTREAM, engines.litestream.check),
            self._watch(
                REPLICA_STORE, partial(asyncio.to_thread, engines.replicas.check, engines.node)
            ),
        )

    async def _watch(self, engine: str, check: Callable[[], Awaitable[None]]) -> None:
        failures, node = 0, self._engines.node
        while True:
            try:
                await check()
            except UnavailableError as error:
                self._node.problems[engine], failures = str(error), failures + 1
                if failures == _FAILURES:
                    remedy = "Nothing is lost, and work goes on by itself once that is mended."
                    self._alerts.tell_directly(f"⚠️ On the node {node}: {error}. {remedy}")
            else:
                if failures >= _FAILURES:
                    self._alerts.tell_directly(f"{engine} works again on the node {node}.")
                self._node.problems[engine], failures = "", 0
            await asyncio.sleep(self._engines.settings.heartbeat_seconds / RENEWALS)

    async def _postgres(self) -> None:
        store, node = self._engines.store, self._engines.node
        store.note_node(node, self._version)
        self._node.runtime.installation.check_writable()  # It writes what an outage held back.
        store.mail.trim_replies()
        if time.monotonic() >= self._trim_at:
            self._trim_at = time.monotonic() + DAY
            store.trim()
        with suppress(UnavailableError):
            self._alerts.owners()  # They must be known before Postgres is gone.
        for platform in self._node.sole_listeners:
            if store.placements.runs_elsewhere(LISTENER + platform, node):
                self._node.runtime.adapters.last_heard[platform] = time.monotonic()
