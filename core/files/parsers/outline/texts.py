"""Files of text: delimited tables, JSON, pages, and plain lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from core.files.outline import SCAN, Outline
from core.files.parsers.markup.blocks import counted
from core.files.parsers.outline import pages, records
from core.files.parsers.outline.source import MOST_TEXT, SMALL, Source
from core.files.parsers.outline.tables import examine
from core.files.text.decoding import codec_of
from memory.records.shapes import Shape

DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
"""Of two that fit equally well the earlier wins, since commas also stand inside values."""
_TABLE_CELLS = 1_000_000
_LOG_TIME = re.compile(r"\d:\d\d:\d\d,\d{3} ")


def outline(source: Source) -> Outline:
    data = source.head(MOST_TEXT)
    if (codec := codec_of(data)) is None:
        return Outline(Shape("a binary file"))
    text, cut = io.TextIOWrapper(io.BytesIO(data), codec, "replace").read(), source.size > MOST_TEXT
    if cut:
        text = text.rpartition("\n")[0] or text
    if not text.strip():
        return Outline(Shape("an empty file"), "It is empty.")
    if source.name == SCAN:
        return pages.scanned(source, text)
    found = (
        pages.html(source, text)
        or records.outline(source, text, cut)
        or _table(source, text, cut)
        or _lines(source, text, cut)
    )
    return Outline(
        replace(found.shape, encoding=_family(codec, data)),
        f"{found.summary}, {codec}",
        found.parts or (opening(text),),
        text if len(text) <= SMALL else None,
        found.whole_parts,
        suspects=found.suspects,
        next_page=found.next_page,
    )


def opening(text: str) -> tuple[str, ...]:
    """The lines that begin in the first part of the text."""
    end = text.find("\n", SMALL // 2)
    return tuple(line for line in text[: end if end > 0 else None].splitlines() if line.strip())


def _family(codec: str, data: bytes) -> str:
    """Code pages count as one, since a few words cannot tell them apart."""
    if codec == "utf-8":
        return "ASCII" if data.isascii() else "UTF-8"
    if codec == "utf-8-sig":
        return "UTF-8 with a byte-order mark"
    return codec[:6].upper() if codec.startswith("utf") else "a legacy code page"


def _table(source: Source, text: str, cut: bool) -> Outline | None:
    csv.field_size_limit(MOST_TEXT)
    lines, named = text.split("\n"), source.name.lower().endswith((".csv", ".tsv"))
    fits = {delimiter: _fit(lines, delimiter) for delimiter in DELIMITERS}
    delimiter = max(fits, key=fits.__getitem__)
    if not named and (fits[delimiter] < 0.7 or _LOG_TIME.search(text, 0, 200)):
        return None
    if not named and delimiter in ",;" and _is_prose(lines, delimiter):
        return None
    delimiter = delimiter if fits[delimiter] > 0.3 else ""
    found = examine(source, _rows(lines, delimiter or "\0"), _TABLE_CELLS, cut=cut)
    top = [len(cells) for _, cells in islice(_rows(lines, delimiter or "\0"), 2)]
    alone = delimiter and top[0] == 1 and all(top)
    if alone and (
        not found.table.header or (found.table.doubtful and len(found.table.columns) < 3)
    ):
        # Its first line is no title, but the header of one column whose values hold this sign.
        delimiter, found = "", examine(source, _rows(lines, "\0"), _TABLE_CELLS, cut=cut)
    if not named and not delimiter:
        return None
    if not named and found.count < (1 if found.table.header and not found.table.doubtful else 3):
        return None  # So few lines may be alike by chance.
    parted = f"separated by {DELIMITERS[delimiter]}" if delimiter else "of one column"
    return Outline(
        Shape("a table", (found.table,), delimiter=DELIMITERS.get(delimiter, "")),
        f"a table {parted}: {found.summary}",
        (found.lines(lambda number, cells: _as_written(lines[number - 1], delimiter, cells)),),
        suspects=found.suspects,
    )


def _is_prose(lines: list[str], sign: str) -> bool:
    """Sentences of one pattern have as many commas each, but a space follows, and they end."""
    first = [line.rstrip() for line in lines[:200] if sign in line]
    sentences = (line for line in first if line.count(sign) == line.count(f"{sign} "))
    return 2 * sum(line.endswith((".", "!", "?")) for line in sentences) > len(first)


def _rows(lines: list[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the number of the line on which it begins."""
    reader, number = csv.reader((f"{line}\n" for line in lines), delimiter=delimiter), 1
    for cells in reader:
        yield number, cells
        number = reader.line_num + 1


def _fit(lines: list[str], delimiter: str) -> float:
    """The share of the first rows that this delimiter splits into the same number of cells."""
    rows = (cells for _, cells in _rows(lines[:200], delimiter) if cells)
    widths = Counter(map(len, islice(rows, 50)))
    agreeing = max((count for width, count in widths.items() if width > 1), default=0)
    return agreeing / max(widths.total(), 1)


def _as_written(line: str, delimiter: str, cells: list[str]) -> str:
    if not any("\n" in cell for cell in cells):
        return line
    csv.writer(row := io.StringIO(), delimiter=delimiter or ",").writerow(cells)
    return row.getvalue().rstrip()


def _lines(source: Source, text: str, cut: bool) -> Outline:
    count, exact = text.count("\n") + (not text.endswith("\n")), True
    last = text.rstrip("\n").rsplit("\n", 3)[1:]
    if cut and source.script is None:
        source.file.seek(MOST_TEXT)
        while (block := source.file.read(1 << 22)) and (exact := not source.late):
            count += block.count(b"\n")
        source.file.seek(-SMALL, 2)
        last = source.file.read().decode(errors="replace").splitlines()[1:][-3:]
    first = opening(text)
    if all(re.search(r"\d", line) for line in first):  # As in a log, where a few lines tell enough.
        first = first[:6]
    ending = [("Last lines:", *last)] if last and count > len(first) + len(last) else []
    return Outline(Shape("text"), f"text of {counted(count, 'line', exact)}", (first, *ending))
