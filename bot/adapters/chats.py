"""What an adapter may also offer: its platform's channels, people and history.

These only report. `bot/runtime/audience.py` decides who may read or post where.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from bot.messages import Address, Attachment, Person
from memory.scope import Scope

Kind = Literal["public", "private", "direct"]
"""Any full member can open a public channel. A group chat is private."""
CHANNEL_NAME = re.compile(r"(?<![\w/&#])#[^\W\d]")
SHORT_THREAD = 14
"""A thread of at most this many replies takes one call, so a new reply brings the earlier ones."""


@dataclass(frozen=True)
class Channel:
    """A chat that the bot is in. What has not been learned has its most careful value."""

    address: Address
    """It has a thread only if a link named one."""
    name: str
    """As people write it, such as `#support` or `@Ann`."""
    kind: Kind
    scope: Scope
    topic: str = ""
    external: bool = False
    """Shared with another organisation."""
    guests: bool = True
    """Someone in it may not open the workspace's public channels."""
    member: bool = False
    """The person whom it was looked up for is in it."""
    writable: bool = False
    """Its settings let that person post, if they are in it."""

    @property
    def outsiders(self) -> bool:
        return self.guests or self.external


@dataclass(frozen=True)
class Profile:
    id: str
    """As the settings spell it."""
    name: str
    full_member: bool = False
    full_name: str = ""
    title: str = ""
    zone: str = ""
    bot: bool = False


@dataclass(frozen=True)
class Post:
    """A message as its chat shows it. It may be stored: add fields with defaults, rename none."""

    id: str
    sent_at: float
    author: Person
    text: str
    link: str = ""
    thread: str = ""
    """The id of the thread or topic that it is a reply in."""
    replies: int = 0
    bot: bool = False
    files: tuple[Attachment, ...] = ()
    own: bool = False
    """Worktop posted it."""


@dataclass(frozen=True)
class History:
    posts: Sequence[Post]
    """The oldest first, and a thread's replies after its first message. A thread with a new reply
    may bring messages from before the time that was asked for.
    """
    left_out: Sequence[str] = ()
    """A sentence on each thing that is missing."""


class Chats(Protocol):
    """An adapter's `chats`. Every method may raise PlatformError.

    `origin` is any address in the workspace that asks, and a `person` is an id.
    """

    def has_target(self, text: str) -> bool:
        """Whether the text seems to name a channel or to link a message. It asks nobody."""
        return False

    async def find(self, origin: Address, target: str) -> Address | None:
        """The one chat that `#name`, `@name`, an id or a link stands for, if there is one."""

    async def channel(self, address: Address, person: str = "") -> Channel | None:
        """As it is now, or None if the bot is not in it. It leaves `guests` to `has_guests`."""

    async def has_guests(self, channel: Channel) -> bool: ...

    async def channels(self, origin: Address, person: str) -> Sequence[Channel]:
        """Those that the bot is in, each with `member`."""

    async def profile(self, origin: Address, person: str) -> Profile | None:
        """As it is now, or None for someone who is unknown or has left."""

    async def people(self, origin: Address, name: str, *, inside: bool) -> Sequence[Profile]:
        """Those with this id, or with this in their name. With `inside`, only in that chat."""

    async def history(self, address: Address, since: float, until: float) -> History | None:
        """Of a chat, or of the address's thread. None where a bot is given no history.

        Such an adapter hands each message to `Intake.overhear` as it comes.
        """
        return None
