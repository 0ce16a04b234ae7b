"""What passes between a chat platform and the bot, in terms that no platform owns.

These are stored in the inbox and the outgoing queue by field name: add fields with defaults,
and rename none.

No text mentions anyone: each adapter defuses what looks like a mention. To notify someone on
purpose, queue the message with `Outbox.post(..., mention=Person(id, name))`. The person travels
beside the text, so nobody's words can forge it, and an adapter that is `Mentioning` adds the
platform's own mention at the end. Any other adapter sends the text alone.
"""

from dataclasses import dataclass, field, replace
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, Literal

from memory.codec import decode
from memory.records.tasks import TaskRow
from memory.scope import Scope

MOST_MENTIONS = 50


@dataclass(frozen=True)
class Address:
    """Where a message came from, which is where its answer goes."""

    platform: str
    workspace: str
    """A Slack team's id, a Telegram chat's id, or "local"."""
    chat: str
    thread: str = ""
    """A Slack thread's root or a Telegram topic. Empty for a slash command or a plain chat."""
    via: str = ""
    """The adapter's own note on how to answer, such as a slash command's response URL."""

    @property
    def conversation(self) -> str:
        return f"{self.chat}/{self.thread}"

    @property
    def lasting(self) -> "Address":
        """The same place without `via`, which expires. Use it to store, or to answer later."""
        return replace(self, via="")


def address_of(task: TaskRow) -> Address:
    """Where its answer goes."""
    return decode(Address, task.address)


def destination_of(task: TaskRow) -> Address:
    """Where its result is seen. For a job's run, that may not be where its questions go."""
    return decode(Address, task.reports_to or task.address)


@dataclass(frozen=True)
class Person:
    id: str
    """As the settings spell it: `telegram:1001` or `slack:U01AB`."""
    name: str = ""
    full_member: bool = False
    """Known to be neither a guest nor from another organisation; `slack:*` admits only these."""
    zone: str = ""
    """A named time zone, where the platform tells it."""


@dataclass(frozen=True)
class Quote:
    """Words that came with a message and that its sender did not type."""

    source: str
    """What it is and who wrote it, such as "forwarded from Ann" or "earlier in the thread, Bob"."""
    text: str
    message: str = field(default="", compare=False)
    """The id of the message in this chat that it is from, if it is from one."""


@dataclass(frozen=True)
class Attachment:
    name: str
    handle: str
    """What the adapter needs to download it."""
    size: int = 0
    media_type: str = ""
    voice: bool = False


@dataclass(frozen=True)
class Message:
    key: str
    """The same for every delivery of this message, and for no other in its workspace."""
    address: Address
    sender: Person
    id: str
    """The platform's id, which `reply_to` refers to. An edit keeps it, with a new key."""
    sent_at: float
    text: str = ""
    """What the sender typed, less the bot's mention. A slash command reads `/name arguments`."""
    quotes: tuple[Quote, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    scope: Scope = Scope()  # noqa: RUF009 (frozen)
    direct: bool = False
    """Sent in a chat that holds only the sender and the bot."""
    addressed: bool = False
    """A mention, a slash command, a reply to the bot, or anything in a direct chat."""
    reply_to: str = ""
    """The id of the bot's message that this one replies to."""
    edited: bool = False
    linger: float = 0
    """Seconds to wait for more of the same turn: the rest of an album or of a split paste."""
    unreadable: str = ""
    """Set when nothing in it can be used: the line that tells the sender so."""
    mentions: tuple[Person, ...] = ()
    """Others whom `text` mentions, each named as it is spelled there. An id may be an `@name`."""
    trigger: str = ""
    """What the adapter needs to open a dialog in answer to it."""
    withheld: bool = False
    """It held a credential, which was taken out before it was stored."""


@dataclass(frozen=True)
class Press:
    """Someone pressed a button."""

    key: str
    address: Address
    sender: Person
    id: str
    """The id of the bot's message that holds the button."""
    data: str
    scope: Scope = Scope()  # noqa: RUF009 (frozen)
    direct: bool = False
    trigger: str = ""


Incoming = Message | Press

STOP = "stop"
"""The data of a press on a platform's own stop button."""


@dataclass(frozen=True)
class Button:
    label: str
    data: str
    """At most 64 bytes."""


@dataclass(frozen=True)
class File:
    name: str
    data: bytes = b""
    picture: bool = False
    """Show it in the chat if the platform can; otherwise it goes as a document."""
    path: Path | None = None
    """Where its bytes lie, if they are not in `data`."""

    @property
    def size(self) -> int:
        return self.path.stat().st_size if self.path else len(self.data)

    def open(self) -> BinaryIO:
        return self.path.open("rb") if self.path else BytesIO(self.data)


Activity = Literal["working", "waiting", "idle"]
