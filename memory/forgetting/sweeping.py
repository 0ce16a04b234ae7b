"""Apply the recorded sweeps to the journal: session by session, and task by task."""

import time
from contextlib import suppress

from memory import reindexing
from memory.database import wiping
from memory.database.batches import PAUSE, batch
from memory.forgetting import erasing, restoring, withdrawing
from memory.forgetting.withdrawing import LIVE_TASKS
from memory.precedents.recording import record_old
from memory.records.sweeps import (
    Erasure,
    Forgetting,
    Indexing,
    Reindexing,
    Restoration,
    Sweep,
    Withdrawal,
)
from memory.records.tasks import TaskRow
from memory.store import Store

_MOST_TASKS = 500
"""The most that one batch visits."""
# The tasks in the session's view, and those just before its frame or before the given task.
_NEAR_VIEW = """
    WITH frame AS (SELECT id, task FROM events WHERE session = :session AND kind = 'Framed'
        ORDER BY id DESC LIMIT 1)
    SELECT task FROM events WHERE session = :session AND id >= (SELECT id FROM frame)
    UNION SELECT * FROM (SELECT id FROM tasks WHERE session = :session
        AND id <= (SELECT task FROM frame) ORDER BY id DESC LIMIT :most)
    UNION SELECT * FROM (SELECT id FROM tasks WHERE session = :session
        AND id <= :task ORDER BY id DESC LIMIT :most)
    ORDER BY 1"""


def unfinished(store: Store) -> bool:
    return bool(store.sweeps.count()) or wiping.pending(store.db)


def advance(store: Store) -> bool:
    """Do one short batch of the sweeps, and tell whether any is left."""
    with store.db.transaction():
        for sweep in store.sweeps.pending(1):
            advance_one = reindexing.advance if isinstance(sweep.subject, Reindexing) else _advance
            advance_one(store, sweep)
    return bool(store.sweeps.count())


def finish(store: Store) -> None:
    """Sweep and wipe all that is left. It blocks, so the bot goes a batch at a time instead."""
    import asyncio

    while advance(store):
        time.sleep(0 if store.db.in_transaction else PAUSE)
    wiping.run(store.db)
    if store.db.in_transaction:
        # Nothing can be wiped within one, but it ends before an event loop's next turn.
        with suppress(RuntimeError):
            asyncio.get_running_loop().call_soon(finish, store)


def catch_up(store: Store, task: TaskRow) -> None:
    """Before the model sees this task, apply every sweep to it and to those that it may recap."""
    if not store.sweeps.count():
        return
    with store.db.transaction():
        given = {"session": task.session, "task": task.id, "most": LIVE_TASKS + 1}
        tasks = store.db.column(_NEAR_VIEW, given)
        for sweep in store.sweeps.pending():
            if isinstance(sweep.subject, Indexing | Reindexing):
                continue  # It changes nothing that the model sees of a task.
            carried = 0
            for each in tasks:
                carried = _visit(store, sweep, task.session, each, carried)


def _advance(store: Store, sweep: Sweep) -> None:
    # Two ranges, since SQLite would seek only the session for a comparison of pairs.
    same = "SELECT session, id FROM tasks WHERE session = ? AND id > ? ORDER BY id LIMIT ?"
    later = "SELECT session, id FROM tasks WHERE session > ? ORDER BY session, id LIMIT ?"
    rows = store.db.rows(same, [sweep.session, sweep.task, _MOST_TASKS])
    rows += store.db.rows(later, [sweep.session, _MOST_TASKS - len(rows)])
    at, carried = (sweep.session, sweep.task), sweep.carried
    for session, task in batch(rows):
        carried = _visit(store, sweep, session, task, carried if session == at[0] else 0)
        at = (session, task)
    store.sweeps.move(sweep.id, *at, carried)
    if len(rows) == _MOST_TASKS or (rows and at != tuple(rows[-1])):
        return
    if isinstance(sweep.subject, Erasure):
        if not erasing.erase_imported(store, sweep.subject):
            return
        wiping.request(store.db, "turn_words", "fact_words")
    elif isinstance(sweep.subject, Forgetting):
        wiping.request(store.db, "fact_words")  # Only now, since the sweep's row holds the fact.
    store.sweeps.finish(sweep.id)


def _visit(store: Store, sweep: Sweep, session: int, task: int, carried: int) -> int:
    """A visit may be repeated. It returns what the next one in its session needs to know."""
    if task > sweep.last_task:
        return carried
    match sweep.subject:
        case Erasure(person):
            return erasing.visit(store, person, task, sweep.last_event, bool(carried))
        case Restoration() as restoration:
            restoring.visit(store, restoration, task)
            return 0
        case Indexing():
            record_old(store, task)
            return 0
        case Withdrawal() | Forgetting() as entries:
            return withdrawing.visit(store, entries, session, task, sweep.last_event, carried)
    return carried
