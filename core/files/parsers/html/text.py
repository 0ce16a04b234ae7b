"""A page's elements as lines of marked text."""

import re
from collections.abc import Callable
from dataclasses import replace
from xml.etree.ElementTree import Element

from selectolax.lexbor import LexborHTMLParser, LexborNode

from core.files import marks
from core.files.parsers.html import controls, styles
from core.files.parsers.html.inheritance import Setting, inherited
from core.files.parsers.markup import blocks, counters, latex, symbols
from core.files.parsers.markup.runs import Run, joined
from core.files.parsers.markup.tree import integer

Locate = Callable[[str], str]
"""From the address of a picture or a frame to the words that say how to reach it."""

DEEPEST = 150
_BLOCKS = re.compile(
    "address|article|aside|blockquote|body|caption|center|dd|details|dialog|div|dl|dt|fieldset"
    "|figcaption|figure|footer|form|h[1-6r]|header|hgroup|legend|li|main|menu|nav|ol|p|pre|section"
    "|summary|table|t[dhr]|ul"
)
_AS_BLOCKS = ("block", "flex", "grid", "list-item", "table", "table-row")
_SIDE_BY_SIDE = ("flex", "inline-flex", "grid", "inline-grid", "table", "table-row")
"""These set their children apart, with no space in the markup between them."""
_SILENT = ("script", "style", "template", "title", "meta", "link", "rp", "datalist", "noembed")
_EMBEDDED = {
    "iframe": "Frame",
    "frame": "Frame",
    "object": "Embedded file",
    "embed": "Embedded file",
    "video": "Video",
    "audio": "Sound",
}
_WIDEST, _REPEATED = 1000, 100
"""The columns that a cell may span, and those in which one that spans rows is repeated."""


def lines_of(page: LexborHTMLParser, locate: Locate, sheets: str = "") -> list[str]:
    writer = _Writer(styles.Styles(page, sheets), locate)
    if root := page.body or page.root:
        writer.element(root, Setting(ground="white" if writer.styles.plain else ""))
    return writer.finished()


class _Writer:
    def __init__(self, sheet: styles.Styles, locate: Locate) -> None:
        self.styles, self._locate = sheet, locate
        self._lines, self._runs = list[str](), list[Run]()
        self._margin = self._bullet = ""

    def finished(self) -> list[str]:
        self._break()
        return self._lines

    def element(self, node: LexborNode, outer: Setting, bullet: str = "") -> None:
        tag, given = node.tag or "-", controls.attributes(node) if node.is_element_node else {}
        if tag == "template" and given.keys() & {"shadowrootmode", "shadowmode"}:
            self._shadow(node, outer)
        if tag in _SILENT or tag.startswith("-"):
            return
        style = self.styles.of(node, given.get("style"))
        inner = inherited(outer, tag, given, style)
        if block := _BLOCKS.fullmatch(tag) or style.get("display") in _AS_BLOCKS:
            self._break()
        self._bullet += bullet or ("#" * int(tag[1]) + " " if re.fullmatch("h[1-6]", tag) else "")
        if inner.depth > DEEPEST:
            text = " ".join(node.text(separator=" ").split())
            self._add(marks.labelled("Nested too deep for its markup to be read", text), inner)
        elif (whole := self._as_a_whole(node, tag, given, inner)) is not None:
            self._add(whole, replace(inner, look=inner.look._replace(height=0)))
        elif tag == "br":
            self._break()
        elif tag == "table":
            self._table(node, inner)
        else:
            self._contents(node, tag, given, style, inner)
        if block:
            self._break()
            self._bullet = ""

    def _shadow(self, template: LexborNode, outer: Setting) -> None:
        """The insides of a web component, as a browser saves them. They have their own styles."""
        page = LexborHTMLParser((template.html or "").replace("<template", "<span", 1))
        around, self.styles = self.styles, styles.Styles(page, "")
        for child in page.css("body > *"):
            self.element(child, outer)
        self.styles = around

    def _contents(
        self, node: LexborNode, tag: str, given: dict[str, str], style: styles.Style, inner: Setting
    ) -> None:
        before, after = {"q": ("“", "”"), "rt": ("(", ")")}.get(tag, ("", ""))
        self._add(style.get("::before", before), inner)
        start, step = len(self._runs), -1 if "reversed" in given else 1
        number = integer(
            given.get("start"), sum(n.tag == "li" for n in node.iter()) if step < 0 else 1
        )
        for child in node.iter(include_text=True):
            if style.get("display") in _SIDE_BY_SIDE and not inner.preformatted:
                self._text(" ", inner)
            if child.is_text_node:
                self._text(child.text_content or "", inner)
            elif child.tag != "li":
                self.element(child, inner)
            elif tag == "ol":
                number = integer(child.attributes.get("value"), number)
                form = styles.list_form(
                    style, child.attributes.get("type") or given.get("type", "")
                )
                self.element(child, inner, f"{counters.spelled(number, form)}. ")
                number += step
            else:
                self.element(child, inner, "- ")
        self._add(style.get("::after", after), inner)
        if given.get("title") and (tag in ("abbr", "acronym") or len(self._runs) == start):
            self._text(f" ({given['title']})", inner)
        elif given.get("aria-label") and not node.text().strip() and len(self._runs) == start:
            self._text(f" ({given['aria-label']})", inner)  # An icon, such as a tick.

    def _as_a_whole(
        self, node: LexborNode, tag: str, given: dict[str, str], inner: Setting
    ) -> str | None:
        """The words for an element whose insides are not read as text."""
        words = given.get("alt") or given.get("aria-label") or given.get("title", "")
        if tag in controls.TAGS:
            return controls.control(node)
        if tag == "button":
            label = node.text(separator=" ").strip() or words or _first(node, "img", "alt")
            return marks.named("Button", label)
        if tag == "math":
            return marks.equation(latex.from_mathml(_element(node, 0)))
        if tag == "img":
            spacer = not words and {given.get("width"), given.get("height")} & {"0", "1"}
            source = given.get("data-src") or given.get("src", "")
            return "" if spacer else marks.named("Picture", words, self._locate(source))
        if tag == "svg":
            source = _first(node, "image", "href") or _first(node, "image", "xlink:href")
            texts = " ".join(
                [words, *(each.text() for each in node.css("title, desc, text, foreignObject"))]
            )
            return marks.named("Drawing", texts, self._locate(source) if source else "")
        if tag == "canvas":
            return marks.named("Drawn by a script", f"{words} {node.text()}", "web_scan runs it")
        if kind := _EMBEDDED.get(tag):
            source = given.get("src") or given.get("data") or _first(node, "source", "src")
            words += f" {LexborHTMLParser(given.get('srcdoc', '')).text(separator=' ')}"
            if tag == "object":
                fallback = _Writer(self.styles, self._locate)
                fallback._contents(node, tag, {}, {}, inner)
                words = " ".join([words, *fallback.finished()])
            return marks.named(kind, words, self._locate(source) if source else "")
        return None

    def _text(self, text: str, setting: Setting) -> None:
        if setting.sizeless:
            setting = replace(setting, look=setting.look._replace(hidden=True))
        text = text.replace("\xad", "")
        if not setting.preformatted:
            text = re.sub("[ \t\r\n\f\xa0]+", " ", text)
            fresh = not self._runs or self._runs[-1][1].endswith(" ")
            self._add(symbols.drawn(text.lstrip(" ") if fresh else text, setting.font), setting)
            return
        for number, line in enumerate(text.split("\n")):
            if number:
                if not self._runs:
                    self._lines.append("")
                self._break()
            self._add(symbols.drawn(line, setting.font), setting)

    def _add(self, text: str, setting: Setting) -> None:
        if text:
            self._margin = self._margin if self._runs else setting.margin
            self._runs.append((setting.look, text))

    def _break(self) -> None:
        if self._runs and (text := joined(self._runs).rstrip()):
            self._lines.append(f"{self._margin}{self._bullet}{text}")
            self._bullet = ""
        self._runs = []

    def _table(self, table: LexborNode, inner: Setting) -> None:
        """One that holds another, or has a single column, only lays the page out."""
        groups = [group for group in table.iter() if group.tag in ("thead", "tbody", "tfoot")]
        for caption in (child for child in table.iter() if child.tag == "caption"):
            self.element(caption, inner)
        grid = list[list[str]]()
        for group in sorted(groups, key=lambda group: group.tag == "tfoot"):
            above = dict[int, tuple[int, str]]()  # No cell reaches into the next group of rows.
            for row in (child for child in group.iter() if child.tag == "tr"):
                cells = [cell for cell in row.iter() if cell.tag in ("td", "th")]
                setting = self._within(row, self._within(group, inner))
                if row.css_first("table") or (len(cells) == 1 and not above and not grid):
                    self._grid(grid, inner)
                    for cell in cells:
                        self.element(cell, setting)
                else:
                    grid.append(self._row(cells, replace(setting, margin=""), above))
        self._grid(grid, inner)

    def _within(self, rows: LexborNode, outer: Setting) -> Setting:
        given = controls.attributes(rows)
        return inherited(outer, "tr", given, self.styles.of(rows, given.get("style")))

    def _grid(self, grid: list[list[str]], setting: Setting) -> None:
        if any(map(any, grid)):
            self._lines += [setting.margin + line for line in blocks.table(grid)]
        grid.clear()

    def _row(
        self, cells: list[LexborNode], setting: Setting, above: dict[int, tuple[int, str]]
    ) -> list[str]:
        """A cell that spans rows is repeated in each, and `above` keeps those that go on."""
        row = {column: text for column, (_, text) in above.items()}
        for column, (left, text) in list(above.items()):
            above[column] = (left - 1, text)
            if left == 1:
                del above[column]
        column = 0
        for cell in cells:
            while column in row:
                column += 1
            writer = _Writer(self.styles, self._locate)
            writer.element(cell, setting)
            wide, tall = (integer(cell.attributes.get(key), 1) for key in ("colspan", "rowspan"))
            for offset in range(max(min(wide, _WIDEST - column), 1)):
                row[column + offset] = "" if offset else " ".join(writer.finished())
                # A span of 0 rows never counts down to 1, and so lasts to the group's end.
                if (tall > 1 or tall == 0) and column + offset < _REPEATED:
                    above[column + offset] = (tall - 1, row[column + offset])
        return [row.get(column, "") for column in range(max(row, default=-1) + 1)]


def _first(node: LexborNode, tag: str, attribute: str) -> str:
    return (found.attributes.get(attribute) or "") if (found := node.css_first(tag)) else ""


def _element(node: LexborNode, depth: int) -> Element:
    element = Element((node.tag or "").rpartition(":")[2], controls.attributes(node))
    element.text = node.text(deep=depth > DEEPEST // 3)
    if depth <= DEEPEST // 3:
        element.extend(_element(child, depth + 1) for child in node.iter() if child.is_element_node)
    return element
