"""The paragraphs and tables of one part of a Word document.

An element that is not known here is taken for a wrapper, and the text in it is shown.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from core.files import marks
from core.files.parsers.markup import blocks, field_codes, symbols
from core.files.parsers.markup.blocks import WIDEST_SPAN
from core.files.parsers.markup.latex import from_omml
from core.files.parsers.markup.runs import PLAIN, Change, Look, Run, joined
from core.files.parsers.markup.tree import integer, is_on, value
from core.files.parsers.ooxml.drawing.shapes import Drawing
from core.files.parsers.ooxml.word import fields
from core.files.parsers.ooxml.word.notes import Notes
from core.files.parsers.ooxml.word.numbering import Numbering
from core.files.parsers.ooxml.word.styles import Settings, Styles, is_emphasised, look_of
from core.files.parsers.package import Package

_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_INSERTIONS = ("ins", "moveTo", "cellIns")
_CHANGES = (*_INSERTIONS, "del", "moveFrom", "cellDel")


@dataclass
class Document:
    """What all of its parts share."""

    package: Package
    styles: Styles
    numbering: Numbering
    notes: Notes
    emphasised: bool = False


@dataclass
class _Field:
    """One that has begun and not ended. Its result is in `runs`, from `start` on."""

    runs: list[Run]
    start: int
    form: Element | None
    code: list[str] = field(default_factory=list)


class Text:
    def __init__(self, document: Document, part: str) -> None:
        self._document, self._part = document, part
        self._fields: list[_Field] = []
        self._initial: list[Run] = []
        """A large first letter, which is stored as a paragraph of its own."""

    def blocks(self, parent: Element, in_cell: bool = False) -> Iterator[str]:
        for at, node in enumerate(parent):
            if node.tag == "p":
                yield from self._paragraph(node, any(x.tag == "p" for x in parent[at + 1 : at + 2]))
            elif node.tag == "tbl":
                yield from self._table(node, in_cell)
            elif node.tag == "sdt" and fields.is_form_field(node):
                lines = list(self.blocks(node, in_cell))
                if len(lines) < 2 or node.find("sdtPr/showingPlcHdr") is not None:
                    yield fields.control_text(node, " ".join(lines))
                else:
                    yield from (f"[Field {fields.control_name(node)}]", *lines, "[End of field]")
            elif node.tag == "AlternateContent":
                yield from next(filter(None, (list(self.blocks(x, in_cell)) for x in node)), ())
            elif node.tag.endswith("Pr"):
                continue
            elif node.find(".//p") is not None and node.tag != "r":
                yield from filter(None, [(node.text or "").strip()])
                yield from self.blocks(node, in_cell)
            else:
                self._add(node, runs := list[Run](), {}, PLAIN)
                yield from filter(None, [joined(runs).strip()])

    def _paragraph(self, paragraph: Element, followed: bool) -> Iterator[str]:
        style = value(paragraph.find("pPr"), "pStyle")
        label = self._document.numbering.label(paragraph, style)
        runs, self._initial = self._initial, []
        for node in paragraph:
            self._add(node, runs, self._document.styles.of_runs(style), PLAIN)
        if followed and is_on(value(paragraph.find("pPr"), "framePr", "dropCap")):
            self._initial = [(look._replace(height=0), text) for look, text in runs]
        elif (text := joined(runs).strip()) or label.strip("#- "):
            yield (label + text).rstrip()

    def _table(self, table: Element, in_cell: bool) -> Iterator[str]:
        said = (value(table, f"tblPr/{name}") for name in ("tblCaption", "tblDescription"))
        if description := ": ".join(filter(None, said)):
            yield marks.named("Described as", description)
        yield from blocks.table(self._rows(table), in_cell)

    def _rows(self, table: Element) -> Iterator[list[str]]:
        above: list[str] = []
        for row, _ in _unwrapped(table, "tr"):
            cells = [""] * min(integer(value(row, "trPr/gridBefore")), WIDEST_SPAN)
            for cell, wrapper in _unwrapped(row, "tc"):
                text = fields.control_text(wrapper, " ".join(self.blocks(cell, in_cell=True)))
                own = {each.tag: each.get("val", "") for each in cell.iterfind("tcPr/*")}
                if own.get("vMerge", "restart") != "restart" and not text:
                    text = "".join(above[len(cells) : len(cells) + 1])
                for each in (*row.iterfind("trPr/*"), *cell.iterfind("tcPr/*")):
                    # Word also marks each run of such a row, and other programs do not.
                    if (change := _change(each)) and not text.startswith(("[inserted", "[deleted")):
                        text = change.marked(text)
                cells += [text, *[""] * (min(integer(own.get("gridSpan"), 1), WIDEST_SPAN) - 1)]
            yield (above := cells)

    def _add(self, node: Element, runs: list[Run], settings: Settings, look: Look) -> None:
        """Add the runs of a node, which takes these settings and this look from what holds it."""

        def add_children(parent: Element, to: list[Run]) -> list[Run]:
            for child in parent:
                self._add(child, to, settings, look)
            return to

        match tag := node.tag:
            case "t" | "delText":
                runs.append((look, symbols.drawn(node.text or "", settings.get("rFonts", ""))))
            case "r":
                if own := self._document.styles.of_run(node):
                    settings = settings | own
                    self._document.emphasised |= is_emphasised(own)
                look = look_of(settings, look.change) if settings else look
                add_children(node, runs)
            case _ if tag.endswith("Pr"):
                pass
            case _ if tag in _CHARACTERS:
                runs.append((look, _CHARACTERS[tag]))
            case _ if change := _change(node):
                # What one person inserted and another deleted is gone.
                if not look.change or look.change.inserted:
                    look = look._replace(change=change)
                add_children(node, runs)
            case "sym" | "symEx":
                code, font = int(node.get("char") or "20", 16), node.get("font", "")
                runs.append((look, symbols.drawn(chr(code), font) if tag == "sym" else chr(code)))
            case "fldChar" | "instrText" | "delInstrText":
                self._field_step(node, runs, look)
            case "hyperlink":
                address = field_codes.with_anchor(self._target(node), node.get("anchor", ""))
                runs.append((PLAIN, marks.link(joined(add_children(node, [])), address)))
            case "fldSimple":
                text = joined(add_children(node, []))
                runs.append((PLAIN, fields.field_text(node.get("instr", ""), text)))
            case "ruby":
                part = {each.tag: joined(add_children(each, [])) for each in node}
                runs.append((PLAIN, f"{part.get('rubyBase', '')}({part.get('rt', '')})"))
            case "sdt" if fields.is_form_field(node):
                text = joined(add_children(node, []))
                runs.append((look.for_objects, fields.control_text(node, text)))
            case "AlternateContent" if node.find("*/drawing") is None:
                runs += next(filter(None, (add_children(each, []) for each in node)), [])
            case _ if (thing := self._object(node)) is not None:
                runs.append((look.for_objects, thing))
            case _:
                if text := (node.text or "").strip():
                    runs.append((look, f" {text} "))
                add_children(node, runs)

    def _object(self, node: Element) -> str | None:
        package = self._document.package
        match node.tag:
            case "oMath":
                return marks.equation(from_omml(node))
            case "oMathPara":
                return "\n".join(marks.equation(from_omml(each)) for each in node.iter("oMath"))
            case "footnoteReference" | "endnoteReference" | "commentReference":
                return self._document.notes.mark(
                    node.tag.removesuffix("Reference"), node.get("id", "")
                )
            case "altChunk" | "subDoc":
                return package.named("Included document", "", self._target(node))
            case "drawing" | "pict" | "object" | "contentPart" | "AlternateContent" | "txbxContent":
                lines = Drawing(package, self._part, self.blocks).lines(node)
                return blocks.in_paragraph(lines, bool(list(node.iter("txbxContent"))))
        return None

    def _target(self, node: Element) -> str:
        return self._document.package.target(self._part, node.get("r:id"))

    def _field_step(self, node: Element, runs: list[Run], look: Look) -> None:
        step = node.get("fldCharType")
        if step == "begin":
            self._fields.append(_Field(runs, len(runs), node.find("ffData")))
        elif not self._fields:
            return
        elif step is None:
            self._fields[-1].code.append(node.text or "")
        elif step == "separate" and (current := self._fields[-1]).runs is runs:
            del runs[current.start :]  # The results of fields inside its code.
        elif step == "end":
            ended = self._fields.pop()
            start = ended.start if ended.runs is runs else 0
            result = joined(runs[start:])
            text = fields.field_text("".join(ended.code), result, ended.form)
            if text != result and (ended.runs is runs or result):
                runs[start:] = [(PLAIN if result else look.for_objects, text)]


def _change(node: Element) -> Change | None:
    return Change(node.tag in _INSERTIONS, node.get("author", "")) if node.tag in _CHANGES else None


def _unwrapped(
    parent: Element, tag: str, wrapper: Element | None = None
) -> Iterator[tuple[Element, Element]]:
    """Rows or cells, each with the content control around it, or else with itself."""
    for node in parent:
        if node.tag == tag:
            yield node, node if wrapper is None else wrapper
        else:
            yield from _unwrapped(node, tag, node if node.tag == "sdt" else wrapper)
