"""The cells of an Excel sheet, streamed.

openpyxl only interprets number formats, dates and references here. Its own reader gives a cell's
formula or its value but not both, trusts a sheet's stated size, drops shapes and threaded comments,
and refuses strict files and the odd styles of other programs.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from openpyxl.formula.translate import Translator
from openpyxl.utils import column_index_from_string
from openpyxl.utils.escape import unescape

from core.files import marks
from core.files.parsers.markup import symbols
from core.files.parsers.markup.cells import (
    MarkedTextCell,
    TextCell,
    formula_link,
    linked,
    showing,
    shown,
)
from core.files.parsers.markup.runs import PLAIN, Look, joined
from core.files.parsers.markup.tree import integer, is_on, streamed, switched_on, value
from core.files.parsers.package import LARGEST_STREAMED, Package
from core.files.parsers.sheets.number_formats import BUILT_IN, number_cell, text_under
from core.files.parsers.sheets.sheet import Sheet, StoredRow, address

Links = dict[tuple[int, int], str]
"""Addresses, by row and column."""


@dataclass(frozen=True)
class _Style:
    code: str = ""
    look: Look = PLAIN
    font: str = ""
    """Only if it draws symbols."""


_DEFAULT = _Style()


class _RichText(MarkedTextCell):
    runs: list[tuple[Look | None, str]]
    """A run with no look of its own takes its cell's."""


class Book:
    """What the cells of all sheets refer to."""

    def __init__(self, package: Package, part: str, root: Element) -> None:
        self._package = package
        self._strings: list[str] = []
        for name in package.related(part, "sharedStrings"):
            for item, ancestors in streamed(package.open(name, LARGEST_STREAMED), ("si",)):
                if ancestors:
                    self._strings.append(text_cell(item))
                    ancestors[-1].clear()
        styles = next(iter(package.roots(part, "styles")), Element(""))
        self._styles = {str(at): style for at, style in enumerate(_styles(styles))}
        self._pictures = _pictures(package, part)
        self._since_1904 = is_on(value(root, "workbookPr", "date1904"))
        self._uncalculated = is_on(value(root, "calcPr", "fullCalcOnLoad"))
        self.emphasised = any(
            integer(each.get("fontId")) or integer(each.get("fillId"))
            for each in styles.iterfind("cellXfs/xf")
        )

    def rows(self, part: str, sheet: Sheet, links: Links) -> Iterator[StoredRow]:
        number, shared = 0, dict[str, Translator]()
        for row, ancestors in streamed(self._package.open(part, LARGEST_STREAMED), ("row",)):
            if not ancestors or ancestors[-1].tag != "sheetData":
                continue
            number, cells = int(row.get("r") or number + 1), list[str]()
            column = -1
            for cell in row.findall("c"):
                letters = cell.get("r", "").rstrip("0123456789")
                column = column_index_from_string(letters) - 1 if letters else column + 1
                text = self._cell(cell, sheet, number, column, shared) if len(cell) else ""
                if links:
                    text = linked(text, links.get((number, column), ""))
                if text or shown(text):
                    cells += [""] * (column + 1 - len(cells))
                    cells[column] = text
            ancestors[-1].clear()
            yield number, cells, is_on(row.get("hidden")) or row.get("ht") == "0"

    def _cell(
        self, cell: Element, sheet: Sheet, row: int, column: int, shared: dict[str, Translator]
    ) -> str:
        kind, stored = cell.get("t", "n"), cell.findtext("v") or ""
        style = self._styles.get(cell.get("s", "0"), _DEFAULT)
        if (formula := cell.find("f")) is None:
            return self._styled(self._value(cell, kind, stored, style), style)
        written, group = formula.text or "", formula.get("si", "")
        # Libraries that write formulas cannot work them out, and leave nothing or a zero.
        if (stored == "0" and self._uncalculated) or (not stored and kind != "str"):
            if written and group:
                shared[group] = Translator(f"={written}", address(row, column))
            elif group in shared:
                return self._styled(
                    str(shared[group].translate_formula(address(row, column))), style
                )
            return self._styled(f"={written or '(shared formula)'}", style)
        sheet.add_formula(row, column, written)
        text = self._value(cell, kind, stored, style)
        return self._styled(linked(text, formula_link(written)), style)

    def _value(self, cell: Element, kind: str, stored: str, style: _Style) -> str:
        if stored and kind == "n":
            return number_cell(stored, style.code, self._since_1904)
        if stored and kind == "s":
            return self._strings[int(stored)]
        if (inline := cell.find("is")) is not None:
            return text_cell(inline)
        if stored and kind == "b":
            return "TRUE" if is_on(stored) else "FALSE"
        if kind == "d":
            return stored.replace("T", " ").removesuffix("Z").removesuffix(" 00:00:00")
        if kind == "e" and (rich := cell.get("vm")):
            part = self._pictures.get(rich)
            unknown = marks.named(
                "Picture or linked data in the cell", reach="Read it with code_run."
            )
            return showing(stored, self._package.named("Picture", "", part) if part else unknown)
        return TextCell(unescape(stored)) if kind == "str" else unescape(stored)

    @staticmethod
    def _styled(cell: str, style: _Style) -> str:
        if style.font:
            cell = showing(cell, symbols.drawn(shown(cell), style.font))
        cell = text_under(cell, style.code)
        if style.look is PLAIN:
            return cell
        if isinstance(cell, _RichText):
            return showing(cell, joined([(look or style.look, text) for look, text in cell.runs]))
        return showing(cell, joined([(style.look, shown(cell))]))


def text_cell(item: Element) -> str:
    """A string's plain and formatted runs, without the phonetic guide that Japanese Excel adds."""
    if item.find("r") is None:
        return TextCell(unescape(item.findtext("t") or ""))
    runs = [
        (
            None if (font := run.find("rPr")) is None else _look(font),
            unescape(run.findtext("t") or ""),
        )
        for run in (item, *item.findall("r"))
    ]
    cell = _RichText("".join(text for _, text in runs))
    cell.runs, cell.shown = runs, joined([(look or PLAIN, text) for look, text in runs])
    return cell


def _look(font: Element | None) -> Look:
    if font is None:
        return PLAIN
    struck = switched_on(font, "strike")
    height = {"superscript": 1, "subscript": -1}.get(value(font, "vertAlign"), 0)
    return Look(struck=struck, height=height) if struck or height else PLAIN


def _styles(root: Element) -> Iterator[_Style]:
    own = root.iterfind("numFmts/numFmt")
    codes = BUILT_IN | {integer(each.get("numFmtId")): each.get("formatCode", "") for each in own}
    fonts = dict(enumerate(root.iterfind("fonts/*")))
    for style in root.iterfind("cellXfs/*"):
        font = fonts.get(integer(style.get("fontId")))
        name = value(font, "name")
        code = codes.get(integer(style.get("numFmtId")), "")
        yield _Style(code, _look(font), name if symbols.is_symbol_font(name) else "")


def _pictures(package: Package, part: str) -> dict[str, str]:
    """The pictures that lie in cells, by the number that such a cell has. It is four steps away."""
    found = defaultdict[str, list[Element]](list)
    for kind in ("sheetMetadata", "rdRichValue", "rdRichValueStructure"):
        for each in (each for root in package.roots(part, kind) for each in root.iter()):
            found[each.tag].append(each)
    files = [
        package.target(name, each.get("r:id"))
        for name in package.related(part, "richValueRel")
        for each in package.xml(name)
    ]
    pictures = {}
    for number, entry in enumerate((x for each in found["valueMetadata"] for x in each), 1):
        try:
            rich = found["rv"][int(found["rvb"][int(value(entry, "rc", "v"))].get("i", ""))]
            keys = [key.get("n") for key in found["s"][int(rich.get("s", ""))]]
            pictures[str(number)] = files[
                int(rich[keys.index("_rvRel:LocalImageIdentifier")].text or "")
            ]
        except (IndexError, ValueError):
            continue  # Another kind of value, such as a stock or a place.
    return pictures
