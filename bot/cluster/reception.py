"""A node's intake. It puts what arrives in the mailbox, and the owner receives it from there."""

import hashlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from bot.adapters.chats import Post
from bot.adapters.watching import ChatEvent
from bot.cluster.engines import Engines
from bot.cluster.hosting import NodeOwnership, PostgresMailbox
from bot.inbound.reception import ACTIVE_SECONDS, Reception, addresses
from bot.messages import Address, Incoming, Message, Person
from bot.runtime import Hosting
from bot.runtime.queues.inbox import parse, serialize
from bot.runtime.workspaces import LOBBY, Workspaces, workspace_name
from bot.service import Service
from core.workspace import Workspace
from memory.cluster.store import ClusterStore
from memory.codec import decode, encode
from memory.records.chat.inbox import InboxRow

_PROMPT = 1
"""Mail that waited for longer than so many seconds answers nothing that was asked meanwhile."""


@dataclass(frozen=True)
class _Arrival:
    incoming: str
    received: float
    from_lobby: bool = False


@dataclass(frozen=True)
class _Overheard:
    address: Address
    sender: Person
    post: Post


@dataclass(eq=False, kw_only=True)
class NodeReception(Reception):
    mailbox: PostgresMailbox
    store: ClusterStore

    def __post_init__(self) -> None:
        super().__post_init__()
        self.mailbox.handlers |= {
            "message": self._take_message,
            "overheard": self._take_overheard,
            "event": self._take_event,
        }

    def accept(self, incoming: Incoming) -> None:
        incoming = self._with_first_id(incoming)
        name = LOBBY if self._stays(incoming) else workspace_name(incoming.address)
        self._send(name, incoming, _Arrival(serialize(incoming), time.time()))

    async def expect(self, burst: Sequence[Incoming]) -> None:
        """Only the owners can get ready."""

    def overhear(self, address: Address, sender: Person, read: Callable[[], Post]) -> None:
        if self._overhears(name := self._name(address), sender):
            heard = encode(_Overheard(address, sender, read()))
            self.mailbox.send(name, "overheard", heard, sender=sender.id)

    def observe(self, event: ChatEvent) -> None:
        self.mailbox.send(self._name(event.address), "event", encode(event), sender=event.sender.id)

    def follows(self, address: Address) -> bool:
        return self.store.conversations.knows(workspace_name(address), address.conversation)

    def watches(self, address: Address) -> bool:
        address = self.adapters.first(address)
        return self.store.placements.watches(workspace_name(address), address.chat)

    def active(self, platform: str) -> Sequence[tuple[Address, float]]:
        latest = self.store.conversations.active_since(platform, time.time() - ACTIVE_SECONDS)
        return [each for name, chat, sent in latest for each in addresses(name, {chat: sent})]

    async def _move(self, incoming: Incoming, row: InboxRow) -> None:
        arrival = _Arrival(row.payload, row.received, from_lobby=True)
        self._send(workspace_name(incoming.address), incoming, arrival)

    def _send(self, name: str, incoming: Incoming, arrival: _Arrival) -> None:
        key = f"{workspace_name(incoming.address)} {incoming.key}".encode(errors="replace")
        digest = hashlib.sha256(key).hexdigest()
        self.mailbox.send(name, "message", encode(arrival), digest, incoming.sender.id)
        if name != LOBBY:
            sent = incoming.sent_at if isinstance(incoming, Message) else 0
            self.store.conversations.note(name, incoming.address.conversation, sent)

    def _take_message(self, workspace: Workspace, payload: str) -> None:
        arrival = decode(_Arrival, payload)
        incoming = parse(arrival.incoming)
        received = arrival.received if time.time() - arrival.received > _PROMPT else 0
        if arrival.from_lobby:
            self._add(workspace, incoming, received)
        else:
            self._store(workspace, self._screened(incoming), received)

    def _take_overheard(self, workspace: Workspace, payload: str) -> None:
        heard = decode(_Overheard, payload)
        super().overhear(heard.address, heard.sender, lambda: heard.post)

    def _take_event(self, workspace: Workspace, payload: str) -> None:
        super().observe(decode(ChatEvent, payload))


def node_service(
    engines: Engines, workspaces: Workspaces, wake: Callable[[str, int], None]
) -> Callable[..., Service]:
    """What builds a service that receives through the mailbox, and owns nothing yet."""
    mailbox = PostgresMailbox(workspaces, engines, wake)
    return partial(
        Service,
        hosting=Hosting(workspaces, NodeOwnership(), mailbox),
        reception=partial(NodeReception, mailbox=mailbox, store=engines.store),
    )
