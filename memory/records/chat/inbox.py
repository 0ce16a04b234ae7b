"""What has arrived. A payload is in the bot's own encoding, and is dropped once handled."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from memory.database import Database, Repository
from memory.records.events import Role


@dataclass(frozen=True)
class InboxRow:
    id: int
    received: float
    role: Role | None
    payload: str
    tried_by: str = ""
    """The processes that began to read it and did not finish, separated by spaces."""


def last_arrival(db: Database) -> int:
    """The newest inbox row's id. Unlike the clock, it tells for certain which came later."""
    return db.value("SELECT max(id) FROM inbox") or 0


class Inbox(Repository):
    """A row is new, then waits for the task that it was given to, and then is done."""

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
        with self._db.transaction():
            added = self._db.execute(sql, values).rowcount > 0
            if added and received:
                self._backdate(received)
        return added

    def new(self, conversation: str, *, after: int = 0, limit: int = -1) -> list[InboxRow]:
        condition = "task IS NULL AND conversation = ? AND id > ? ORDER BY id LIMIT ?"
        return self._waiting(condition, conversation, after, limit)

    def each_new(self, conversation: str) -> Iterator[InboxRow]:
        """The oldest first, and each read only when it is wanted."""
        after = 0
        while found := self.new(conversation, after=after, limit=1):
            yield found[0]
            after = found[0].id

    def has_news(self, conversation: str) -> bool:
        sql = "SELECT 1 FROM inbox WHERE payload IS NOT NULL AND task IS NULL AND conversation = ?"
        return self._db.row(f"{sql} LIMIT 1", [conversation]) is not None

    def waiting_for(self, task: int) -> list[InboxRow]:
        return self._waiting("task = ? ORDER BY id", task)

    def give(self, row_id: int, task: int, role: Role, payload: str) -> None:
        self._db.update("inbox", row_id, task=task, role=role, payload=payload)

    def take_back(self, task: int) -> None:
        """What the task never read becomes new again."""
        sql = "UPDATE inbox SET task = NULL, role = NULL WHERE task = ? AND payload IS NOT NULL"
        self._db.execute(sql, [task])

    def finish(self, row_id: int) -> None:
        self._db.update("inbox", row_id, payload=None, tried_by="")

    def set_tried_by(self, row_id: int, tried_by: Sequence[str]) -> None:
        self._db.update("inbox", row_id, tried_by=" ".join(tried_by))

    def conversations_with_news(self) -> list[str]:
        sql = "SELECT DISTINCT conversation FROM inbox WHERE task IS NULL AND payload IS NOT NULL"
        return self._db.column(sql)

    def is_done(self, key: str) -> bool:
        sql = "SELECT 1 FROM inbox WHERE key = ? AND payload IS NULL"
        return self._db.row(sql, [key]) is not None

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
        """How many of this person's messages wait for a queued or running task to read them."""
        sql = """
            SELECT count(*) FROM inbox INDEXED BY inbox_by_sender
            CROSS JOIN tasks ON tasks.id = task
            WHERE payload IS NOT NULL AND sender = ? AND status != 'parked'"""
        return int(self._db.value(sql, [sender]))

    def held(self, sender: str) -> int:
        """How many of this person's messages are not done."""
        sql = """SELECT count(*) FROM inbox INDEXED BY inbox_by_sender
            WHERE payload IS NOT NULL AND sender = ?"""
        return int(self._db.value(sql, [sender]))

    def _backdate(self, received: float) -> None:
        """The newest row first waited elsewhere, so it answers nothing that came meanwhile."""
        for table, since in (
            ("questions", "NOT closed AND asked"),
            ("tasks", "status IN ('queued', 'running', 'parked') AND started"),
            ("jobs", "state = 'unconfirmed' AND created"),
            ("posts", "NOT confirmed AND created"),
        ):
            sql = f"UPDATE {table} SET last_arrival = ? WHERE {since} > ?"
            self._db.execute(sql, [last_arrival(self._db), received])

    def _waiting(self, condition: str, *values: object) -> list[InboxRow]:
        sql = f"""
            SELECT id, received, role, payload, tried_by FROM inbox INDEXED BY inbox_waiting
            WHERE payload IS NOT NULL AND {condition}"""
        return self._db.records(InboxRow, sql, values)
