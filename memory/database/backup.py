"""Copy and examine a database file, even while another process writes to it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from memory.database.schema import INSTALLATION, NewerDatabaseError, Schema, is_newer, read_only


def copy_database(path: Path, to: Path) -> None:
    """The file as it stood at one moment, with no log beside it."""
    with read_only(path) as source, closing(sqlite3.connect(to)) as copy:
        source.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")


def examine(path: Path) -> None:
    """Raise sqlite3.DatabaseError or NewerDatabaseError if this Worktop cannot use the file."""
    with read_only(path) as connection:
        if (verdict := connection.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(verdict.splitlines()[-1])
    schema: Schema = "installation" if path.name == INSTALLATION else "workspace"
    if is_newer(path, schema):
        raise NewerDatabaseError(path)
