"""Tells the Office and OpenDocument formats apart, and names those that cannot be read."""

from collections.abc import Iterator
from zipfile import BadZipFile

from core.files import kinds
from core.files.errors import FileError
from core.files.parsers import opendocument, word
from core.files.parsers.package import Package, tag

_ENCRYPTED = "It is encrypted with a password. Ask for a copy saved without one."
_LEGACY = {
    "__substg1.0_": ("an Outlook message (.msg)", ".eml or PDF"),
    "WordDocument": ("a legacy Word file (.doc)", ".docx"),
    "PowerPoint Document": ("a legacy PowerPoint file (.ppt)", ".pptx"),
    "Workbook": ("a legacy Excel file (.xls)", ".xlsx"),
}


def lines(data: bytes) -> Iterator[str]:
    if kinds.is_compound(data):
        raise FileError(_why_not(data))
    try:
        package = Package(data)
    except BadZipFile:
        raise FileError(
            "It is a damaged or incomplete Office file or zip archive. Ask for another copy."
        ) from None
    if "META-INF/manifest.xml" in package and "mimetype" in package:
        if b"encryption-data" in package.open("META-INF/manifest.xml").read():
            raise FileError(_ENCRYPTED)
        return opendocument.lines(package)
    for part in package.related("", "officeDocument"):
        if part.endswith(".bin"):
            raise FileError(_convert("a binary Excel file (.xlsb)", ".xlsx"))
        match tag(root := package.xml(part)):
            case "workbook":
                from core.files.parsers import workbook

                return workbook.lines(package, part, root)
            case "document":
                return word.document_lines(package, part, root)
            case "presentation":
                return word.slide_lines(package, part, root)
    return iter(["[A zip archive. Unpack it with code_run to read these files.]", *package.names])


def _why_not(data: bytes) -> str:
    if "EncryptedPackage".encode("utf-16-le") in data:
        return _ENCRYPTED
    found = (kind for stream, kind in _LEGACY.items() if stream.encode("utf-16-le") in data)
    return _convert(*next(found, ("a legacy Office file (.xls or .doc)", ".xlsx or .docx")))


def _convert(kind: str, modern: str) -> str:
    return f"It is {kind}. Convert it with code_run, or ask for a copy saved as {modern}."
