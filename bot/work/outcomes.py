"""What follows in the store and the chat when a task ends, asks, or is stopped."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from bot import notices
from bot.messages import File, Message, address_of
from bot.runtime.alerts import Alerts
from bot.runtime.hooks import Hooks
from bot.runtime.keyed_workers import RowQueue
from bot.runtime.queues.inbox import deserialize, serialize
from bot.runtime.queues.outbox import Outbox
from core import lifecycle
from core.money import DAY
from core.task import Task
from memory.records.events import Asked, Ended

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Outcomes:
    outbox: Outbox
    alerts: Alerts
    hooks: Sequence[Hooks]
    arrivals: RowQueue[str]
    lessons: RowQueue[int]

    async def refuse(self, task: Task) -> Ended | None:
        """End a task that is taken up again, if a feature objects. An answer to it is dropped."""
        for hooks in self.hooks:
            if reason := await hooks.objection(task):
                with task.store.db.transaction():
                    for row in task.store.inbox.waiting_for(task.id):
                        task.store.inbox.finish(row.id)
                    return lifecycle.abandon(task, reason)
        return None

    def settle(self, task: Task, outcome: Ended | Asked, text: str, files: Sequence[File]) -> None:
        """Post its answer or question. Call this in the transaction that stores how it stands."""
        store, address = task.store, address_of(task.row)
        post = partial(self.outbox.post, task.workspace, address, files=files)
        post = partial(post, reply_to=task.row.message, requester=task.row.requester)
        if isinstance(outcome, Asked):
            number = store.questions.add(task.id, replace(outcome, text=text))
            text, buttons = notices.question(text, outcome.candidates, number)
            for hooks in self.hooks:
                text, buttons = hooks.on_question(task, outcome, number, text, buttons)
            store.tasks.update(task.id, status="parked")
            post(text, buttons=buttons, question=number)
            if outcome.key.startswith(DAY) and outcome.key != DAY + task.row.requester:
                self.alerts.tell("Today's spending cap is reached. `/usage lift` lifts it.")
        else:
            lifecycle.end(task, outcome)
            for hooks in self.hooks:
                text = hooks.on_end(task, outcome, text)
            if not any(hooks.takes_answer(task, outcome, text, files) for hooks in self.hooks):
                post(text)
            self.lessons.wake(task.workspace, task.session.id)
        self.close_progress(task)
        # What was said too late for this task is routed again, most likely as the next request.
        for row in store.inbox.waiting_for(task.id):
            if isinstance(late := deserialize(row), Message):
                addressed = serialize(replace(late, addressed=True))
                store.inbox.give(row.id, task.id, "steering", addressed)
        store.inbox.take_back(task.id)
        self.arrivals.wake(task.workspace, address.conversation)
        log.info("Task %d of %s: %s", task.id, task.workspace.name, notices.last_line(task))

    def stop(self, task: Task) -> None:
        store = task.store
        for row in store.inbox.waiting_for(task.id):
            store.inbox.finish(row.id)
        for asked in store.questions.open_in(task.session.conversation):
            if asked.task == task.id and asked.candidates and asked.messages:
                text = notices.closed(asked, "Stopped before this was answered.")
                self._edit(task, asked.messages[-1], text)
        store.questions.close(task.id)
        lifecycle.stop(task)

    def close_progress(self, task: Task) -> None:
        """Turn its progress message into its last line."""
        if message := task.store.tasks.get(task.id).progress:
            self._edit(task, message, notices.last_line(task))

    def _edit(self, task: Task, message: str, text: str) -> None:
        self.outbox.post(task.workspace, address_of(task.row), text, replaces=message)
