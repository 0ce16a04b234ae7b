"""One sheet: its rows, the cautions that stand above them, and what else it holds below them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from core.files import marks
from core.files.parsers.markup.blocks import listed
from core.files.parsers.markup.cells import TextCell, row_line, showing, shown

Row = tuple[int, list[str]]
StoredRow = tuple[int, list[str], bool]
"""A row's number, its cells, and whether it is hidden."""
WIDEST, LONGEST = 16_384, 1_048_576
"""The columns and rows that a sheet can have."""

_NUMBER = re.compile(r"\s*[-+−(]?[$€£¥]?\s?\d(?:[\d.,'’]|\s(?=\d))*+\s?[%$€£]?\)?\s*")
_DATE = re.compile(r"\s*(\d\d?|\d{4})([-/.])\d\d?\2(\d\d?|\d{4})([ T]\d\d?:[\d:]+)?\s*")
_REFERENCE = re.compile(r"\$?\b[A-Z]{1,3}\$?\d+")
_CUT = "[The file is too large to read past this sheet's first rows. Reach the rest with code_run.]"
_HEAD, _MOST_FORMULAS = 20, 20
_LOOK_AHEAD = 3_000_000
"""The characters of rows that are read before the cautions are written."""


@dataclass
class Sheet:
    name: str
    hidden: bool = False
    stored_rows: Iterable[StoredRow] = ()
    """They may be read only once."""
    hidden_columns: set[int] = field(default_factory=set)
    """Counted from 0, as all columns are here."""
    contents: list[str] = field(default_factory=list)
    """Comments, charts and whatever else is not a cell."""
    formulas: int = 0
    cut: bool = False
    """There was no time to read the rest of it, or any later sheet."""
    _examples: dict[str, str] = field(default_factory=dict)
    _headings: list[str] = field(default_factory=list)
    _hidden_rows: int = 0
    _hidden_filled: set[int] = field(default_factory=set)
    _texts: Counter[tuple[str, int]] = field(default_factory=Counter)
    """How many numbers or dates each column has that are stored as text."""
    _first_text: dict[tuple[str, int], int] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return self.name + (" (hidden)" if self.hidden else "")

    def add_formula(self, row: int, column: int, formula: str) -> None:
        """One whose result is shown. Of those that were filled down, the first is kept."""
        self.formulas += 1
        if formula and len(self._examples) < _MOST_FORMULAS:
            pattern = _REFERENCE.sub("", formula)
            if pattern not in self._examples:
                self._examples[pattern] = f"{address(row, column)} ={formula}"

    def rows(self) -> Iterator[Row]:
        """The rows that hold something, with what is hidden marked."""
        for count, (number, cells, hidden) in enumerate(
            row for row in self.stored_rows if any(map(shown, row[1]))
        ):
            if count < _HEAD and sum(map(bool, cells)) > sum(map(bool, self._headings)):
                self._headings = cells
            if hidden or self.hidden_columns:
                cells = self._with_hidden_marked(cells, hidden)
            yield number, cells

    def lines(self) -> Iterator[str]:
        """Only the head of a long sheet is shown at first, so the cautions come before it."""
        yield f"[Sheet {self.title}]"
        if self.cut:
            yield _CUT
        rows = self._row_lines()
        first, size, extent = list[str](), 0, ""
        for line in rows:
            first.append(line)
            if (size := size + len(line)) > _LOOK_AHEAD:
                extent = f", in the first {len(first):,} lines"
                break
        early = self._cautions()
        yield from (f"[{kind}{extent}: {text}]" for kind, text in early.items())
        if len(first) > _HEAD and (self.contents or self.formulas):
            kinds = (re.match(r"\[([A-Z][a-z]+(?: (?!on|by|of)[a-z]+)?)", x) for x in self.contents)
            found = dict.fromkeys(
                kind[1].lower() for kind in kinds if kind and kind[1] not in ("End", "At")
            )
            what = listed([*(["formulas"] if self.formulas else []), *found]) or "text"
            yield f'[After the rows: {what}. keyword="[Notes on sheet" finds where.]'
        yield from first or ["[No cells]"]
        yield from rows
        if self.cut:
            yield _CUT
        late = [f"[{k}: {text}]" for k, text in self._cautions().items() if early.get(k) != text]
        if notes := [*late, *self._formula_lines(), *self.contents]:
            yield from (f"[Notes on sheet {self.name}]", *notes)

    def remarks(self) -> list[str]:
        """All that the rows which were read do not show, but for how they are stored."""
        hidden = (f"[{k}: {text}]" for k, text in self._cautions().items() if "Hidden" in k)
        return [*hidden, *self._formula_lines(), *self.contents]

    def _row_lines(self) -> Iterator[str]:
        """After a gap the row is named, so that numbers can be counted."""
        last = 0
        for number, cells in self.rows():
            for column, cell in enumerate(cells):
                if isinstance(cell, TextCell) and (kind := _looks_like(cell)):
                    self._texts[kind, column] += 1
                    self._first_text.setdefault((kind, column), number)
            if line := row_line(cells):
                if number != last + 1:
                    yield f"[Row {number}]"
                yield line
                last = number

    def _with_hidden_marked(self, cells: list[str], hidden: bool) -> list[str]:
        cells = list(cells)
        for column, cell in enumerate(cells):
            if column in self.hidden_columns and shown(cell):
                cells[column] = showing(cell, marks.hidden(shown(cell)))
                self._hidden_filled.add(column)
        if hidden:
            self._hidden_rows += 1
            cells[0] = showing(cells[0], f"[hidden row] {shown(cells[0])}")
        return cells

    def _cautions(self) -> dict[str, str]:
        texts = defaultdict[str, list[str]](list)
        for (kind, at), count in sorted(self._texts.items()):
            row = self._first_text[kind, at]
            texts[kind].append(f"{count:,} in column {self._column(at)}, from row {row}")
        found = {
            "Numbers stored as text": listed(texts["number"], "; "),
            "Dates stored as text": listed(texts["date"], "; "),
            "Hidden columns": listed([self._column(at) for at in sorted(self._hidden_filled)]),
            "Hidden rows": f"{self._hidden_rows:,}, each marked" if self._hidden_rows else "",
        }
        return {kind: text for kind, text in found.items() if text}

    def _column(self, at: int) -> str:
        heading = row_line(self._headings[at : at + 1]).replace("\\|", "/")
        is_name = 0 < len(heading) <= 60 and not _NUMBER.fullmatch(heading)
        return f"{letters(at)} ({heading})" if is_name else letters(at)

    def _formula_lines(self) -> list[str]:
        if not self.formulas:
            return []
        examples = "; ".join(self._examples.values())
        what = f"{self.formulas:,}, shown by their results"
        if len(self._examples) == self.formulas:
            return [f"[Formulas: {what}: {examples}]"]
        what += f", such as {examples}" if examples else ""
        return [marks.named("Formulas", what, "Read them all with code_run.")]


@dataclass(frozen=True)
class Workbook:
    """Both are read once, and in this order."""

    sheets: Iterator[Sheet]
    closing: Iterator[str]

    def lines(self) -> Iterator[str]:
        for sheet in self.sheets:
            yield from sheet.lines()
        if closing := list(self.closing):
            yield from ("[Notes on the workbook]", *closing)


def _looks_like(text: str) -> str:
    return "date" if _DATE.fullmatch(text) else "number" if _NUMBER.fullmatch(text) else ""


def letters(column: int) -> str:
    before, last = divmod(column, 26)
    return (letters(before - 1) if before else "") + chr(ord("A") + last)


def address(row: int, column: int) -> str:
    return f"{letters(column)}{row}"


def filled_down(
    rows: Iterable[StoredRow], last_rows: dict[tuple[int, int], int]
) -> Iterator[StoredRow]:
    """A cell merged down a column is repeated, so that each row can be read by itself.

    `last_rows` says where each such cell ends, by its row and column.
    """
    carried: dict[int, tuple[int, str]] = {}
    for number, cells, hidden in rows:
        if last_rows:
            carried = {column: each for column, each in carried.items() if number <= each[0]}
            for column, cell in enumerate(cells):
                if cell and (last := last_rows.get((number, column))):
                    carried[column] = (last, cell)
            cells = cells + [""] * (max(carried, default=-1) + 1 - len(cells))
            for column, (_, cell) in carried.items():
                cells[column] = cells[column] or cell
        yield number, cells, hidden
