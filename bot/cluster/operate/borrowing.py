"""Writing to a workspace from the command line, which becomes its owner meanwhile."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bot.cluster.engines import Engines
from bot.cluster.hosting import NodeOwnership, NodeWorkspaces, PostgresMailbox
from bot.cluster.operate.reading import joined, require_known, with_database
from bot.cluster.owner.lease import RENEWALS, DeposedError, leased
from bot.cluster.owner.owned import OwnedWorkspace, owned
from bot.operation.locks import shared
from bot.runtime import Hosting
from bot.settings import CommonSettings
from core.workspace import Workspace
from memory.cluster.placements import Placement
from memory.database import UnavailableError, checkpoints

Tell = Callable[[str], None]

COMMAND = "a command on "
"""Starts a borrower's name, where Postgres otherwise has a node's."""
PATIENCE = 4
"""So many times WORKTOP_HEARTBEAT_SECONDS are waited for a busy workspace."""
_POLL, _TELL_AFTER = 0.1, 2


@asynccontextmanager
async def borrowed(engines: Engines, name: str, tell: Tell) -> AsyncIterator[OwnedWorkspace]:
    """Whatever the body commits is kept, also if it fails. It is cancelled if the lease ends."""
    settings, placements = engines.settings, engines.store.placements
    checkpoints.automatic.set(False)  # Litestream makes them.
    busy = f"`worktop cluster init` or `leave` is changing {settings.home}. Wait for it to end."
    try:
        async with AsyncExitStack() as stack:
            enter = stack.enter_async_context
            stack.enter_context(shared(settings.home / "locks" / "run", busy))
            disk = Path(stack.enter_context(TemporaryDirectory(prefix="worktop-")))
            await enter(engines.litestream.running())
            await enter(_reserved(engines, name))
            row = await _when_free(engines, name, tell)
            stack.callback(_give_back, engines, row)
            placements.reserve(name, settings.heartbeat_seconds)  # The last borrower ended its own.
            lease = await enter(leased(placements, row, settings.heartbeat_seconds))
            workspace = await enter(owned(engines, lease, disk))
            workspace.watched = workspace.store.jobs.watched_chats
            try:
                yield workspace
            finally:
                if not lease.ended:
                    await workspace.sync()
                    await workspace.delete_old_replicas()
            lease.check()
    except DeposedError:
        raise UnavailableError(
            f"This command lost its hold on {name}, so its latest changes may not be saved, "
            "whatever it has printed. Run `worktop doctor`, and then check and try again."
        ) from None


@contextmanager
def borrowed_in_thread(settings: CommonSettings, name: str, tell: Tell) -> Iterator[Workspace]:
    """For a command that blocks. Nothing is shipped before its end, so no wiped text ever is."""
    held, done = Future[OwnedWorkspace](), Future[None]()

    async def hold() -> None:
        with joined(settings) as engines:
            async with borrowed(engines, name, tell) as workspace:
                held.set_result(workspace)
                await asyncio.shield(asyncio.wrap_future(done))

    with closing(asyncio.new_event_loop()) as loop, ThreadPoolExecutor(1) as thread:
        ended = thread.submit(loop.run_until_complete, holding := loop.create_task(hold()))
        try:
            wait(list[Future[Any]]((held, ended)), return_when=FIRST_COMPLETED)
            if held.done():  # Otherwise `ended` raises the cause.
                with with_database(settings, name, held.result().store.db.path) as workspace:
                    workspace.erase_mail = held.result().erase_mail  # type: ignore[method-assign]
                    yield workspace
        finally:
            done.set_result(None)
            if not held.done():  # Ctrl-C came during the wait.
                loop.call_soon_threadsafe(holding.cancel)
            with suppress(asyncio.CancelledError):
                ended.result()


@asynccontextmanager
async def hosted(
    settings: CommonSettings, name: str, tell: Tell
) -> AsyncIterator[tuple[CommonSettings, Hosting]]:
    """What a service needs in order to run this one workspace."""
    with joined(settings) as engines:
        async with borrowed(engines, name, tell) as workspace:
            workspaces, ownership = NodeWorkspaces(engines), NodeOwnership()
            workspaces.owned[name] = workspace
            ownership.claim(name)
            # The nodes find by themselves that a sleeping workspace has mail.
            mailbox = PostgresMailbox(workspaces, engines, lambda name, epoch: None)
            own = settings.model_copy(update={"node_dir": workspace.store.db.path.parent.parent})
            yield own, Hosting(workspaces, ownership, mailbox)


@asynccontextmanager
async def _reserved(engines: Engines, name: str) -> AsyncIterator[None]:
    """Meanwhile its owner lets go once it is quiet, and no node takes it."""
    placements, seconds = engines.store.placements, engines.settings.heartbeat_seconds

    async def keep() -> None:
        while True:
            with suppress(UnavailableError):
                placements.reserve(name, seconds)
            await asyncio.sleep(seconds / RENEWALS)

    placements.add(name)
    keeping = asyncio.create_task(keep())
    try:
        yield
    finally:
        keeping.cancel()
        with suppress(UnavailableError):  # It also lapses by itself.
            if (row := placements.get(name)) and not (row.node or "").startswith(COMMAND):
                placements.reserve(name, 0)


async def _when_free(engines: Engines, name: str, tell: Tell) -> Placement:
    placements, seconds = engines.store.placements, engines.settings.heartbeat_seconds
    began, told = time.monotonic(), False
    while (row := placements.borrow(name, COMMAND + engines.node, seconds)) is None:
        held, waited = placements.get(name), time.monotonic() - began
        assert held
        require_known(held)
        if waited > PATIENCE * seconds:
            raise UnavailableError(
                f"{name} is still busy with {held.node} after {waited:.0f} s, so nothing was "
                "changed. Try again when its work has ended, or give the command in that chat."
            )
        if waited > _TELL_AFTER and not told:
            tell(f"Waiting for {name}, which is busy with {held.node}.")
            told = True
        await asyncio.sleep(_POLL)
    return row


def _give_back(engines: Engines, row: Placement) -> None:
    """It is due at once, so that a node looks at what waits there."""
    with suppress(UnavailableError):  # The lease also lapses by itself.
        engines.store.placements.release(row.name, row.epoch, due=0, mail=row.mail)
