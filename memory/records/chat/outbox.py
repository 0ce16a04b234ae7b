"""What waits to be sent. A payload is in the bot's own encoding, and is dropped once sent."""

import json
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from memory.codec import from_row
from memory.database import Database, Repository


@dataclass(frozen=True)
class OutboxRow:
    id: int
    created: float
    payload: str
    file: bytes | None
    """Only in rows from before files waited on disk."""
    sent: tuple[str, ...]
    """The platform's ids of the parts that have been delivered."""
    copy: Path | None = None


class Outbox(Repository):
    """Each conversation is a queue. What must not hold it up moves to a side queue of it."""

    def __init__(self, db: Database, within: Path | None = None) -> None:
        super().__init__(db)
        self.folder = (within or db.path.parent) / "outbox"

    def folder_of(self, person: str) -> Path:
        """Where the copies of this person's waiting files lie."""
        return self.folder / f"for-{quote(person, safe='')}"

    def add(
        self,
        conversation: str,
        payload: str,
        *,
        file: bytes | None = None,
        question: int | None = None,
        requester: str = "",
        copy: Path | None = None,
    ) -> None:
        self._db.insert(
            "outbox",
            conversation=conversation,
            payload=payload,
            file=file,
            question=question,
            requester=requester,
            copy=copy and str(copy.relative_to(self.folder)),
            created=time.time(),
        )

    def next_for(self, conversation: str) -> OutboxRow | None:
        sql = """
            SELECT * FROM outbox
            WHERE payload IS NOT NULL AND conversation = ? ORDER BY id LIMIT 1"""
        if row := self._db.row(sql, [conversation]):
            copy = self.folder / row["copy"] if row["copy"] else None
            return from_row(OutboxRow, row, sent=json.loads(row["sent"]), copy=copy)
        return None

    def waits(self, row_id: int) -> bool:
        sql = "SELECT 1 FROM outbox WHERE id = ? AND payload IS NOT NULL"
        return self._db.row(sql, [row_id]) is not None

    def copies(self) -> set[Path]:
        """The files that are still to be sent, also by a post that waits for a yes."""
        sql = """
            SELECT copy FROM outbox INDEXED BY outbox_waiting
            WHERE payload IS NOT NULL AND copy IS NOT NULL
            UNION SELECT json_extract(value, '$.copy') FROM posts, json_each(files)"""
        return {self.folder / copy for copy in self._db.column(sql)}

    def note_sent(self, row_id: int, message: str) -> None:
        sql = "UPDATE outbox SET sent = json_insert(sent, '$[#]', ?) WHERE id = ?"
        self._db.execute(sql, [message, row_id])

    def put_last(self, row_id: int, payload: str) -> None:
        sql = "UPDATE outbox SET id = (SELECT max(id) + 1 FROM outbox), payload = ? WHERE id = ?"
        self._db.execute(sql, [payload, row_id])

    @staticmethod
    def side_queue(conversation: str, name: str) -> str:
        return f"{conversation} {name}"

    def move(self, row_id: int, queue: str) -> None:
        self._db.update("outbox", row_id, conversation=queue)

    def finish(self, row_id: int) -> None:
        self._db.update("outbox", row_id, payload=None, file=None, copy=None, requester="")

    def drop(
        self, conversation: str, requester: str | None, *, and_threads: bool = False
    ) -> list[Path | None]:
        """Drop one person's answers, or with None everyone's, and return each row's copy.

        `and_threads` adds every conversation whose name starts so.
        """
        sql = """
            SELECT id, copy FROM outbox
            WHERE payload IS NOT NULL AND conversation BETWEEN ? AND ?
                AND requester != '' AND requester = coalesce(?, requester)"""
        last = conversation + "~" if and_threads else self.side_queue(conversation, "~")
        rows = self._db.rows(sql, [conversation, last, requester])
        for row in rows:
            self.finish(row[0])
        return [row[1] and self.folder / row[1] for row in rows]

    def erase(self, person: str) -> None:
        """Drop all that waits for this person, with its files."""
        self.drop("", person, and_threads=True)
        shutil.rmtree(self.folder_of(person), ignore_errors=True)

    def conversations_waiting(self) -> list[str]:
        sql = "SELECT DISTINCT conversation FROM outbox WHERE payload IS NOT NULL"
        return self._db.column(sql)
