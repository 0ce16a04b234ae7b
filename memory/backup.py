"""Copy and examine a database file, even while another process writes to it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from memory.database import NewerDatabaseError, Schema, is_newer


def copy_database(path: Path, to: Path) -> None:
    """The file as it stood at one moment, with no log beside it."""
    with _reading(path) as source, closing(sqlite3.connect(to)) as copy:
        source.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")


def examine(path: Path) -> None:
    """Raise sqlite3.DatabaseError or NewerDatabaseError if this Worktop cannot use the file."""
    with _reading(path) as connection:
        if (verdict := connection.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(verdict.splitlines()[-1])
    schema: Schema = "installation" if path.name == "installation.db" else "workspace"
    if is_newer(path, schema):
        raise NewerDatabaseError(path)


def _reading(path: Path) -> "closing[sqlite3.Connection]":
    return closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True))
