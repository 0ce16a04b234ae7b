"""An OpenDocument spreadsheet. Its rows are turned into text as they are parsed."""

import re
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from xml.etree.ElementTree import Element

from core.files import marks
from core.files.child import SECONDS
from core.files.errors import FileError
from core.files.parsers.markup.cells import TextCell, formula_link, linked, showing, shown
from core.files.parsers.markup.runs import PLAIN, joined
from core.files.parsers.markup.tree import integer, outermost, streamed, words
from core.files.parsers.odf.closing import closing_lines
from core.files.parsers.odf.shapes import SHAPES
from core.files.parsers.odf.styles import Styles, look_of
from core.files.parsers.odf.text import Context, Text
from core.files.parsers.package import LARGEST_STREAMED, Package
from core.files.parsers.sheets import notes
from core.files.parsers.sheets.number_formats import number_cell, text_under
from core.files.parsers.sheets.sheet import LONGEST, WIDEST, Sheet, Workbook, address, filled_down

_EVENTS = ("automatic-styles", "forms", "table-column", "table-row", "table")
_NAMED = ("cell-range-address", "expression", "target-range-address")
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?")
_PADDED = re.compile(r"\(?0[-\d() ]+")
_UNIT = re.compile(r"[-−(]?([^\d.,()−-]*)[-−]?\d[\d.,'’\s]*?(\s?[^\d\s.,)][^\d)]*)?\)?\s*")


def workbook(package: Package) -> Workbook:
    reader = _Reader(package)
    return Workbook(reader.sheets(), reader.closing())


class _Reader:
    def __init__(self, package: Package) -> None:
        self._package, self._shared = package, package.xml("styles.xml")
        self._text = Text(package, Styles(self._shared))
        self._root = Element("")

    def sheets(self) -> Iterator[Sheet]:
        # A sheet's rows are gathered before any is shown, so half of the time is kept for showing.
        grid, deadline = _Grid(self._text), time.monotonic() + SECONDS["document"] / 2
        for node, above in streamed(self._package.open("content.xml", LARGEST_STREAMED), _EVENTS):
            if not above:
                self._root = node
            elif node.tag == "automatic-styles":
                self._text = Text(self._package, Styles(self._shared, node))
                grid = _Grid(self._text)
            elif any(each.tag in ("table-row", "shapes", "dde-link") for each in above):
                continue  # A table inside a cell or a shape.
            elif node.tag == "forms":
                self._text.shapes.add_forms(node)
            elif node.tag == "table-column":
                grid.add_columns(node)
            elif node.tag == "table-row":
                grid.add_row(node)
                node.clear()
                if time.monotonic() > deadline:
                    table = next(each for each in above if each.tag == "table")
                    yield replace(grid.finished(table), cut=True)
                    return
            elif above[-1].tag == "spreadsheet":
                sheet = grid.finished(node)
                sheet.contents += [*self._validations(above[-1], grid), *self._margins(node)]
                yield sheet
                grid = _Grid(self._text)

    @staticmethod
    def _validations(body: Element, grid: "_Grid") -> Iterator[str]:
        for each in body.iterfind("content-validations/*"):
            if first := grid.validated.get(each.get("name", "")):
                rule = f"{each.get('condition', '').removeprefix('of:')} {words(each)}"
                yield marks.named(f"Allowed values from {first} on", rule)

    def _margins(self, table: Element) -> Iterator[str]:
        style = self._text.styles.settings("table", table.get("style-name", ""))
        masters = self._shared.iter("master-page")
        for each in chain(*(x for x in masters if x.get("name") == style.get("master-page-name"))):
            own = (
                text
                for node in each.iter()
                if node.tag in ("p", "span")
                for text in (node.text, *(x.tail for x in node))
            )
            said = " ".join(" ".join(filter(None, own)).split())
            if each.get("display") != "false" and said.lower() not in ("", "page", "page /"):
                yield marks.named(f"Printed {each.tag[:6]}", said)

    def closing(self) -> Iterator[str]:
        root = self._root
        names = [
            f"{each.get('name')} = {next(filter(None, map(each.get, _NAMED)), '')}"
            for each in root.iter()
            if each.tag in ("named-range", "named-expression", "database-range")
            and not each.get("name", "").startswith(("_", "Excel_BuiltIn"))
        ]
        yield from notes.named_ranges(names)
        for each in root.iter("data-pilot-table"):
            yield notes.pivot_table(each.get("name", ""), each.get("target-range-address", ""))
        for each in root.iterfind(".//database-range[filter]"):
            yield marks.named("Filter", f"on {each.get('target-range-address')}")
        if root.find(".//tracked-changes/*") is not None:
            yield self._package.named("Tracked changes, shown as if accepted", "", "content.xml")
        yield from closing_lines(self._package, self._text)


class _Grid:
    """One sheet, while its columns and rows come in."""

    def __init__(self, text: Text) -> None:
        self._text, self._sheet = text, Sheet("")
        self._column_styles: list[str] = []
        self._rows: list[tuple[range, list[str], bool]] = []
        self._next_row = 1
        self._last_rows: dict[tuple[int, int], int] = {}
        self._merged: list[str] = []
        self.validated: dict[str, str] = {}
        """The first cell that each rule for allowed values is on."""
        self._contexts: dict[str, Context] = {}

    def add_columns(self, node: Element) -> None:
        first = len(self._column_styles)
        times = min(integer(node.get("number-columns-repeated"), 1), WIDEST - first)
        self._column_styles += [node.get("default-cell-style-name", "")] * times
        if node.get("visibility", "visible") != "visible":
            self._sheet.hidden_columns.update(range(first, first + times))

    def add_row(self, row: Element) -> None:
        """Empty cells and rows are repeated to the sheet's very edge, so they are only counted."""
        cells, column = list[str](), 0
        for node in outermost(row, "table-cell", "covered-table-cell"):
            times = integer(node.get("number-columns-repeated"), 1)
            if shown(cell := self._cell(node, column)):
                _check(column + times, WIDEST, "columns")
                cells += [""] * (column - len(cells)) + [cell] * times
            column += times
        numbers = range(
            self._next_row, self._next_row + integer(row.get("number-rows-repeated"), 1)
        )
        if cells or self._last_rows:
            _check(numbers.stop - 1 if cells else 0, LONGEST, "rows")
            hidden = row.get("visibility", "visible") != "visible"
            self._rows.append((numbers if cells else numbers[:1], cells, hidden))
        self._next_row = numbers.stop

    def finished(self, table: Element) -> Sheet:
        sheet, text = self._sheet, self._text
        sheet.name = table.get("name", "")
        style = text.styles.settings("table", table.get("style-name", ""), "table")
        sheet.hidden = style.get("display") == "false"
        rows = (
            (number, cells, hidden) for numbers, cells, hidden in self._rows for number in numbers
        )
        sheet.stored_rows = filled_down(rows, self._last_rows)
        sheet.contents += (line for each in table.iterfind("shapes") for line in text.blocks(each))
        sheet.contents += [*text.shapes.closing(), *notes.merged(self._merged)]
        ruled = [x.get("target-range-address", "") for x in table.iter("conditional-format")]
        small = [(x.get("cell-address"), x.get("data-range")) for x in table.iter("sparkline")]
        sheet.contents += [*notes.conditional_formats(ruled), *notes.sparklines(small)]
        sheet.contents += (
            marks.named("Link to another workbook", x.get("href", ""))
            for x in table.iter("table-source")
        )
        return sheet

    def _cell(self, node: Element, column: int) -> str:
        row, text = self._next_row, self._text
        if not len(node) and not node.attrib.keys() - {"style-name", "number-columns-repeated"}:
            return ""
        if rule := node.get("content-validation-name"):
            self.validated.setdefault(rule, address(row, column))
        name = node.get("style-name") or "".join(self._column_styles[column : column + 1])
        text.emphasised = text.emphasised or text.styles.is_emphasised("table-cell", name)
        context, lines = self._context(name), list[str]()
        for child in node:
            if child.tag == "annotation":
                comment = notes.comment(address(row, column), *text.annotation(child))
                self._sheet.contents.append(comment)
            elif child.tag not in SHAPES:
                lines += text.block(child, context)
            elif drawn := list(text.block(child)):
                self._sheet.contents += [f"[At {address(row, column)}]", *drawn]
        down, across = (integer(node.get(f"number-{x}-spanned"), 1) for x in ("rows", "columns"))
        if down > 1 or across > 1:
            self._merged.append(
                f"{address(row, column)}:{address(row + down - 1, column + max(across, 1) - 1)}"
            )
            self._last_rows[row, column] = row + down - 1
        cell = _value(node, " ".join(lines), context)
        if context.settings.get("data-style-name") in text.styles.hiding_text:
            cell = text_under(cell, ";;;")
        if formula := re.sub(r"^\w*:?=|\[\.|(?<=:)\.|[][]", "", node.get("formula", "")):
            if not len(node) and not node.get("value-type"):
                return f"={formula}"
            self._sheet.add_formula(row, column, formula)
        return linked(cell, formula_link(formula))

    def _context(self, style: str) -> Context:
        if style not in self._contexts:
            settings = self._text.styles.settings("table-cell", style)
            self._contexts[style] = Context(settings, look_of(settings, PLAIN), in_cell=True)
        return self._contexts[style]


def _value(node: Element, displayed: str, context: Context) -> str:
    """Dates and numbers as stored, since how they are shown depends on the language."""
    kind, number = node.get("value-type"), node.get("value", "")
    if date := node.get("date-value"):
        cell = shows = date.replace("T", " ").removesuffix(" 00:00:00")
    elif span := _DURATION.fullmatch(node.get("time-value", "")):
        days, hours, minutes, seconds = (float(part or 0) for part in span.groups()[1:])
        days += (hours + (minutes + seconds / 60) / 60) / 24
        code = "h:mm:ss.000" if re.search(r":\d\d[.,]\d", displayed) else "h:mm:ss"
        cell = shows = number_cell(f"{span[1]}{days}", code, since_1904=False)
    elif kind == "currency" and node.get("currency"):
        cell = shows = f"{number} {node.get('currency')}"
    elif kind in ("float", "currency"):
        unit = _UNIT.fullmatch(written := _plain(node))
        cell = shows = number
        in_words = any(map(str.isalpha, written)) and not any(map(str.isdigit, written))
        if in_words or (unit and (unit[1].strip() or unit[2])):
            shows = f"{number} (shown as {written})"
        elif not written and node.find("p") is not None and number != "0":
            shows = marks.hidden(number)
        elif _PADDED.fullmatch(written) and re.sub(r"\D", "", written).lstrip("0") == number:
            shows = written
    elif kind == "percentage" and number:
        cell = shows = f"{float(number) * 100:.13g}%"
    elif kind == "boolean":
        cell = shows = node.get("boolean-value", "").upper()
    else:
        written = _plain(node) or node.get("string-value", "")
        return showing(TextCell(written) if kind == "string" else written, displayed or written)
    return showing(cell, shows if context.look == PLAIN else joined([(context.look, shows)]))


def _plain(cell: Element) -> str:
    def text(node: Element) -> str:
        own = " " if node.tag in ("s", "tab", "line-break") else node.text or ""
        return own + "".join(text(child) + (child.tail or "") for child in node)

    return " ".join(text(each).strip() for each in cell.findall("p")).strip()


def _check(count: int, most: int, what: str) -> None:
    if count > most:
        raise FileError(f"A sheet has over {most:,} {what}. Open it with code_run.")
