"""Whatever is drawn on a page, a sheet or a slide: shown if it has words, and otherwise named."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from xml.etree.ElementTree import Element

from core.files import marks
from core.files.parsers.markup import blocks
from core.files.parsers.markup.tree import is_on, value
from core.files.parsers.ooxml.drawing.charts import chart_lines
from core.files.parsers.ooxml.drawing.diagrams import diagram_lines
from core.files.parsers.ooxml.drawing.text import paragraphs
from core.files.parsers.package import Package

# Their text is a measure or a setting.
_LAYOUT = {"from", "to", "positionH", "positionV", "sizeRelH", "sizeRelV", "extLst", "ClientData"}
_LAYOUT |= {"shapetype", "style", "LinkType", "LockedField", "FieldCodes"}
_SHAPES = ("sp", "wsp", "cxnSp")
_MEDIA = {
    "videoFile": "Video",
    "quickTimeFile": "Video",
    "audioFile": "Sound",
    "wavAudioFile": "Sound",
}
_IDENTITY = {
    **dict.fromkeys(("inline", "anchor"), "docPr"),
    **dict.fromkeys(("sp", "cxnSp", "pic", "grpSp", "graphicFrame", "contentPart"), "*/cNvPr"),
    **dict.fromkeys(("wsp", "wgp"), "cNvPr"),
}
_NOTHING = Element("")


class Drawing:
    """The drawings of one part.

    `text_box` reads Word's own paragraphs, `arrange` picks and orders an element's children,
    `places` names the parts that a link may lead to, and `locate` says where on a sheet one lies.
    `unseen` has the shapes that lie off their slide.
    """

    def __init__(
        self,
        package: Package,
        part: str,
        text_box: Callable[[Element], Iterable[str]] = paragraphs,
        arrange: Callable[[Element], Iterable[Element]] = iter,
        places: Mapping[str, str] = {},
        locate: Callable[[Element], str] = lambda _: "",
        unseen: Container[Element] = (),
    ) -> None:
        self._package, self._part, self._links = package, part, package.links(part)
        self._text_box, self._arrange, self._places = text_box, arrange, places
        self._locate, self._unseen = locate, unseen
        self._texts: dict[str, str] = {}
        self._connectors: list[Element] = []
        self._bare: list[str] = []

    def lines(self, root: Element) -> list[str]:
        self._texts, self._connectors, self._bare = {}, [], []
        lines = list(self._node(root, ""))
        return [*lines, *map(self._connector, self._connectors), *blocks.bare_shapes(self._bare)]

    def target(self, node: Element | None, *names: str) -> str:
        """The part or address that the first of these attributes refers to."""
        ids = (node.get(name, "") for name in names) if node is not None else ()
        return next((self._links[each].target for each in ids if each in self._links), "")

    def _address(self, settings: Element | None) -> str:
        target = self.target(None if settings is None else settings.find("hlinkClick"), "r:id")
        return self._places.get(target, target)

    def _node(self, node: Element, outer: str) -> Iterator[str]:
        """`outer` is the description of what wraps it, if that has not been shown."""
        found = node.find(_IDENTITY[node.tag]) if node.tag in _IDENTITY else None
        identity = _NOTHING if found is None else found
        said = dict.fromkeys([identity.get("title"), identity.get("descr"), node.get("alt")])
        description = ": ".join(filter(None, said))
        lines = list(self._content(node, description or outer))
        address = self._address(identity) or node.get("href", "")
        lines = blocks.annotated(lines, description, address)
        if lines and node.tag.endswith("Anchor") and (place := self._locate(node)):
            lines.insert(0, f"[At {place}]")
        if node.tag in _SHAPES:
            self._texts[identity.get("id", "")] = " ".join(" ".join(lines).split())
            if not lines:
                self._note_bare(node)
        hidden = is_on(identity.get("hidden")) or node in self._unseen
        yield from map(marks.hidden, lines) if hidden else lines

    def _content(self, node: Element, description: str) -> Iterator[str]:
        named = self._package.named
        match node.tag:
            case "AlternateContent":
                yield from self._first_alternative(node, description)
            case "txBody":
                yield from paragraphs(node, self._address)
            case "txbxContent":
                yield from self._text_box(node)
            case "tbl":
                yield from blocks.table(self._rows(node))
            case "pic" if media := [each for each in node.iter() if each.tag in _MEDIA]:
                self._pass_over_pictures(node)
                part = self.target(media[0], "r:link", "r:embed")
                yield named(_MEDIA[media[0].tag], description, part)
            case "pic":
                self._pass_over_pictures(node)
                part = self.target(node.find(".//blip"), "r:embed", "r:link")
                yield named("Picture", description, part)
            case "imagedata" if part := self.target(node, "r:id", "relid", "r:href"):
                yield named("Picture", description or node.get("title", ""), part)
            case "textpath" if text := node.get("string"):
                yield marks.named("WordArt or watermark", text)
            case "chart" if (part := self.target(node, "r:id")) in self._package:
                yield from self._chart(part)
            case "relIds" if (part := self.target(node, "r:dm")) in self._package:
                yield from diagram_lines(self._package.xml(part))
            case "oleObj" | "OLEObject" | "oleObject" | "objectEmbed" | "objectLink":
                self._pass_over_pictures(node)
                program = node.get("progId") or node.get("ProgID", "")
                yield named("Embedded file", program, self.target(node, "r:id"))
            case "control":
                self._pass_over_pictures(node)
                yield self._control(node)
            case "contentPart":
                yield named("Handwriting", description, self.target(node, "r:id"))
            case "spPr" if (fill := node.find("blipFill/blip")) is not None:
                yield named("Picture", description, self.target(fill, "r:embed", "r:link"))
            case tag if tag not in _LAYOUT and not tag.endswith("Pr"):
                lines = [text] if (text := (node.text or "").strip()) else []
                inherited = "" if tag in ("grpSp", "wgp", "wpc") else description
                lines += (x for child in self._arrange(node) for x in self._node(child, inherited))
                known = any(child.tag in (*_SHAPES, "wgp", "wpc") for child in node)
                if tag == "graphicData" and not lines and not known:
                    kind = node.get("uri", "").rpartition("/")[2]
                    lines = [marks.named(f"Object ({kind})", description, "Read it with code_run.")]
                yield from lines

    def _first_alternative(self, node: Element, description: str) -> Iterator[str]:
        """The others repeat it for older programs."""
        self._pass_over_pictures(node)
        for alternative in node:
            bare = len(self._bare) + len(self._connectors)
            yield from (lines := list(self._node(alternative, description)))
            if lines or bare < len(self._bare) + len(self._connectors):
                return

    def _pass_over_pictures(self, node: Element) -> None:
        for each in node.iter():
            if each.tag in ("blip", "svgBlip", "imagedata", "imgLayer", "media"):
                self._package.pass_over(self.target(each, "r:embed", "r:id"))

    def _rows(self, table: Element) -> Iterator[list[str]]:
        above: dict[int, str] = {}
        for row in table.iterfind("tr"):
            for at, cell in enumerate(cells := row.findall("tc")):
                if not is_on(cell.get("vMerge")):
                    above[at] = " ".join(paragraphs(cell, self._address))
            yield [above.get(at, "") for at in range(len(cells))]

    def _chart(self, part: str) -> Iterator[str]:
        *lines, end = chart_lines(self._package.xml(part))
        yield from lines
        for name in self._package.related(part, "chartUserShapes"):
            if name != self._part:
                yield from Drawing(self._package, name).lines(self._package.xml(name))
        for link in self._package.links(part).values():
            if link.kind in ("package", "oleObject"):
                yield self._package.named("Its workbook", "", link.target)
        yield end

    def _control(self, node: Element) -> str:
        """An ActiveX control keeps its value in XML, or in a binary part of its own."""
        name, part = node.get("name", ""), self.target(node, "r:id")
        if part not in self._package:
            return marks.named("Control", name)
        stored = {each.get("name"): each.get("value", "") for each in self._package.xml(part)}
        if "Value" in stored:
            return marks.field(stored.get("Caption") or name, stored["Value"])
        binary = self._package.related(part, "activeXControlBinary")
        return self._package.named(
            "ActiveX control, whose value is not shown", name, [*binary, part][0]
        )

    def _note_bare(self, shape: Element) -> None:
        if shape.find(".//stCxn") is not None and shape.find(".//endCxn") is not None:
            self._connectors.append(shape)
        elif shape.find(".//ph") is None and not is_on(value(shape, ".//cNvSpPr", "txBox")):
            self._bare.append(value(shape, "spPr/prstGeom", "prst") or "freeform")

    def _connector(self, shape: Element) -> str:
        start, end = (self._texts.get(value(shape, f".//{x}Cxn", "id"), "") for x in ("st", "end"))
        head, tail = (is_on(value(shape, f".//{x}End", "type")) for x in ("head", "tail"))
        return blocks.connector(start, end, (head, tail))
