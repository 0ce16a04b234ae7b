"""Each job's queue of events, whose runs take turns."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from weakref import WeakValueDictionary

from cachetools import TTLCache

from bot.adapters.watching import ChatEvent
from bot.features.jobs import reports, runs
from bot.features.jobs.triggers import firing
from bot.runtime import Runtime
from bot.runtime.audience import UnansweredError
from bot.runtime.hooks import Hooks
from bot.runtime.pacing import spare_time, wait_at_most
from core import backoff, threads
from core.sandbox.place import Place
from core.task import Task
from core.workspace import Workspace
from memory.codec import encode
from memory.records.events import Ended
from memory.records.job_events import Arrival
from memory.records.jobs import Job

MOST_A_MINUTE = 1200
"""Deliveries to one webhook."""
_RECHECK_SECONDS = 1
"""A run that is stopped tells no hook, so its queue looks again after so many seconds."""
_WAIT_FOR_DELIVERY, _LONGEST_PAUSE = 60, 60

_JobKey = tuple[str, int]


class Triggers(Hooks):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._workers = runtime, runtime.new_workers()
        self._waits = WeakValueDictionary[_JobKey, asyncio.Event]()
        self._overflowed: TTLCache[_JobKey, bool] = TTLCache(10_000, 3600)

    def on_start(self, workspace: Workspace) -> None:
        for number in workspace.store.job_events.jobs_with_news():
            self.wake(workspace, number)

    def on_end(self, task: Task, ended: Ended, text: str) -> str:
        if task.row.origin == "trigger" and task.row.job:
            self.wake(task.workspace, task.row.job)
        return text

    def on_close(self) -> None:
        for wait in self._waits.values():
            wait.set()

    def watches(self, workspace: Workspace, chat: str) -> bool:
        return bool(workspace.store.jobs.watching(chat))

    def watched(self, workspace: Workspace) -> list[str]:
        return workspace.store.jobs.watched_chats()

    def on_chat_event(self, workspace: Workspace, event: ChatEvent) -> None:
        jobs = workspace.store.jobs.watching(event.address.chat)
        if not (wanting := [job for job in jobs if _wants(job, event)]):
            return
        mask = workspace.vault.mask_for(person=event.sender.id)
        event = replace(event, text=mask(event.text), files=tuple(map(mask, event.files)))
        with workspace.store.db.transaction():
            for job in wanting:
                if self.add(workspace, job, event.message, encode(event)) == "full":
                    self._tell_of_overflow(workspace, job)
        workspace.store.db.sync()

    def add(self, workspace: Workspace, job: Job, key: str | None, payload: str) -> Arrival:
        workspace.store.job_events.trim(time.time())
        if (arrival := workspace.store.job_events.add(job.id, key, payload)) == "stored":
            self.wake(workspace, job.id)
        return arrival

    def within_rate(self, workspace: str, job: int) -> bool:
        """Count a delivery to a webhook."""
        return self._runtime.mailbox.within_rate(f"webhook {workspace} {job}", MOST_A_MINUTE)

    def wake(self, workspace: Workspace, job: int) -> None:
        self._workers.wake((workspace.name, job), partial(self._drain, workspace, job))
        if wait := self._waits.get((workspace.name, job)):
            wait.set()

    async def _drain(self, workspace: Workspace, number: int) -> None:
        runtime, store = self._runtime, workspace.store
        used, posted, outages = set[Place](), list[str](), 0
        while not runtime.ownership.draining and (job := store.jobs.get(number)) and job.timing.on:
            used.add(firing.place_of(runtime, workspace, job))
            if runs.runs_of(store, job):
                await self._wait(workspace, number, _RECHECK_SECONDS)
            elif posted:
                await self._until_sent(workspace, posted)
                posted = []
            elif job.state != "active" or not (event := store.job_events.oldest(number)):
                break
            elif self._has_platform(workspace, job):
                try:
                    posted, outages = await firing.fire(runtime, workspace, job, event), 0
                except UnansweredError:
                    pause = backoff.pause_after(outages := outages + 1, 1, _LONGEST_PAUSE)
                    await self._wait_out(workspace, number, pause)
                await spare_time()
            else:
                break  # It waits until its platform is configured again.
        if not runtime.ownership.draining:
            for place in used:
                await threads.run(firing.remove_event, place)

    def _has_platform(self, workspace: Workspace, job: Job) -> bool:
        maker = workspace.store.tasks.get(job.task)
        return reports.home_of(maker).platform in self._runtime.adapters

    async def _until_sent(self, workspace: Workspace, conversations: Sequence[str]) -> None:
        """So that a flood's reports never pile up in front of people's answers."""
        for conversation in conversations:
            sending = (workspace.name, conversation)
            await self._runtime.outbox.queue.workers.wait(sending, timeout=_WAIT_FOR_DELIVERY)

    async def _wait(self, workspace: Workspace, job: int, seconds: float) -> None:
        self._waits[workspace.name, job] = woken = asyncio.Event()
        await wait_at_most(woken, seconds)

    async def _wait_out(self, workspace: Workspace, job: int, seconds: float) -> None:
        """New events do not shorten this wait, but a shutdown does."""
        end = time.monotonic() + seconds
        while not self._runtime.ownership.draining and (left := end - time.monotonic()) > 0:
            await self._wait(workspace, job, left)

    def _tell_of_overflow(self, workspace: Workspace, job: Job) -> None:
        if (workspace.name, job.id) not in self._overflowed:
            self._overflowed[workspace.name, job.id] = True
            text = (
                f"Too many events wait for job {job.id}, so I am skipping new ones until it has "
                "caught up. Ask me to narrow what starts it."
            )
            reports.tell_creator(self._runtime, workspace, job, text)


def _wants(job: Job, event: ChatEvent) -> bool:
    names = (event.sender.id, event.sender.id.partition(":")[2], event.sender.name, event.handle)
    return (
        (trigger := job.timing.on) is not None
        and (trigger.kind, trigger.emoji) == (event.kind, event.emoji)
        and (not trigger.sender or trigger.sender.casefold() in map(str.casefold, names))
        and trigger.match.casefold() in event.text.casefold()
    )
