"""What the searchable stores share in SQL: the scope filter, and deletion that leaves no trace."""

import sqlite3
from contextlib import suppress

from memory.codec import storable
from memory.database import Database
from memory.scope import Scope

READABLE = "IN (:own, :shared)"


def reader(scope: Scope, person: str = "", **more: object) -> dict[str, object]:
    """The parameters of a query that filters with `READABLE`."""
    values = {"own": scope.readable[0], "shared": scope.readable[-1], "person": person, **more}
    return {key: storable(v) if isinstance(v, str) else v for key, v in values.items()}


def scrub(db: Database, index: str) -> None:
    """Rewrite an FTS5 index, which otherwise keeps the words of deleted rows."""
    db.execute(f"INSERT INTO {index} ({index}) VALUES ('optimize')")
    empty_log(db)


def empty_log(db: Database) -> None:
    """Drop old pages from the write-ahead log. Within a transaction, this does nothing."""
    with suppress(sqlite3.OperationalError):
        db.rows("PRAGMA wal_checkpoint(TRUNCATE)")
