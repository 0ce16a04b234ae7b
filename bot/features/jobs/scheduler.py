"""Firing jobs. The transaction that fires one also moves its due time, so each fires once."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from functools import partial

from bot.features.jobs import destinations, reports, runs, watchdogs
from bot.features.jobs.times import local, next_due
from bot.features.jobs.wording import purpose
from bot.layout import line
from bot.messages import Button, File, Message, Quote
from bot.runtime import Runtime
from bot.runtime.hooks import Hooks
from bot.runtime.pacing import spare_time, wait_at_most
from core.task import Task
from core.workspace import Workspace
from memory.database import UnavailableError
from memory.records.events import Ended
from memory.records.jobs import Job
from memory.records.sessions import Session

GRACE = 3600
"""A run that is later than this many seconds is reported as missed, and not made up."""
_LONGEST_SLEEP = 30  # The wall clock can jump, as when a machine wakes from sleep.
_BATCH = 3
"""Jobs of one workspace that fire together, before other workspaces and other work get a turn."""


class Scheduler(Hooks):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._platforms, self._watchdogs = list(runtime.adapters), runtime.new_workers()
        self._checks = runtime.new_workers()
        self._due: dict[str, float] = {}
        self._changed = asyncio.Event()
        self._clock: asyncio.Task[None] | None = None

    def note(self, workspace: Workspace) -> None:
        """Call this when a workspace's jobs have changed."""
        owned = self._runtime.ownership.owns(workspace.name)
        if owned and (due := self.next_due(workspace)) is not None:
            self._due[workspace.name] = due
            self._changed.set()
            self._clock = self._clock or asyncio.create_task(self._keep_time())
        else:
            self._due.pop(workspace.name, None)

    on_stop = on_terminal_chat = note

    def next_due(self, workspace: Workspace) -> float | None:
        return workspace.store.jobs.next_due(self._platforms)

    def on_start(self, workspace: Workspace) -> None:
        self.note(workspace)
        for number in workspace.store.jobs.pending(self._platforms):
            self._check_and_run(workspace, number)

    def on_close(self) -> None:
        if self._clock:
            self._clock.cancel()

    def proposal(
        self, workspace: Workspace, session: Session, person: str, arrival: int
    ) -> tuple[str, str] | None:
        if number := workspace.store.jobs.proposed(session.id, person, arrival):
            return "jobs", f"confirm {number}"
        job = workspace.store.jobs.changed(session.id, person, arrival)
        return ("jobs", f"apply {job.id} {job.change.key}") if job and job.change else None

    def context(self, workspace: Workspace, request: Message) -> Iterator[Quote]:
        """What jobs posted here since the last request may be what this one is about."""
        for job, text in workspace.store.jobs.take_reports(request.address.conversation):
            yield Quote(f"posted earlier by your scheduled job {job}", text)

    async def objection(self, task: Task) -> str:
        if await destinations.may_go_on(self._runtime, task):
            return ""
        return (
            "I ended this run and posted nothing. While it waited, you lost the right to post "
            "where it reports, or who can read there changed, or I could not check that."
        )

    def on_end(self, task: Task, ended: Ended, text: str) -> str:
        return reports.of_run(self._runtime, task, ended, text)

    def takes_answer(self, task: Task, ended: Ended, text: str, files: Sequence[File]) -> bool:
        return reports.deliver(self._runtime, task, ended, text, files)

    async def _keep_time(self) -> None:
        while True:
            for name in self._due_at(time.time()):
                self._fire_batch(name, time.time())
                await spare_time()  # A run costs far more than firing it, and would pile up.
            self._changed.clear()
            seconds = min([_LONGEST_SLEEP, *(due - time.time() for due in self._due.values())])
            await wait_at_most(self._changed, max(seconds, 0))

    def tick(self, now: float) -> None:
        """Fire all that is due at this time, without a pause."""
        while names := self._due_at(now):
            for name in names:
                self._fire_batch(name, now)

    def _due_at(self, now: float) -> list[str]:
        return [name for name, due in self._due.items() if due <= now]

    def _fire_batch(self, name: str, now: float) -> None:
        if not self._runtime.ownership.owns(name):
            return  # It was stopped while other workspaces had their turn.
        workspace = self._runtime.workspaces.named(name)
        try:
            with workspace.store.db.transaction():
                for job in workspace.store.jobs.due(self._platforms, now, _BATCH):
                    self._come_due(workspace, job, now)
            self.note(workspace)
        except Exception as error:
            self._runtime.alerts.work_failed(name, error)
            self._due[name] = now + (1 if isinstance(error, UnavailableError) else _LONGEST_SLEEP)

    def fire(self, workspace: Workspace, job: Job, due: float = 0) -> None:
        """Run a job now, with the rights that its creator has now. Its dates follow `due`."""
        store, runtime, due = workspace.store, self._runtime, due or time.time()
        if not runs.may_run(runtime, workspace, job):
            return
        if job.work.kind == "watch":
            watch = partial(watchdogs.watch, runtime, workspace, job.id, due)
            self._watchdogs.wake((workspace.name, job.id), watch)
        elif job.destination:
            # The check asks the platform, so the run waits in the job's row, also across a crash.
            store.jobs.update(job.id, pending=due)
            self._check_and_run(workspace, job.id)
        else:
            self._run(workspace, job, due)

    def _run(self, workspace: Workspace, job: Job, due: float) -> None:
        if job.work.kind == "say":
            reports.report(self._runtime, workspace, job, job.work.text)
        else:
            runs.start(self._runtime, workspace, job, job.work.text, due=due)

    def _check_and_run(self, workspace: Workspace, number: int) -> None:
        self._checks.wake((workspace.name, number), partial(self._run_pending, workspace, number))

    async def _run_pending(self, workspace: Workspace, number: int) -> None:
        store = workspace.store
        while (checked := store.jobs.get(number)) and checked.pending:
            objection = await destinations.objection(self._runtime, store, checked)
            with store.db.transaction():
                job = store.jobs.get(number)
                if job is None or job.destination != checked.destination:
                    continue
                store.jobs.update(number, pending=0)
                came_due = job.pending == job.due
                if objection:
                    destinations.refuse(self._runtime, workspace, job, objection)
                elif job.pending < time.time() - GRACE and job.timing.recurs:
                    self._missed(workspace, job, job.pending)
                else:
                    self._run(workspace, job, job.pending)
                    if came_due and not job.timing.recurs:
                        store.jobs.delete(number)

    def _come_due(self, workspace: Workspace, job: Job, now: float) -> None:
        jobs, following = workspace.store.jobs, next_due(job.timing, now)
        # After downtime, only the latest due time can still be worth running.
        latest = job.due if job.due > now - GRACE else next_due(job.timing, now - GRACE)
        if latest is not None and latest <= now:
            self.fire(workspace, job, latest)
        elif job.work.kind == "watch":
            self.fire(workspace, job, now)
        else:
            self._missed(workspace, job, job.due)
            if following is None and job.work.kind != "say":
                jobs.update(job.id, state="paused")
        if following is not None:
            jobs.update(job.id, due=following)
        elif (left := jobs.get(job.id)) and left.pending:
            jobs.update(job.id, state="paused")  # It stays so if its destination is refused.
        elif left and left.state != "paused":
            jobs.delete(job.id)

    def _missed(self, workspace: Workspace, job: Job, due: float) -> None:
        missed = f"Job {job.id} was due {local(due, job.timing.zone)}, while I was down"
        again = [] if job.work.kind == "say" else [Button("Run it now", f"/jobs run {job.id}")]
        workspace.store.jobs.note_result(job.id, "missed")
        text = line(f"{missed}. It was to {purpose(job)}.")
        reports.tell_creator(self._runtime, workspace, job, text, again)
