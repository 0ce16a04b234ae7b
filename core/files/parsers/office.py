"""Tells the Office and OpenDocument formats apart, and names those that cannot be read."""

from collections.abc import Iterator

from core.files import kinds
from core.files.errors import FileError
from core.files.parsers.members import reach
from core.files.parsers.package import ENCRYPTED, Package
from core.files.parsers.sheets.sheet import Workbook

_LEGACY = {
    "__substg1.0_": ("an Outlook message (.msg) that is damaged or unusual", ".eml or PDF"),
    "WordDocument": ("a legacy Word file (.doc)", ".docx"),
    "PowerPoint Document": ("a legacy PowerPoint file (.ppt)", ".pptx"),
    "Workbook": ("a legacy Excel file (.xls) that is damaged or unusual", ".xlsx"),
}


def lines(data: bytes) -> Iterator[str]:
    content = opened(data)
    return content.lines() if isinstance(content, Workbook) else content


def opened(data: bytes) -> Workbook | Iterator[str]:
    """A workbook, or the lines of any other document. Only the reader that is needed is loaded."""
    if kinds.is_compound(data):
        from core.files.parsers.sheets import xls

        if (book := xls.workbook(data)) is None:
            raise FileError(_why_not(data))
        return book
    package = Package(data)
    if "META-INF/manifest.xml" in package and "mimetype" in package:
        from core.files.parsers.odf import document, spreadsheet

        if b"encryption-data" in package.open("META-INF/manifest.xml").read():
            raise FileError(ENCRYPTED)
        is_sheet = b"spreadsheet" in package.open("mimetype").read(100)
        return spreadsheet.workbook(package) if is_sheet else document.lines(package)
    return _office_open_xml(package)


def _office_open_xml(package: Package) -> Workbook | Iterator[str]:
    for part in package.related("", "officeDocument"):
        if part.endswith(".bin"):
            raise FileError(_convert("a binary Excel file (.xlsb)", ".xlsx"))
        match (root := package.main_xml(part)).tag:
            case "workbook":
                from core.files.parsers.ooxml.excel import workbook

                return workbook.workbook(package, part, root)
            case "document":
                from core.files.parsers.ooxml.word import document

                return document.lines(package, part, root)
            case "presentation":
                from core.files.parsers.ooxml import slides

                return slides.lines(package, part, root)
    return iter([f"[A zip of parts. Read one with {reach('NAME')}]", *package.names])


def _why_not(data: bytes) -> str:
    if "EncryptedPackage".encode("utf-16-le") in data:
        return ENCRYPTED
    found = (kind for stream, kind in _LEGACY.items() if stream.encode("utf-16-le") in data)
    return _convert(*next(found, ("a legacy Office file (.xls or .doc)", ".xlsx or .docx")))


def _convert(kind: str, modern: str) -> str:
    return f"It is {kind}. Convert it with code_run, or ask for a copy saved as {modern}."
