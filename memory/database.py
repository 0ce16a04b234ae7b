"""One SQLite file: its migrations, its connection and its transactions."""

import sqlite3
from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Literal

import sqlite_utils

Schema = Literal["workspace", "installation"]
Parameters = Sequence[object] | Mapping[str, object]

MOST_OPEN = 128
"""Connections in one process. The one used longest ago is closed, and reopens when needed."""

_open: OrderedDict["Database", sqlite_utils.Database] = OrderedDict()


class NewerDatabaseError(Exception):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} was written by a newer Worktop, so it was left untouched. "
            "Upgrade Worktop, or restore a backup made by this version."
        )


class Database:
    """A file that opens on first use. Use it from one thread only."""

    def __init__(self, path: Path, schema: Schema = "workspace") -> None:
        self.path = path
        self._schema = schema

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. It nests, and must never hold an `await`."""
        db = self._connect()
        if db.conn.in_transaction:
            with db.atomic():
                yield
            return
        # Under WAL, a deferred transaction fails at once if another process wrote since it read.
        db.conn.execute("BEGIN IMMEDIATE")
        try:
            yield
            db.commit()
        except BaseException:
            db.rollback()
            raise

    def execute(self, sql: str, parameters: Parameters = ()) -> sqlite3.Cursor:
        cursor: sqlite3.Cursor = self._connect().conn.cursor()
        cursor.row_factory = sqlite3.Row
        return cursor.execute(sql, parameters)

    def rows(self, sql: str, parameters: Parameters = ()) -> list[sqlite3.Row]:
        return self.execute(sql, parameters).fetchall()

    def row(self, sql: str, parameters: Parameters = ()) -> sqlite3.Row | None:
        return next(iter(self.rows(sql, parameters)), None)

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        row = self.row(sql, parameters)
        return None if row is None else row[0]

    def insert(self, table: str, **columns: object) -> int:
        """Add a row and return its id."""
        marks = ", ".join("?" * len(columns))
        sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})"
        return self.execute(sql, list(columns.values())).lastrowid or 0

    def update(self, table: str, row_id: int, **columns: object) -> None:
        changes = ", ".join(f"{column} = ?" for column in columns)
        self.execute(f"UPDATE {table} SET {changes} WHERE id = ?", [*columns.values(), row_id])

    def close(self) -> None:
        if db := _open.pop(self, None):
            db.close()

    def _connect(self) -> sqlite_utils.Database:
        if self in _open:
            _open.move_to_end(self)
            return _open[self]
        if len(_open) >= MOST_OPEN:
            next(other for other, db in _open.items() if not db.conn.in_transaction).close()
        _open[self] = _migrated(self.path, self._schema)
        return _open[self]


def _migrated(path: Path, schema: Schema) -> sqlite_utils.Database:
    migrations = _migrations(schema)
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    if not path.exists():
        path.touch(mode=0o600)
    elif is_newer(path, schema):
        raise NewerDatabaseError(path)
    db = sqlite_utils.Database(sqlite3.connect(path, isolation_level=None), execute_plugins=False)
    try:
        db.enable_wal()
        # FULL makes a commit survive a power cut, which "stored, then acknowledged" relies on.
        db.conn.executescript(
            "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
            "PRAGMA secure_delete = ON; PRAGMA cache_size = -1000;"
        )
        if migrations.pending(db):
            db.conn.execute("BEGIN IMMEDIATE")  # Another process may be migrating too.
            migrations.apply(db)
            db.commit()
    except BaseException:
        db.close()
        raise
    return db


def is_newer(path: Path, schema: Schema) -> bool:
    # Read-only, since even closing a writable connection may fold the log into the file.
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as connection:
        db = sqlite_utils.Database(connection, execute_plugins=False)
        applied = {migration.name for migration in _migrations(schema).applied(db)}
    return not applied <= set(_scripts(schema))


@cache
def _scripts(schema: str) -> dict[str, str]:
    files = sorted((Path(__file__).parent / "migrations" / schema).glob("*.sql"))
    return {file.stem: file.read_text(encoding="utf-8") for file in files}


@cache
def _migrations(schema: Schema) -> sqlite_utils.Migrations:
    migrations = sqlite_utils.Migrations(schema)
    for name, script in _scripts(schema).items():

        @migrations(name=name)
        def apply(db: sqlite_utils.Database, script: str = script) -> None:
            db.executescript(script)

    return migrations
