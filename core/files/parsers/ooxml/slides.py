"""A PowerPoint presentation, slide by slide."""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from xml.etree.ElementTree import Element

from core.files import marks
from core.files.parsers.markup import blocks
from core.files.parsers.markup.order import Box, reading_order
from core.files.parsers.markup.tree import integer, is_on, value
from core.files.parsers.ooxml.closing import closing_lines
from core.files.parsers.ooxml.drawing.shapes import Drawing
from core.files.parsers.ooxml.drawing.text import one_line
from core.files.parsers.package import Package

_TITLES = ("title", "ctrTitle")
_Boxes = dict[str, Box]
"""Where a layout puts its placeholders, by their index and by their type."""


def lines(package: Package, part: str, root: Element) -> Iterator[str]:
    slides = root.findall("sldIdLst/sldId")
    names = [package.target(part, each.get("r:id")) for each in slides]
    places = {name: f"slide {number}" for number, name in enumerate(names, 1)}
    sections = {value(each, "sldIdLst/sldId", "id"): each for each in root.iter("section")}
    people = package.entries(part, "commentAuthors") + package.entries(part, "authors")
    authors = {each.get("id", ""): each.get("name", "") for each in people}
    layouts, unshown = _Layouts(package), dict[str, None]()
    for number, (entry, name) in enumerate(zip(slides, names, strict=True), 1):
        slide = package.xml(name)
        hidden = "" if is_on(slide.get("show", "1")) else " (hidden)"
        yield f"[Slide {number} of {len(slides)}{hidden}]"
        if not slide.tag:
            yield "[This slide is missing or damaged. Ask for another copy.]"
        if (section := sections.get(entry.get("id", "-"))) is not None:
            yield marks.named("Section", section.get("name", ""))
        arrange = partial(_arranged, layouts.boxes(name), is_on(root.get("rtl")))
        unseen = {x for x in slide.iterfind("cSld/spTree/*") if _lies_off(x, root)}
        drawing = Drawing(package, name, arrange=arrange, places=places, unseen=unseen)
        for content in slide.iterfind("cSld"):
            yield from drawing.lines(content)
            if picture := drawing.target(content.find("bg//blip"), "r:embed"):
                yield package.named("Background picture", "", picture)
        yield from _notes(package, name)
        yield from _comments(package, name, authors)
        if slide.find("timing//spTgt") is not None:
            unshown[blocks.ANIMATIONS] = None
        if any(map(_is_emphasised, slide.iter("rPr"))):
            unshown[blocks.FORMATTING] = None
    if layouts.lines:
        yield from ("[Notes on the slides' layouts]", *layouts.lines)
    yield from unshown
    yield from closing_lines(package)


class _Layouts:
    """What slides take from their layouts and masters: positions, and words such as "Draft"."""

    def __init__(self, package: Package) -> None:
        self._package = package
        self._own_boxes = cache(self._read)
        self.lines: dict[str, None] = {}

    def boxes(self, slide: str) -> _Boxes:
        found: _Boxes = {}
        for layout in self._package.related(slide, "slideLayout"):
            for part in (*self._package.related(layout, "slideMaster"), layout):
                found |= self._own_boxes(part)
        return found

    def _read(self, part: str) -> _Boxes:
        boxes, drawing = _Boxes(), Drawing(self._package, part)
        for shape in self._package.xml(part).iterfind("cSld/spTree/*"):
            if (placeholder := shape.find("*/nvPr/ph")) is None:
                shown = drawing.lines(shape)
                self.lines |= dict.fromkeys(x for x in shown if not x.startswith(blocks.BARE))
            elif box := _box(shape, {}):
                boxes |= dict.fromkeys(_keys(placeholder), box)
        return boxes


def _arranged(inherited: _Boxes, right_to_left: bool, parent: Element) -> Iterable[Element]:
    if parent.tag not in ("spTree", "grpSp"):
        return parent
    shapes = [each for each in parent if not each.tag.endswith("Pr")]
    titles = [each for each in shapes if value(each, "*/nvPr/ph", "type") in _TITLES]
    others = [each for each in shapes if value(each, "*/nvPr/ph", "type") not in _TITLES]
    order = reading_order([_box(each, inherited) for each in others], right_to_left)
    return [*titles, *(others[at] for at in order)]


def _keys(placeholder: Element) -> tuple[str, str]:
    return placeholder.get("idx", "0"), placeholder.get("type", "body")


def _box(shape: Element, inherited: _Boxes) -> Box | None:
    if (frame := shape.find(".//xfrm[off]")) is not None:
        measures = (("off", "x"), ("off", "y"), ("ext", "cx"), ("ext", "cy"))
        return Box(*(integer(value(frame, *measure)) for measure in measures))
    keys = () if (placeholder := shape.find(".//ph")) is None else _keys(placeholder)
    return next((inherited[key] for key in keys if key in inherited), None)


def _lies_off(shape: Element, presentation: Element) -> bool:
    """A turned shape may reach the slide although its box does not."""
    size = (integer(value(presentation, "sldSz", name)) for name in ("cx", "cy"))
    box = None if integer(value(shape, ".//xfrm", "rot")) else _box(shape, {})
    return box is not None and box.lies_off(*size)


def _notes(package: Package, slide: str) -> Iterator[str]:
    def spoken(parent: Element) -> Iterator[Element]:
        return (x for x in parent if value(x, "*/nvPr/ph", "type") not in ("sldNum", "sldImg"))

    for part in package.related(slide, "notesSlide"):
        if text := "\n".join(Drawing(package, part, arrange=spoken).lines(package.xml(part))):
            yield f"Speaker's notes: {text}"


def _comments(package: Package, slide: str, authors: dict[str, str]) -> Iterator[str]:
    for thread in package.entries(slide, "comments"):
        state = " (resolved)" if thread.get("status") in ("resolved", "closed") else ""
        for each in (thread, *thread.iter("reply")):
            text = each.findtext("text") or one_line(each.find("txBody"))
            yield marks.comment(text + state, authors.get(each.get("authorId", ""), ""))


def _is_emphasised(run: Element) -> bool:
    return any(is_on(run.get(name)) for name in "biu") or run.find("solidFill") is not None
