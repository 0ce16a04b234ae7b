"""The stand-in chat's people, channels and messages."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from bot.adapters import PlatformError
from bot.adapters.chats import (
    CHANNEL_NAME,
    SHORT_THREAD,
    Channel,
    Chats,
    History,
    Kind,
    Post,
    Profile,
)
from bot.messages import Address, Button, Person
from memory.scope import Scope

PLATFORM, WORKSPACE, ZONE = "standin", "office", "Europe/Berlin"
_LINKS = "https://chat.example/"


def _member(name: str) -> Person:
    return Person(f"{PLATFORM}:{name.upper()}", name, full_member=True, zone=ZONE)


USER, *COLLEAGUES = MEMBERS = tuple(map(_member, ("Maya", "Omar", "Priya", "Tomas")))
WORKTOP, MONITOR = BOTS = (_member("Worktop"), _member("Monitor"))


@dataclass(frozen=True)
class Room:
    id: str
    name: str
    topic: str = ""
    kind: Kind = "public"
    members: Sequence[Person] = MEMBERS

    @property
    def scope(self) -> Scope:
        return Scope() if self.kind == "public" else Scope(self.id)

    def address(self, thread: str = "") -> Address:
        return Address(PLATFORM, WORKSPACE, self.id, thread)


GENERAL = Room("C1", "#general", "News for everyone")
SUPPORT = Room("C2", "#support", "Customers' problems")
LEADERSHIP = Room("C3", "#leadership", "Reports and decisions")
ALERTS = Room("C4", "#alerts", "What Monitor finds")
OPS = Room("C5", "#ops", "Deploys and the on-call rota")
SALES = Room("C6", "#sales", "Offers and prices")
BOARD = Room("C7", "#board", "Plans that are not public yet", "private", MEMBERS[:2])
DIRECT = {
    each: Room(f"D{n}", f"@{each.name}", "", "direct", [each]) for n, each in enumerate(MEMBERS)
}
ROOMS = {
    room.id: room
    for room in (GENERAL, SUPPORT, LEADERSHIP, ALERTS, OPS, SALES, BOARD, *DIRECT.values())
}


@dataclass
class Entry:
    """A message as it stands now."""

    id: str
    room: Room
    thread: str
    author: Person
    text: str
    sent_at: float
    buttons: Sequence[Button] = ()
    reply_to: str = ""
    only_for: str = ""
    """The id of the one person who is shown it."""
    attached: str = ""
    """The content of the file that `text` names."""

    @property
    def address(self) -> Address:
        """Where a reply to it goes."""
        return self.room.address(self.thread or self.id)

    @property
    def link(self) -> str:
        return f"{_LINKS}{self.room.id}/{self.thread or self.id}"


class StandInChats(Chats):
    """Everyone is a full member, and the bot is in every channel."""

    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}

    def add(
        self, room: Room, author: Person, text: str, thread: str = "", days: float = 0
    ) -> Entry:
        """Only stores it, as sent so many days ago."""
        number, sent_at = str(len(self.entries) + 1), time.time() - days * 24 * 3600
        self.entries[number] = Entry(number, room, thread, author, text, sent_at)
        return self.entries[number]

    def has_target(self, text: str) -> bool:
        return _LINKS in text or bool(CHANNEL_NAME.search(text))

    async def find(self, origin: Address, target: str) -> Address | None:
        wanted, _, thread = target.removeprefix(_LINKS).partition("/")
        for room in ROOMS.values():
            names = [room.id, room.name, room.name[1:]]
            names += [room.members[0].id] if room.kind == "direct" else []
            if wanted.casefold() in map(str.casefold, names):
                return room.address(thread)
        return None

    async def channel(self, address: Address, person: str = "") -> Channel | None:
        return _channel(address, person) if address.chat in ROOMS else None

    async def has_guests(self, channel: Channel) -> bool:
        return False

    async def channels(self, origin: Address, person: str) -> Sequence[Channel]:
        return [
            _channel(room.address(), person) for room in ROOMS.values() if room.kind != "direct"
        ]

    async def profile(self, origin: Address, person: str) -> Profile | None:
        return next((_profile(each) for each in (*MEMBERS, *BOTS) if each.id == person), None)

    async def people(self, origin: Address, name: str, *, inside: bool) -> Sequence[Profile]:
        known = ROOMS[origin.chat].members if inside else (*MEMBERS, *BOTS)
        wanted = name.removeprefix("@").casefold()
        return [_profile(p) for p in known if wanted in p.name.casefold() or name == p.id]

    async def history(self, address: Address, since: float, until: float) -> History:
        seen = [e for e in self.entries.values() if e.room.id == address.chat and not e.only_for]
        replies = Counter(entry.thread for entry in seen)
        seen = [entry for entry in seen if address.thread in ("", entry.address.thread)]
        if address.thread and not seen:
            raise PlatformError("That message is gone, or its link is cut short.")
        # As in Slack, a thread's first message comes with its new replies, and a short one whole.
        roots = {address.thread, *(entry.thread for entry in seen if entry.sent_at > since)}
        whole = {root for root in roots - {address.thread, ""} if replies[root] <= SHORT_THREAD}
        seen = [e for e in seen if e.sent_at >= since or e.id in roots or e.thread in whole]
        seen = [entry for entry in seen if entry.sent_at <= until]
        seen.sort(key=lambda e: (self.entries.get(e.thread, e).sent_at, e.sent_at))
        return History([_post(entry, replies[entry.id]) for entry in seen])


def _post(e: Entry, replies: int) -> Post:
    bot, own = e.author in BOTS, e.author == WORKTOP
    return Post(e.id, e.sent_at, e.author, e.text, e.link, e.thread, replies, bot, own=own)


def _channel(address: Address, person: str) -> Channel:
    room = ROOMS[address.chat]
    member = any(each.id == person for each in room.members)
    return Channel(
        address, room.name, room.kind, room.scope, room.topic, member=member, writable=True
    )


def _profile(person: Person) -> Profile:
    return Profile(person.id, person.name, full_member=True, zone=person.zone, bot=person in BOTS)
