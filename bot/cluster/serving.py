"""The life of a node: `worktop run`, with WORKTOP_CLUSTER set."""

import asyncio
import logging
import shutil
import time
from contextlib import nullcontext, suppress

from bot.cluster.engines import join
from bot.cluster.health import HealthChecks
from bot.cluster.marker import marker_of
from bot.cluster.node import LISTENER, LIVE, Node
from bot.operation import serving
from bot.operation.locks import exclusively, shared
from bot.operation.monitor import NodeView, monitoring
from bot.runtime.listener import shares_ports
from bot.settings import CommonSettings, SettingsError
from bot.startup import platform_adapters
from memory.cluster.postgres import connection_to
from memory.database import UnavailableError, checkpoints, lock_wait

log = logging.getLogger(__name__)

_LAST_SECONDS = 4
"""For the last shipments and releases, after the time for steps to end."""


def run_node(settings: CommonSettings) -> int:
    disk, home = settings.node_dir, settings.home
    if not disk or disk.resolve().is_relative_to(home.resolve()):
        raise SettingsError(
            "A node keeps its live databases on its own disk. Set WORKTOP_NODE_DIR to a folder "
            "outside WORKTOP_HOME."
        )
    taken = f"Another node is using {disk}. Give each its own WORKTOP_NODE_DIR."
    busy = f"A command is changing {home}. Start the node once that has ended."
    with exclusively(disk / "locks" / "node", taken), shared(home / "locks" / "run", busy):
        shutil.rmtree(disk / LIVE, ignore_errors=True)  # Only a replica is ever trusted.
        if marker_of(home):
            _wait_for_postgres(settings.cluster)
        return asyncio.run(_serve(settings))


def _wait_for_postgres(url: str) -> None:
    """After a power cut, a node may be up first. A server that refuses it is not waited for."""
    if (postgres := connection_to(url)).is_down():
        log.warning(
            "Postgres (WORKTOP_CLUSTER) does not answer. Start it, or mend that setting. "
            "This node waits, and starts as soon as it answers."
        )
        while postgres.is_down():
            time.sleep(1)


async def _serve(settings: CommonSettings) -> int:
    lock_wait.set(serving.LOCK_SECONDS)
    checkpoints.automatic.set(False)  # Litestream makes them.
    engines = join(settings)
    async with engines.litestream.running():
        node = Node(engines, platform_adapters(settings))
        service, runtime = node.service, node.runtime
        stopping = await serving.begin(runtime)
        for platform in node.sole_listeners:
            engines.store.placements.add(LISTENER + platform, listener=True)
        shared_platforms = (name for name in runtime.adapters if name not in node.sole_listeners)
        parts = [
            *(serving.listen_always(service, name) for name in shared_platforms),
            node.temporal.keep_waking(),
            node.follow_notifications(),
            HealthChecks(node).run(),
        ]
        shares_ports.set(True)  # Any node takes any request, so those of one machine may share.
        lasting = [asyncio.create_task(part) for part in parts]
        working = asyncio.create_task(node.work())
        for task in (working, *lasting):
            task.add_done_callback(lambda _: stopping.set())
        others = (serving.prepare(runtime), serving.serve_routes(service))
        tasks = [*lasting, *map(asyncio.create_task, others)]
        log.info("The node %s serves %s", engines.node, " and ".join(runtime.adapters))
        view = NodeView(settings.own_disk / LIVE, node.problems, engines.store.mail.backlog)
        shares_ports.set(False)  # Health and metrics are one node's own.
        monitor = settings.monitor
        async with monitoring(runtime, *monitor, view) if monitor else nullcontext():
            await stopping.wait()
        broken = [task for task in (working, *lasting) if task.done()]
        for task in tasks:
            task.cancel()
        with suppress(TimeoutError):
            await asyncio.wait_for(node.hand_over(), serving.DRAIN_SECONDS + _LAST_SECONDS)
        working.cancel()
        await asyncio.wait([working, *tasks], timeout=1)
        await runtime.close()
    with suppress(UnavailableError):
        engines.store.remove_node(engines.node)
    for task in broken:
        task.result()
    return 0
