"""The inbox and the outgoing queue. Payloads are the bot's, and are dropped once dealt with."""

import json
import time
from dataclasses import dataclass
from typing import Literal

from memory.database import Database
from memory.records.events import Role


@dataclass(frozen=True)
class Letter:
    id: int
    received: float
    role: Role | None
    payload: str


class Inbox:
    """A letter is new, then waits for the task that it was given to, and then is done."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def add(
        self,
        key: str,
        conversation: str,
        payload: str,
        *,
        sender: str,
        message: str,
        sent: float,
        received: float = 0,
    ) -> bool:
        """False if this key has been seen before."""
        sql = """
            INSERT OR IGNORE INTO inbox
                (key, conversation, sender, message, sent, received, payload)
            VALUES (?, ?, ?, ?, ?, ?, ?)"""
        values = [key, conversation, sender, message, sent, received or time.time(), payload]
        return self._db.execute(sql, values).rowcount > 0

    def new(self, conversation: str) -> list[Letter]:
        return self._letters("task IS NULL AND conversation = ?", conversation)

    def has_news(self, conversation: str) -> bool:
        sql = "SELECT 1 FROM inbox WHERE payload IS NOT NULL AND task IS NULL AND conversation = ?"
        return self._db.row(f"{sql} LIMIT 1", [conversation]) is not None

    def waiting_for(self, task: int) -> list[Letter]:
        return self._letters("task = ?", task)

    def give(self, letter: int, task: int, role: Role, payload: str) -> None:
        self._db.update("inbox", letter, task=task, role=role, payload=payload)

    def take_back(self, task: int) -> None:
        """What the task never heard becomes new again."""
        sql = "UPDATE inbox SET task = NULL, role = NULL WHERE task = ? AND payload IS NOT NULL"
        self._db.execute(sql, [task])

    def finish(self, letter: int) -> None:
        self._db.update("inbox", letter, payload=None)

    def conversations_with_news(self) -> list[str]:
        sql = "SELECT DISTINCT conversation FROM inbox WHERE task IS NULL AND payload IS NOT NULL"
        return [row[0] for row in self._db.rows(sql)]

    def knows(self, conversation: str) -> bool:
        sql = "SELECT 1 FROM inbox WHERE conversation = ? LIMIT 1"
        return self._db.row(sql, [conversation]) is not None

    def original_of(self, edit: int) -> Literal["missing", "ignored", "heard"]:
        """What became of the earlier versions of an edited message."""
        sql = """
            SELECT max(a.task IS NOT NULL) FROM inbox a JOIN inbox b USING (conversation, message)
            WHERE b.id = ? AND a.id < b.id"""
        heard = self._db.value(sql, [edit])
        return "missing" if heard is None else "heard" if heard else "ignored"

    def active_since(self, since: float) -> dict[str, float]:
        """When the last message was sent, for each conversation with one since then."""
        sql = "SELECT conversation, max(sent) FROM inbox WHERE sent > ? GROUP BY conversation"
        return {row[0]: row[1] for row in self._db.rows(sql, [since])}

    def backlog(self, sender: str) -> int:
        """How many of this person's messages wait for a queued or running task to hear them."""
        sql = """
            SELECT count(*) FROM inbox CROSS JOIN tasks ON tasks.id = task
            WHERE payload IS NOT NULL AND sender = ? AND status != 'parked'"""
        return int(self._db.value(sql, [sender]))

    def held(self, sender: str) -> int:
        """How many of this person's letters are not done."""
        sql = "SELECT count(*) FROM inbox WHERE payload IS NOT NULL AND sender = ?"
        return int(self._db.value(sql, [sender]))

    def _letters(self, condition: str, value: object) -> list[Letter]:
        sql = f"""
            SELECT id, received, role, payload FROM inbox
            WHERE payload IS NOT NULL AND {condition} ORDER BY id"""
        return [Letter(**row) for row in self._db.rows(sql, [value])]


@dataclass(frozen=True)
class Parcel:
    id: int
    created: float
    payload: str
    file: bytes | None
    sent: tuple[str, ...]
    """The platform's ids of the parts that have been delivered."""


class Outbox:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(
        self,
        conversation: str,
        payload: str,
        *,
        file: bytes | None = None,
        question: int | None = None,
    ) -> None:
        self._db.insert(
            "outbox",
            conversation=conversation,
            payload=payload,
            file=file,
            question=question,
            created=time.time(),
        )

    def next_for(self, conversation: str) -> Parcel | None:
        sql = """
            SELECT id, created, payload, file, sent FROM outbox
            WHERE payload IS NOT NULL AND conversation = ? ORDER BY id LIMIT 1"""
        if row := self._db.row(sql, [conversation]):
            return Parcel(row[0], row[1], row[2], row[3], tuple(json.loads(row[4])))
        return None

    def note_sent(self, parcel: int, message: str) -> None:
        sql = "UPDATE outbox SET sent = json_insert(sent, '$[#]', ?) WHERE id = ?"
        self._db.execute(sql, [message, parcel])

    def put_last(self, parcel: int, payload: str) -> None:
        sql = "UPDATE outbox SET id = (SELECT max(id) + 1 FROM outbox), payload = ? WHERE id = ?"
        self._db.execute(sql, [payload, parcel])

    def finish(self, parcel: int) -> None:
        self._db.update("outbox", parcel, payload=None, file=None)

    def conversations_waiting(self) -> list[str]:
        sql = "SELECT DISTINCT conversation FROM outbox WHERE payload IS NOT NULL"
        return [row[0] for row in self._db.rows(sql)]
