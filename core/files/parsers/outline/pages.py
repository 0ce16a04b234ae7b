"""A web page's tables and links to later pages, in HTML or as the browser scanned it."""

import re
from dataclasses import replace
from html.parser import HTMLParser
from itertools import groupby

from core.files.outline import Outline
from core.files.parsers.markup.blocks import counted
from core.files.parsers.markup.cells import row_line
from core.files.parsers.outline.paging import leads_on, may_turn_pages
from core.files.parsers.outline.source import MOST_TABLES, Source
from core.files.parsers.outline.tables import examine
from memory.records.shapes import Shape

_HTML = re.compile(r"\s*<(?:!--|!doctype html|html|head|body|table|meta|title|div|h1|p\b)", re.I)
_CONTROL = re.compile(r"\[\d+[^:\]]{0,30}: ([^\]]{0,200})\](?:\(([^)]{0,500})\))?")
_MOST_HTML = 2_000_000
_CELLS = 20_000


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[list[list[str]]] = []
        self._open: list[list[list[str]]] = []
        self.onward: list[str] = []
        self._link: dict[str, str | None] = {}
        self._words = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("a", "link"):
            self._end_link()
            self._link = dict(attrs)
        elif tag == "table":
            self._open.append([])
            self.found.append(self._open[-1])
        elif tag == "tr" and self._open:
            self._open[-1].append([])
        elif tag in ("td", "th") and self._open and self._open[-1]:
            self._open[-1][-1].append("")

    def handle_endtag(self, tag: str) -> None:
        if tag in ("a", "head"):
            self._end_link()
        elif tag == "table" and self._open:
            self._open.pop()

    def _end_link(self) -> None:
        if leads_on(self._words, href := self._link.get("href") or "", self._link):
            self.onward.append(href)
        self._link, self._words = {}, ""

    def handle_data(self, data: str) -> None:
        if self._link and len(self._words) < 200:
            self._words += data
        if self._open and (rows := self._open[-1]) and rows[-1]:
            rows[-1][-1] += data


def html(source: Source, text: str) -> Outline | None:
    if not _HTML.match(text):
        return None
    found, onward = parsed(source, text)
    return _with_paging(source, found, onward)


def parsed(source: Source, text: str) -> tuple[Outline, list[str]]:
    """Its outline, and the links to its later pages."""
    parser = _Page()
    parser.feed(text[:_MOST_HTML])
    return _outline(source, parser.found, cut=len(text) > _MOST_HTML), parser.onward[:50]


def scanned(source: Source, text: str) -> Outline:
    runs = groupby(_CONTROL.sub(r"\1", text).splitlines(), lambda line: line.startswith("|"))
    tables = [
        [re.split(r"(?<!\\)\|", line[1:].rstrip().removesuffix("|")) for line in lines]
        for is_table, lines in runs
        if is_table
    ]
    onward = [href for words, href in _CONTROL.findall(text) if leads_on(words, href)]
    return _with_paging(source, _outline(source, tables, cut=False), onward)


def marked_tables(source: Source, lines: list[str]) -> Outline:
    """The tables in a page's text as its reader gives it, where a struck figure is marked."""
    grids, inside = list[list[list[str]]](), False
    for line in lines:
        if line in ("[Table]", "[End of table]"):
            inside = line == "[Table]"
            grids += [[]] if inside else []
        elif inside:
            grids[-1].append([cell.replace("\\|", "|") for cell in line.split(" | ")])
    return _outline(source, grids, cut=False)


def _with_paging(source: Source, found: Outline, onward: list[str]) -> Outline:
    if not onward or may_turn_pages(source.script or ""):
        return found
    return replace(found, shape=replace(found.shape, more=True), next_page=onward[0])


def _outline(source: Source, grids: list[list[list[str]]], cut: bool) -> Outline:
    tables, parts, whole = [], [], []
    for place, grid in enumerate(grids[:MOST_TABLES], 1):
        rows = ([" ".join(cell.split()) for cell in row] for row in grid)
        found = examine(source, enumerate(rows, 1), _CELLS, cut=cut)
        if found.table.header:
            tables.append(found.table)
            lines = found.lines(lambda _, cells: row_line(cells))
            parts.append((f"Table {place}: {found.summary}", *lines))
            whole.append(found.whole(parts[-1][0]))
    summary = f"HTML with {counted(len(grids), 'table', not cut)}"
    return Outline(Shape("a web page", tuple(tables)), summary, tuple(parts), None, tuple(whole))
