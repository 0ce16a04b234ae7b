"""Parked questions. One is a row, so it can be answered days or a restart later."""

import json
import sqlite3
import time
from dataclasses import dataclass

from memory.database import Repository
from memory.records.chat.inbox import last_arrival
from memory.records.events import Asked

FRESH = 24 * 3600
"""After this many seconds, only a direct reply or a button answers a question."""
FRESH_ELSEWHERE = 30 * 60
"""For this many seconds, a top-level message in a DM answers a question in one of its threads."""


@dataclass(frozen=True)
class Question:
    id: int
    task: int
    requester: str
    conversation: str
    text: str
    candidates: tuple[str, ...]
    for_owner: bool
    asked: float
    messages: tuple[str, ...]
    """The platform's ids of the messages that carried it."""
    last_arrival: int = 0
    """Inbox rows up to this one came before it was asked."""
    handed_to: str = ""
    secret: str = ""

    def is_for(self, person: str) -> bool:
        return person in (self.requester, self.handed_to)


class Questions(Repository):
    def add(self, task: int, asked: Asked) -> int:
        return self._db.insert(
            "questions",
            task=task,
            text=asked.text,
            candidates=json.dumps(asked.candidates),
            for_owner=asked.for_owner,
            secret=asked.secret,
            asked=time.time(),
            last_arrival=last_arrival(self._db),
        )

    def close(self, task: int) -> None:
        self._db.execute("UPDATE questions SET closed = 1 WHERE task = ? AND NOT closed", [task])

    def hand(self, question: int, person: str) -> None:
        self._db.update("questions", question, handed_to=person)

    def open(self) -> list[Question]:
        """Newest first."""
        return self.open_in("", and_threads=True)

    def open_in(self, conversation: str, *, and_threads: bool = False) -> list[Question]:
        """Newest first. `and_threads` adds every conversation whose name starts so."""
        sql = """
            SELECT questions.id, task, requester, conversation, text, candidates, for_owner, asked,
                questions.last_arrival, handed_to, secret,
                coalesce((SELECT sent FROM outbox WHERE question = questions.id), '[]') AS messages
            FROM sessions INDEXED BY sessions_busy
                CROSS JOIN tasks ON session = sessions.id AND status = 'parked'
                CROSS JOIN questions ON task = tasks.id AND NOT questions.closed
            WHERE busy AND conversation BETWEEN ? AND ? ORDER BY questions.id DESC"""
        last = f"{conversation}~" if and_threads else conversation
        return list(map(_question, self._db.rows(sql, [conversation, last])))


def _question(row: sqlite3.Row) -> Question:
    lists = {name: tuple(json.loads(row[name])) for name in ("candidates", "messages")}
    return Question(**{**row, **lists})
