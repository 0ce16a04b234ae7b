"""OpenDocument's paragraphs, lists and tables.

An element that is not known here is taken for a wrapper, and the text in it is shown.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from xml.etree.ElementTree import Element

from core.files import marks
from core.files.parsers.markup import blocks, symbols
from core.files.parsers.markup.runs import PLAIN, Change, Look, Run, joined
from core.files.parsers.markup.tree import integer, is_on, outermost, value, words
from core.files.parsers.odf.lists import Counts, Lists
from core.files.parsers.odf.objects import fieldmark_text
from core.files.parsers.odf.shapes import SHAPES, Shapes
from core.files.parsers.odf.styles import Settings, Styles, look_of
from core.files.parsers.package import Package

_CHARACTERS = {"tab": "\t", "line-break": "\n"}
# These are read from where they are referred to, or are patterns and not content.
_ELSEWHERE = re.compile(r"tracked-changes|change-info|forms|notes|number|.*-(decls?|source)")
_SPACES = re.compile(r"[ \t\r\n]+")
_COPY = re.compile(r"(?<=\S)\d$")  # A font that is declared twice is numbered.
_MOST_REPEATS = 1000


@dataclass(frozen=True)
class Context:
    """What a paragraph takes from the things around it."""

    settings: Settings = field(default_factory=dict)
    look: Look = PLAIN
    in_cell: bool = False
    counts: Counts | None = None
    level: int = 0


_TOP = Context()


class Text:
    def __init__(self, package: Package, styles: Styles) -> None:
        self.styles, self.shapes = styles, Shapes(package, styles, self._in_shape)
        self.notes: list[str] = []
        self.emphasised = False
        self._lists = Lists(styles.lists)
        self._changes: dict[str, Element] = {}
        self._change: Change | None = None
        self._fieldmarks: list[tuple[Element, list[Run], int]] = []
        self._label = ""

    def blocks(self, parent: Element, context: Context = _TOP) -> Iterator[str]:
        yield from filter(None, [(parent.text or "").strip()])
        for node in parent:
            yield from self.block(node, context)
            yield from filter(None, [(node.tail or "").strip()])

    def block(self, node: Element, context: Context = _TOP) -> Iterator[str]:
        match tag := node.tag:
            case "p" | "h":
                yield from self._paragraph(node, context)
            case "list":
                yield from self._list(node, context)
            case "table":
                if label := " ".join(words(x) for x in node if x.tag in ("title", "desc")):
                    yield marks.named("Described as", label)
                yield from blocks.table(
                    self._rows(node, replace(context, in_cell=True, counts=None)), context.in_cell
                )
            case "section" if _is_hidden(node):
                yield from map(marks.hidden, self.blocks(node, context))
            case "tracked-changes":
                self._changes |= {each.get("id", ""): each[0] for each in node if len(each)}
            case "forms":
                self.shapes.add_forms(node)
            case "annotation" | "change" | "change-start" | "change-end":
                self._add(node, runs := list[Run](), context)
                yield from filter(None, [joined(runs).strip()])
            case _ if tag in SHAPES:
                yield from self.shapes.lines(node)
            case "numbered-paragraph":
                self._label = f"{words(node.find('number'))} ".lstrip()
                yield from self.blocks(node, context)
            case _ if not _ELSEWHERE.fullmatch(tag):
                yield from self.blocks(node, context)

    def _in_shape(self, node: Element, shape: Element) -> Iterator[str]:
        name = shape.get("style-name", "")
        settings = self.styles.settings("graphic", name) | self.styles.settings(
            "presentation", name
        )
        return self.block(node, Context(settings))

    def _list(self, node: Element, context: Context) -> Iterator[str]:
        first = self.styles.settings("paragraph", value(node, "*/*", "style-name"))
        style = node.get("style-name") or first.get("list-style-name") or "-"
        counts, level = context.counts or self._lists.begun(node, style), context.level + 1
        for item in node:
            # An item that only holds a deeper list has no number of its own.
            if item.tag == "list-item" and any(each.tag != "list" for each in item[:1]):
                self._label = counts.label(level, item.get("start-value"))
            yield from self.blocks(item, replace(context, counts=counts, level=level))
            self._label = ""

    def _paragraph(self, node: Element, context: Context) -> Iterator[str]:
        label, self._label = self._label, ""
        own = self.styles.settings("paragraph", node.get("style-name", ""))
        if node.tag == "p" and not self.emphasised:
            self.emphasised = self.styles.is_emphasised("paragraph", node.get("style-name", ""))
        elif node.tag == "h":
            level = min(integer(node.get("outline-level"), 1), 10)
            numbered = (
                context.counts is None
                and own.get("list-style-name") != ""
                and not is_on(node.get("is-list-header"))
            )
            label = f"{'#' * level} {self._lists.heading(node, level) if numbered else label}"
        runs: list[Run] = []
        _move_comments(node)
        self._add_children(
            node, runs, _styled(context, own) if own or context.settings else context
        )
        if text := joined(runs).strip():
            is_hidden = any(is_on(x.get("is-hidden")) for x in node.iter("hidden-paragraph"))
            yield marks.hidden(label + text) if is_hidden else label + text

    def _rows(self, table: Element, context: Context) -> Iterator[list[str]]:
        below: dict[tuple[int, int], str] = {}
        for number, row in enumerate(outermost(table, "table-row")):
            cells: list[str] = []
            for cell in outermost(row, "table-cell", "covered-table-cell"):
                for _ in range(_times(cell, "number-columns-repeated")):
                    text = " ".join(self.blocks(cell, context)) or cell.get("value", "")
                    text = text or below.pop((number, len(cells)), "")
                    spanned = range(1, _times(cell, "number-rows-spanned"))
                    below |= {(number + down, len(cells)): text for down in spanned}
                    cells.append(text)
            yield from [cells] * _times(row, "number-rows-repeated")

    def _add_children(self, node: Element, runs: list[Run], context: Context) -> list[Run]:
        self._add_text(node.text, runs, context)
        for child in node:
            self._add(child, runs, context)
            self._add_text(child.tail, runs, context)
        return runs

    def _add_text(self, text: str | None, runs: list[Run], context: Context) -> None:
        if text:
            look = context.look._replace(change=self._change) if self._change else context.look
            settings = context.settings
            font = _COPY.sub("", settings.get("font-name") or settings.get("font-family", ""))
            runs.append((look, symbols.drawn(_SPACES.sub(" ", text), font.strip("'"))))

    def _add(self, node: Element, runs: list[Run], context: Context) -> None:
        look = context.look._replace(change=self._change)
        match tag := node.tag:
            case "span":
                name = node.get("style-name", "")
                self.emphasised = self.emphasised or self.styles.is_emphasised("text", name)
                self._add_children(node, runs, _styled(context, self.styles.settings("text", name)))
            case "s" | "tab" | "line-break":
                runs.append((look, _CHARACTERS.get(tag) or " " * _times(node, "c")))
            case "a" if not any(each.tag in SHAPES for each in node):
                address = "" if (href := node.get("href", "")).startswith("#") else href
                self._add_children(
                    node, runs, replace(context, look=context.look._replace(address=address))
                )
            case "change-start" | "change-end" | "change":
                self._add_change(node, runs)
            case "fieldmark-start":
                self._fieldmarks.append((node, runs, len(runs)))
            case "fieldmark-end" if self._fieldmarks:
                mark, begun_in, start = self._fieldmarks.pop()
                start = start if begun_in is runs else 0
                runs[start:] = [(PLAIN, fieldmark_text(mark, joined(runs[start:])))]
            case _ if (text := self._object(node, context)) is not None:
                runs.append((look.for_objects, text))
            case _ if tag != "number":
                self._add_children(node, runs, context)

    def _add_change(self, node: Element, runs: list[Run]) -> None:
        region = self._changes.get(node.get("change-id", ""))
        if node.tag == "change-end":
            self._change = None
        elif region is not None and region.tag != "format-change":
            change = Change(region.tag == "insertion", words(region.find("change-info/creator")))
            if node.tag == "change-start":
                self._change = change
            else:
                del self._changes[node.get("change-id", "")]  # It might refer to itself.
                outer, self._change = self._change, None
                runs.append((Look(change), " ".join(self.blocks(region))))
                self._change = outer

    def _object(self, node: Element, context: Context) -> str | None:
        def inner(holder: Element | None = node) -> str:
            return "" if holder is None else joined(self._add_children(holder, [], context))

        name = node.get("description") or node.get("name", "")
        match node.tag:
            case "note":
                prefix = "end" if node.get("note-class") == "endnote" else ""
                mark = f"[^{prefix}{words(node.find('note-citation'))}]"
                text = " ".join(x for body in node.iterfind("note-body") for x in self.blocks(body))
                self.notes.append(f"{mark}: {text}")
                return mark
            case "annotation":
                return marks.comment(*self.annotation(node))
            case "ruby":
                return f"{inner(node.find('ruby-base'))}({words(node.find('ruby-text'))})"
            case "hidden-text":
                text = node.get("string-value") or inner()
                return marks.hidden(text) if is_on(node.get("is-hidden")) or not inner() else text
            case "text-input" | "variable-input" | "user-field-input":
                return marks.field(name, inner())
            case "placeholder":
                return blocks.unfilled(name, inner())
            case "drop-down":
                return blocks.choice(
                    name, inner(), [x.get("value", "") for x in node.iter("label")]
                )
            case "content-control":
                return _control_text(node, inner())
            case "fieldmark":
                return fieldmark_text(node, "")
            case "script":
                return marks.named("Script", words(node) or node.get("href", ""))
            case tag if tag in SHAPES:
                return blocks.in_paragraph(self.shapes.lines(node), node.find(".//p") is not None)
        return None

    def annotation(self, node: Element) -> tuple[str, str]:
        """A comment's text and its author."""
        parts = (each for each in node if each.tag in ("p", "list"))
        text = " ".join(line for each in parts for line in self.block(each))
        state = " (resolved)" if is_on(node.get("resolved")) else ""
        return text + state, words(node.find("creator"))


def _move_comments(paragraph: Element) -> None:
    """A comment is stored before the words that it is on, and reads better after them."""
    for end in list(paragraph.iter("annotation-end")):
        for start in paragraph.iter("annotation"):
            if start.get("name") == end.get("name"):
                end.tag, end.attrib, end[:] = start.tag, start.attrib, list(start)
                start.tag, start.text, start[:] = "span", None, []
                break


def _control_text(node: Element, text: str) -> str:
    name = node.get("alias") or node.get("tag", "")
    if is_on(node.get("checkbox")):
        return blocks.tick_box(name, is_on(node.get("checked")))
    if is_on(node.get("showing-place-holder")):
        return blocks.unfilled(name, text)
    options = [x.get("display-text") or x.get("value", "") for x in node.iter("list-item")]
    return blocks.choice(name, text, options)


def _styled(context: Context, own: Settings) -> Context:
    settings = context.settings | own
    return Context(settings, look_of(settings, context.look), context.in_cell)


def _is_hidden(section: Element) -> bool:
    return section.get("display") == "none" or is_on(section.get("is-hidden"))


def _times(node: Element, name: str) -> int:
    return min(integer(node.get(name), 1), _MOST_REPEATS)
