"""A workspace's database, as Litestream has restored it."""

import hashlib
import sqlite3
from contextlib import closing
from pathlib import Path

from memory.database.schema import read_only

_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage AND name {} ORDER BY 1"
_LITESTREAMS = "GLOB '_litestream_*'"


def fingerprint(path: Path) -> str:
    """A digest of all its rows, but for Litestream's own."""
    digest = hashlib.sha256()
    with read_only(path) as connection:
        connection.text_factory = bytes
        for (table,) in connection.execute(_TABLES.format(f"NOT {_LITESTREAMS}")).fetchall():
            digest.update(table)
            for row in connection.execute(f'SELECT * FROM "{table.decode()}"'):
                digest.update(repr(row).encode())
    return digest.hexdigest()


def strip_litestream(path: Path) -> None:
    """Drop Litestream's tables, and leave one file with no log beside it."""
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        for (table,) in connection.execute(_TABLES.format(_LITESTREAMS)).fetchall():
            connection.execute(f"DROP TABLE {table}")
        connection.execute("PRAGMA journal_mode = DELETE")
