"""What spans workspaces: people, teams, moved chats, the day's spend, webhooks and the audit."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from memory.cipher import NO_KEY, Cipher
from memory.database import Database
from memory.database.queries import Parameters, Queries
from memory.database.schema import INSTALLATION
from memory.installation.teams import Teams

EVERYONE = ""
"""The spender that stands for the whole installation. Others are people and workspaces."""


@dataclass(frozen=True)
class AuditEntry:
    time: float
    workspace: str
    person: str
    action: str


@dataclass(frozen=True)
class Webhook:
    digest: str
    """The hash of its token."""
    workspace: str
    job: int
    salt: str = field(repr=False)


class Installation:
    """Its SQL runs on Postgres too, so no caller may hold a transaction across two calls."""

    def __init__(self, path: Path | Queries, cipher: Cipher = NO_KEY) -> None:
        self.db = path if isinstance(path, Queries) else Database(path, "installation")
        self._cipher, self._pairing_code = cipher, ""

    def admit(self, person: str, *, owner: bool = False) -> None:
        self.db.put("people", "id", id=person, owner=int(owner))

    def expel(self, person: str) -> None:
        self.db.execute("DELETE FROM people WHERE id = ?", [person])

    def people(self) -> dict[str, bool]:
        """The people admitted in chat, and whether each is an owner."""
        return {row["id"]: bool(row["owner"]) for row in self.db.rows("SELECT * FROM people")}

    def is_owner(self, person: str) -> bool | None:
        """None if they were not admitted in chat."""
        owner = self.db.value("SELECT owner FROM people WHERE id = ?", [person])
        return None if owner is None else bool(owner)

    def owner_chats(self) -> dict[str, str]:
        return {row[0]: row[1] for row in self.db.rows("SELECT * FROM owner_chats")}

    def note_owner_chat(self, person: str, address: str) -> None:
        if self.db.value("SELECT address FROM owner_chats WHERE person = ?", [person]) != address:
            self.db.put("owner_chats", "person", person=person, address=address)

    def pairing_code(self, new: str = "") -> str:
        """The code that makes the first owner. Where nodes share it, the first new one stands."""
        self._pairing_code = new or self._pairing_code
        return self._pairing_code

    def end_pairing(self) -> None:
        self._pairing_code = ""

    def teams(self, configured: Collection[str] = ()) -> Teams:
        return Teams(self.db, configured, self._cipher)

    def move(self, platform: str, old: str, new: str) -> None:
        first = self.first_id(platform, old)
        self.db.put("moves", "platform, first", platform=platform, first=first, latest=new)

    def first_id(self, platform: str, chat: str) -> str:
        sql = "SELECT first FROM moves WHERE platform = ? AND latest = ?"
        return self.db.value(sql, [platform, chat]) or chat

    def latest_id(self, platform: str, chat: str) -> str:
        sql = "SELECT latest FROM moves WHERE platform = ? AND first = ?"
        return self.db.value(sql, [platform, chat]) or chat

    def charge(self, spenders: tuple[str, ...], amount: float) -> None:
        rows = ", ".join(["(?, ?, ?)"] * len(spenders))
        sql = f"""
            INSERT INTO spend (day, spender, charge) VALUES {rows}
            ON CONFLICT (day, spender) DO UPDATE SET charge = spend.charge + excluded.charge"""
        # This follows every model call, and a power cut may as well lose the last few cents.
        with self.db.unsynced():
            self._append(sql, [value for each in spenders for value in (_today(), each, amount)])

    def lift(self, spender: str) -> None:
        """Let the spender use a whole cap again today, counted from now."""
        sql = "UPDATE spend SET allowed = charge WHERE day = ? AND spender = ?"
        self.db.execute(sql, [_today(), spender])

    def spent(self, spender: str, *, since_lift: bool = True) -> float:
        sql = "SELECT charge - allowed * ? FROM spend WHERE day = ? AND spender = ?"
        return self.db.value(sql, [int(since_lift), _today(), spender]) or 0.0

    def set_webhook(self, webhook: Webhook) -> None:
        """A job has one, which a new one replaces."""
        self.db.put("webhooks", "workspace, job", **vars(webhook))

    def webhook(self, digest: str) -> Webhook | None:
        return self.db.record(Webhook, "SELECT * FROM webhooks WHERE digest = ?", [digest])

    def audit(self, workspace: str, person: str, action: str) -> None:
        sql = "INSERT INTO audit (time, workspace, person, action) VALUES (?, ?, ?, ?)"
        self._append(sql, [time.time(), workspace, person, action])

    def audit_entries(self, limit: int) -> list[AuditEntry]:
        """The latest so many, or with -1 all, the oldest first."""
        sql = "SELECT * FROM audit ORDER BY id DESC LIMIT ?"
        return self.db.records(AuditEntry, sql, [limit if limit >= 0 else 2**62])[::-1]

    deeds = audit_entries  # Its released name.

    def exists(self) -> bool:
        """Any other call creates the file."""
        return self.db.exists()

    def check_writable(self) -> None:
        """Raise one of `STORAGE_ERRORS` if the file is locked or damaged."""
        with self.db.transaction():
            pass

    async def wait_until_usable(self) -> None:
        """Outlast an outage of its server, before work that cannot be repeated. A file has none."""

    def close(self) -> None:
        self.db.close()

    def _append(self, sql: str, parameters: Parameters) -> None:
        """Record what has already happened."""
        self.db.execute(sql, parameters)


def _today() -> str:
    return time.strftime("%Y-%m-%d")


def open_installation(home: Path, cipher: Cipher = NO_KEY) -> Installation:
    return Installation(home / INSTALLATION, cipher)
