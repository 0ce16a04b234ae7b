"""What a workbook holds beside its cells, in the same words for every format."""

import re

from core.files import marks
from core.files.parsers.markup.blocks import listed


def comment(place: str, text: str, author: str = "") -> str:
    """Excel also writes the author's name at the start of the text."""
    by = f"{author}: " if author.strip() and not text.startswith(f"{author}:") else ""
    return f"[Comment on {place}] {by}{' '.join(text.split())}"


def merged(ranges: list[str]) -> list[str]:
    return [f"[Merged cells: {listed(ranges)}]"] if ranges else []


def conditional_formats(ranges: list[str]) -> list[str]:
    reach = "Read them with code_run."
    return [marks.named("Conditional formats", listed(ranges), reach)] if ranges else []


def sparklines(cells_and_sources: list[tuple[str | None, str | None]]) -> list[str]:
    places = [f"{cell} of {source}" for cell, source in cells_and_sources]
    return [marks.named("Sparklines", listed(places))] if places else []


def named_ranges(definitions: list[str]) -> list[str]:
    return [marks.named("Named ranges", listed(definitions, "; "))] if definitions else []


def pivot_table(name: str, place: str) -> str:
    return marks.named("Pivot table", f"{name} in {place}, as last refreshed")


def margin_text(stored: str) -> str:
    """The words of a page's header or footer, without Excel's codes for fonts and page numbers."""
    codes = r'&(?:"[^"]*"|K[0-9A-Fa-f+-]{6}|\d+|[A-Z]|(&))'
    text = " ".join(re.sub(codes, lambda code: code[1] or " ", stored).split())
    return "" if text.lower() in ("page", "page of", "/") else text
