"""A page's elements as lines of marked text."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from xml.etree.ElementTree import Element

from selectolax.lexbor import LexborHTMLParser, LexborNode

from core.files import marks
from core.files.parsers.html import controls, styles
from core.files.parsers.markup import blocks, counters, latex
from core.files.parsers.markup.runs import PLAIN, Change, Look, Run, joined
from core.files.parsers.markup.tree import integer

Locate = Callable[[str], str]
"""From the address of a picture or a frame to the words that say how to reach it."""

DEEPEST = 150
_BLOCKS = re.compile(
    "address|article|aside|blockquote|body|caption|center|dd|details|dialog|div|dl|dt|fieldset"
    "|figcaption|figure|footer|form|h[1-6r]|header|legend|li|main|menu|nav|ol|p|pre|section"
    "|summary|table|t[dhr]|ul"
)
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


@dataclass(frozen=True, slots=True)
class _Setting:
    """What an element takes from those around it."""

    look: Look = PLAIN
    ground: str = ""
    margin: str = ""
    preformatted: bool = False
    sizeless: bool = False
    listed: bool = False
    depth: int = 0


def lines_of(page: LexborHTMLParser, locate: Locate, sheets: str = "") -> list[str]:
    writer = _Writer(styles.Styles(page, sheets), locate)
    if root := page.body or page.root:
        writer.element(root, _Setting(ground="white" if writer.styles.plain else ""))
    return writer.finished()


class _Writer:
    def __init__(self, sheet: styles.Styles, locate: Locate) -> None:
        self.styles, self._locate = sheet, locate
        self._lines, self._runs = list[str](), list[Run]()
        self._margin = self._bullet = ""

    def finished(self) -> list[str]:
        self._break()
        return self._lines

    def element(self, node: LexborNode, outer: _Setting, bullet: str = "") -> None:
        if (tag := node.tag or "-") in _SILENT or tag.startswith("-"):
            return
        given = controls.attributes(node)
        style = self.styles.of(node, given.get("style"))
        inner = _inherited(outer, tag, given, style)
        if block := _BLOCKS.fullmatch(tag) or style.get("display") in ("block", "flex", "grid"):
            self._break()
        self._bullet += bullet or ("#" * int(tag[1]) + " " if re.fullmatch("h[1-6]", tag) else "")
        if inner.depth > DEEPEST:
            text = " ".join(node.text(separator=" ").split())
            self._add(marks.labelled("Nested too deep for its markup to be read", text), inner)
        elif (whole := self._as_a_whole(node, tag, given)) is not None:
            self._add(whole, replace(inner, look=inner.look._replace(height=0)))
        elif tag == "br":
            self._break()
        elif tag == "table":
            self._table(node, inner)
        else:
            self._contents(node, tag, given, inner)
        if block:
            self._break()
            self._bullet = ""

    def _contents(self, node: LexborNode, tag: str, given: dict[str, str], inner: _Setting) -> None:
        before, after = {"q": ("“", "”"), "rt": ("(", ")")}.get(tag, ("", ""))
        self._add(before, inner)
        start, step = len(self._runs), -1 if "reversed" in given else 1
        number = integer(
            given.get("start"), sum(n.tag == "li" for n in node.iter()) if step < 0 else 1
        )
        for child in node.iter(include_text=True):
            if child.is_text_node:
                self._text(child.text_content or "", inner)
            elif child.tag != "li":
                self.element(child, inner)
            elif tag == "ol":
                number = integer(child.attributes.get("value"), number)
                form = counters.form_like(given.get("type") or "1")
                self.element(child, inner, f"{counters.spelled(number, form)}. ")
                number += step
            else:
                self.element(child, inner, "- ")
        self._add(after, inner)
        if given.get("title") and (tag in ("abbr", "acronym") or len(self._runs) == start):
            self._text(f" ({given['title']})", inner)

    def _as_a_whole(self, node: LexborNode, tag: str, given: dict[str, str]) -> str | None:
        """The words for an element whose insides are not read as text."""
        words = given.get("alt") or given.get("aria-label") or given.get("title", "")
        if tag in controls.TAGS:
            return controls.control(node)
        if tag == "button":
            return marks.named("Button", node.text(separator=" ").strip() or words)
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
            return marks.named(kind, words, self._locate(source) if source else "")
        return None

    def _text(self, text: str, setting: _Setting) -> None:
        if setting.sizeless:
            setting = replace(setting, look=setting.look._replace(hidden=True))
        text = text.replace("\xad", "")
        if not setting.preformatted:
            text = re.sub("[ \t\r\n\f\xa0]+", " ", text)
            fresh = not self._runs or self._runs[-1][1].endswith(" ")
            self._add(text.lstrip(" ") if fresh else text, setting)
            return
        for number, line in enumerate(text.split("\n")):
            if number:
                if not self._runs:
                    self._lines.append("")
                self._break()
            self._add(line, setting)

    def _add(self, text: str, setting: _Setting) -> None:
        if text:
            self._margin = self._margin if self._runs else setting.margin
            self._runs.append((setting.look, text))

    def _break(self) -> None:
        if self._runs and (text := joined(self._runs).rstrip()):
            self._lines.append(f"{self._margin}{self._bullet}{text}")
            self._bullet = ""
        self._runs = []

    def _table(self, table: LexborNode, inner: _Setting) -> None:
        """One that holds another, or has a single column, only lays the page out."""
        groups = [group for group in table.iter() if group.tag in ("thead", "tbody", "tfoot")]
        rows = [(g, row) for g in groups for row in g.iter() if row.tag == "tr"]
        cells = [[cell for cell in row.iter() if cell.tag in ("td", "th")] for _, row in rows]
        for caption in (child for child in table.iter() if child.tag == "caption"):
            self.element(caption, inner)
        grid, above = list[list[str]](), dict[int, tuple[int, str]]()
        for (group, row), own in zip(rows, cells, strict=True):
            setting = inner
            for holder in (group, row):
                given = controls.attributes(holder)
                setting = _inherited(
                    setting, "tr", given, self.styles.of(holder, given.get("style"))
                )
            if row.css_first("table") or (len(own) == 1 and not above and not grid):
                self._grid(grid, inner)
                for cell in own:
                    self.element(cell, setting)
            else:
                grid.append(self._row(own, replace(setting, margin=""), above))
        self._grid(grid, inner)

    def _grid(self, grid: list[list[str]], setting: _Setting) -> None:
        if any(map(any, grid)):
            self._lines += [setting.margin + line for line in blocks.table(grid)]
        grid.clear()

    def _row(
        self, cells: list[LexborNode], setting: _Setting, above: dict[int, tuple[int, str]]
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
                if tall > 1 and column + offset < _REPEATED:
                    above[column + offset] = (tall - 1, row[column + offset])
        return [row.get(column, "") for column in range(max(row, default=-1) + 1)]


def _inherited(outer: _Setting, tag: str, given: dict[str, str], style: styles.Style) -> _Setting:
    look, margin = outer.look, outer.margin
    match tag:
        case "s" | "strike":
            look = look._replace(struck=True)
        case "ins" | "del":
            look = look._replace(change=Change(tag == "ins", ""))
        case "sup" | "sub":
            look = look._replace(height=1 if tag == "sup" else -1)
        case "mark":
            look = look._replace(highlighted=True)
        case "a" if not (address := given.get("href", "").strip()).startswith(
            ("#", "javascript:", "data:")
        ):
            look = look._replace(address=address)
        case "blockquote":
            margin += "> "
        case "ul" | "ol" if outer.listed:
            margin += "  "
        case "font" if "color" in given:
            style = {"color": given["color"], **style}
    if "hidden" in given or (tag == "dialog" and "open" not in given):
        look = look._replace(hidden=True)
    ground = styles.colour(given.get("bgcolor") or given.get("background", "")) or outer.ground
    if style:
        ground = styles.background(style) or ground
        look = styles.styled(look, style, ground)
        if tag in ("span", "font") and styles.is_marker(styles.background(style)):
            look = look._replace(highlighted=True)
    return _Setting(
        look,
        ground,
        margin,
        outer.preformatted or tag == "pre" or style.get("white-space", "").startswith("pre"),
        styles.is_sizeless(style) if "font-size" in style else outer.sizeless,
        outer.listed or tag == "li",
        outer.depth + 1,
    )


def _first(node: LexborNode, tag: str, attribute: str) -> str:
    return (found.attributes.get(attribute) or "") if (found := node.css_first(tag)) else ""


def _element(node: LexborNode, depth: int) -> Element:
    element = Element((node.tag or "").rpartition(":")[2], controls.attributes(node))
    element.text = node.text(deep=depth > DEEPEST // 3)
    if depth <= DEEPEST // 3:
        element.extend(_element(child, depth + 1) for child in node.iter() if child.is_element_node)
    return element
