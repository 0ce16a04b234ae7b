"""An Excel 97-2003 workbook. xlrd reads the cells, and what it passes over is named from here."""

import io
import struct
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, pairwise

import xlrd
from olefile import OleFileIO
from xlrd.biffh import XLRDError
from xlrd.book import Book
from xlrd.compdoc import CompDoc, CompDocError
from xlrd.sheet import Sheet as StoredSheet

from core.files import marks
from core.files.errors import FileError
from core.files.parsers.charsets import decoded
from core.files.parsers.markup import symbols
from core.files.parsers.markup.blocks import FORMATTING
from core.files.parsers.markup.cells import TextCell, linked, showing, shown
from core.files.parsers.markup.leftovers import properties
from core.files.parsers.markup.runs import Look, Run, joined
from core.files.parsers.package import ENCRYPTED
from core.files.parsers.sheets import notes
from core.files.parsers.sheets.number_formats import BUILT_IN, number_cell, text_under
from core.files.parsers.sheets.sheet import Sheet, StoredRow, Workbook, address, filled_down

_REMEDY = "Ask for a copy saved as .xlsx."
_BOF, _EOF, _SHEET, _OBJECT, _TEXT, _CONTINUE, _FORMULA = 0x809, 0x0A, 0x85, 0x5D, 0x1B6, 0x3C, 0x06
_MARGINS = {0x14: "Printed header", 0x15: "Printed footer"}
_CHART_TEXT, _COMMENT = 0x100D, 0x19
_RECORDS = {0x1BE: "rule for allowed values", 0x1B0: "conditional format", 0xB0: "pivot table"}
_RECORDS |= {0x1002: "chart", 0xE9: "background picture", 0x9B: "filter"}
_OBJECTS = dict.fromkeys((7, *range(11, 20)), "form control") | {8: "picture or embedded file"}
_OBJECTS |= dict.fromkeys((1, 2, 3, 4, 6, 9, 30), "shape or text box")
_COUNTED_ELSEWHERE = (0, 5, _COMMENT, 20)  # A group, a chart, a comment, a filter's button.
_STREAMS = {"_VBA_PROJECT_CUR": "Macros", "Revision Log": "Tracked changes"}


def workbook(data: bytes) -> Workbook | None:
    """None if the compound file holds no workbook that can be read."""
    quiet = io.StringIO()
    try:
        # Exports often have a harmless flaw in their container.
        container = CompDoc(data, quiet, ignore_workbook_corruption=True)
        stream = container.get_named_stream("Workbook") or container.get_named_stream("Book")
        if not stream:
            return None
        book = xlrd.open_workbook(
            file_contents=stream, logfile=quiet, formatting_info=True, ragged_rows=True
        )
    except (XLRDError, CompDocError, struct.error, IndexError) as error:
        if "encrypted" in str(error):
            raise FileError(ENCRYPTED) from None
        return None
    return Workbook(_sheets(book, stream), chain(_closing(book, container), _properties(data)))


def _sheets(book: Book, stream: bytes) -> Iterator[Sheet]:
    """xlrd lists only the sheets of cells, and not those that are one chart."""
    grids = iter(book.sheets())
    for kind, entry in _records(stream, 0):
        if kind == _SHEET:
            start, hidden, form = struct.unpack_from("<IBB", entry)
            stored = None if form else next(grids, None)
            sheet = Sheet(stored.name if stored else _string(entry[7:], entry[6]), bool(hidden))
            if stored:
                _fill(sheet, stored, book)
            _add_unread(sheet, stream, start)
            yield sheet


def _fill(sheet: Sheet, stored: StoredSheet, book: Book) -> None:
    links = {
        (link.frowx, link.fcolx): "#".join(_text(x) for x in (link.url_or_path, link.textmark) if x)
        for link in stored.hyperlink_list
    }

    def rows() -> Iterator[StoredRow]:
        for row in range(stored.nrows):
            cells = [_cell(book, stored, row, column) for column in range(stored.row_len(row))]
            cells = [linked(cell, links.get((row, at), "")) for at, cell in enumerate(cells)]
            yield row + 1, cells, row in stored.rowinfo_map and bool(stored.rowinfo_map[row].hidden)

    merged = stored.merged_cells
    sheet.stored_rows = filled_down(rows(), {(top + 1, left): end for top, end, left, _ in merged})
    sheet.hidden_columns = {at for at, x in stored.colinfo_map.items() if x.hidden or not x.width}
    for (row, column), note in stored.cell_note_map.items():
        sheet.contents.append(notes.comment(address(row + 1, column), note.text, note.author))
    sheet.contents += notes.merged(
        [f"{address(t + 1, x)}:{address(b, r - 1)}" for t, b, x, r in merged]
    )


def _cell(book: Book, sheet: StoredSheet, row: int, column: int) -> str:
    kind, stored = sheet.cell_type(row, column), sheet.cell_value(row, column)
    if kind in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
        return ""
    style = book.xf_list[sheet.cell_xf_index(row, column)]
    own = book.format_map.get(style.format_key)
    code = (own and own.format_str) or BUILT_IN.get(style.format_key, "")
    if kind == xlrd.XL_CELL_TEXT:
        cell: str = TextCell(stored)
    elif kind == xlrd.XL_CELL_BOOLEAN:
        cell = "TRUE" if stored else "FALSE"
    elif kind == xlrd.XL_CELL_ERROR:
        cell = xlrd.error_text_from_code.get(int(stored), "#ERROR")
    else:
        cell = number_cell(repr(stored), code, bool(book.datemode))
    text = shown(cell)
    starts = [
        (0, style.font_index),
        *sheet.rich_text_runlist_map.get((row, column), ()),
        (len(text), 0),
    ]
    runs = [_run(book, font, text[at:end]) for (at, font), (end, _) in pairwise(starts)]
    return text_under(showing(cell, joined(runs)), code)


def _run(book: Book, index: int, text: str) -> Run:
    font = book.font_list[index if index < len(book.font_list) else 0]
    look = Look(struck=bool(font.struck_out), height={1: 1, 2: -1}.get(font.escapement, 0))
    return look, symbols.drawn(text, font.name)


def _add_unread(sheet: Sheet, stream: bytes, start: int) -> None:
    counts, texts = Counter[str](), defaultdict[str, list[str]](list)
    last_object = last_record = 0
    for kind, body in _records(stream, start):
        if kind == _FORMULA:
            counts["formula, shown by its result"] += 1
        elif kind in _RECORDS:
            counts[_RECORDS[kind]] += 1
        elif kind == _OBJECT:
            last_object = int.from_bytes(body[4:6], "little")
            if last_object not in _COUNTED_ELSEWHERE:
                counts[_OBJECTS.get(last_object, "other object")] += 1
        elif kind == _CONTINUE and last_record == _TEXT and last_object != _COMMENT:
            texts["Text of a shape or a control"].append(_string(body, len(body)))
        elif kind == _CHART_TEXT:
            texts["Text of a chart"].append(_string(body[3:], len(body)))
        elif kind in _MARGINS and (text := notes.margin_text(_string(body[2:], len(body)))):
            texts[_MARGINS[kind]].append(text)
        last_record = kind
    sheet.contents += [marks.named(kind, text) for kind, each in texts.items() for text in each]
    if counts:
        found = "; ".join(f"{kind}: {count:,}" for kind, count in counts.items())
        sheet.contents.append(marks.named("Not read from an .xls file", found, _REMEDY))


def _records(stream: bytes, at: int) -> Iterator[tuple[int, bytes]]:
    """The records of one sheet, with the charts that lie in it, or of the workbook's own part."""
    depth = 0
    while at + 4 <= len(stream):
        kind, size = struct.unpack_from("<HH", stream, at)
        yield kind, stream[at + 4 : (at := at + 4 + size)]
        if (depth := depth + (kind == _BOF) - (kind == _EOF)) <= 0:
            return


def _string(body: bytes, length: int) -> str:
    """Its first byte says whether each character takes one byte or two."""
    return body[1:].decode("utf-16-le" if body[:1] == b"\1" else "latin-1", "replace")[:length]


def _text(stored: str | bytes) -> str:
    return stored if isinstance(stored, str) else stored.decode("latin-1")


def _closing(book: Book, container: CompDoc) -> Iterator[str]:
    names = (each for each in book.name_obj_list if not each.builtin)
    defined = [f"{each.name} = {each.result.text}" if each.result else each.name for each in names]
    yield from notes.named_ranges(defined)
    for kind in filter(None, (_STREAMS.get(entry.name) for entry in container.dirlist)):
        yield marks.named(f"{kind}, not shown", reach=_REMEDY)
    fonts = (
        book.font_list[each.font_index]
        for each in book.xf_list
        if not each.is_style and each.font_index < len(book.font_list)
    )
    filled = any(x.background and x.background.fill_pattern for x in book.xf_list if not x.is_style)
    if filled or any(font.weight > 400 or font.italic or font.underline_type for font in fonts):
        yield FORMATTING


def _properties(data: bytes) -> Iterator[str]:
    try:
        summary = OleFileIO(io.BytesIO(data)).get_metadata()
    except OSError:
        yield "[Its properties are damaged.]"
        return
    stored = {name: getattr(summary, name) or b"" for name in ("title", "subject", "keywords")}
    codec = f"cp{(summary.codepage or 1252) % 65536}"
    yield from properties({name: decoded(text, codec) for name, text in stored.items()})
