"""One SQLite file: its connection, its statements and its transactions."""

import os
import sqlite3
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path

from memory.database import checkpoints
from memory.database.queries import Parameters as Parameters
from memory.database.queries import Queries
from memory.database.schema import NewerDatabaseError, Schema, open_migrated
from memory.optional_imports import without_pandas

with without_pandas():
    import sqlite_utils

MOST_OPEN = 128
"""The most connections in one process. The least recently used is closed, and reopens later."""

lock_wait = ContextVar("lock_wait", default=5.0)
"""Seconds to wait for another process's lock. The wait blocks, so the bot sets a short one."""
_FAIL_FAST_SECONDS = 2
"""After a wait for a lock has timed out, calls on that file do not wait for so many seconds."""

_WRITES = ("BEGIN", "INSERT", "UPDATE", "DELETE", "REPLACE")

_open: OrderedDict["Database", sqlite_utils.Database] = OrderedDict()


class UnavailableError(Exception):
    """In a cluster: a server does not answer, or this node no longer runs the workspace."""


STORAGE_ERRORS = (sqlite3.DatabaseError, NewerDatabaseError, UnavailableError)
"""A full disk, or a locked or damaged file. The work is still in its rows, so try again."""


def is_locked(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY


class Database(Queries):
    """A file that opens on first use. Use it from one thread only."""

    def __init__(self, path: Path, schema: Schema = "workspace") -> None:
        self.path = path
        self._schema, self._busy_file = schema, f"{path}-busy"
        self._wait, self._no_wait_until, self._damaged = 0.0, 0.0, False
        self._ahead: list[sqlite_utils.Database] = []
        self._retired = False

    @property
    def in_transaction(self) -> bool:
        return self in _open and _open[self].conn.in_transaction

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. It nests, and must never hold an `await`."""
        db = self._connect()
        if db.conn.in_transaction:
            with db.atomic():
                yield
            return
        # Under WAL, a deferred transaction fails at once if another process wrote since it read.
        self.execute("BEGIN IMMEDIATE")
        try:
            yield
            db.commit()
        except BaseException:
            db.rollback()
            raise

    @contextmanager
    def unsynced(self) -> Iterator[None]:
        level = self.value("PRAGMA synchronous")
        self.execute("PRAGMA synchronous = NORMAL")
        try:
            yield
        finally:
            self.execute(f"PRAGMA synchronous = {level}")

    def exists(self) -> bool:
        """Any other call creates the file."""
        return self.path.exists()

    def execute(self, sql: str, parameters: Parameters = ()) -> sqlite3.Cursor:
        cursor: sqlite3.Cursor = self._connect().conn.cursor()
        if not cursor.connection.in_transaction and sql.lstrip().startswith(_WRITES):
            self.interrupt()
        cursor.row_factory = sqlite3.Row
        try:
            return cursor.execute(sql, parameters)
        except sqlite3.DatabaseError as error:
            self._note_error(error)
            raise

    # sqlite-utils' own insert and update read the schema at each call, and take several times as
    # long. They would also pass by `execute`, which interrupts a wipe.
    def insert(self, table: str, **columns: object) -> int:
        """Add a row and return its id."""
        marks = ", ".join("?" * len(columns))
        sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})"
        return self.execute(sql, list(columns.values())).lastrowid or 0

    def update(self, table: str, row_id: int, **columns: object) -> None:
        changes = ", ".join(f"{column} = ?" for column in columns)
        self.execute(f"UPDATE {table} SET {changes} WHERE id = ?", [*columns.values(), row_id])

    def sync(self) -> None:
        """Make every commit so far outlast a power cut too. Any thread may call this."""
        try:
            with suppress(FileNotFoundError), open(f"{self.path}-wal", "rb") as log:
                os.fsync(log)
        except OSError as error:
            raise sqlite3.OperationalError(f"disk I/O error: {error.strerror}") from error

    def empty_log(self) -> None:
        checkpoints.empty_log(self._connect().conn)

    @contextmanager
    def interruptible(self) -> Iterator[Callable[[], bool]]:
        """For long work on another connection. It yields a check that no writer has come since.

        SQLite does not tell the holder of its lock that someone waits. So the work leaves a file,
        which each writer in any process removes.
        """
        Path(self._busy_file).touch()
        try:
            yield partial(os.path.exists, self._busy_file)
        finally:
            self.interrupt()

    def interrupt(self) -> None:
        with suppress(OSError):
            os.unlink(self._busy_file)

    def open_ahead(self) -> None:
        """Do the slow part of opening, which waits for the disk. Any thread may call this."""
        if self not in _open and not (self._ahead or self._retired):
            db = open_migrated(self.path, self._schema, 0)
            db.conn.execute("PRAGMA user_version = 0")  # A log's first write is synced.
            self._ahead.append(db)

    def close(self) -> None:
        while self._ahead:
            self._ahead.pop().close()
        if db := _open.pop(self, None):
            db.close()

    def retire(self) -> None:
        """Close it for good, since the workspace runs elsewhere."""
        self._retired = True
        self.close()

    def _connect(self) -> sqlite_utils.Database:
        if self._retired:
            raise UnavailableError(f"{self.path.parent.name} does not run on this node.")
        wait = 0 if time.monotonic() < self._no_wait_until else lock_wait.get()
        if self._damaged and self in _open and not _open[self].conn.in_transaction:
            self.close()  # A sound file may have been put in its place.
        if self not in _open:
            while len(_open) >= MOST_OPEN:
                next(other for other, db in _open.items() if not db.conn.in_transaction).close()
            try:
                opened = self._ahead.pop() if self._ahead else None
                _open[self] = opened or open_migrated(self.path, self._schema, wait)
            except sqlite3.DatabaseError as error:
                self._note_error(error)
                raise
            self._damaged, self._wait = False, 0 if opened else wait
        if wait != self._wait:
            _open[self].conn.execute(f"PRAGMA busy_timeout = {wait * 1000:.0f}")
        self._wait = wait
        _open.move_to_end(self)
        return _open[self]

    def _note_error(self, error: sqlite3.DatabaseError) -> None:
        self._damaged |= type(error) is sqlite3.DatabaseError
        if is_locked(error) and time.monotonic() > self._no_wait_until:
            self._no_wait_until = time.monotonic() + _FAIL_FAST_SECONDS


class Repository:
    """The queries for one kind of record."""

    def __init__(self, db: Database) -> None:
        self._db = db
