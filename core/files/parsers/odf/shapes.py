"""OpenDocument's frames and shapes: shown if they have words, and otherwise named."""

import re
from collections.abc import Callable, Iterable, Iterator
from xml.etree.ElementTree import Element

from core.files import marks
from core.files.parsers.markup import blocks
from core.files.parsers.markup.order import Box, reading_order
from core.files.parsers.markup.tree import value, words
from core.files.parsers.odf.objects import control_text, object_lines, part_at
from core.files.parsers.odf.styles import Styles
from core.files.parsers.package import Package

SHAPES = {"frame", "g", "a", "control", "custom-shape", "connector", "caption", "measure", "scene"}
SHAPES |= {"rect", "ellipse", "circle", "line", "polyline", "polygon", "regular-polygon", "path"}
_FILES = {"object-ole": "Embedded file", "plugin": "Sound or video", "applet": "Applet"}
_FILES |= {"floating-frame": "Embedded page", "image": "Picture"}
_POINTS = {"cm": 28.35, "mm": 2.835, "in": 72.0, "pc": 12.0, "px": 0.75}


class Shapes:
    def __init__(
        self, package: Package, styles: Styles, read: Callable[[Element, Element], Iterable[str]]
    ) -> None:
        """`read` gives the lines of a paragraph, a list or a table, in a shape."""
        self._package, self._styles, self._read = package, styles, read
        self._controls: dict[str, Element] = {}
        self._texts: dict[str, str] = {}
        self._connectors: list[Element] = []
        self._bare: list[str] = []

    def add_forms(self, forms: Element) -> None:
        self._controls |= {key: each for each in forms.iter() if (key := each.get("id"))}

    def lines(self, shape: Element) -> list[str]:
        description = ": ".join(words(each) for each in shape if each.tag in ("title", "desc"))
        lines = list(self._content(shape, description))
        self._texts[shape.get("id", "")] = " ".join(" ".join(lines).split())
        address = shape.get("href") or value(shape, "event-listeners/*", "href")
        lines = blocks.annotated(lines, description, address)
        if shape.get("start-shape") and shape.get("end-shape"):
            self._connectors.append(shape)
        elif not lines and shape.tag not in ("frame", "g"):
            self._bare.append(
                value(shape, "enhanced-geometry", "type").removeprefix("ooxml-") or shape.tag
            )
        return list(map(marks.hidden, lines)) if shape.get("display") == "none" else lines

    def closing(self) -> list[str]:
        """The connectors and the shapes without text, of those that were read since last time."""
        lines = [*map(self._connector, self._connectors), *blocks.bare_shapes(self._bare)]
        self._connectors, self._bare = [], []
        return lines

    def _connector(self, shape: Element) -> str:
        style = self._styles.settings("graphic", shape.get("style-name", ""), "graphic")
        start, end = (self._texts.get(shape.get(f"{x}-shape", ""), "") for x in ("start", "end"))
        return blocks.connector(
            start, end, (bool(style.get("marker-start")), bool(style.get("marker-end")))
        )

    def _content(self, shape: Element, description: str) -> Iterator[str]:
        if (control := self._controls.get(shape.get("control", ""))) is not None:
            yield control_text(control)
        shown = False  # What follows the first thing in a frame is a picture of it.
        for node in arranged(shape) if shape.tag == "g" else shape:
            part = part_at(self._package, node.get("href", ""))
            if node.tag == "image" and shown:
                self._package.pass_over(part)
            elif node.tag == "object":
                yield from object_lines(self._package, node, description)
            elif node.tag in _FILES:
                yield self._package.named(_FILES[node.tag], description, part)
                yield from (x for each in node.iterfind("p") for x in self._read(each, shape))
            elif node.tag not in ("title", "desc", "enhanced-geometry"):
                yield from self._read(node, shape)
            shown = shown or node.tag in ("object", "table", *_FILES)


def arranged(parent: Element) -> list[Element]:
    """Its children in reading order: the forms that shapes refer to, the title, then by place."""
    first = [each for each in parent if each.tag == "forms" or each.get("class") == "title"]
    others = [each for each in parent if each.tag != "forms" and each.get("class") != "title"]
    return [*first, *(others[at] for at in reading_order([_box(each) for each in others]))]


def lies_off(shape: Element, layout: Element | None) -> bool:
    """Whether it is wholly outside a page with this layout. A group is if all of its shapes are."""
    if shape.tag in ("g", "a"):
        inside = [each for each in shape if each.tag in SHAPES]
        return bool(inside) and all(lies_off(each, layout) for each in inside)
    size = (_points(value(layout, "*", f"page-{name}")) for name in ("width", "height"))
    return (box := _box(shape)) is not None and box.lies_off(*size)


def _box(shape: Element) -> Box | None:
    """A group has no place of its own, and takes that of its first shape."""
    placed = next((each for each in shape.iter() if each.get("x")), None)
    if placed is None or shape.tag not in SHAPES:
        return None
    return Box(*(_points(placed.get(name, "")) for name in ("x", "y", "width", "height")))


def _points(length: str) -> float:
    found = re.fullmatch(r"(-?\d+(?:\.\d*)?)([a-z]*)", length)
    return float(found[1]) * _POINTS.get(found[2], 1) if found else 0
