"""RTF's paragraphs and tables, gathered as their words come."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from core.files.parsers.markup import blocks
from core.files.parsers.markup.runs import PLAIN, Run, joined
from core.files.parsers.rtf.groups import Word

_LEEWAY = 60
"""In twentieths of a point: edges that are this close are the same."""


class _Place(NamedTuple):
    """What a row's definition says of one of its cells."""

    right: int
    merged_with_above: bool


_Row = tuple[list[str], list[_Place]]


class Flow:
    """The body's, or a note's."""

    def __init__(self) -> None:
        self.runs = list[Run]()
        self.in_table, self.heading = False, 0
        self._lines, self._cells, self._rows = list[str](), list[str](), list[_Row]()
        self._places, self._merged = list[_Place](), False

    def word(self, word: Word) -> None:
        match word.name:
            case "pard":
                self.in_table, self.heading = False, 0
            case "intbl":
                self.in_table = True
            case "outlinelevel" if (word.number or 0) < 9:
                self.heading = (word.number or 0) + 1
            case "par" | "line" | "sect" | "page" | "column" if self.in_table or self._cells:
                self.runs.append((PLAIN, " "))
            case "par" | "line" | "sect" | "page" | "column":
                self._end_paragraph()
            case "nestcell" | "nestrow":
                self.runs.append((PLAIN, ", " if word.name == "nestcell" else "; "))
            case "trowd":
                self._places = []
            case "clvmrg":
                self._merged = True
            case "cellx":
                self._places.append(_Place(word.number or 0, self._merged))
                self._merged = False
            case "cell":
                self._cells.append(joined(self.runs))
                self.runs = []
            case "row":
                self._rows.append((self._cells, self._places))
                self._cells = []

    def finished(self) -> list[str]:
        if self._cells:
            self.word(Word("row"))
        self._end_paragraph()
        return self._lines

    def _end_paragraph(self) -> None:
        if self._rows:
            self._lines += blocks.table(_aligned(self._rows))
        if text := joined(self.runs).rstrip():
            self._lines.append(f"{'#' * self.heading} {text}" if self.heading > 0 else text)
        self.runs, self._rows = [], []


def _aligned(rows: list[_Row]) -> Iterator[list[str]]:
    """RTF has no columns, so the row with the most cells gives them to those with wider ones."""
    edges = sorted(place.right for place in max((places for _, places in rows), key=len))
    above = list[str]()
    for texts, places in rows:
        if len(places) != len(texts):
            yield (above := texts)
            continue
        cells = list[str]()
        for text, place in zip(texts, places, strict=True):
            if place.merged_with_above and not text.strip():
                cells += above[len(cells) : len(cells) + 1] or [""]
            else:
                cells.append(text)
            if len(places) < len(edges):
                end = bisect_right(edges, place.right + _LEEWAY)
                cells += [""] * min(end - len(cells), blocks.WIDEST_SPAN)
        yield (above := cells)
