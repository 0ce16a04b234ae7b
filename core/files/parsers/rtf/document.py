"""An RTF document's paragraphs and tables, and then its headers, footers and notes."""

import re
from collections.abc import Iterator

from core.files import marks
from core.files.parsers.html.document import Held, Pages
from core.files.parsers.markup import blocks, field_codes, symbols
from core.files.parsers.markup.runs import PLAIN, Change, Look, is_highlight
from core.files.parsers.members import Member, reach
from core.files.parsers.rtf import objects
from core.files.parsers.rtf.characters import Charset, Fonts
from core.files.parsers.rtf.flow import Flow
from core.files.parsers.rtf.groups import Group, Word, parsed

_UNREAD = {
    "fonttbl", "colortbl", "stylesheet", "listtable", "listoverridetable", "nonshppict", "shprslt",
    "nonesttables", "pntxta", "pntxtb", "xe", "tc", "info", "NeXTGraphic",
}  # fmt: skip
_READ = {"shppict", "ud"}
"""Groups that a reader is free to pass over, but that hold content."""
_MARGINS = {
    f"{part}{pages}": part.title() for part in ("header", "footer") for pages in ("", *"lrf")
}
_SWITCHES = {"v": "hidden", "strike": "struck", "striked": "struck", "highlight": "highlighted"}
_HEIGHTS = {"super": 1, "up": 1, "sub": -1, "dn": -1, "nosupersub": 0}


def lines(data: bytes) -> Iterator[str]:
    return iter(body(data, Pages()))


def members(data: bytes) -> Iterator[Member]:
    body(data, pages := Pages())
    return iter(pages.files)


def body(data: bytes, pages: Pages, held: Held = lambda _: None) -> list[str]:
    """Its pictures and embedded files are added to those of `pages`."""
    root, whole = parsed(data)
    fonts = Fonts(root)
    if "fromhtml" in root.words:
        found = pages.lines("".join(_wrapped_html(root, fonts.usual, fonts, False)), held)
    else:
        found = _Document(root, fonts, pages.files).lines()
    return found if whole else [*found, "[The file is cut short here. Ask for another copy.]"]


def _wrapped_html(group: Group, charset: Charset, fonts: Fonts, muted: bool) -> Iterator[str]:
    """Outlook keeps a mail's HTML in RTF, among parts that are marked as for RTF's readers only."""
    for item in fonts.items(group, charset):
        if isinstance(item, Word):
            muted = item.number != 0 if item.name == "htmlrtf" else muted
            yield "\n" if item.name in ("par", "line") and not muted else ""
        elif isinstance(item, str):
            yield "" if muted else item
        elif item[0].name == "htmltag":
            yield from _wrapped_html(*item, fonts, False)
        elif not item[0].optional and item[0].name not in _UNREAD:
            yield from _wrapped_html(*item, fonts, muted)


def _bright_colours(table: Group) -> Iterator[int]:
    """The numbers of those that a highlighter could have."""
    number, channels = 0, dict[str, int]()
    for item in table:
        if isinstance(item, Word):
            channels[item.name] = (item.number or 0) % 256
        elif isinstance(item, bytes) and b";" in item:
            if is_highlight(bytes(channels.get(x, 0) for x in ("red", "green", "blue")).hex()):
                yield number
            number, channels = number + item.count(b";"), {}


class _Document:
    def __init__(self, root: Group, fonts: Fonts, files: list[Member]) -> None:
        self._root, self._fonts, self._files = root, fonts, files
        self._authors = fonts.text(root.first("revtbl")).split(";")
        self._bright = set(_bright_colours(root.first("colortbl")))
        self._commenter, self._emphatic, self._has_lists = "", False, False
        self._headings = {
            Word("s", style.words["s"]): Word("outlinelevel", int(level[1]) - 1)
            for style in root.first("stylesheet").all("s")
            if (level := re.match(rb"\s*heading (\d)", style.raw, re.IGNORECASE))
        }
        self._margins, self._notes = dict[tuple[str, ...], None](), list[str]()

    def lines(self) -> list[str]:
        found = self._lines_of(self._root, self._fonts.usual)
        found += [line for margin in self._margins for line in margin]
        found += ["[Notes]", *self._notes] if self._notes else []
        if self._emphatic:
            found.append(blocks.FORMATTING)
        if self._has_lists and not any(self._root.all("listtext", "pntext")):
            found.append("[Its lists' numbers and bullets are not shown. Ask for a copy as .docx.]")
        facts = self._root.first("info").all("title", "subject", "author")
        named = (marks.labelled(fact.name.title(), self._fonts.text(fact)) for fact in facts)
        return [*found, *filter(str.strip, named)]

    def _lines_of(self, group: Group, charset: Charset) -> list[str]:
        self._read(group, charset, PLAIN, flow := Flow())
        return flow.finished()

    def _read(self, group: Group, charset: Charset, look: Look, flow: Flow) -> None:
        for item in self._fonts.items(group, charset):
            if isinstance(item, str):
                flow.runs.append((look, item))
            elif isinstance(item, Word):
                look = self._changed(look, item)
                flow.word(self._headings.get(item, item))
            elif (text := self._inner(*item, look, flow)) is not None:
                flow.runs.append((look.for_objects, text))

    def _changed(self, look: Look, word: Word) -> Look:
        name, on = word.name, word.number != 0
        self._emphatic |= on and name in ("b", "i", "ul", "cf")
        self._has_lists |= on and name == "ls"
        if name == "plain":
            return Look(address=look.address)
        if name in _SWITCHES:
            return look._replace(**{_SWITCHES[name]: on})  # type: ignore[arg-type]
        if name in _HEIGHTS:
            return look._replace(height=_HEIGHTS[name] if on else 0)
        if name == "cb" or (name == "chcbpat" and on):  # The text's ground.
            return look._replace(highlighted=word.number in self._bright)
        if name == "deleted" or (name == "revised" and not look.change):
            return look._replace(change=Change(name == "revised", "") if on else None)
        if look.change and name == ("revauth" if look.change.inserted else "revauthdel"):
            author = "".join(self._authors[word.number or 0 :][:1]).strip()
            return look._replace(change=look.change._replace(author=author))
        return look._replace(change=None) if name == "revised" and not on else look

    def _inner(self, group: Group, charset: Charset, look: Look, flow: Flow) -> str | None:
        """Reads a group into the flow, or returns the words that stand for it."""
        match name := group.name:
            case "field":
                return self._field(group, charset, look, flow)
            case "footnote":
                self._notes.append("")  # Its place is kept, since it may hold another note.
                number = len(self._notes)
                note = " ".join(self._lines_of(group, charset)).strip()
                self._notes[number - 1] = f"[^{number}]: {note}"
                return f"[^{number}]"
            case "atnauthor":
                self._commenter = self._fonts.text(group).strip()
            case "annotation":
                return marks.comment(" ".join(self._lines_of(group, charset)), self._commenter)
            case "pict":
                file = objects.picture(group, len(self._files) + 1)
                return self._named("Picture", objects.description(group, self._fonts), file)
            case "object":
                # Its result is a picture of it, or words, as for cells linked from a workbook.
                if (result := group.first("result")) and not result.first("pict"):
                    self._read(result, charset, look, flow)
                file = objects.embedded(group, len(self._files) + 1)
                return self._named("Embedded file", self._fonts.text(group.first("objclass")), file)
            case "shp" | "shpgrp" | "do":
                return self._shape(group, charset)
            case "mmath":
                return objects.equation(group, self._fonts)
            case "NeXTGraphic":
                return marks.named(
                    "Picture", group.raw.decode("latin-1"), "It lies beside this file"
                )
            case "listtext" | "pntext":
                label = self._fonts.text(group, charset).strip()
                return f"{label if any(map(str.isalnum, label)) else symbols.bullet(label)} "
            case "nesttableprops":  # The places of its cells are not those of the outer row.
                flow.word(Word("nestrow"))
            case "upr":
                self._read(group.first("ud"), charset, look, flow)
            case _ if name in _MARGINS:
                if text := self._lines_of(group, charset):
                    self._margins[f"[{_MARGINS[name]}]", *text] = None
            case _ if name in _READ or not (name in _UNREAD or group.optional):
                self._read(group, charset, look, flow)
        return None

    def _field(self, group: Group, charset: Charset, look: Look, flow: Flow) -> str | None:
        code, result = group.first("fldinst"), group.first("fldrslt")
        instruction = self._fonts.text(code, charset)
        if "FORM" in instruction:
            shown = self._fonts.text(result, charset)
            if field := objects.form_field(code, instruction, shown, self._fonts):
                return field
        if not self._fonts.text(result, charset).strip() and not result.first("pict"):
            return field_codes.without_result(instruction)
        linked = look._replace(address=field_codes.address(instruction) or look.address)
        self._read(result, charset, linked, flow)
        return None

    def _shape(self, group: Group, charset: Charset) -> str:
        own = Group(
            item for item in group if not (isinstance(item, Group) and item.name == "shprslt")
        )
        words, parts = objects.description(own, self._fonts), []
        for inner in own.all("shptxt", "dptxbxtext", "pict"):
            if inner.name == "pict":
                parts.append(
                    self._named("Picture", words, objects.picture(inner, len(self._files) + 1))
                )
            else:
                parts.append(marks.labelled("Text box", " ".join(self._lines_of(inner, charset))))
        return " ".join(parts) or marks.named("Shape", words, "Ask for a PDF to see it")

    def _named(self, kind: str, description: str, file: Member) -> str:
        self._files.append(file)
        return marks.named(kind, description, reach(file.name))
