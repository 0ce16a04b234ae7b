"""Accounts at MCP servers: whose each one is, and whom it serves. Each has a file of its own."""

from dataclasses import dataclass
from pathlib import Path

from core.mcp.config import McpError
from core.mcp.records import Records, digest
from memory.cipher import Cipher
from memory.codec import decode, encode

_LINK, _LAPSED, _WANTED = "link", "lapsed", "wanted scopes"


class SignInNeededError(McpError):
    """The server serves no more until a person signs in."""


@dataclass(frozen=True)
class Link:
    """What a finished sign-in leaves beside its tokens. It is stored by field name."""

    person: str
    scope: str
    """The only scope whose tasks it serves."""
    url: str
    issuer: str
    direct_chat: str
    """Where its person is told that it has expired, in the bot's own encoding."""


@dataclass(frozen=True)
class Account:
    folder: Path
    """The folder of its workspace."""
    cipher: Cipher
    server: str
    holder: str
    """A person's id, or for a shared one the name of its scope."""
    shared: bool = False

    @property
    def records(self) -> Records:
        name = digest(self.server, self.holder, str(self.shared))
        return Records(self.folder, f"connection-{name}", self.cipher)

    def link(self) -> Link | None:
        return decode(Link, stored) if (stored := self.records.read().get(_LINK)) else None

    def keep(self, link: Link) -> None:
        with self.records.editing() as values:
            values[_LINK] = encode(link)
            values.pop(_LAPSED, None)
            values.pop(_WANTED, None)

    def has_lapsed(self) -> bool:
        return _LAPSED in self.records.read()

    def note_lapse(self) -> bool:
        """Mark the sign-in as expired, and tell whether it was not marked yet."""
        with self.records.editing() as values:
            if first_time := _LINK in values and _LAPSED not in values:
                values[_LAPSED] = "true"
        return first_time

    def wanted_scopes(self) -> list[str]:
        """The OAuth scopes that the server has asked for since the last sign-in."""
        return self.records.read().get(_WANTED, "").split()

    def want_scopes(self, scopes: tuple[str, ...]) -> None:
        with self.records.editing() as values:
            values[_WANTED] = " ".join(sorted({*values.get(_WANTED, "").split(), *scopes}))

    def erase(self) -> None:
        with self.records.editing() as values:
            values.clear()


def serving(folder: Path, cipher: Cipher, server: str, scope: str, person: str) -> Account | None:
    """The account for this person's tasks in this scope: their own, or else a shared one."""
    own = Account(folder, cipher, server, person)
    shared = Account(folder, cipher, server, scope, shared=True)
    return next((a for a in (own, shared) if (link := a.link()) and link.scope == scope), None)
