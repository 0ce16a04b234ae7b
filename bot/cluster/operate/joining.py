"""Making a home a cluster's."""

import asyncio
import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.cluster.engines import Engines
from bot.cluster.marker import Marker, marker_of
from bot.cluster.operate import changeover
from bot.cluster.operate.borrowing import COMMAND
from bot.cluster.owner.lease import DeposedError, leased
from bot.cluster.owner.owned import OwnedWorkspace
from bot.operation.locks import alone_in
from bot.settings import CommonSettings, SettingsError
from core.workspace import DATABASE
from memory.cluster import transfer
from memory.cluster.restored import fingerprint
from memory.database import UnavailableError, checkpoints
from memory.database.backup import copy_database, examine
from memory.database.schema import INSTALLATION, NewerDatabaseError
from memory.store import Store

_AGAIN = "Nothing is lost. Run `worktop cluster init` again, or `worktop cluster leave` to go back."


def initialise(settings: CommonSettings, tell: Callable[[str], None]) -> bool:
    """False if it was a cluster's already."""
    home = settings.home
    if (marker := marker_of(home)) and marker.ready:
        changeover.require_own_database(engines := Engines(settings, marker))
        engines.store.db.migrate()
        return False
    refusal = f"Worktop is running on {home}. Stop it, and then run this again."
    with alone_in(home, refusal):
        engines = Engines(settings, marker_of(home) or Marker())
        with closing(engines.store.db):
            asyncio.run(_move_in(engines, tell))
    return True


async def _move_in(engines: Engines, tell: Callable[[str], None]) -> None:
    checkpoints.automatic.set(False)  # Litestream makes them.
    home, store = engines.settings.home, engines.store
    databases, installation = changeover.workspace_databases(home), home / INSTALLATION
    _check(engines, [*databases, *home.glob(INSTALLATION)])
    async with engines.litestream.running():
        replace(engines.marker, ready=False).save(home)
        store.db.migrate()
        store.set_cluster_id(engines.marker.id)
        (marker := replace(engines.marker, ready=False, holds_data=True)).save(home)
        for database in databases:
            with TemporaryDirectory(prefix="worktop-") as scratch:
                await _replicate(engines, database, Path(scratch))
            database.unlink()
            tell(f"Moved {database.parent.name}.")
    if installation.exists():
        transfer.import_installation(installation, store.db)
        installation.unlink()
    for database in (installation, *(each / DATABASE for each in home.glob("workspaces/*/"))):
        changeover.remove_logs(database)
    os.sync()
    replace(marker, ready=True).save(home)


def _check(engines: Engines, databases: list[Path]) -> None:
    """All that can be known to fail, before anything is changed."""
    settings = engines.settings
    changeover.require_own_database(engines)
    if transfer.has_other_tables(engines.store.db):
        raise SettingsError(
            "The database that WORKTOP_CLUSTER names holds another program's tables, so nothing "
            "was changed. Name a new, empty one."
        )
    engines.replicas.make_folder()
    engines.replicas.check(engines.node)
    if not marker_of(settings.home) and not engines.replicas.is_empty():
        raise SettingsError(
            "The replica store holds another cluster's replicas, so nothing was changed. Set "
            "WORKTOP_REPLICA_URL to an empty folder, or to a new path in the bucket."
        )
    for database in databases:
        try:
            examine(database)
        except sqlite3.DatabaseError as error:
            raise sqlite3.DatabaseError(f"{database}: {error}") from None


async def _replicate(engines: Engines, original: Path, scratch: Path) -> None:
    """Returns once the replica has been restored, and found to hold the same rows."""
    name, placements = original.parent.name, engines.store.placements
    copy, restored = scratch / "copy.db", scratch / "restored.db"
    copy_database(original, copy)
    with closing((store := Store(copy, original.parent)).db):
        watched, conversations = store.jobs.watched_chats(), store.inbox.active_since(-1)
    placements.add(name)
    if (row := placements.borrow(name, COMMAND + engines.node, 0)) is None:
        raise NewerDatabaseError(original)
    try:
        async with leased(placements, row, engines.settings.heartbeat_seconds) as lease:
            workspace = OwnedWorkspace(engines, lease, copy)
            workspace.watched = lambda: watched
            await workspace.sync()
            await workspace.delete_old_replicas()
    except DeposedError:
        raise UnavailableError(f"{name} could not be replicated. {_AGAIN}") from None
    await engines.litestream.forget(copy)
    await engines.restore(lease.row, restored)
    examine(restored)
    if fingerprint(restored) != fingerprint(copy):
        raise UnavailableError(f"The replica of {name} differs from its database. {_AGAIN}")
    transfer.import_conversations(engines.store.db, name, conversations)
    placements.release(name, row.epoch, due=0, mail=row.mail)
