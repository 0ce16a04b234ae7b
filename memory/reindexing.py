"""Bring the search indexes that an earlier version wrote up to date, a batch at a time.

A row that is still to come is found as it was before, by the words as they stand.
"""

import sqlite3
from collections.abc import Callable

from memory.database.batches import batch
from memory.knowledge.facts import fact_words
from memory.knowledge.sops import sop_words
from memory.knowledge.sops.procedure_rows import with_files
from memory.precedents.requests import request_of
from memory.recall.history import turn_words
from memory.records.events import Said
from memory.records.sweeps import Sweep
from memory.store import Store

_MOST_ROWS = 500
"""The most that one batch visits."""


def advance(store: Store, sweep: Sweep) -> None:
    """The sweep's `session` counts the tables that are done, and its `task` is the last row's."""
    table, visit = _TABLES[sweep.session]
    sql = f"SELECT rowid FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT {_MOST_ROWS}"
    keys, last = store.db.column(sql, [sweep.task]), 0
    for last in batch(keys):
        visit(store, store.db.rows(f"SELECT * FROM {table} WHERE rowid = ?", [last])[0])
    if keys and (last != keys[-1] or len(keys) == _MOST_ROWS):
        store.sweeps.move(sweep.id, sweep.session, last, 0)
    elif sweep.session + 1 < len(_TABLES):
        store.sweeps.move(sweep.id, sweep.session + 1, 0, 0)
    else:
        store.sweeps.finish(sweep.id)


def _fact(store: Store, row: sqlite3.Row) -> None:
    _rewrite(store, "fact_words", row["revision"], fact_words(row["topic"], row["text"]))


def _sop(store: Store, row: sqlite3.Row) -> None:
    name = store.db.value("SELECT name FROM sops WHERE id = ?", [row["sop"]])
    _rewrite(store, "sop_words", row["revision"], sop_words(name, with_files(row["procedure"], [])))


def _precedent(store: Store, row: sqlite3.Row) -> None:
    said = next(iter(store.journal.of_task(row["task"])), None)
    if isinstance(said, Said):
        store.precedents.reindex(row["task"], request_of(said))


def _turn(store: Store, row: sqlite3.Row) -> None:
    _rewrite(store, "turn_words", row["id"], turn_words(row["speaker"], row["text"]))


def _rewrite(store: Store, index: str, key: int, words: dict[str, str]) -> None:
    """Most English rows are the same as before, and are not written."""
    changes = ", ".join(f"{column} = :{column}" for column in words)
    differs = " OR ".join(f"{column} != :{column}" for column in words)
    sql = f"UPDATE {index} SET {changes} WHERE rowid = :key AND ({differs})"
    store.db.execute(sql, {**words, "key": key})


# A sweep's row holds a place in this list, so the order stays. The longest table comes last.
_TABLES: list[tuple[str, Callable[[Store, sqlite3.Row], None]]] = [
    ("facts", _fact),
    ("sop_versions", _sop),
    ("precedents", _precedent),
    ("turns", _turn),
]
