"""L4: everything that happened in a session, in order. A compaction deletes none of it."""

import time
from typing import NamedTuple, get_args

from memory.codec import decode, encode
from memory.database import Repository
from memory.records.events import Event

EMPTY_FRAME = '{"system":"","tools":[]}'
"""What stays of an erased frame, so that the session's view does not reach back to an older one."""
_KINDS: dict[str, type[Event]] = {kind.__name__: kind for kind in get_args(Event)}


class Entry(NamedTuple):
    id: int
    time: float
    event: Event


class Journal(Repository):
    def append(self, session: int, task: int, event: Event) -> None:
        kind, data = type(event).__name__, encode(event)
        self._db.insert(
            "events", session=session, task=task, kind=kind, time=time.time(), data=data
        )

    def of_task(self, task: int) -> list[Event]:
        """What the task did. Frames belong to the view, and are left out."""
        return [entry.event for entry in self.entries(task)]

    def entries(self, task: int) -> list[Entry]:
        sql = """
            SELECT id, time, kind, coalesce(redacted, data) FROM events
            LEFT JOIN redactions ON event = id WHERE task = ? AND kind != 'Framed' ORDER BY id"""
        rows = self._db.rows(sql, [task])
        return [Entry(key, at, decode(_KINDS[kind], data)) for key, at, kind, data in rows]

    def redact(self, entry: int, event: Event) -> None:
        """Have an entry read as this event from now on. What it said is kept."""
        self._db.execute("REPLACE INTO redactions VALUES (?, ?)", [entry, encode(event)])

    def view(self, session: int) -> list[Event]:
        """The session's latest frame, and all that came after it."""
        sql = """
            SELECT kind, data FROM events WHERE session = :session AND id >= (
                SELECT max(id) FROM events WHERE session = :session AND kind = 'Framed'
            ) ORDER BY id"""
        rows = self._db.rows(sql, {"session": session})
        return [decode(_KINDS[kind], data) for kind, data in rows]

    def compactions(self) -> int:
        """How many there have been in all sessions: each frame but a session's first."""
        sql = "SELECT count(*) - count(DISTINCT session) FROM events WHERE kind = 'Framed'"
        return int(self._db.value(sql))

    def latest_task(self, session: int) -> int | None:
        """The task that the view ends with."""
        sql = "SELECT task FROM events WHERE session = ? ORDER BY id DESC LIMIT 1"
        task: int | None = self._db.value(sql, [session])
        return task

    def first_step_time(self, task: int) -> float | None:
        sql = "SELECT time FROM events WHERE task = ? AND kind = 'Started' ORDER BY id LIMIT 1"
        first: float | None = self._db.value(sql, [task])
        return first
