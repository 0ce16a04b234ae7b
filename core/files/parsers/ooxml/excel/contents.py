"""What an Excel sheet holds beside its cells."""

import re
from collections.abc import Iterator
from html import unescape
from xml.etree.ElementTree import Element

from core.files import marks
from core.files.parsers.markup import blocks
from core.files.parsers.markup.cells import shown
from core.files.parsers.markup.tree import integer, is_on, value, words
from core.files.parsers.ooxml.drawing.shapes import Drawing
from core.files.parsers.ooxml.excel.cells import text_cell
from core.files.parsers.package import Package
from core.files.parsers.sheets import notes
from core.files.parsers.sheets.sheet import address

# These hold only settings, or are read elsewhere.
_SETTINGS = {"sheetPr", "sheetData", "conditionalFormatting", "conditionalFormattings"}
_SETTINGS |= {"dataValidations", "headerFooter", "sparklineGroups", "customSheetViews"}
_SETTINGS |= {"oleObjects", "controls", "protectedRanges"}


def contents(package: Package, part: str, root: Element, people: dict[str, str]) -> Iterator[str]:
    """`root` is the sheet without its rows."""
    yield from _comments(package, part, people)
    for name in package.related(part, "drawing"):
        yield from _drawn(package, name)
    yield from _embedded(package, part, root)
    for name in package.related(part, "vmlDrawing"):
        yield from _controls(package, name)
    for table in package.roots(part, "table"):
        yield marks.named("Named table", f"{table.get('displayName')} in {table.get('ref')}")
    for pivot in package.roots(part, "pivotTable"):
        yield notes.pivot_table(pivot.get("name", ""), value(pivot, "location", "ref"))
    if root.find("autoFilter/filterColumn") is not None:
        yield marks.named("Filter", f"on {value(root, 'autoFilter', 'ref')}")
    yield from notes.merged([each.get("ref", "") for each in root.iter("mergeCell")])
    yield from map(_validation, root.iter("dataValidation"))
    yield from notes.conditional_formats([_cells(x) for x in root.iter("conditionalFormatting")])
    yield from notes.sparklines([(_cells(x), x.findtext("f")) for x in root.iter("sparkline")])
    for each in root.iter("scenario"):
        inputs = blocks.listed([f"{cell.get('r')}={cell.get('val')}" for cell in each])
        yield marks.named("Scenario", f"{each.get('name')}: {inputs}")
    for each in root.iterfind("headerFooter/*"):
        if text := notes.margin_text(each.text or ""):
            yield marks.named(f"Printed {each.tag[-6:].lower()}", text)
    if unknown := " ".join(_unknown_texts(root)):
        yield marks.named("Other text", unknown)


def _cells(rule: Element) -> str:
    return rule.get("sqref") or rule.findtext("sqref") or ""


def _unknown_texts(node: Element) -> Iterator[str]:
    if node.tag not in _SETTINGS:
        yield from filter(None, [(node.text or "").strip()])
        yield from (text for child in node for text in _unknown_texts(child))


def _comments(package: Package, part: str, people: dict[str, str]) -> Iterator[str]:
    """Excel repeats each thread as a plain comment, for its older versions."""
    threads = package.entries(part, "threadedComment")
    for each in threads:
        text = (each.findtext("text") or "") + (" (resolved)" if is_on(each.get("done")) else "")
        yield notes.comment(each.get("ref", ""), text, people.get(each.get("personId", ""), ""))
    threaded = {each.get("ref") for each in threads}
    for root in package.roots(part, "comments"):
        authors = dict(enumerate(map(words, root.iter("author"))))
        for each in root.iter("comment"):
            if each.get("ref") not in threaded:
                text = " ".join(shown(text_cell(item)) for item in each.iterfind("text"))
                author = authors.get(integer(each.get("authorId")), "")
                yield notes.comment(each.get("ref", ""), text, author)


def _drawn(package: Package, part: str) -> list[str]:
    def without_controls(parent: Element) -> Iterator[Element]:
        """A form control has a hidden stand-in here."""
        return (each for each in parent if each.find("*/cNvPr/extLst/ext/compatExt") is None)

    return Drawing(package, part, arrange=without_controls, locate=_place).lines(package.xml(part))


def _place(anchor: Element) -> str:
    if (corner := anchor.find("from")) is None:
        return ""
    return address(integer(corner.findtext("row")) + 1, max(integer(corner.findtext("col")), 0))


def _embedded(package: Package, part: str, root: Element) -> Iterator[str]:
    drawing = Drawing(package, part)
    binary = package.related(part, "control")
    controls = (each for each in root.iter("control") if drawing.target(each, "r:id") in binary)
    lines = (line for each in (*root.iter("oleObject"), *controls) for line in drawing.lines(each))
    return iter(dict.fromkeys(lines))


def _controls(package: Package, part: str) -> Iterator[str]:
    """Check boxes and their kin. Excel writes this part as HTML is written, not as XML."""
    for name in package.related(part, "image"):
        yield package.named("Picture", "of an object, or in a header or a comment", name)
    source = package.open(part).read().decode(errors="replace")
    for shape in re.split(r"<(?:\w+:)?shape\s", source)[1:]:
        body, _, settings = shape.partition("ObjectType=")
        kind = settings[1:30].partition(settings[:1] or '"')[0]
        if kind in ("", "Note", "Pict"):
            continue
        own = {
            name: unescape(text.strip())
            for name, text in re.findall(r"<(?:\w+:)?(\w+)>([^<]*)", settings)
        }
        label = " ".join(unescape(re.sub(r"<[^<>]*(>|$)", " ", body.partition(">")[2])).split())
        if kind in ("Checkbox", "Radio"):
            yield blocks.tick_box(label, own.get("Checked") == "1")
        elif kind in ("Drop", "List"):
            chosen = integer(own.get("Sel"))
            yield marks.field(
                label, f"item {chosen} of {own.get('FmlaRange', 'its list')}" if chosen else ""
            )
        elif "Val" in own:
            yield marks.field(label or kind, own["Val"])
        else:
            yield marks.named(f"Control ({kind})", label)


def _validation(rule: Element) -> str:
    kind = rule.get("type", "any")
    test = "" if kind in ("list", "custom", "any", "none") else rule.get("operator", "between")
    formulas = (
        words(rule.find(f"formula{n}"))
        for n in ((1, 2) if test in ("between", "notBetween") else (1,))
    )
    bounds = " and ".join(filter(None, formulas))
    prompt = " ".join(
        filter(None, (rule.get("promptTitle"), rule.get("prompt"), rule.get("error")))
    )
    allowed = " ".join(filter(None, (kind, test, bounds, prompt and f"(“{prompt}”)")))
    return marks.named(f"Allowed values in {_cells(rule)}", allowed)
