"""Does what a message was routed to: a command, an answer, steering, or a new task."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bot import notices
from bot.commands.command import Replay, Reply
from bot.inbound.routing import (
    STILL_WANTED,
    Answer,
    Command,
    Request,
    Route,
    Situation,
    Steer,
    Tell,
)
from bot.inbound.turns import waited
from bot.messages import Incoming, Message, Press, address_of
from bot.runtime.hooks import Hooks
from bot.runtime.queues.inbox import serialize
from bot.runtime.queues.outbox import Outbox
from bot.runtime.tasks import Tasks
from bot.runtime.workspaces import TERMINAL
from core.consent import consents
from core.context.clipping import one_line
from core.workspace import Workspace
from memory.codec import encode
from memory.records.chat.inbox import InboxRow
from memory.records.events import Asked, Role
from memory.records.questions import Question
from memory.records.sessions import Session

VERY_OLD = 6 * 3600
"""After so many seconds, a request is done only once its sender says that it is still wanted."""


@dataclass(frozen=True, kw_only=True)
class Actions:
    outbox: Outbox
    tasks: Tasks
    hooks: Sequence[Hooks]
    audit: Callable[[str, str, str], None]
    run_command: Callable[[Workspace, Incoming, bool, str, str], Reply | Replay]

    def follow(
        self,
        way: Route,
        workspace: Workspace,
        row: InboxRow,
        incoming: Incoming,
        situation: Situation,
    ) -> None:
        message = _as_message(incoming)
        if message.direct and message.scope.reads_shared and message.address.platform != TERMINAL:
            chat = replace(message.address, thread="", via="")
            workspace.store.contacts.note_direct_chat(message.sender.id, encode(chat))
        match way:
            case Tell(text):
                self.tell(workspace, incoming, text)
            case Command(name, words):
                reply = self.run_command(workspace, incoming, situation.owner, name, words)
                if isinstance(reply, Replay):
                    order = replace(message, text=f"/{name} {words}")
                    self._request(workspace, row, order, situation.session, reply)
                elif reply.text or reply.files:
                    self._reply(workspace, incoming, reply)
            case Answer(question, text):
                self._answer(workspace, row, question, replace(message, text=text))
            case Steer(task):
                self._give(workspace, row, task, "steering", message)
            case Request():
                context = [q for hooks in self.hooks for q in hooks.context(workspace, message)]
                message = replace(message, quotes=(*context, *message.quotes))
                if self._request(workspace, row, message, situation.session):
                    self._say_if_queued(workspace, message, situation)

    def tell(self, workspace: Workspace, incoming: Incoming, text: str) -> None:
        self._reply(workspace, incoming, Reply(text))

    def _reply(self, workspace: Workspace, incoming: Incoming, reply: Reply) -> None:
        self.outbox.post(
            workspace,
            incoming.address,
            reply.text,
            buttons=reply.buttons,
            files=reply.files,
            reply_to=incoming.id,
            replaces=incoming.id if reply.in_place and isinstance(incoming, Press) else "",
            requester=incoming.sender.id if reply.files else "",
        )

    def _answer(
        self, workspace: Workspace, row: InboxRow, question: Question, answer: Message
    ) -> None:
        task = workspace.store.tasks.get(question.task)
        if question.candidates and question.messages:
            closed = notices.answered(question, answer.text)
            self.outbox.post(workspace, address_of(task), closed, replaces=question.messages[-1])
        if task.started or question.candidates != STILL_WANTED:
            self._give(workspace, row, task.id, "answer", answer)
        elif consents(answer.text):
            self._queue(workspace, task.id)
        else:
            workspace.store.questions.close(task.id)
            self.tasks.stop(workspace, task)
        if question.for_owner or "Approve" in question.candidates[:1]:
            # Owners read the audit, and the reply's own words may be private.
            verdict = "Approve" if consents(answer.text) else "not approved"
            action = f"answered the approval in task {task.id}: {verdict}"
            self.audit(workspace.name, answer.sender.id, action)

    def _request(
        self,
        workspace: Workspace,
        row: InboxRow,
        message: Message,
        session: Session | None,
        replay: Replay | None = None,
    ) -> bool:
        """Queue a new task, or ask first if it may no longer be wanted. Tell if it is queued."""
        store, sender = workspace.store, message.sender
        # A channel that is now shared with outsiders must not go on with what it read before.
        if session is None or (session.scope.reads_shared and not message.scope.reads_shared):
            session = store.sessions.open(message.address.conversation, message.scope, sender.id)
        task = store.tasks.add(
            session.id,
            sender.id,
            sender.name,
            title=one_line(message.text, 60),
            address=encode(message.address),
            message=message.id,
            replay=encode(replay) if replay else "",
        ).id
        store.jobs.note_person(sender.id, sender.zone, sender.full_member)
        self.audit(workspace.name, sender.id, f"asked for task {task}")
        store.inbox.give(row.id, task, "request", serialize(message))
        if (age := waited(row, message)) < VERY_OLD:
            self._queue(workspace, task)
            return True
        text = notices.late(message.text, age)
        store.tasks.update(task, status="parked")
        number = store.questions.add(task, Asked("question", text, STILL_WANTED))
        _, buttons = notices.question(text, STILL_WANTED, number)
        self.outbox.post(
            workspace, message.address, text, buttons=buttons, reply_to=message.id, question=number
        )
        return False

    def _say_if_queued(self, workspace: Workspace, request: Message, situation: Situation) -> None:
        ahead = {task.requester for task in situation.tasks if task.status != "parked"}
        if ahead - {request.sender.id}:
            self.tell(workspace, request, "Queued. I start on this after the task ahead.")
        elif not ahead and not self.tasks.has_room(workspace, request.sender.id):
            self.tell(workspace, request, "Queued until one of your other tasks ends.")

    def _give(
        self, workspace: Workspace, row: InboxRow, task: int, role: Role, message: Message
    ) -> None:
        workspace.store.inbox.give(row.id, task, role, serialize(message))
        self._queue(workspace, task)

    def _queue(self, workspace: Workspace, task: int) -> None:
        store = workspace.store
        if (row := store.tasks.get(task)).status == "parked":
            store.questions.close(task)
            store.tasks.update(task, status="queued")
        self.tasks.wake(workspace, row.session)


def _as_message(incoming: Incoming) -> Message:
    if isinstance(incoming, Message):
        return incoming
    return Message(
        incoming.key,
        incoming.address,
        incoming.sender,
        incoming.id,
        time.time(),
        scope=incoming.scope,
        direct=incoming.direct,
        addressed=True,
    )
