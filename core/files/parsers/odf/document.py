"""An OpenDocument text, presentation or drawing."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from core.files import marks
from core.files.parsers.markup import blocks
from core.files.parsers.markup.latex import from_mathml
from core.files.parsers.markup.tree import words
from core.files.parsers.odf.closing import closing_lines
from core.files.parsers.odf.shapes import SHAPES, arranged, lies_off
from core.files.parsers.odf.styles import Styles
from core.files.parsers.odf.text import Text
from core.files.parsers.package import Package


def lines(package: Package) -> Iterator[str]:
    root, shared = package.xml("content.xml"), package.xml("styles.xml")
    text = Text(package, Styles(shared, *root.iterfind("automatic-styles")))
    # Headers and master pages have styles of their own, under the same names as the body's.
    margins = Text(package, Styles(shared))
    if root.tag == "math":
        yield marks.equation(from_mathml(root))
    for body in root.iterfind("body/*"):
        if body.tag in ("presentation", "drawing"):
            yield from _pages(body, shared, text)
            yield from _masters(body, shared, margins)
        else:
            yield from text.blocks(body)
            yield from text.shapes.closing()
            yield from _margins(shared, margins)
    yield from closing_lines(package, text)


def _margins(shared: Element, text: Text) -> Iterator[str]:
    for kind in ("header", "footer"):
        found = (each for each in shared.iterfind("master-styles/*/*") if each.tag.startswith(kind))
        for said in filter(None, dict.fromkeys("\n".join(text.blocks(each)) for each in found)):
            yield from (f"[{kind.title()}]", said)


def _pages(body: Element, shared: Element, text: Text) -> Iterator[str]:
    pages, kind = body.findall("page"), "Slide" if body.tag == "presentation" else "Page"
    declared = {each.get("name"): words(each) for each in body if each.tag.endswith("-decl")}
    layouts = {each.get("name"): each for each in shared.iter("page-layout")}
    masters = {x.get("name"): x.get("page-layout-name") for x in shared.iter("master-page")}
    off = {x.get("name") for x in shared.iter("layer") if x.get("display") in ("none", "printer")}
    for number, page in enumerate(pages, 1):
        style = text.styles.settings("drawing-page", page.get("style-name", ""), "drawing-page")
        hidden = " (hidden)" if style.get("visibility") == "hidden" else ""
        yield f"[{kind} {number} of {len(pages)}{hidden}]"
        layout = layouts.get(masters.get(page.get("master-page-name")))
        for node in arranged(page):
            shown, unseen = text.block(node), node.get("layer", "") in off or lies_off(node, layout)
            yield from map(marks.hidden, shown) if unseen else shown
        yield from text.shapes.closing()
        names = (page.get(f"use-{each}-name", "") for each in ("header", "footer", "date-time"))
        yield from filter(None, map(declared.get, names))
        spoken = (each for each in page.iterfind("notes/*") if each.get("class") != "page-number")
        if notes := "\n".join(line for each in spoken for line in text.block(each)):
            yield f"Speaker's notes: {notes}"
    if any(each.get("targetElement") for page in pages for each in page.iterfind("par//*")):
        yield blocks.ANIMATIONS


def _masters(body: Element, shared: Element, text: Text) -> Iterator[str]:
    used = {page.get("master-page-name") for page in body.iterfind("page")}
    masters = (each for each in shared.iter("master-page") if each.get("name") in used)
    shapes = (x for each in masters for x in each if x.tag in SHAPES and not x.get("class"))
    if said := dict.fromkeys(line for shape in shapes for line in text.block(shape)):
        yield from ("[Notes on the slides' layouts]", *said)
