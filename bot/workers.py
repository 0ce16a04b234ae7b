"""Each session's worker: it runs the session's tasks one at a time, and settles how each ends."""

import asyncio
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from bot.commands.command import Replay
from bot.inbound.letters import seal, unseal
from bot.inbound.unpacking import unpack
from bot.lanes import STORAGE_ERRORS, Lanes
from bot.layout import line
from bot.messages import Address, File, Message
from bot.outages import Patience
from bot.outbound import notices
from bot.outbound.enclosures import enclose
from bot.outbound.progress import Progress
from bot.workspaces import TERMINAL
from core import loop
from core.fairness import Pool
from core.learning.occasions import conclude
from core.money import DAY
from core.task import Task, TaskEndedError
from core.turns import acting
from core.turns.assigning import dictate
from core.turns.hearing import compose, hear
from core.turns.moves import latest_reply
from core.workspace import Workspace
from memory.codec import decode
from memory.records.events import Asked, Ended, Event, Finished, Started
from memory.records.tasks import TaskRow

if TYPE_CHECKING:
    from bot.service import Service

log = logging.getLogger(__name__)

MOST_RUNNING = 10
"""Of one person's tasks in one workspace."""
MOST_RUNNING_IN_ALL = 100
"""Fewer than the databases that stay open, or each step would have to open its own again."""


class _GuardedTask(Task):
    """A shutdown starts no step, and a step's result outlasts a moment without storage."""

    workers: "Workers"

    def record(self, *events: Event) -> None:
        if self.workers.draining and isinstance(events[0], Started):
            raise asyncio.CancelledError
        try:
            super().record(*events)
        except STORAGE_ERRORS:
            if isinstance(events[0], Finished):
                self.workers.unsaved[self.workspace.name, self.id] = events[0]
            raise


@dataclass(frozen=True)
class Shift:
    """A task while it runs."""

    task: Task
    work: asyncio.Task[None]
    began: float


class Workers:
    def __init__(self, service: "Service") -> None:
        self._service = service
        self.lanes = Lanes(service.lane_failed)
        self.shifts: dict[tuple[str, int], Shift] = {}
        self.draining = False
        """What is under way may finish and be answered, but no step or task starts."""
        self.unsaved: dict[tuple[str, int], Finished] = {}
        self._pool = Pool(MOST_RUNNING_IN_ALL)
        self._places = WeakValueDictionary[tuple[str, ...], asyncio.Semaphore]()

    def places(self, workspace: Workspace, person: str, origin: str = "chat") -> asyncio.Semaphore:
        """A person's share of running tasks. Their jobs have another."""
        key = (workspace.name, person, origin)
        return self._places.setdefault(key, asyncio.Semaphore(MOST_RUNNING))

    def wake(self, workspace: Workspace, session: int) -> None:
        self.lanes.wake((workspace.name, session), partial(self._drain, workspace, session))
        row, inbox = workspace.store.tasks.next_in(session), workspace.store.inbox
        shift = row and self.shifts.get((workspace.name, row.id))
        # The step under way may take long, so show that steering has arrived.
        if shift and any(letter.role == "steering" for letter in inbox.waiting_for(shift.task.id)):
            shift.task.report("Got your message. I read it at the next step.")

    def stop(self, workspace: Workspace, row: TaskRow) -> Task:
        """End a task at once, wherever it stands. It records nothing after this returns."""
        shift = self.shifts.get((workspace.name, row.id))
        task = shift.task if shift else Task(self._service.agent, workspace, row)
        if task.events and isinstance(task.events[-1], Ended):
            return task  # Its answer is already on the way.
        if task.events:
            acting.stop(task)
        for letter in workspace.store.inbox.waiting_for(row.id):
            workspace.store.inbox.finish(letter.id)
        for asked in workspace.store.questions.open_in(task.session.conversation):
            if asked.task == row.id and asked.candidates and asked.messages:
                text = notices.closed(asked, "Stopped before this was answered.")
                self._service.delivery.post(
                    workspace, _address(row), text, replaces=asked.messages[-1]
                )
        workspace.store.questions.close(row.id)
        workspace.store.tasks.update(row.id, status="stopped")
        if shift:
            shift.work.cancel()
        else:
            self._sign_off(task)
        return task

    async def _drain(self, workspace: Workspace, session: int) -> None:
        tasks = workspace.store.tasks
        while not self.draining and (row := tasks.next_in(session)):
            own_share = self.places(workspace, row.requester, row.origin)
            async with own_share, self._pool.place((workspace.name, row.requester)):
                if not self.draining and row == tasks.next_in(session):
                    await self._take_up(workspace, row)

    async def _take_up(self, workspace: Workspace, row: TaskRow) -> None:
        task = _GuardedTask(self._service.agent, workspace, row)
        task.workers = self
        self._begin(task)
        progress = Progress(self._service, workspace, row, _address(row))
        task.report = progress.report
        if _address(row).platform != TERMINAL:
            task.outlasts = Patience(self._service, task, _address(row)).outlasts
        shift = Shift(task, asyncio.create_task(self._work(task, progress)), time.monotonic())
        self.shifts[workspace.name, row.id] = shift
        try:
            await asyncio.wait([shift.work])
        finally:
            shift.work.cancel()
            await asyncio.wait([shift.work])
            await progress.close()
            del self.shifts[workspace.name, row.id]
            if shift.work.cancelled():
                self._set_aside(shift)
        parked = workspace.store.tasks.get(row.id).status == "parked"
        await progress.signal("waiting" if parked else "idle")
        if not shift.work.cancelled():
            shift.work.result()

    def _begin(self, task: Task) -> None:
        row, key = task.row, (task.workspace.name, task.id)
        with task.store.db.transaction():
            task.store.tasks.update(row.id, status="running", started=row.started or time.time())
            if key in self.unsaved and isinstance(task.events[-1], Started):
                task.record(self.unsaved[key])
            elif row.status == "running":
                acting.note_crash(task)
        self.unsaved.pop(key, None)

    async def _work(self, task: Task, progress: Progress) -> None:
        row, began = task.row, time.monotonic()
        try:
            outcome = await loop.run(task, partial(self._listen, task))
        except STORAGE_ERRORS:
            raise
        except TaskEndedError:
            raise asyncio.CancelledError from None
        except Exception:
            log.exception("Task %d of %s broke down", row.id, task.workspace.name)
            task = Task(task.agent, task.workspace, row)
            outcome = acting.abandon(task, "This task went wrong on my side. The log says why.")
        text, files = outcome.text, list[File]()
        if _address(row).platform != TERMINAL:
            text, files = await asyncio.to_thread(enclose, task.place, _shown(task), task.mask)
        await progress.close()
        with task.store.db.transaction():
            seconds = row.seconds + time.monotonic() - began
            task.store.tasks.update(row.id, seconds=seconds, progress=progress.message)
            self._settle(task, outcome, text, files)

    async def _listen(self, task: Task) -> bool:
        service, store = self._service, task.store
        if not (letters := store.inbox.waiting_for(task.id)):
            return False
        # One at a time, since any of them may end the task or order a replay.
        letter, message = letters[0], unseal(letters[0])
        assert letter.role and isinstance(message, Message)
        owner = service.access.standing(message.sender, task.workspace.name) == "owner"
        adapter, voice_model = service.adapter(message.address), service.settings.voice_model
        words, problems = await unpack(task, adapter, message, letter.role, owner, voice_model)
        said = await compose(task, words)
        with store.db.transaction():
            hear(task, words, said)
            if task.row.replay and letter.role == "request":
                replay = decode(Replay, task.row.replay)
                dictate(task, replay.name, replay.args)
            store.inbox.finish(letter.id)
            if problems:
                text = "\n\n".join(map(line, dict.fromkeys(problems)))
                service.delivery.post(task.workspace, message.address, text)
        return True

    def _settle(self, task: Task, outcome: Ended | Asked, text: str, files: Sequence[File]) -> None:
        service, store, address = self._service, task.store, _address(task.row)
        post = partial(service.delivery.post, task.workspace, address, files=files)
        post = partial(post, reply_to=task.row.message, requester=task.row.requester)
        if isinstance(outcome, Asked):
            number = store.questions.add(task.id, replace(outcome, text=text))
            text, buttons = notices.question(text, outcome.candidates, number)
            store.tasks.update(task.id, status="parked")
            post(text, buttons=buttons, question=number)
            if outcome.key.startswith(DAY) and outcome.key != DAY + task.row.requester:
                service.trouble("", "Today's spending cap is reached. `/usage lift` lifts it.")
        else:
            store.tasks.update(task.id, status=outcome.ending)
            conclude(task)
            post(service.scheduler.ended(task, outcome, text) if task.row.job else text)
            service.learners.wake(task.workspace, task.session.id)
        self._sign_off(task)
        # What was said too late for this task is routed again, most likely as the next request.
        for letter in store.inbox.waiting_for(task.id):
            if isinstance(late := unseal(letter), Message):
                store.inbox.give(
                    letter.id, task.id, "steering", seal(replace(late, addressed=True))
                )
        store.inbox.take_back(task.id)
        service.dispatcher.wake(task.workspace, address.conversation)
        log.info("Task %d of %s: %s", task.id, task.workspace.name, notices.last_line(task))

    def _set_aside(self, shift: Shift) -> None:
        """After a stop, or a shutdown, which the next start must not take for a crash."""
        task, tasks = shift.task, shift.task.store.tasks
        tasks.update(task.id, seconds=task.row.seconds + time.monotonic() - shift.began)
        if tasks.get(task.id).status == "running":
            tasks.update(task.id, status="queued")
        else:
            self._sign_off(task)

    def _sign_off(self, task: Task) -> None:
        if message := task.store.tasks.get(task.id).progress:
            text, address = notices.last_line(task), _address(task.row)
            self._service.delivery.post(task.workspace, address, text, replaces=message)


def _address(row: TaskRow) -> Address:
    return decode(Address, row.address)


def _shown(task: Task) -> str:
    """The outcome's text as Markdown. A script's output is not that, so it goes in a code block."""
    outcome = task.events[-1]
    assert isinstance(outcome, Ended | Asked)
    reply, _ = latest_reply(task.events)
    if reply and not reply.model and isinstance(outcome, Ended) and outcome.ending != "stopped":
        return notices.replay_output(outcome)
    return outcome.text
