"""Sessions: one history and one working folder each."""

import sqlite3
import time
from dataclasses import dataclass

from memory.database import Database
from memory.scope import Scope


@dataclass(frozen=True)
class Session:
    id: int
    conversation: str
    scope: Scope
    opener: str
    folder: str
    """The name of its working folder."""
    crowded: bool = False
    """Someone besides the opener has spoken in it."""
    stale: bool = False
    """Its view holds something that must leave, so the next request starts with a compaction."""


class Sessions:
    def __init__(self, db: Database) -> None:
        self._db = db

    def open(self, conversation: str, scope: Scope, opener: str) -> Session:
        """Start a session, which takes the place of the conversation's current one."""
        with self._db.transaction():
            self.close(conversation)
            return self._add(conversation, scope, opener, closed=False)

    def open_beside(self, session: Session, opener: str, folder: str | None = None) -> Session:
        """A fresh history for a job or a subagent, by default in the same working folder."""
        folder = session.folder if folder is None else folder
        return self._add(session.conversation, session.scope, opener, closed=True, folder=folder)

    def close(self, conversation: str) -> None:
        self._db.execute("UPDATE sessions SET closed = 1 WHERE conversation = ?", [conversation])

    def get(self, session: int) -> Session:
        return _session(self._db.rows("SELECT * FROM sessions WHERE id = ?", [session])[0])

    def current(self, conversation: str) -> Session | None:
        sql = "SELECT * FROM sessions WHERE conversation = ? AND NOT closed"
        row = self._db.row(sql, [conversation])
        return _session(row) if row else None

    def mark_crowded(self, session: int) -> None:
        self._db.update("sessions", session, crowded=True)

    def mark_stale(self, session: int, stale: bool = True) -> None:
        self._db.update("sessions", session, stale=stale)

    def _add(self, conversation: str, scope: Scope, opener: str, **columns: object) -> Session:
        columns |= {"scope": scope.name, "reads_shared": scope.reads_shared, "created": time.time()}
        return self.get(
            self._db.insert("sessions", conversation=conversation, opener=opener, **columns)
        )


def _session(row: sqlite3.Row) -> Session:
    scope = Scope(row["scope"], bool(row["reads_shared"]))
    crowded, stale = bool(row["crowded"]), bool(row["stale"])
    folder = row["folder"] or str(row["id"])
    return Session(row["id"], row["conversation"], scope, row["opener"], folder, crowded, stale)
