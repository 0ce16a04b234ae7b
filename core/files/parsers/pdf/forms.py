"""The fields of a form, of both kinds that PDF has."""

import ctypes
import io
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError

import pypdfium2 as pdfium
from pypdfium2 import raw

from core.files import marks
from core.files.parsers.markup import blocks, tree
from core.files.parsers.pdf import native


def field(form: native.Handle, widget: native.Handle) -> str:
    def get(function: native.Handle) -> str:
        return native.string(function, form, widget)

    def key(name: bytes) -> str:
        return native.string(raw.FPDFAnnot_GetStringValue, widget, name)

    kind = raw.FPDFAnnot_GetFormFieldType(form, widget) if form else -1
    if kind < 0:  # Merging files often leaves their fields in no form.
        return marks.field(key(b"TU") or key(b"T"), key(b"V") or key(b"AS"))
    name, label = get(raw.FPDFAnnot_GetFormFieldName), get(raw.FPDFAnnot_GetFormFieldAlternateName)
    name = f"{name} ({label})" if label and label != name else name
    value = get(raw.FPDFAnnot_GetFormFieldValue)
    match kind:
        case raw.FPDF_FORMFIELD_PUSHBUTTON:
            return marks.named("Button", name)
        case raw.FPDF_FORMFIELD_CHECKBOX | raw.FPDF_FORMFIELD_RADIOBUTTON:
            state, choice = key(b"AS"), get(raw.FPDFAnnot_GetFormFieldExportValue)
            ticked = (
                state != "Off"
                if state
                else value not in ("", "Off") and choice in (value, "", "Yes")
            )
            value = marks.checkbox(ticked)
            if kind == raw.FPDF_FORMFIELD_RADIOBUTTON:
                value += f" {choice}"
        case raw.FPDF_FORMFIELD_COMBOBOX | raw.FPDF_FORMFIELD_LISTBOX:
            count = raw.FPDFAnnot_GetOptionCount(form, widget)
            options = [
                native.string(raw.FPDFAnnot_GetOptionLabel, form, widget, n) for n in range(count)
            ]
            chosen = [
                o for n, o in enumerate(options) if raw.FPDFAnnot_IsOptionSelected(form, widget, n)
            ]
            return blocks.choice(name, ", ".join(chosen) or value, options)
        case raw.FPDF_FORMFIELD_SIGNATURE:
            signed = raw.FPDFAnnot_HasKey(widget, b"V")
            value = "signed digitally, not verified here" if signed else "(not signed)"
        case raw.FPDF_FORMFIELD_TEXTFIELD if not value and _draws_text(widget):
            value = "(no stored value, but the page's picture may show one)"
    return marks.field(name, " ".join(value.splitlines()))


def _draws_text(widget: native.Handle) -> bool:
    count = raw.FPDFAnnot_GetObjectCount(widget)
    parts = (raw.FPDFAnnot_GetObject(widget, index) for index in range(count))
    return any(raw.FPDFPageObj_GetType(part) == raw.FPDF_PAGEOBJ_TEXT for part in parts)


def xfa_lines(document: pdfium.PdfDocument) -> Iterator[str]:
    """Such a form keeps its answers in XML, and its pages may only ask for another viewer."""
    if not (packets := dict(xfa_packets(document))):
        return
    yield "[An XFA form. Its pages may not show it, so its answers come first.]"
    try:
        root = tree.parsed(io.BytesIO(packets.get("datasets") or b"".join(packets.values())))
    except ParseError:
        yield "[The answers cannot be read. Open the form with code_run and pypdf.]"
        return
    for data in root.iter("data"):
        yield from _answers(data, "")


def xfa_packets(document: pdfium.PdfDocument) -> Iterator[tuple[str, bytes]]:
    for index in range(raw.FPDF_GetXFAPacketCount(document)):
        raw.FPDF_GetXFAPacketContent(document, index, None, 0, size := ctypes.c_ulong())
        buffer = ctypes.create_string_buffer(size.value)
        raw.FPDF_GetXFAPacketContent(document, index, buffer, size.value, size)
        yield native.string(raw.FPDF_GetXFAPacketName, document, index, codec="utf-8"), buffer.raw


def _answers(group: Element, path: str) -> Iterator[str]:
    for element in group:
        if len(element) and element[0].tag != "body":
            yield from _answers(element, f"{path}{element.tag}.")
        else:
            yield marks.field(path + element.tag, tree.words(element))
