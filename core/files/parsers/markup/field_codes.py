"""The codes of Word's fields, such as `HYPERLINK "…"`, which RTF writes in the same way."""

import re

from core.files import marks
from core.files.parsers.markup import blocks, symbols

_PAGE_NUMBERS = ("", "PAGE", "NUMPAGES", "SECTIONPAGES", "PAGEREF", "TOC", "SEQ")
_ARGUMENT = re.compile(r'(\\[flot]\s*)?(?:"([^"]*)"|([^\s"\\]\S*)|\\\w)')
_LONGEST_CODE = 300


def kind_of(code: str) -> str:
    return "".join(code.split()[:1]).upper()


def address(code: str) -> str:
    """Where the field leads, if it is a link."""
    if kind_of(code) != "HYPERLINK":
        return ""
    given = _arguments(code)
    return with_anchor(given.get("", "").replace("\\\\", "\\"), given.get("\\l", ""))


def with_anchor(address: str, anchor: str) -> str:
    """A link within the document, as from its table of contents, needs no address."""
    return f"{address}#{anchor}" if address and anchor else address


def without_result(code: str) -> str:
    """What stands for a field whose result is not stored."""
    kind, given = kind_of(code), _arguments(code)
    if kind == "SYMBOL" and re.fullmatch(r"\d{2,5}", given.get("", "")):
        return symbols.drawn(chr(int(given[""])), given.get("\\f", ""))
    if kind in _PAGE_NUMBERS:
        return ""
    return marks.named("Field code", blocks.opening(code, _LONGEST_CODE))


def _arguments(code: str) -> dict[str, str]:
    """By their switches. The main one has none."""
    found = _ARGUMENT.findall("".join(code.split(None, 1)[1:]))
    return {key.strip(): quoted or bare for key, quoted, bare in reversed(found) if quoted or bare}
