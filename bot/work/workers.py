"""Each session's worker: it runs the session's tasks one at a time, as places come free."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from functools import partial
from weakref import WeakValueDictionary

from bot.messages import address_of
from bot.runtime.adapters import Adapters
from bot.runtime.hooks import Hooks
from bot.runtime.keyed_workers import KeyedWorkers
from bot.runtime.ownership import Ownership
from bot.runtime.pacing import spare_time
from bot.work.outcomes import Outcomes
from bot.work.progress import NoProgress, Progress
from bot.work.reading import InboxReader
from bot.work.task_run import TaskRun
from core.agent import Agent
from core.fairness import FairPool
from core.task import Task
from core.workspace import Workspace
from memory.records.events import Ended, Finished
from memory.records.tasks import TaskRow

MOST_RUNNING = 10
"""How many of one person's tasks may run at once in one workspace."""
MOST_RUNNING_IN_ALL = 100
"""Fewer than the databases that stay open, or each step would have to open its own again."""

_TaskKey = tuple[str, int]


@dataclass(eq=False, kw_only=True)
class Workers(Hooks):
    """The runtime's `Tasks`."""

    agent: Agent
    adapters: Adapters
    ownership: Ownership
    sessions: KeyedWorkers
    reader: InboxReader
    outcomes: Outcomes
    show_progress: Callable[[Workspace, TaskRow], Progress]

    def __post_init__(self) -> None:
        self.runs: dict[_TaskKey, TaskRun] = {}
        self._unsaved: dict[_TaskKey, Finished] = {}
        self._waits: dict[_TaskKey, asyncio.Timeout] = {}
        """Each task's wait for a place. It has no deadline, until a stop gives it one."""
        self._pool = FairPool(MOST_RUNNING_IN_ALL)
        self._shares = WeakValueDictionary[tuple[str, ...], asyncio.Semaphore]()
        self._starting, self._resuming = asyncio.Lock(), asyncio.Lock()

    def on_resume(self, workspace: Workspace, mine: Callable[[str], bool]) -> None:
        store, unattended = workspace.store, list[int]()
        for row in store.tasks.open():
            if not mine(store.sessions.get(row.session).conversation):
                continue
            if self.agent.policy(row.origin).attended:
                self.wake(workspace, row.session)
            else:
                unattended.append(row.session)
        if unattended:
            slowly = partial(self._wake_slowly, workspace, unattended)
            self.sessions.wake((workspace.name, slowly), slowly)

    def on_stop(self, workspace: Workspace) -> None:
        """Whoever runs it next deals with its open steps."""
        self._unsaved = {key: end for key, end in self._unsaved.items() if key[0] != workspace.name}

    def wake(self, workspace: Workspace, session: int) -> None:
        self.sessions.wake((workspace.name, session), partial(self._drain, workspace, session))
        row, inbox = workspace.store.tasks.next_in(session), workspace.store.inbox
        run = row and self.running(workspace, row.id)
        # The step under way may take long, so show that steering has arrived.
        if run and any(message.role == "steering" for message in inbox.waiting_for(run.id)):
            run.report("Got your message. I read it at the next step.")

    def running(self, workspace: Workspace, task: int) -> TaskRun | None:
        return self.runs.get((workspace.name, task))

    def has_room(self, workspace: Workspace, person: str) -> bool:
        return not self._share(workspace, person).locked()

    def stop(self, workspace: Workspace, row: TaskRow) -> Task:
        run = self.running(workspace, row.id)
        task = run or Task(self.agent, workspace, row)
        if task.events and isinstance(task.events[-1], Ended):
            return task  # Its answer is already on the way.
        self.outcomes.stop(task)
        if wait := self._waits.pop((workspace.name, row.id), None):
            wait.reschedule(0)
        elif not (run and run.work.cancel()):
            self.outcomes.close_progress(task)
        address = address_of(row)
        # Its status in the chat may still say that it waits.
        if not run and row.started and task.policy.attended and address.platform in self.adapters:
            idle = partial(self.adapters.signal, address, "idle")
            self.sessions.wake((workspace.name, address), idle)
        return task

    def _share(self, workspace: Workspace, person: str, origin: str = "chat") -> asyncio.Semaphore:
        """A person's share of running tasks. Those of each origin have their own."""
        key = (workspace.name, person, origin)
        return self._shares.setdefault(key, asyncio.Semaphore(MOST_RUNNING))

    async def _wake_slowly(self, workspace: Workspace, sessions: Sequence[int]) -> None:
        """Nobody waits for these, and a restart may have left thousands."""
        for session in sessions:
            async with self._resuming:
                if not self.ownership.draining:
                    self.wake(workspace, session)
                    await spare_time()

    async def _drain(self, workspace: Workspace, session: int) -> None:
        while not self.ownership.draining and (row := workspace.store.tasks.next_in(session)):
            async with self._share(workspace, row.requester, row.origin):
                if self._still_next(workspace, row):
                    await self._wait_and_run(workspace, row)

    async def _wait_and_run(self, workspace: Workspace, row: TaskRow) -> None:
        key, attended = (workspace.name, row.id), self.agent.policy(row.origin).attended
        progress = self.show_progress(workspace, row) if attended else NoProgress()
        async with AsyncExitStack() as held:
            held.push_async_callback(progress.close)
            held.callback(self._waits.pop, key, None)
            with suppress(TimeoutError):
                async with asyncio.timeout(None) as self._waits[key]:
                    await held.enter_async_context(self._pool.place((key[0], row.requester)))
                    async with self._starting:  # In a burst, the rest must be taken in first.
                        await spare_time()
            if self._waits.pop(key, None) and (current := self._still_next(workspace, row)):
                await self._run(workspace, current, progress)
                return
        if workspace.store.tasks.has_ended(row.id):
            self.outcomes.close_progress(Task(self.agent, workspace, row))
            await progress.signal("idle")

    async def _run(self, workspace: Workspace, row: TaskRow, progress: Progress) -> None:
        key = (workspace.name, row.id)
        run = TaskRun(self.agent, workspace, row, progress, self.outcomes, self.ownership)
        run.start(self._unsaved.get(key))
        self._unsaved.pop(key, None)
        self.runs[key] = run
        try:
            await run.run(self.reader)
        finally:
            del self.runs[key]
            if run.unsaved:
                self._unsaved[key] = run.unsaved
        parked = workspace.store.tasks.get(row.id).status == "parked"
        await progress.signal("waiting" if parked else "idle")
        if not run.work.cancelled():
            run.work.result()

    def _still_next(self, workspace: Workspace, row: TaskRow) -> TaskRow | None:
        """The task as it stands after a wait, if it is still to run now."""
        current = None if self.ownership.draining else workspace.store.tasks.next_in(row.session)
        return current if current and current.id == row.id else None
