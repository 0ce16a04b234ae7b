"""What the stages and the features share. It imports none of them."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from bot.adapters import Adapter
from bot.runtime.access import Access
from bot.runtime.adapters import Adapters
from bot.runtime.alerts import Alerts
from bot.runtime.hooks import Hooks
from bot.runtime.keyed_workers import KeyedWorkers, RowQueue
from bot.runtime.ownership import Ownership
from bot.runtime.queues.mailbox import Mailbox
from bot.runtime.queues.outbox import Outbox
from bot.runtime.tasks import Tasks
from bot.runtime.workspaces import TERMINAL, Workspaces
from bot.settings import CommonSettings
from core.agent import Agent
from core.workspace import Workspace

H = TypeVar("H", bound=Hooks)


class Hosting(NamedTuple):
    """Where the workspaces run. A cluster brings its own kind of each part."""

    workspaces: Workspaces
    ownership: Ownership
    mailbox: Mailbox


def one_machine(settings: CommonSettings) -> Hosting:
    workspaces = Workspaces(settings.home, settings.tokens(), settings.cipher)
    return Hosting(workspaces, Ownership(), Mailbox(workspaces))


class Runtime:
    tasks: Tasks
    """The service sets this to the stage that runs them."""

    def __init__(
        self,
        settings: CommonSettings,
        agent: Agent,
        adapters: Iterable[Adapter[Any]],
        hosting: Hosting | None = None,
    ) -> None:
        self.settings, self.agent, self.installation = settings, agent, agent.installation
        self.workspaces, self.ownership, self.mailbox = hosting or one_machine(settings)
        self.hooks: list[Hooks] = []
        self._workers: list[KeyedWorkers] = []
        self.access = Access(self.installation, settings.owners, settings.users)
        self.adapters = Adapters(adapters, self.installation)
        self.arrivals = RowQueue[str](self.new_workers())
        """The inbox's new rows, by conversation."""
        self.outbox = Outbox(RowQueue(self.new_workers()), self.mailbox)
        self.alerts = Alerts(self.installation, self.access, self.adapters, self.outbox)
        self.late_answers = self.new_workers()
        """They finish the commands that have to wait for a platform or a server."""

    def new_workers(self) -> KeyedWorkers:
        """They run only in workspaces that this process owns, and are stopped with those."""

        def failed(workspace: str, error: Exception) -> None:
            self.alerts.work_failed(workspace, error)

        self._workers.append(workers := KeyedWorkers(failed, self.ownership.owns))
        return workers

    def hooks_of(self, kind: type[H]) -> H:
        """How a feature's commands reach its running part."""
        return next(each for each in self.hooks if isinstance(each, kind))

    def start(self, workspace: Workspace) -> None:
        """Run a workspace: take up what it left unfinished, and begin its timed work."""
        self.ownership.claim(workspace.name)
        self.resume(workspace, lambda conversation: not conversation.startswith(TERMINAL))
        for hooks in self.hooks:
            hooks.on_start(workspace)

    def resume(self, workspace: Workspace, mine: Callable[[str], bool]) -> None:
        for hooks in self.hooks:
            hooks.on_resume(workspace, mine)

    async def stop(self, workspace: Workspace) -> None:
        """End a workspace's work at once. Its messages are still stored, and `start` goes on."""
        self.ownership.release(workspace.name)
        for hooks in self.hooks:
            hooks.on_stop(workspace)
        await asyncio.gather(*(workers.cancel(workspace.name) for workers in self._workers))
        await self.agent.close_in(workspace.folder)

    def busy(self, workspace: Workspace) -> bool:
        """Waiting for a chat that blocks the bot, which may take a week, does not count."""
        running = sum(workers.busy(workspace.name) for workers in self._workers)
        return running > self.outbox.held_up(workspace)

    async def settled(self, *, but: KeyedWorkers | None = None) -> None:
        """Wait until there is nothing left to do."""
        while busy := [workers for workers in self._workers if workers and workers is not but]:
            await busy[0].wait()

    def drain(self) -> None:
        """Start nothing more."""
        self.ownership.draining = True
        for hooks in self.hooks:
            hooks.on_close()

    async def close(self, grace: float = 0) -> None:
        """Let steps and messages that are under way finish, for up to `grace` seconds."""
        self.drain()
        with suppress(TimeoutError):
            async with asyncio.timeout(grace):
                await self.settled()
        await asyncio.gather(self.alerts.close(), *(workers.close() for workers in self._workers))
        await asyncio.gather(self.agent.close(), *(each.close() for each in self.adapters.values()))
        self.workspaces.close()
        self.installation.close()
