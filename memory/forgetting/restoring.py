"""Hide a task, list the hidden ones, and bring them back. The journal keeps them meanwhile."""

from datetime import UTC, datetime

from memory.codec import encode
from memory.database import wiping
from memory.precedents.recording import record
from memory.recall.searchable import turn_of
from memory.records.sweeps import Restoration
from memory.records.tasks import TaskRow
from memory.store import Store

# An earlier version also hid parts of tasks that it did not mark. An erased task has no events.
_HIDDEN = """FROM tasks WHERE (:person IS NULL OR requester = :person)
    AND (forgotten OR EXISTS (SELECT 1 FROM hidden_steps WHERE task = tasks.id))
    AND EXISTS (SELECT 1 FROM events WHERE task = tasks.id)
    AND (SELECT scope FROM sessions WHERE id = session) IN (SELECT value FROM json_each(:reach))
    AND NOT EXISTS (SELECT 1 FROM sweeps WHERE kind = 'Erasure' AND tasks.id <= last_task
        AND json_extract(subject, '$.person') = requester)"""


def hidden(store: Store, restoration: Restoration, limit: int = -1) -> list[TaskRow]:
    """The tasks that this restoration would bring back, the newest first."""
    only = "" if restoration.only is None else "AND id = :only"
    sql = f"SELECT * {_HIDDEN} {only} ORDER BY id DESC LIMIT :most"
    given = vars(restoration) | {"reach": encode(restoration.reach), "most": limit}
    return store.db.records(TaskRow, sql, given)


def hide(store: Store, task: int) -> None:
    if not store.history.is_hidden(task, None) or not store.tasks.get(task).forgotten:
        store.db.insert("hidden_steps", task=task, step=None)
        store.sessions.mark_stale(store.tasks.get(task).session)
    store.tasks.update(task, forgotten=True, lessons_left=0)
    store.db.execute("DELETE FROM explorations WHERE task = ?", [task])
    drop_turns(store, task)


def visit(store: Store, restoration: Restoration, task: int) -> None:
    if restoration.only not in (None, task):
        return
    for row in hidden(store, Restoration(restoration.person, restoration.reach, task)):
        store.db.execute("DELETE FROM hidden_steps WHERE task = ?", [task])
        store.tasks.update(task, forgotten=False)
        store.sessions.mark_stale(row.session)
        _reindex(store, task)


def drop_turns(store: Store, task: int) -> None:
    store.precedents.drop(task)
    if store.db.execute("DELETE FROM turns WHERE task = ?", [task]).rowcount:
        wiping.request(store.db, "turn_words")


def _reindex(store: Store, task: int) -> None:
    """Make recall hold a task as the journal has it."""
    drop_turns(store, task)
    row, entries = store.tasks.get(task), store.journal.entries(task)
    scope, events = store.sessions.get(row.session).scope, [entry.event for entry in entries]
    record(store, row, events)
    for end, entry in enumerate(entries, 1):
        time = datetime.fromtimestamp(entry.time, UTC)
        if (turn := turn_of(row, scope, events[max(end - 4, 0) : end], time)) and turn.text:
            store.history.add(turn)
