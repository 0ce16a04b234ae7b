"""What lies on top of a page: links, comments, markup, stamps, fields and pinned files."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import pypdfium2 as pdfium
from pypdfium2 import raw

from core.files import marks
from core.files.parsers.members import Member, attachment
from core.files.parsers.pdf import forms, native
from core.files.parsers.pdf.geometry import Box
from core.files.parsers.pdf.glyphs import Mark

_MARKUP: dict[int, Mark] = {
    raw.FPDF_ANNOT_HIGHLIGHT: marks.highlighted,
    raw.FPDF_ANNOT_STRIKEOUT: marks.struck,
    raw.FPDF_ANNOT_UNDERLINE: partial(marks.labelled, "underlined"),
    raw.FPDF_ANNOT_SQUIGGLY: partial(marks.labelled, "underlined"),
    raw.FPDF_ANNOT_REDACT: partial(marks.labelled, "marked for redaction"),
}
_MEDIA = (
    raw.FPDF_ANNOT_SOUND,
    raw.FPDF_ANNOT_MOVIE,
    raw.FPDF_ANNOT_SCREEN,
    raw.FPDF_ANNOT_RICHMEDIA,
    raw.FPDF_ANNOT_THREED,
)
_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW


@dataclass(frozen=True)
class Markup:
    """Changes the meaning of the words under it."""

    boxes: tuple[Box, ...]
    mark: Mark
    alone: str
    """What is said if there are none."""
    comment: str = ""


@dataclass(frozen=True)
class Placed:
    """Words that belong where they stand."""

    box: Box
    text: str


@dataclass(frozen=True)
class Remark:
    text: str
    visual: bool = False


Annotation = Markup | Placed | Remark


def annotations(page: pdfium.PdfPage, number: int) -> Iterator[Annotation]:
    for note in _each(page):
        if found := _annotation(page.pdf, note, number):
            yield found


def pinned_files(page: pdfium.PdfPage, number: int) -> Iterator[Member]:
    for note in _each(page):
        if raw.FPDFAnnot_GetSubtype(note) == raw.FPDF_ANNOT_FILEATTACHMENT and (
            handle := raw.FPDFAnnot_GetFileAttachment(note)
        ):
            yield attached_file(pdfium.PdfAttachment(handle, page.pdf), f"page-{number}-")


def attached_file(file: pdfium.PdfAttachment, prefix: str = "") -> Member:
    name, data = file.get_name(), b""
    with suppress(UnicodeError):  # PDFium takes a name in the older of two entries for Latin-1.
        name = name.encode("latin-1").decode("utf-16" if name.startswith("þÿ") else "utf-8")
    with suppress(pdfium.PdfiumError):  # It may be only the name of a file elsewhere.
        data = bytes(file.get_data())
    return attachment(prefix + name, data)


def _each(page: pdfium.PdfPage) -> Iterator[native.Handle]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        if note := raw.FPDFPage_GetAnnot(page, index):
            yield note
            raw.FPDFPage_CloseAnnot(note)


def _annotation(document: pdfium.PdfDocument, note: native.Handle, page: int) -> Annotation | None:
    kind, box = raw.FPDFAnnot_GetSubtype(note), native.rectangle(raw.FPDFAnnot_GetRect, note)
    key = partial(native.string, raw.FPDFAnnot_GetStringValue, note)
    words, author = " ".join((key(b"Contents") or _untagged(key(b"RC"))).split()), key(b"T")
    shown = marks.hidden if raw.FPDFAnnot_GetFlags(note) & _UNSEEN else str
    comment = marks.comment(words, author)
    if raw.FPDFAnnot_HasKey(note, b"IRT"):
        comment = marks.labelled(marks.by("Reply", author), words or key(b"State"))
    match kind:
        case raw.FPDF_ANNOT_POPUP:
            return None
        case raw.FPDF_ANNOT_WIDGET:
            return Placed(box, shown(forms.field(document.formenv and document.formenv.raw, note)))
        case raw.FPDF_ANNOT_LINK:
            target = _target(document, raw.FPDFAnnot_GetLink(note))
            if target == f"page {page}":
                return None
            alone = "" if target.startswith("page ") else marks.labelled("Link", target)
            return Markup(_quads(note) or (box,), partial(marks.link, address=target), alone)
        case raw.FPDF_ANNOT_FREETEXT if words:
            written = marks.labelled(marks.by("Written on the page", author), words)
            return Placed(box, shown(written))
        case raw.FPDF_ANNOT_CARET if words:
            return Placed(box, shown(marks.inserted(words, author)))
        case raw.FPDF_ANNOT_TEXT | raw.FPDF_ANNOT_FILEATTACHMENT:
            return Remark(shown(comment))
        case raw.FPDF_ANNOT_STAMP:
            stamp = marks.named(marks.by("Stamp", author), f"{key(b'Name')} {words}")
            return Remark(shown(stamp), True)
    if mark := _MARKUP.get(kind):
        return Markup(_quads(note) or (box,), mark, mark("a part with no text"), comment)
    if kind in _MEDIA:
        return Remark(marks.named("Sound, video or a 3D model", words, "Extract it with code_run"))
    return Remark(shown(marks.named(marks.by("Drawn on the page", author), words)), True)


def _untagged(markup: str) -> str:
    if not markup:
        return ""
    from selectolax.lexbor import LexborHTMLParser

    return LexborHTMLParser(markup).text(separator=" ")


def _quads(note: native.Handle) -> tuple[Box, ...]:
    boxes, q = [], raw.FS_QUADPOINTSF()
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(note)):
        raw.FPDFAnnot_GetAttachmentPoints(note, index, q)
        boxes.append(Box.around((q.x1, q.y1), (q.x2, q.y2), (q.x3, q.y3), (q.x4, q.y4)))
    return tuple(boxes)


def _target(document: pdfium.PdfDocument, link: native.Handle) -> str:
    action = raw.FPDFLink_GetAction(link)
    match raw.FPDFAction_GetType(action):
        case raw.PDFACTION_URI:
            return native.string(raw.FPDFAction_GetURIPath, document, action, codec="utf-8")
        case raw.PDFACTION_LAUNCH | raw.PDFACTION_REMOTEGOTO:
            return native.string(raw.FPDFAction_GetFilePath, action, codec="utf-8")
    place = raw.FPDFLink_GetDest(document, link)
    index = raw.FPDFDest_GetDestPageIndex(document, place) if place else -1
    return f"page {index + 1}" if index >= 0 else ""
