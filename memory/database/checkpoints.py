"""Copying the write-ahead log into its file, clear of SQLite's WAL-reset bug.

Before 3.51.3, a commit can be lost if it restarts the log just as another connection begins a
checkpoint. A log restarts only once all of it has been copied, so a checkpoint is safe if it
follows a write of its own, with no other checkpoint in between.
"""

import sqlite3
from contextvars import ContextVar

automatic = ContextVar("automatic_checkpoints", default=True)
"""A short command turns this off, and leaves checkpoints to the bot or the last to close."""


def configure(connection: sqlite3.Connection) -> None:
    if not automatic.get():
        connection.execute("PRAGMA wal_autocheckpoint = 0")


def empty_log(connection: sqlite3.Connection) -> bool:
    """Whether it is empty now. A reader or a writer may hold it up."""
    (pages,) = connection.execute("PRAGMA wal_autocheckpoint").fetchone()
    connection.execute("PRAGMA wal_autocheckpoint = 0")
    try:
        connection.execute("PRAGMA user_version = 0")  # The smallest write there is.
        return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    finally:
        connection.execute(f"PRAGMA wal_autocheckpoint = {pages}")
