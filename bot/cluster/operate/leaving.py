"""Making a cluster's home one machine's again."""

import asyncio
import inspect
import os
import time
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.cluster.engines import REPLICAS, Engines
from bot.cluster.marker import FILE, Marker
from bot.cluster.operate import changeover
from bot.cluster.operate.borrowing import COMMAND, Tell
from bot.cluster.operate.reading import require_known, restore_latest
from bot.cluster.owner.mail_taker import TRANSIENT_ERRORS
from bot.cluster.reception import node_service
from bot.cluster.temporal import Temporal
from bot.operation.locks import alone_in
from bot.runtime import Runtime
from bot.runtime.workspaces import Workspaces
from bot.settings import CommonSettings, SettingsError
from bot.startup import build_service, platform_adapters
from core.workspace import DATABASE
from memory.cluster import transfer
from memory.cluster.mail import Mail
from memory.cluster.restored import strip_litestream
from memory.database import UnavailableError
from memory.database.backup import examine
from memory.database.schema import INSTALLATION

_BATCH, _TEMPORAL_SECONDS = 100, 60


def leave(settings: CommonSettings, marker: Marker, tell: Tell) -> None:
    engines = Engines(settings, marker)
    refusal = f"A node or a command is running on {settings.home}. Stop it, and run this again."
    with alone_in(settings.home, refusal), closing(engines.store.db):
        changeover.require_own_database(engines)
        if marker.ready or marker.holds_data:
            engines.store.db.migrate()
            for row in engines.store.placements.all():
                require_known(row)
            _wait_for_silence(engines, tell)
            asyncio.run(_move_out(engines, tell))
        if engines.store.cluster_id():
            asyncio.run(_clear(engines, tell))
        with suppress(OSError):
            (settings.home / REPLICAS).rmdir()
        (settings.home / FILE).unlink()


def _wait_for_silence(engines: Engines, tell: Tell) -> None:
    """Only time tells a node that was killed from one that runs where the home's lock is unseen."""
    if not engines.live_nodes():
        return
    tell(f"Waiting up to {engines.settings.heartbeat_seconds:g} s, to be sure that no node runs.")
    began = time.monotonic()
    while True:
        waited, nodes = time.monotonic() - began, engines.live_nodes()
        if not nodes:
            return
        if heard := ", ".join(node.name for node in nodes if node.silent < waited):
            raise SettingsError(f"These nodes still run: {heard}. Stop them, and run this again.")
        time.sleep(0.2)


async def _move_out(engines: Engines, tell: Tell) -> None:
    home, store = engines.settings.home, engines.store
    if engines.marker.ready:
        for stray in (*changeover.workspace_databases(home), *home.glob(INSTALLATION)):
            aside = stray.rename(stray.with_suffix(".unused"))
            tell(f"The cluster never used {stray}. It is kept as {aside.name}.")
    replace(engines.marker, ready=False, holds_data=True).save(home)

    async def export(to: Path) -> None:
        transfer.export_installation(store.db, to)

    for name in store.placements.workspaces():
        store.placements.borrow(name, COMMAND + engines.node, 0)  # That fences a cut-off node.
        database = home / "workspaces" / name / DATABASE
        if await _put_back(database, partial(restore_latest, engines, name)):
            tell(f"Restored {name}.")
    await _put_back(home / INSTALLATION, export)
    await _take_mail(engines, tell)
    os.sync()
    replace(engines.marker, ready=False, holds_data=False).save(home)


async def _put_back(database: Path, write: Callable[[Path], Awaitable[None]]) -> bool:
    """It appears whole, or not at all."""
    if database.exists():
        return False
    database.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with TemporaryDirectory(prefix=".worktop-", dir=database.parent) as scratch:
        await write(draft := Path(scratch, database.name))
        if not draft.exists():
            return False
        strip_litestream(draft)
        examine(draft)
        draft.chmod(0o600)
        with draft.open("rb") as file:
            os.fsync(file)
        changeover.remove_logs(database)
        draft.rename(database)
    return True


async def _take_mail(engines: Engines, tell: Tell) -> None:
    """Store what waits in the mailbox, through a service that owns nothing and so runs nothing."""
    settings, mail = engines.settings.model_copy(update={"cluster": ""}), engines.store.mail
    if not mail.backlog():
        return
    workspaces = Workspaces(settings.home, settings.tokens(), settings.cipher)
    build = node_service(engines, workspaces, lambda name, epoch: None)
    runtime = build_service(settings, platform_adapters(settings), "terminal", build=build).runtime
    try:
        while waiting := mail.backlog():
            for name in waiting:
                _take_batch(runtime, mail, name, tell)
    finally:
        await runtime.close()


def _take_batch(runtime: Runtime, mail: Mail, name: str, tell: Tell) -> None:
    workspace, handlers = runtime.workspaces.named(name), runtime.mailbox.handlers
    if not (rows := mail.waiting(name, handlers, _BATCH)):
        raise UnavailableError(
            f"A newer Worktop has left mail for {name}. Upgrade this one, and run this again."
        )
    for row in rows:
        try:
            reply = handlers[row.kind](workspace, mail.cipher.decrypt(row.payload))
        except TRANSIENT_ERRORS:
            raise
        except Exception as error:  # No node could take it either.
            tell(f"Mail of the kind {row.kind} to {name} is dropped: {type(error).__name__}.")
        else:
            if inspect.iscoroutine(reply):
                reply.close()  # It only reads, and nobody waits for the answer.
    workspace.store.db.sync()
    mail.remove(rows)


async def _clear(engines: Engines, tell: Tell) -> None:
    """Postgres comes last, since it names the rest."""
    placements = engines.store.placements
    try:
        async with asyncio.timeout(_TEMPORAL_SECONDS):
            await Temporal(engines).end_all([row.name for row in placements.all()])
    except (UnavailableError, TimeoutError):
        tell(
            f"Temporal does not answer, so its workflows named worktop-{engines.marker.id}/… "
            "remain. They hold no data and run nothing, and you may terminate them."
        )
    for name in placements.workspaces():
        engines.replicas.delete_all(name)
    transfer.empty(engines.store.db)
