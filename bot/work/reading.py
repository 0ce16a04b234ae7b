"""A running task reads the messages that the inbox holds for it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bot.commands.command import Replay
from bot.layout import line
from bot.messages import Message
from bot.runtime.access import Access
from bot.runtime.adapters import Adapters
from bot.runtime.alerts import Alerts
from bot.runtime.hooks import Hooks
from bot.runtime.queues import quarantine
from bot.runtime.queues.inbox import deserialize
from bot.runtime.queues.outbox import Outbox
from bot.runtime.queues.quarantine import Quarantine
from bot.work.chat_description import ChatDescriptions
from bot.work.incoming_files import unpack
from core import lifecycle
from core.learning.earlier_work.early_warning import warn_early
from core.task import Task
from core.turns.assigning import queue_command
from core.turns.user_input import compose, record_input
from memory.codec import decode
from memory.records.chat.inbox import InboxRow


@dataclass(frozen=True, kw_only=True)
class InboxReader:
    access: Access
    adapters: Adapters
    alerts: Alerts
    outbox: Outbox
    quarantine: Quarantine
    voice_model: str
    hooks: Sequence[Hooks] = ()
    descriptions: ChatDescriptions = field(default_factory=ChatDescriptions)

    async def listen(self, task: Task) -> bool:
        """The loop's `listen`. It reads one message, since any may end the task."""
        if not (rows := task.store.inbox.waiting_for(task.id)):
            return False
        row, message = rows[0], deserialize(rows[0])
        assert isinstance(message, Message)
        if self.quarantine.holds(row):
            self._set_aside(task, row, message)
        else:
            async with self.quarantine.watch(task.store.inbox, row):
                await task.workspace.keep_crash_marks()
                await self._read(task, row, message)
        return True

    def _set_aside(self, task: Task, row: InboxRow, message: Message) -> None:
        with task.store.db.transaction():
            task.store.inbox.finish(row.id)
            if row.role == "request":
                lifecycle.abandon(task, quarantine.NOTICE)
            else:
                self.outbox.post(task.workspace, message.address, quarantine.NOTICE)
        self.alerts.tell(quarantine.alert(task.workspace.name, message))

    async def _read(self, task: Task, row: InboxRow, message: Message) -> None:
        assert row.role
        owner = self.access.standing(message.sender, task.workspace.name) == "owner"
        adapter = self.adapters.of(message.address)
        words, problems = await unpack(
            task, adapter, message, row.role, owner, self.voice_model, self.hooks
        )
        if row.role == "request" and not task.row.replay:
            notes = [await self.descriptions.of(self.adapters, message)]
            notes += [each.hint(message) for each in self.hooks]
            words = replace(words, setting="\n".join(filter(None, notes)))
        said = await compose(task, words)
        with task.store.db.transaction():
            pointed = record_input(task, words, said)
            if task.row.replay and row.role == "request":
                replay = decode(Replay, task.row.replay)
                queue_command(task, replay.name, replay.args, words.attached)
            task.store.inbox.finish(row.id)
            if problems:
                text = "\n\n".join(map(line, dict.fromkeys(problems)))
                self.outbox.post(task.workspace, message.address, text)
        await warn_early(task, pointed, words.outlines)
