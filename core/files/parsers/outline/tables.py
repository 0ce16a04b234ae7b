"""Finds the header among numbered rows, and sums up each column below it."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from statistics import multimode

from core.files.outline import Suspect
from core.files.parsers.markup.blocks import counted
from core.files.parsers.markup.cells import MarkedCell, TextCell, row_line
from core.files.parsers.outline.columns.cells import column_of, read
from core.files.parsers.outline.columns.keys import Key, key_of
from core.files.parsers.outline.columns.notes import Values, describe, stored_as_text
from core.files.parsers.outline.columns.suspects import suspects
from core.files.parsers.outline.footers import (
    ANY_SUM,
    LONGEST_FOOTER,
    TOTAL,
    Row,
    footer_of,
    is_remark,
)
from core.files.parsers.outline.source import MOST_COLUMNS, Source, if_small
from memory.records.shapes import Table

Rows = Iterable[Row]

_FIRST, _SHOWN, _BATCH = 60, 3, 500
_LATEST_HEADER, _MOST_FORMS = 20, 6
_MOST_DESCRIBED = 150_000
"""Distinct values of a table, shared among its columns that have many."""


@dataclass(frozen=True)
class Examined:
    table: Table
    summary: str = "no cells"
    count: int = 0
    first: tuple[Row, ...] = ()
    complete: bool = True
    """Whether `first` is all of it."""
    shown: tuple[Row, ...] = ()
    last: Row | None = None
    notes: tuple[str, ...] = ()
    storage: tuple[str, ...] = ()
    """What even all of its rows would not show: how their cells are stored."""
    footer: tuple[Row, ...] = ()
    key: Key | None = None
    suspects: tuple[Suspect, ...] = ()

    def whole(self, title: str) -> tuple[str, ...]:
        """Every row with its number, if it is small."""
        rows = (f"{number}: {row_line(cells)}" for number, cells in self.first)
        return if_small([title, *rows, *self.storage]) if self.complete else ()

    def lines(self, written: Callable[[int, list[str]], str]) -> tuple[str, ...]:
        last = [f"Last row: {written(*self.last)}"] if self.last else []
        last += [f"Footer: {written(*row)}" for row in self.footer]
        return (*(written(*row) for row in self.shown), *last, *(self.notes or self.storage))


def examine(
    source: Source, rows: Rows, most_cells: int, *, cut: bool = False, stored: bool = False
) -> Examined:
    """Rows past `most_cells` are only counted. `cut` says that the rows are not the whole file."""
    filled: Iterator[Row] = (row for row in rows if "".join(row[1]).strip())
    if not (first := list(islice(filled, _FIRST))):
        return Examined(Table("", empty=True))
    grid = [cells[:MOST_COLUMNS] for _, cells in first]
    start, headed, doubtful = _header(grid)
    body = start + headed
    values, count, examined = list[Counter[str]](), 0, 0
    tail = deque[Row](maxlen=LONGEST_FOOTER + 1)
    texts, forms = defaultdict[int, Values](Counter), defaultdict[int, Values](Counter)
    rest, distinct = chain(first[body:], filled), set[int]()
    while batch := list(islice(rest, _BATCH)):
        count += len(batch)
        tail.extend(batch)
        if examined * len(values) < most_cells:
            examined += len(batch)
            distinct.update(hash(tuple(cells)) for _, cells in batch)
            columns = zip_longest(*(cells[:MOST_COLUMNS] for _, cells in batch), fillvalue="")
            for place, column in enumerate(columns):
                values += [Counter() for _ in range(place + 1 - len(values))]
                values[place].update(column)
                if stored:
                    texts[place].update(cell for cell in column if isinstance(cell, TextCell))
                    forms[place].update(_forms(column))
        elif source.script is not None:
            cut = True
            break
        if len(batch) == _BATCH and source.late:
            cut = True
            break
    ending = [] if cut else list(tail)
    totals = any(TOTAL.fullmatch(c.strip()) for c in ending[-1][1][:3]) if ending else None
    if source.script is None:
        footer = footer_of(ending, len(grid[start]), grid[body:], stored)
    else:  # A script may stumble over any odd row, so a shape overlooks only the plainest.
        footer = [r for r in ending[-1:] if totals or is_remark(r[1], len(grid[start]), stored)]
    if examined == count:
        examined -= len(footer)
        for _, cells in footer:
            distinct.discard(hash(tuple(cells)))
            for place, cell in enumerate((cells + [""] * len(values))[: len(values)]):
                values[place] -= Counter([cell])
                texts[place] -= Counter([cell] if isinstance(cell, TextCell) else [])
                forms[place] -= Counter(_forms([cell]))
    data = count - len(footer)
    found = _columns(grid[start] if headed else [], values, examined)
    header = first[start][0] if headed else 0
    kept = tuple(column_of(name, seen, stored) for name, seen in found)
    table = Table("", kept, header, doubtful, not data, totals)
    where = f"under a header on row {header}" if headed else "and no header"
    where += f", then a likely footer of {counted(len(footer), 'line')}" if footer else ""
    title = f"Columns, in the first {examined:,} rows:" if examined < data or cut else "Columns:"
    notes, storage = [], []
    most = _MOST_DESCRIBED // max(sum(len(seen) > _BATCH for _, seen in found), 1)
    for place, (name, seen) in enumerate(found if source.script is None else ()):
        label = name or str(place + 1)
        if len(seen) > most:
            label += f" (the first {most:,} of {len(seen):,} distinct values)"
            seen = Counter(dict(islice(seen.items(), most)))
        described = describe(seen, texts[place] if stored else None)
        notes.append(f"{label}: {described}{_shown_as(forms[place])}")
        if stored and count < _FIRST and (types := stored_as_text(texts[place], seen)):
            storage.append(f"{label}: {'; '.join(types)}")
    key = key_of(found) if source.script is None else None
    notes += _odd_rows(found, key, examined - len(distinct))
    return Examined(
        table,
        f"{counted(data, 'row', not cut)} {where}",
        count,
        tuple(first),
        not cut and body + count == len(first),
        tuple(first[: body + min(data, _SHOWN)]),
        ending[-1 - len(footer)] if ending and data > _SHOWN else None,
        (title, *notes) if data > _SHOWN else (),
        tuple(storage),
        tuple(footer),
        key,
        suspects(found) if source.script is None else (),
    )


def _odd_rows(columns: list[tuple[str, Values]], key: Key | None, repeats: int) -> list[str]:
    """The rows that a sum would count twice."""
    notes = []
    if len(columns) > 1 and repeats:
        notes.append(f"Rows that repeat an earlier one: {repeats:,}")
    if key and (again := key.values.total() - len(key.values)) > repeats:
        notes.append(f"Rows that repeat an earlier one's {key.name}: {again:,}")
    labels = (pair for _, values in columns[:3] for pair in values.items())
    if sums := sum(count for label, count in labels if ANY_SUM.fullmatch(label.strip())):
        notes.append(f"Rows among these that are totals or subtotals: {sums:,}")
    return notes


def _forms(cells: Sequence[str]) -> list[str]:
    """Each cell's form, which is empty for a bare value. An empty cell with no mark has none."""
    marked = [_form(cell) for cell in cells if isinstance(cell, MarkedCell)]
    return marked + ["" for cell in cells if cell and not isinstance(cell, MarkedCell)]


def _form(cell: MarkedCell) -> str:
    """What a cell shows around its value, such as a currency or that it is struck out."""
    before, _, after = cell.shown.rpartition(cell) if cell else (cell.shown, "", "")
    return f"{before}…{after}"[:60]


def _shown_as(forms: Values) -> str:
    marked = [(form, count) for form, count in forms.most_common() if form]
    ways = [f"{count:,} as {form}" for form, count in marked[:_MOST_FORMS]]
    if rare := [count for _, count in marked[_MOST_FORMS:]]:
        ways.append(f"{sum(rare):,} in {counted(len(rare), 'more way')}")
    if forms[""]:
        ways.append(f"{forms['']:,} bare")
    return f"; shown {', '.join(ways)}" if marked else ""


def _columns(names: list[str], values: list[Values], rows: int) -> list[tuple[str, Values]]:
    """A few notes beside the table, or delimiters at the ends of its rows, are not columns."""
    pairs = list(zip_longest(names, values))
    while pairs and not pairs[-1][0]:
        filled = sum(count for value, count in (pairs[-1][1] or {}).items() if value.strip())
        if not names or filled * 2 > rows:
            break
        pairs.pop()
    return [(str(name or ""), seen or Counter()) for name, seen in pairs]


def _header(grid: list[list[str]]) -> tuple[int, bool, bool]:
    """The row where the table starts, whether it is a header, and whether that is a guess."""
    sizes = [sum(bool(cell.strip()) for cell in row) for row in grid]
    wide = [at for at, size in enumerate(sizes[:_LATEST_HEADER]) if size * 2 > max(sizes)] or [0]
    # A title is narrower than the header below it.
    worded = [at for at in wide if _worded(grid[at]) and sizes[at] > max(sizes[:at], default=0)]
    usual = max(multimode(sizes[wide[0] :]))
    start = next((at for at in worded if sizes[at] >= usual), worded[-1] if worded else wide[0])
    if any(_contrasts(grid, start)):
        return start, True, False
    below = (pair for row in grid[start + 1 :] for pair in zip(grid[start], row, strict=False))
    recurs = any(name.strip() and name == value for name, value in below)
    guessed = start in worded and not recurs and not re.search("@|://", "".join(grid[start]))
    return start, guessed, guessed


def _worded(row: list[str]) -> bool:
    return all(read(cell)[0] in ("", "text", "times") for cell in row)


def _contrasts(grid: list[list[str]], at: int) -> Iterator[bool]:
    """For each cell of a row, whether it is a word above numbers or dates."""
    for place, cell in enumerate(grid[at]):
        below = Counter(read(row[place])[0] for row in grid[at + 1 :] if place < len(row))
        del below[""]
        yield read(cell)[0] == "text" and below["text"] * 2 < below.total()
