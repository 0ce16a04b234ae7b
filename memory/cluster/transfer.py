"""Carrying rows between one machine's SQLite files and a cluster's Postgres."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from memory.cluster.postgres import Postgres
from memory.database import Database
from memory.database.queries import Queries
from memory.database.schema import scripts

_BATCH = 500
"""Rows in one statement, since Postgres is given only seconds for each."""


def import_installation(path: Path, postgres: Postgres) -> None:
    """Put the file's rows in the place of those that Postgres has."""
    with closing(Database(path, "installation")) as file:
        postgres.execute(f"TRUNCATE {', '.join(tables(file))}")
        _copy(file, file, postgres)
    postgres.execute("SELECT setval(pg_get_serial_sequence('audit', 'id'), max(id)) FROM audit")


def export_installation(postgres: Postgres, path: Path) -> None:
    """Write a new file."""
    with closing(Database(path, "installation")) as file, file.transaction():
        _copy(file, postgres, file)


def import_conversations(postgres: Postgres, workspace: str, sent: Mapping[str, float]) -> None:
    postgres.execute("DELETE FROM conversations WHERE workspace = ?", [workspace])
    rows = [(workspace, *each) for each in sent.items()]
    for start in range(0, len(rows), _BATCH):
        batch = rows[start : start + _BATCH]
        _insert(postgres, "conversations", ["workspace", "conversation", "sent"], batch)


def has_other_tables(postgres: Postgres) -> bool:
    """Whether another program uses this schema."""
    names = postgres.column("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")
    return "cluster" not in names and bool(set(names) - {"migrations"})


def empty(postgres: Postgres) -> None:
    """Delete every row of the cluster's, all at once."""
    names = re.findall(r"CREATE TABLE (\w+)", "".join(scripts("cluster").values()))
    postgres.execute(f"TRUNCATE {', '.join(names)} RESTART IDENTITY")


def tables(file: Database) -> dict[str, list[str]]:
    """The installation's, each with its columns."""
    names = file.column("SELECT name FROM sqlite_master WHERE type = 'table'")
    sql = "SELECT name FROM pragma_table_info(?)"
    return {n: file.column(sql, [n]) for n in names if not n.startswith(("_", "sqlite_"))}


def _copy(file: Database, source: Queries, target: Queries) -> None:
    for table, columns in tables(file).items():
        key = file.column("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", [table])
        for rows in _batches(source, table, columns, key):
            _insert(target, table, columns, rows)


def _batches(db: Queries, table: str, columns: list[str], key: list[str]) -> Iterator[list[Any]]:
    select, order = f"SELECT {', '.join(columns)} FROM {table}", ", ".join(key)
    rows = db.rows(f"{select} ORDER BY {order} LIMIT {_BATCH}")
    while rows:
        yield rows
        sql = f"{select} WHERE ({order}) > {_marks(key)} ORDER BY {order} LIMIT {_BATCH}"
        rows = db.rows(sql, [rows[-1][column] for column in key])


def _insert(db: Queries, table: str, columns: list[str], rows: Sequence[Any]) -> None:
    values = ", ".join([_marks(columns)] * len(rows))
    sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES {values}"
    db.execute(sql, [value for row in rows for value in row])


def _marks(columns: list[str]) -> str:
    return f"({', '.join('?' * len(columns))})"
