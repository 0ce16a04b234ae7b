"""The last week's messages of a chat whose platform gives bots no history."""

import time
from collections.abc import Sequence

from memory.codec import encode
from memory.database import Repository

DAYS = 7
MOST_OF_ONE = 2000
"""Counted for each sender, so that nobody's flood pushes out another's words."""
_KEPT = DAYS * 24 * 3600


class Overheard(Repository):
    def add(self, chat: str, message: str, sender: str, sent: float, post: str) -> None:
        """An edit, or a second delivery, takes the place of the first."""
        surplus = """DELETE FROM overheard WHERE rowid IN (SELECT rowid FROM overheard
            WHERE sender = ? ORDER BY sent DESC, rowid DESC LIMIT -1 OFFSET ?)"""
        with self._db.transaction():
            row = [chat, message, sender, sent, post]
            self._db.execute("REPLACE INTO overheard VALUES (?, ?, ?, ?, ?)", row)
            self._db.execute(surplus, [sender, MOST_OF_ONE])
            self.trim(time.time())

    def latest(self, since: float, until: float, most: int) -> list[str]:
        """The newest first."""
        sql = """SELECT post FROM overheard WHERE sent >= ? AND sent < ?
            ORDER BY sent DESC, rowid DESC LIMIT ?"""
        return self._db.column(sql, [max(since, time.time() - _KEPT), until, most])

    def last_of_each(self) -> list[str]:
        """Each sender's newest message."""
        sql = "SELECT post, max(sent) FROM overheard WHERE sent >= ? GROUP BY sender"
        return self._db.column(sql, [time.time() - _KEPT])

    def anyone_cut(self, since: float) -> bool:
        """Whether someone wrote so much since then that their oldest words may be gone."""
        sql = "SELECT 1 FROM overheard WHERE sent >= ? GROUP BY sender HAVING count(*) >= ?"
        return self._db.row(sql, [since, MOST_OF_ONE]) is not None

    def drop_given_to(self, tasks: Sequence[int]) -> None:
        sql = """DELETE FROM overheard WHERE message IN (
            SELECT inbox.message FROM json_each(?) given
            CROSS JOIN tasks ON tasks.id = given.value
            CROSS JOIN sessions ON sessions.id = tasks.session
            CROSS JOIN inbox INDEXED BY inbox_by_conversation USING (conversation)
            WHERE inbox.task = tasks.id AND inbox.sent >= (SELECT min(sent) FROM overheard))"""
        self._db.execute(sql, [encode(tasks)])

    def trim(self, now: float) -> None:
        self._db.execute("DELETE FROM overheard WHERE sent < ?", [now - _KEPT])
