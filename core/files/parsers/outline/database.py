"""An SQLite file: its tables, with their columns, counts and first rows."""

import re
import sqlite3
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from core.files.outline import Outline
from core.files.parsers.database import Entry, opened
from core.files.parsers.markup.blocks import counted
from core.files.parsers.outline.columns.cells import column_of, read
from core.files.parsers.outline.columns.notes import describe
from core.files.parsers.outline.source import (
    MOST_BINARY,
    MOST_COLUMNS,
    MOST_TABLES,
    Source,
    if_small,
)
from memory.records.shapes import Shape, Table

_ROWS, _FEW_ROWS = 5000, 60
_Lines = tuple[str, ...]
_OTHER_SQL = "[Not shown: plain indexes, and each CREATE TABLE that adds no rule to its heading.]"


def outline(source: Source) -> Outline:
    db, schema = opened(source.head(MOST_BINARY))
    listed = [entry for entry in schema if entry.kind in ("table", "view")]
    # Rules decide what a change will do, and no row shows them.
    rules = sorted(filter(_is_rule, schema), key=lambda entry: entry.kind != "trigger")
    shown = [(entry, entry.stored) for entry in listed[:MOST_TABLES]]
    shown += [(entry, False) for entry in rules[:MOST_TABLES]]
    left_out = [*listed[MOST_TABLES:], *rules[MOST_TABLES:]]
    tables, parts, whole = [], list[_Lines](), list[_Lines]()
    for entry, with_rows in shown:
        if not with_rows:
            parts.append((" ".join(entry.sql.split()),))
            whole.append(if_small(parts[-1]))
        else:
            table, lines, every = _table(source, db, entry)
            tables.append(table)
            parts.append(lines)
            whole.append(every)
    if any(entry.kind == "table" for entry in rules):
        parts.append((_OTHER_SQL,))
        whole.append(parts[-1])
    if not all(table.empty for table in tables):  # It is usual for a few tables to have no rows.
        tables = [replace(table, empty=False) for table in tables]
    kinds = Counter(entry.kind for entry in schema if entry.kind != "index")
    contents = " and ".join(counted(count, kind) for kind, count in kinds.items()) or "0 tables"
    return Outline(
        Shape("an SQLite database", tuple(tables)),
        f"an SQLite database of {contents}",
        tuple(parts),
        "\n".join(chain(*whole)) if not left_out and all(whole) else None,
        tuple(whole),
        tuple(f"{entry.kind} {entry.name}" for entry, _ in shown),
        tuple(f"{entry.kind} {entry.name}" for entry in left_out),
    )


def _is_rule(entry: Entry) -> bool:
    constraint = r"(?i)\b(UNIQUE|CHECK|COLLATE|DEFAULT|ON (DELETE|UPDATE|CONFLICT)|(KEY|AS)\s*\()"
    return entry.kind == "trigger" or (
        entry.kind != "view" and bool(re.search(constraint, entry.sql))
    )


def _table(source: Source, db: sqlite3.Connection, entry: Entry) -> tuple[Table, _Lines, _Lines]:
    """Its shape, its outline, and all of it if it is small."""
    name, quoted = entry.name, entry.quoted
    declared = _declared(db, name)
    links = db.execute('SELECT "from", "table" FROM pragma_foreign_key_list(?)', [name])
    targets = {column: f" → {table}" for column, table in links}
    rows, count = [], "rows not counted"
    with suppress(sqlite3.OperationalError):  # As for a function that only its own program has.
        rows = db.execute(f"SELECT * FROM {quoted} LIMIT {3 if source.late else _ROWS}").fetchall()
        count = counted(db.execute(f"SELECT count(*) FROM {quoted}").fetchone()[0], "row")
    columns, notes = [], []
    for place, (column, _) in enumerate(declared[:MOST_COLUMNS]):
        cells = [row[place] for row in rows]
        values = Counter(_text(cell) for cell in cells if cell is not None)
        columns.append(column_of(column, values))
        if source.script is None:
            texts = Counter(cell for cell in cells if isinstance(cell, str))
            notes.append(f"{column}: {describe(values, texts, cells.count(None))}")
    heading = ", ".join(f"{n} {kind}".strip() + targets.get(n, "") for n, kind in declared)
    title = f"Columns, in the first {_ROWS:,} rows:" if len(rows) == _ROWS else "Columns:"
    top = f"{name} ({heading}): {count}"
    first = [" | ".join(map(_literal, row)) for row in rows[:_FEW_ROWS]]
    lines = (top, *first[:2], *((title, *notes) if len(rows) > 3 else first[2:]))
    every = if_small([top, *first]) if count == counted(len(first), "row") else ()
    return Table(name, tuple(columns), header=1, empty=not rows), lines, every


def _declared(db: sqlite3.Connection, table: str) -> list[tuple[str, str]]:
    """Each column's name, and its type with the rules that a heading shows."""
    found = db.execute('SELECT name, type, "notnull", pk FROM pragma_table_xinfo(?)', [table])
    columns = found.fetchall()
    key = " PRIMARY KEY" if sum(pk > 0 for *_, pk in columns) == 1 else ""
    return [
        (name, f"{kind}{key if pk else ''}{' NOT NULL' if required else ''}".strip())
        for name, kind, required, pk in columns
    ]


def _text(value: object) -> str:
    return "NULL" if value is None else "(bytes)" if isinstance(value, bytes) else str(value)


def _literal(value: object) -> str:
    """A string is quoted where it might be taken for a number or NULL, or hide a space."""
    if not isinstance(value, str):
        return _text(value)
    plain = read(value)[0] in ("text", "dates", "times") and value == value.strip()
    return repr(value) if not plain or re.search(r"[|\n\r]", value) else value
