"""A cluster's databases, written as the files that one machine would have."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bot.cluster.engines import Engines
from bot.cluster.operate.reading import restore_latest
from core.workspace import DATABASE
from memory.cluster.restored import strip_litestream
from memory.cluster.transfer import export_installation
from memory.database.schema import INSTALLATION


def databases(engines: Engines) -> dict[str, Callable[[Path], None]]:
    """What writes each, by its path in the home."""

    def installation(to: Path) -> None:
        export_installation(engines.store.db, to)
        strip_litestream(to)

    def workspace(name: str, to: Path) -> None:
        asyncio.run(restore_latest(engines, name, to))
        strip_litestream(to)

    found: dict[str, Callable[[Path], None]] = {INSTALLATION: installation}
    for row in engines.store.placements.all():
        if row.replica:
            folder = Path("workspaces", row.name)
            (engines.settings.home / folder).mkdir(parents=True, exist_ok=True, mode=0o700)
            found[str(folder / DATABASE)] = partial(workspace, row.name)
    return found


def untaken_mail(engines: Engines) -> list[str]:
    """Give the nodes time to take the mail that waits now, and name what they have not taken.

    A backup cannot take it into its own copy: that would also use up a prompt for a secret.
    """
    patience = engines.settings.heartbeat_seconds if engines.live_nodes() else 0
    store, began = engines.store, time.monotonic()
    while True:
        waited = time.monotonic() - began
        old = {name: count for name, (count, age) in store.mail.backlog().items() if age > waited}
        if not old or waited >= patience:
            where = "Start a node, or see `worktop cluster status`."
            return [f"The mail that waits for {name} ({n}). {where}" for name, n in old.items()]
        time.sleep(0.2)
