"""Opening a SQLite file: it is created or migrated, unless a newer Worktop wrote it."""

import os
import sqlite3
import tempfile
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import Literal

from memory.database import checkpoints
from memory.optional_imports import without_pandas

with without_pandas():
    import sqlite_utils

Schema = Literal["workspace", "installation"]
_STATEMENTS = 32
"""Enough for those of one step. All of a task's would take 0.7 MB in each open database."""
_ALL_CACHES = 16 * 2**20
"""Once all connections together hold so many bytes, page caches stop growing."""
INSTALLATION = "installation.db"
"""The name of that file, in the home."""


class NewerDatabaseError(Exception):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} was written by a newer Worktop, so it was left untouched. "
            "Upgrade Worktop, or restore a backup made by this version."
        )


def read_only(path: Path, wait: float = 5) -> "closing[sqlite3.Connection]":
    return closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", wait, uri=True))


def open_migrated(path: Path, schema: Schema, wait: float) -> sqlite_utils.Database:
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    if not path.exists():
        _create(path, schema)
    elif _has_only_a_log(path) and is_newer(path, schema, wait):
        raise NewerDatabaseError(path)
    # Whichever thread opens one too many closes the oldest.
    connection = sqlite3.connect(
        path, wait, isolation_level=None, check_same_thread=False, cached_statements=_STATEMENTS
    )
    db = sqlite_utils.Database(connection, execute_plugins=False)
    try:
        if not (applied := _applied(db, schema)) <= scripts(schema).keys():
            raise NewerDatabaseError(path)
        db.enable_wal()
        # A workspace commits some twenty times a task, so it waits for the disk only in `sync`.
        synchronous = "NORMAL" if schema == "workspace" else "FULL"
        db.conn.executescript(
            f"PRAGMA synchronous = {synchronous}; PRAGMA foreign_keys = ON;"
            "PRAGMA secure_delete = ON; PRAGMA cache_size = -1000;"
            f"PRAGMA soft_heap_limit = {_ALL_CACHES};"
        )
        checkpoints.configure(db.conn)
        if applied != scripts(schema).keys():
            db.conn.execute("BEGIN IMMEDIATE")  # Another process may be migrating too.
            _migrations(schema).apply(db)
            db.commit()
    except BaseException:
        db.close()
        raise
    return db


def _has_only_a_log(path: Path) -> bool:
    """Only then is a reader worth its own pass over the schema.

    A crash in the switch to WAL also leaves a journal, which only a writer can roll back.
    """
    return Path(f"{path}-wal").exists() and not Path(f"{path}-journal").exists()


def _create(path: Path, schema: Schema) -> None:
    """Copy a blank file, since migrating each new one would hold up the event loop."""
    with suppress(OSError), tempfile.NamedTemporaryFile(dir=path.parent) as draft:
        draft.write(_blank(schema))
        draft.flush()
        os.fsync(draft.fileno())
        os.link(draft.name, path)
    path.touch(mode=0o600)  # Where that failed, the migrations fill it, or say what is wrong.


@cache
def _blank(schema: Schema) -> bytes:
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
        _migrations(schema).apply(sqlite_utils.Database(connection, execute_plugins=False))
        data = connection.serialize()
    return data[:18] + b"\2\2" + data[20:]  # These two bytes of the header mean WAL.


def is_newer(path: Path, schema: Schema, wait: float = 5) -> bool:
    # Read-only, since even closing a writable connection may fold the log into the file.
    with read_only(path, wait) as reader:
        db = sqlite_utils.Database(reader, execute_plugins=False)
        return not _applied(db, schema) <= scripts(schema).keys()


def _applied(db: sqlite_utils.Database, schema: Schema) -> set[str]:
    return {migration.name for migration in _migrations(schema).applied(db)}


@cache
def scripts(schema: str) -> dict[str, str]:
    files = sorted((Path(__file__).parents[1] / "migrations" / schema).glob("*.sql"))
    return {file.stem: file.read_text(encoding="utf-8") for file in files}


@cache
def _migrations(schema: Schema) -> sqlite_utils.Migrations:
    migrations = sqlite_utils.Migrations(schema)
    for name, script in scripts(schema).items():

        @migrations(name=name)
        def apply(db: sqlite_utils.Database, script: str = script) -> None:
            db.executescript(script)

    return migrations
