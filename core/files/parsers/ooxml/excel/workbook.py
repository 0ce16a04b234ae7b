"""An Excel workbook: its sheets, and what belongs to all of them."""

import re
from collections.abc import Iterator
from io import BytesIO
from itertools import islice, product
from typing import IO
from xml.etree.ElementTree import Element

from openpyxl.utils import range_boundaries

from core.files.errors import FileError
from core.files.parsers.markup.blocks import FORMATTING
from core.files.parsers.markup.tree import integer, is_on, parsed
from core.files.parsers.ooxml.closing import closing_lines
from core.files.parsers.ooxml.excel.cells import Book, Links
from core.files.parsers.ooxml.excel.contents import contents
from core.files.parsers.package import LARGEST_PART, LARGEST_STREAMED, Package
from core.files.parsers.sheets.notes import named_ranges
from core.files.parsers.sheets.sheet import WIDEST, Sheet, Workbook, filled_down

_ROWS = re.compile(rb"<(?:\w+:)?sheetData\s*>")
_END_OF_ROWS = re.compile(rb"</(?:\w+:)?sheetData\s*>")
_BLOCK, _LARGEST_LINK = 1 << 20, 100


def workbook(package: Package, part: str, root: Element) -> Workbook:
    book, persons = Book(package, part, root), package.entries(part, "person")
    people = {each.get("id", ""): each.get("displayName", "") for each in persons}

    def sheets() -> Iterator[Sheet]:
        for entry in root.iterfind("sheets/sheet"):
            sheet = Sheet(entry.get("name", ""), entry.get("state", "visible") != "visible")
            if (name := package.target(part, entry.get("r:id"))) in package:
                _fill(sheet, package, name, book, people)
            else:
                sheet.contents.append("[This sheet is missing from the file.]")
            yield sheet

    def closing() -> Iterator[str]:
        names = (x for x in root.iter("definedName") if not x.get("name", "").startswith("_xl"))
        yield from named_ranges([f"{each.get('name')} = {each.text}" for each in names])
        for name in package.related(part, "externalLink"):
            sources = ", ".join(link.target for link in package.links(name).values())
            yield package.named("Link to another workbook", sources, name)
        if book.emphasised:
            yield FORMATTING
        yield from closing_lines(package)

    return Workbook(sheets(), closing())


def _fill(sheet: Sheet, package: Package, part: str, book: Book, people: dict[str, str]) -> None:
    root = parsed(BytesIO(_without_rows(package.open(part, LARGEST_STREAMED))))
    for each in root.iterfind("cols/col"):
        if is_on(each.get("hidden")) or each.get("width") == "0":
            first, last = max(integer(each.get("min")), 1), min(integer(each.get("max")), WIDEST)
            sheet.hidden_columns.update(range(first - 1, last))
    merged = (_bounds(each) for each in root.iter("mergeCell"))
    last_rows = {(rows[0], columns[0]): rows[-1] for rows, columns in merged if len(rows) > 1}
    sheet.stored_rows = filled_down(book.rows(part, sheet, _links(package, part, root)), last_rows)
    sheet.contents += contents(package, part, root, people)


def _without_rows(file: IO[bytes]) -> bytes:
    """Links and merged cells are listed after the rows, and are needed while those are read."""
    head, found = file.read(_BLOCK), None
    if start := _ROWS.search(head):
        head, rest = head[: start.end()], head[start.end() :]
        while not (found := _END_OF_ROWS.search(rest)) and (block := file.read(_BLOCK)):
            rest = rest[-100:] + block
        head += rest[found.start() :] if found else b""
    if len(kept := head + file.read(LARGEST_PART)) >= LARGEST_PART:
        raise FileError(
            f"A sheet has over {LARGEST_PART // 10**6} MB beside its cells. Use code_run."
        )
    return kept


def _bounds(entry: Element) -> tuple[range, range]:
    """Its rows and its columns."""
    left, top, right, bottom = (each or 1 for each in range_boundaries(entry.get("ref", "A1")))
    return range(top, max(top, bottom) + 1), range(left - 1, max(left, right))


def _links(package: Package, part: str, root: Element) -> Links:
    found = Links()
    for each in root.iter("hyperlink"):
        address = package.target(part, each.get("r:id"))
        target = "#".join(filter(None, (address, each.get("location"))))
        rows, columns = _bounds(each)
        cells = product(rows[:_LARGEST_LINK], columns[:_LARGEST_LINK])
        found |= dict.fromkeys(islice(cells, _LARGEST_LINK), target)
    return found
