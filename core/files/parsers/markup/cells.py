"""A table's cells, which may show more than their values, and a row of them as a line."""

import re
from collections.abc import Iterable

from core.files import marks

_LINK_FORMULA = re.compile(r'HYPERLINK\(\s*"([^"]+)"\s*[,;)]', re.IGNORECASE)


class TextCell(str):
    """A cell that is stored as text, whatever it looks like."""

    __slots__ = ()


class MarkedCell(str):
    """A cell that shows more than a script would get from it, such as a link or a unit."""

    shown: str


class MarkedTextCell(MarkedCell, TextCell):
    pass


def shown(cell: str) -> str:
    return cell.shown if isinstance(cell, MarkedCell) else cell


def showing(cell: str, text: str) -> str:
    """The same value, which is shown as `text`."""
    if text == shown(cell):
        return cell
    marked = MarkedTextCell(cell) if isinstance(cell, TextCell) else MarkedCell(cell)
    marked.shown = text
    return marked


def linked(cell: str, address: str) -> str:
    return showing(cell, marks.link(shown(cell), address)) if address else cell


def formula_link(formula: str) -> str:
    """The address in a formula that makes a link, or an empty string."""
    return link[1] if (link := _LINK_FORMULA.match(formula)) else ""


def row_line(cells: Iterable[str]) -> str:
    """A table's row on one line."""
    texts = [" ".join(shown(cell).replace("|", "\\|").splitlines()).strip() for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    return " | ".join(texts)
