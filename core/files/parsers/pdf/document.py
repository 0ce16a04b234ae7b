"""A PDF's text, page by page, and its members: each page as a picture, and its attachments."""

import io
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import cache, partial

import pypdfium2 as pdfium
from pypdfium2 import raw

from core.files import marks
from core.files.errors import FileError
from core.files.parsers.markup.blocks import NO_EMPHASIS
from core.files.parsers.members import Member, attachment, distinct, label, reach
from core.files.parsers.pdf import forms, native
from core.files.parsers.pdf.annotations import attached_file, pinned_files
from core.files.parsers.pdf.glyphs import HYPHEN
from core.files.parsers.pdf.page import EMPHASIS, page_lines, rejoined

_CAREFUL_SECONDS = 25
"""After this, the rest is read as bare text, which is some thirty times as quick."""
_SHORT_SIDE, _MOST_PIXELS = 1200, 60_000_000


def lines(data: bytes) -> Iterator[str]:
    document, deadline = _open(data), time.monotonic() + _CAREFUL_SECONDS
    layers, emphatic = cache(partial(_layers, data)), ""

    def layers_off() -> set[str]:
        return {name for name, on in layers() if not on}

    yield from _attachments(_embedded(document))
    yield from forms.xfa_lines(document)
    for index in range(count := len(document)):
        printed = native.string(raw.FPDF_GetPageLabel, document, index)
        numbered = f", numbered {printed}" if printed not in ("", str(index + 1)) else ""
        yield f"[Page {index + 1} of {count}{numbered}]"
        see = f"See it with {reach(_page_name(index))}"
        try:
            with closing(document[index]) as page:
                careful = partial(page_lines, page, index + 1, layers_off, see)
                text = _text(page, careful if time.monotonic() < deadline else None, see)
                emphatic = emphatic or (see if EMPHASIS in text else "")
                yield from (line for line in text if line != EMPHASIS)
                yield from _attachments(pinned_files(page, index + 1))
        except pdfium.PdfiumError:
            yield "[This page is damaged. Ask for another copy.]"
    if emphatic:
        yield marks.named(NO_EMPHASIS, reach=emphatic)
    if layers.cache_info().currsize or b"/OCProperties" in data:
        yield marks.labelled("Layers", "; ".join(n if on else f"{n} (off)" for n, on in layers()))
    yield from _closing(document)


def members(data: bytes) -> Iterator[Member]:
    document = _open(data)
    for index in range(len(document)):
        yield Member(_page_name(index), partial(_picture, document, index))
    yield from distinct(_embedded(document))
    for index in range(len(document)):
        with suppress(pdfium.PdfiumError), closing(document[index]) as page:
            yield from list(distinct(pinned_files(page, index + 1)))


def _text(page: pdfium.PdfPage, careful: Callable[[], Iterator[str]] | None, see: str) -> list[str]:
    why = "the file is so long"
    if careful:
        try:
            return list(careful())
        except (ArithmeticError, ValueError):  # One odd page must not cost the others.
            why = "its layout cannot be worked out"
    bare = page.get_textpage().get_text_range().replace("\ufffe", HYPHEN)
    return [f"[Bare text only, since {why}. {see}]", rejoined(bare)]


def _open(data: bytes) -> pdfium.PdfDocument:
    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise FileError(
                "It is an encrypted PDF that needs a password. Ask for an unlocked copy, or for "
                "the password and open it with code_run."
            ) from None
        raise FileError("It is a damaged or incomplete PDF. Ask for another copy.") from None
    document.init_forms()  # This build of PDFium has no engine for a form's scripts.
    return document


def _page_name(index: int) -> str:
    return f"page-{index + 1}.png"


def _picture(document: pdfium.PdfDocument, index: int) -> bytes:
    page = document[index]
    width, height = page.get_size()
    scale = min(_SHORT_SIDE / min(width, height), (_MOST_PIXELS / (width * height)) ** 0.5)
    page.render(scale).to_pil().save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()


def _embedded(document: pdfium.PdfDocument) -> Iterator[Member]:
    for index in range(document.count_attachments()):
        yield attached_file(document.get_attachment(index))
    for name, packet in forms.xfa_packets(document):
        if name in ("template", ""):
            yield attachment("form.xml", packet, attached=False)


def _attachments(files: Iterator[Member]) -> Iterator[str]:
    for file in distinct(files):
        yield marks.named("Attachment", label(file), f"Read it with {reach(file.name)}")


def _layers(data: bytes) -> list[tuple[str, bool]]:
    """Each one's name, and whether it is on as the file opens. PDFium does not tell."""
    from pypdf import PdfReader

    try:
        layers: native.Handle = PdfReader(io.BytesIO(data)).root_object["/OCProperties"]
        view = {key: value.get_object() for key, value in layers["/D"].items()}
        on, off = view.get("/ON", []), view.get("/OFF", [])
        usual = view.get("/BaseState") != "/OFF"
        return [(str(g["/Name"]), g not in off and (usual or g in on)) for g in layers["/OCGs"]]
    except Exception:  # pypdf opens fewer damaged files. How the page looks still tells.
        return []


def _closing(document: pdfium.PdfDocument) -> Iterator[str]:
    for index in range(raw.FPDF_GetSignatureCount(document)):
        signature = raw.FPDF_GetSignatureObject(document, index)
        when = native.string(raw.FPDFSignatureObj_GetTime, signature, codec="ascii")
        why = native.string(raw.FPDFSignatureObj_GetReason, signature)
        yield marks.named("Digital signature, not verified", f"{when.removeprefix('D:')} {why}")
    if raw.FPDFDoc_GetJavaScriptActionCount(document) > 0:
        yield "[It holds scripts, which were not run. code_run and pypdf show them.]"
    for number, bookmark in enumerate(document.get_toc()):
        place = bookmark.get_dest()
        page = place.get_index() if place else None
        title = marks.link(bookmark.get_title(), "" if page is None else f"page {page + 1}")
        if not number:
            yield "[Bookmarks]"
        yield f"{'  ' * bookmark.level}{title}"
    keys = ("Title", "Author", "Subject", "Keywords")
    facts = {key: native.string(raw.FPDF_GetMetaText, document, key.encode()) for key in keys}
    yield from (marks.labelled(key, value) for key, value in facts.items() if value.strip())
