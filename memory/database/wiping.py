"""Remove what deleted text leaves in the file.

`secure_delete` zeroes a deleted row. Its words still stand in a search index until that is rebuilt,
in pages that SQLite once rearranged until a VACUUM, and in the write-ahead log until that is
emptied. Each of these holds the write lock, so it gives way to any writer, and is tried again.
"""

import logging
import sqlite3
import time
from contextlib import closing

from memory.database import Database, checkpoints, is_locked

log = logging.getLogger(__name__)

SMALL = 2_000_000
"""A file of so many bytes is wiped in a few milliseconds."""
PAUSES = (0.05, 0.25, 1, 1, 2, 4, 8, 15)
"""Seconds between tries."""
_CHECK_EVERY = 20_000
"""SQLite instructions between checks for a waiting writer: about a millisecond."""


def request(db: Database, *indexes: str) -> None:
    """Record that text was deleted, from these FTS5 indexes too."""
    for name in (*indexes, "pages", "log"):
        db.execute("REPLACE INTO wipes (name) VALUES (?)", [name])


def pending(db: Database) -> bool:
    return db.row("SELECT 1 FROM wipes LIMIT 1") is not None


def is_small(db: Database) -> bool:
    return bool(db.value("PRAGMA page_count") * db.value("PRAGMA page_size") <= SMALL)


def attempt(db: Database) -> bool:
    """Wipe until done, or until someone writes, and tell which. Any thread may call this."""
    try:
        with db.interruptible() as may_go_on, closing(_connect(db)) as connection:
            connection.set_progress_handler(lambda: not may_go_on(), _CHECK_EVERY)
            while rows := connection.execute("SELECT * FROM wipes ORDER BY id").fetchall():
                number, name = rows[0]
                if not (may_go_on() and _wipe(connection, name)):
                    return False
                connection.execute("DELETE FROM wipes WHERE id = ?", [number])
    except sqlite3.OperationalError as error:
        if not is_locked(error) and error.sqlite_errorcode != sqlite3.SQLITE_INTERRUPT:
            log.warning("%s keeps scraps of deleted text for now: %s.", db.path, error)
        return False
    return True


def run(db: Database) -> None:
    """Wipe now, unless a transaction is open. What is left stays recorded, for the bot."""
    if db.in_transaction or not pending(db):
        return
    for pause in PAUSES:
        if attempt(db):
            return
        time.sleep(pause)
    log.warning(
        "%s is in use, so it keeps scraps of deleted text until the bot has wiped them.",
        db.path,
    )


def scrub(db: Database, index: str) -> None:
    """Wipe deleted rows' words from an FTS5 index. Within a transaction, it is only recorded."""
    request(db, index)
    run(db)


def _wipe(connection: sqlite3.Connection, name: str) -> bool:
    if name == "log":
        return checkpoints.empty_log(connection)
    rebuild = f"INSERT INTO {name} ({name}) VALUES ('rebuild')"
    connection.execute("VACUUM" if name == "pages" else rebuild)
    return True


def _connect(db: Database) -> sqlite3.Connection:
    connection = sqlite3.connect(db.path, timeout=0, isolation_level=None)
    connection.execute("PRAGMA secure_delete = ON")
    return connection
