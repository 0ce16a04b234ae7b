"""Takes each conversation's messages in order: checks the sender, routes, and hands on."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cachetools import TTLCache

from bot.adapters.registry import traits
from bot.commands import Commands
from bot.inbound.actions import Actions
from bot.inbound.reception import Reception
from bot.inbound.routing import Flood, Situation, route
from bot.inbound.turns import first_turn
from bot.messages import Incoming, Message, Press
from bot.runtime.access import Access
from bot.runtime.adapters import Adapters
from bot.runtime.alerts import Alerts
from bot.runtime.hooks import Hooks
from bot.runtime.keyed_workers import RowQueue
from bot.runtime.queues import quarantine
from bot.runtime.queues.quarantine import Quarantine
from bot.runtime.queues.redaction import with_quotes_redacted
from bot.runtime.workspaces import LOBBY
from core.workspace import Workspace
from memory.database import STORAGE_ERRORS
from memory.records.chat.inbox import InboxRow
from memory.records.sessions import Session

log = logging.getLogger(__name__)

_NOTICES_TO_A_STRANGER = 5
"""The most that one stranger is sent in ten minutes."""


@dataclass(eq=False, kw_only=True)
class Dispatcher(Hooks):
    arrivals: RowQueue[str]
    access: Access
    adapters: Adapters
    alerts: Alerts
    quarantine: Quarantine
    commands: Commands
    hooks: Sequence[Hooks]
    reception: Reception
    actions: Actions

    def __post_init__(self) -> None:
        self.arrivals.drain = self._drain
        self._turn = asyncio.Lock()
        self._told: TTLCache[str, int] = TTLCache(10_000, 600)

    def on_resume(self, workspace: Workspace, mine: Callable[[str], bool]) -> None:
        for conversation in filter(mine, workspace.store.inbox.conversations_with_news()):
            self.arrivals.wake(workspace, conversation)

    async def _drain(self, workspace: Workspace, conversation: str) -> None:
        inbox = workspace.store.inbox
        while inbox.has_news(conversation):
            async with self._turn:  # One message to a pass of the event loop, so that it keeps up.
                await asyncio.sleep(0)
            if not (oldest := next(later := inbox.each_new(conversation), None)):
                return
            if workspace.name == LOBBY and await self.reception.forward(workspace, oldest):
                continue
            rows, incoming, growing = first_turn(oldest, later, self.commands.parse)
            if incoming.address.platform not in self.adapters:
                return  # It waits until its platform is configured again.
            addressed = isinstance(incoming, Press) or incoming.addressed
            if growing:
                await asyncio.sleep(0.05)
            elif self.quarantine.holds(oldest):
                self._finish(workspace, rows, incoming, self._set_aside)
            elif not addressed and not self.access.may_admit(incoming.sender, workspace.name):
                self._finish(workspace, rows, incoming, self._handle)  # Not worth a look-up.
            else:
                async with self.quarantine.watch(inbox, oldest):
                    await workspace.keep_crash_marks()
                    incoming = await self.adapters.of(incoming.address).describe(incoming)
                    incoming = with_quotes_redacted(self.hooks, workspace, incoming)
                    self._finish(workspace, rows, incoming, self._handle)

    def _finish(
        self,
        workspace: Workspace,
        rows: Sequence[InboxRow],
        incoming: Incoming,
        handle: Callable[[Workspace, InboxRow, Incoming], None],
    ) -> None:
        """Handle a turn in the transaction that marks it as done, so that it happens once."""
        store = workspace.store
        with store.db.transaction():
            for row in rows:
                store.inbox.finish(row.id)
            try:
                with store.db.transaction():
                    handle(workspace, rows[0], incoming)
            except STORAGE_ERRORS:
                raise
            except Exception:
                log.exception("A message in %s could not be handled", workspace.name)
                text = "That went wrong on my side. The log says why."
                self.actions.tell(workspace, incoming, text)
        for hooks in self.hooks:
            hooks.on_message(workspace)
        # Whatever blocked the bot there may be gone. Only now, since this may have been a stop.
        self.actions.outbox.retry_now(workspace, incoming.address.conversation)

    def _set_aside(self, workspace: Workspace, row: InboxRow, incoming: Incoming) -> None:
        self.alerts.tell(quarantine.alert(workspace.name, incoming))
        if incoming.direct or self.access.may_admit(incoming.sender, workspace.name):
            self.actions.tell(workspace, incoming, quarantine.NOTICE)

    def _handle(self, workspace: Workspace, row: InboxRow, incoming: Incoming) -> None:
        store, sender = workspace.store, incoming.sender
        session = store.sessions.current(incoming.address.conversation)
        if session and session.opener != sender.id and isinstance(incoming, Message):
            store.sessions.mark_crowded(session.id)
        if isinstance(incoming, Message) and self.access.pair(sender, incoming.text):
            self._welcome_first_owner(workspace, incoming)
            return
        standing = self.access.standing(sender, workspace.name)
        if standing == "stranger" or workspace.name == LOBBY:
            self._turn_away(workspace, incoming)
            return
        if standing == "owner":
            self.alerts.note_owner(incoming)
        situation = self._situation(workspace, row, incoming, session, owner=standing != "user")
        if isinstance(way := route(incoming, situation), Flood):
            self.reception.refuse(workspace, incoming)
        else:
            self.actions.follow(way, workspace, row, incoming, situation)

    def _situation(
        self,
        workspace: Workspace,
        row: InboxRow,
        incoming: Incoming,
        session: Session | None,
        *,
        owner: bool,
    ) -> Situation:
        store, address, sender = workspace.store, incoming.address, incoming.sender.id
        text = incoming.text if isinstance(incoming, Message) else incoming.data
        edited = isinstance(incoming, Message) and incoming.edited
        top_of_dm = incoming.direct and incoming.id == address.thread
        place = f"{address.chat}/" if top_of_dm else address.conversation
        proposals = (h.proposal(workspace, session, sender, row.id) for h in self.hooks if session)
        return Situation(
            arrival=row.id,
            received=row.received,
            owner=owner,
            threads=self.adapters.of(address).threads,
            session=session,
            tasks=store.tasks.open_in(session.id) if session else (),
            questions=store.questions.open_in(place, and_threads=top_of_dm),
            backlog=store.inbox.backlog(sender),
            command=(command := self.commands.parse(text)),
            typo=None if command else self.commands.mistyped(text),
            proposal=next(filter(None, proposals), None),
            original=store.inbox.original_of(row.id) if edited else "missing",
        )

    def _welcome_first_owner(self, workspace: Workspace, message: Message) -> None:
        self.actions.audit(workspace.name, message.sender.id, "paired as the first owner")
        self.alerts.note_owner(message)
        command = f"{traits(message.address.platform).prefix}help"
        text = f"You now own this Worktop. Send a task, or {command}."
        self.actions.tell(workspace, message, text)

    def _turn_away(self, workspace: Workspace, incoming: Incoming) -> None:
        person = incoming.sender.id
        log.info("Turned away %s, who is not admitted", person)
        private = incoming.direct or (incoming.address.via and isinstance(incoming, Message))
        if private and self._told.get(person, 0) < _NOTICES_TO_A_STRANGER:
            self._told[person] = self._told.get(person, 0) + 1
            how = f"`/allow {person}`"
            if (prefix := traits(incoming.address.platform).prefix) != "/":
                how = f"the /allow command: `{prefix}allow {person}`"
            text = f"This Worktop is private. Your id is `{person}`. An owner can admit you with"
            self.actions.tell(workspace, incoming, f"{text} {how}.")
