"""Where an arriving message is stored: in its workspace, in the lobby, or in a flood nowhere."""

import asyncio
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from cachetools import TTLCache

from bot.adapters.chats import Post
from bot.adapters.overview import Section
from bot.adapters.watching import ChatEvent
from bot.commands import Commands
from bot.inbound.overview import Overview
from bot.inbound.routing import MOST_WAITING
from bot.messages import STOP, Address, Incoming, Message, Person, Press, Quote
from bot.runtime.access import Access
from bot.runtime.adapters import Adapters
from bot.runtime.alerts import Alerts
from bot.runtime.hooks import Hooks
from bot.runtime.keyed_workers import RowQueue
from bot.runtime.queues.inbox import deserialize, serialize
from bot.runtime.queues.outbox import Outbox
from bot.runtime.queues.redaction import redactor, with_quotes_redacted
from bot.runtime.workspaces import LOBBY, TERMINAL, Workspaces, workspace_name
from core import threads
from core.secrets.masking import Masker
from core.workspace import Workspace
from memory.codec import encode, storable
from memory.database import STORAGE_ERRORS, is_locked
from memory.installation import Installation
from memory.records.chat.inbox import InboxRow
from memory.scope import Scope

MOST_HELD = 200
"""One sender's messages of any kind that are not dealt with yet."""
ACTIVE_SECONDS = 24 * 3600
_LONGEST_PAIRING = 100
_FLOOD = (
    f"Too many of your messages are waiting (I take {MOST_WAITING}), so I am skipping this one and "
    "any more that come before I have caught up. Send them again then."
)
_KEPT = (
    "I cannot use this chat's stored data right now, and am telling the owners. "
    "Your messages are kept, and I take them up once it is mended."
)


@dataclass(eq=False, kw_only=True)
class Reception:
    """The adapters' `Intake`. It only stores, whether or not this process runs the workspace.

    The lobby holds strangers' messages, and those whose workspace cannot take them for now.
    """

    workspaces: Workspaces
    access: Access
    adapters: Adapters
    alerts: Alerts
    installation: Installation
    outbox: Outbox
    arrivals: RowQueue[str]
    commands: Commands
    hooks: Sequence[Hooks] = ()
    pages: Overview | None = None
    overhears: str = "admitted"
    """Whose talk is kept where the platform gives no history."""

    def __post_init__(self) -> None:
        self._flooding: TTLCache[tuple[str, str], bool] = TTLCache(10_000, 24 * 3600)
        self._told: TTLCache[tuple[str, ...], bool] = TTLCache(10_000, 60)

    def accept(self, incoming: Incoming) -> None:
        incoming = self._screened(self._with_first_id(incoming))
        address, name, broken = incoming.address, workspace_name(incoming.address), False
        if not self._stays(incoming):
            workspace = self.workspaces.named(name)
            try:
                incoming = masked(incoming, workspace.vault.mask_for(person=incoming.sender.id))
                if not self._in_lobby(address):  # Else it would overtake those that are.
                    self._store(workspace, incoming)
                    workspace.store.db.sync()
                    return
            except Exception as error:
                if address.platform == TERMINAL:
                    raise
                if broken := not is_locked(error):
                    self.alerts.work_failed(name, error)
        lobby = self.workspaces.named(LOBBY)
        with lobby.store.db.transaction():
            self._store(lobby, incoming)
            if broken:
                self._tell(lobby, incoming, _KEPT)
        lobby.store.db.sync()

    async def expect(self, burst: Sequence[Incoming]) -> None:
        """Show each requester life, and open their workspaces' files side by side."""
        chats = dict[Address, Workspace]()
        for message in burst:
            name = workspace_name(address := self.adapters.first(message.address))
            request = isinstance(message, Message) and message.addressed and not message.edited
            if request and self.access.standing(message.sender, name) != "stranger":
                chats[address] = self.workspaces.named(name)
        signs = [self.adapters.signal(chat, "working") for chat in chats]
        files = [threads.run(each.store.db.open_ahead) for each in set(chats.values())]
        await asyncio.gather(*signs, *files, return_exceptions=True)

    def overhear(self, address: Address, sender: Person, read: Callable[[], Post]) -> None:
        if self._overhears(name := self._name(address), sender):
            workspace = self.workspaces.named(name)
            post, mask = read(), workspace.vault.mask_for(person=sender.id)
            files = tuple(replace(file, name=mask(file.name)) for file in post.files)
            text = mask(redactor(self.hooks, workspace)(post.id, post.text))
            kept = encode(replace(post, text=text, files=files))
            workspace.store.overheard.add(address.chat, post.id, sender.id, post.sent_at, kept)

    def follows(self, address: Address) -> bool:
        workspaces, name = self.workspaces, workspace_name(address)
        try:
            inbox = workspaces.named(name).store.inbox if workspaces.exists(name) else None
            return bool(inbox and inbox.knows(address.conversation)) or self._in_lobby(address)
        except STORAGE_ERRORS:
            return True  # It may be meant for the bot, so keep it.

    def watches(self, address: Address) -> bool:
        address = self.adapters.first(address)
        if self.workspaces.exists(name := workspace_name(address)):
            with suppress(*STORAGE_ERRORS):  # A damaged workspace must not hold up the others.
                workspace = self.workspaces.named(name)
                return any(hooks.watches(workspace, address.chat) for hooks in self.hooks)
        return False

    def observe(self, event: ChatEvent) -> None:
        event = replace(event, address=self.adapters.first(event.address))
        workspace = self.workspaces.named(workspace_name(event.address))
        event = replace(event, text=redactor(self.hooks, workspace)(event.message, event.text))
        for hooks in self.hooks:
            hooks.on_chat_event(workspace, event)

    async def overview(self, chat: Address, person: Person, scope: Scope) -> Sequence[Section]:
        return await self.pages.of(chat, person, scope) if self.pages else ()

    def active(self, platform: str) -> Sequence[tuple[Address, float]]:
        found, since = list[tuple[Address, float]](), time.time() - ACTIVE_SECONDS
        for name in self.workspaces.names(platform):
            with suppress(*STORAGE_ERRORS):
                inbox = self.workspaces.named(name).store.inbox
                found += addresses(name, inbox.active_since(since))
        return found

    def moved(self, platform: str, old_chat: str, new_chat: str) -> None:
        self.installation.move(platform, old_chat, new_chat)

    def heard(self, platform: str) -> None:
        self.adapters.last_heard[platform] = time.monotonic()

    def trouble(self, platform: str, problem: str, *, but: Address | None = None) -> None:
        self.alerts.tell(problem, but=but)

    async def forward(self, lobby: Workspace, row: InboxRow) -> bool:
        """Move a message on to its workspace, however long that takes. False if it has none."""
        if self._stays(incoming := deserialize(row)):
            return False
        await self._move(incoming, row)
        lobby.store.inbox.finish(row.id)
        return True

    def refuse(self, workspace: Workspace, incoming: Incoming) -> None:
        """Tell a sender, at most once a minute, that their messages are being skipped."""
        self._flooding[workspace.name, incoming.sender.id] = True
        self._tell(workspace, incoming, _FLOOD)

    async def _move(self, incoming: Incoming, row: InboxRow) -> None:
        workspace = self.workspaces.named(workspace_name(incoming.address))
        move = partial(self._add, workspace, incoming, row.received)
        await self.arrivals.workers.persist(workspace.name, move)
        workspace.store.db.sync()

    def _name(self, address: Address) -> str:
        return workspace_name(self.adapters.first(address))

    def _with_first_id(self, incoming: Incoming) -> Incoming:
        return replace(incoming, address=self.adapters.first(incoming.address))

    def _screened(self, incoming: Incoming) -> Incoming:
        """What may be stored of it."""
        name = workspace_name(incoming.address)
        if isinstance(incoming, Message):
            is_command = self.commands.parse(incoming.text) is not None
            for hooks in self.hooks:
                incoming = hooks.screen(incoming, is_command=is_command)
            if incoming.quotes:
                place = self.workspaces.named(LOBBY if self._stays(incoming) else name)
                incoming = with_quotes_redacted(self.hooks, place, incoming)
        if isinstance(incoming, Message) and not incoming.addressed:
            admitted = self.access.may_admit(incoming.sender, name)
            incoming = incoming if admitted else _unread(incoming)
        return incoming

    def _overhears(self, name: str, sender: Person) -> bool:
        if self.overhears == "nobody" or not self.workspaces.exists(name):
            return False
        return self.overhears == "everyone" or self.access.may_admit(sender, name)

    def _tell(self, workspace: Workspace, incoming: Incoming, text: str) -> None:
        sender, address = incoming.sender, incoming.address
        key = (workspace_name(address), sender.id, text)
        if key in self._told or (isinstance(incoming, Message) and not incoming.addressed):
            return
        if self.access.may_admit(sender, key[0]):
            self.outbox.post(workspace, address, text, reply_to=incoming.id)
            self._told[key] = True

    def _stays(self, incoming: Incoming) -> bool:
        """Whether it stays in the lobby: a stranger's chat gets no workspace of its own."""
        address, name = incoming.address, workspace_name(incoming.address)
        own_chat = address.workspace == address.chat and not self.workspaces.exists(name)
        return own_chat and self.access.standing(incoming.sender, name) == "stranger"

    def _in_lobby(self, address: Address) -> bool:
        with suppress(*STORAGE_ERRORS):
            if address.platform != TERMINAL and self.workspaces.exists(LOBBY):
                return self.workspaces.named(LOBBY).store.inbox.has_news(address.conversation)
        return False

    def _store(self, workspace: Workspace, incoming: Incoming, received: float = 0) -> None:
        if self._floods(workspace, incoming):
            self.refuse(workspace, incoming)
        else:
            self._add(workspace, incoming, received)

    def _floods(self, workspace: Workspace, incoming: Incoming) -> bool:
        inbox, sender = workspace.store.inbox, incoming.sender.id
        words = incoming.text if isinstance(incoming, Message) else f"/{incoming.data}"
        command = self.commands.parse(words.replace(":", " "))
        # A stop always gets through, unless the flood is one of stops.
        if inbox.held(sender) >= MOST_HELD + (50 if command and command[0] == STOP else 0):
            return True
        if (workspace.name, sender) not in self._flooding:
            return False
        if not inbox.backlog(sender):
            del self._flooding[workspace.name, sender]
            return False
        plain = isinstance(incoming, Message) and not command
        return plain and not workspace.store.questions.open_in(incoming.address.conversation)

    def _add(self, workspace: Workspace, incoming: Incoming, received: float = 0) -> None:
        conversation, key = incoming.address.conversation, incoming.key
        if workspace.name == LOBBY:
            key = f"{workspace_name(incoming.address)} {key}"
        if workspace.store.inbox.add(
            storable(key),
            conversation,
            serialize(masked(incoming, workspace.vault.mask_for(person=incoming.sender.id))),
            sender=incoming.sender.id,
            message=incoming.id,
            sent=incoming.sent_at if isinstance(incoming, Message) else 0,
            received=received,
        ):
            self.arrivals.wake(workspace, conversation)


def addresses(workspace: str, latest: Mapping[str, float]) -> Iterator[tuple[Address, float]]:
    """Each of these conversations' address, with its time."""
    platform, _, own_id = workspace.partition("-")
    for conversation, sent in latest.items():
        if not conversation.startswith(TERMINAL):
            yield Address(platform, own_id, *conversation.split("/", 1)), sent


def masked(incoming: Incoming, mask: Masker) -> Incoming:
    """Only its words: a short secret may also be part of an id, a time or a field's name."""
    if isinstance(incoming, Press):
        return incoming
    return replace(
        incoming,
        text=mask(incoming.text),
        quotes=tuple(Quote(mask(q.source), mask(q.text), q.message) for q in incoming.quotes),
        attachments=tuple(replace(file, name=mask(file.name)) for file in incoming.attachments),
    )


def _unread(incoming: Message) -> Message:
    """Of a stranger's talk in a thread, all that counts is that they spoke, or a pairing code."""
    text = incoming.text if len(incoming.text) <= _LONGEST_PAIRING else ""
    return replace(incoming, text=text, quotes=(), attachments=(), mentions=(), linger=0)
