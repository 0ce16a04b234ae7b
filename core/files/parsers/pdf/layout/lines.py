"""Glyphs gathered into lines, and a line's pieces as marked text."""

from collections import Counter
from dataclasses import dataclass
from itertools import groupby

from core.files import marks
from core.files.parsers.pdf.glyphs import FIRST_LEFTWARD, FIRST_WIDE, Glyph
from core.files.parsers.pdf.layout import bidi

_GAP = 0.9
"""In ems: wider than a space in justified text, and no wider than the gutter between columns."""


@dataclass
class Piece:
    """Glyphs with no wide gap among them: a cell, or a line of one column."""

    glyphs: list[Glyph]
    left: float
    right: float
    plain: str

    @classmethod
    def of(cls, glyphs: list[Glyph]) -> "Piece":
        left, right = min(g.left for g in glyphs), max(g.right for g in glyphs)
        return cls(glyphs, left, right, "".join([glyph.text for glyph in glyphs]))

    def text(self, leftward: bool) -> str:
        glyphs = self.glyphs
        if len(glyphs) > 1 and bidi.RIGHT_TO_LEFT.search(self.plain):
            letters = list(filter(str.isalpha, self.plain))
            at_an_end = bool(bidi.RIGHT_TO_LEFT.search("".join(letters[:1] + letters[-1:])))
            glyphs = bidi.as_read(glyphs, (leftward and at_an_end) or bidi.leads(self.plain))
        return _marked(glyphs, 0).strip()


@dataclass
class Line:
    pieces: list[Piece]
    """From left to right."""
    y: float
    size: float
    angle: int
    vertical: bool = False

    @property
    def left(self) -> float:
        return self.pieces[0].left

    @property
    def right(self) -> float:
        return self.pieces[-1].right


def lines_of(glyphs: list[Glyph]) -> list[Line]:
    """In the order in which they are drawn."""
    found, run, vertical = list[Line](), list[Glyph](), False
    for glyph in glyphs:
        if not run:
            base = glyph
        elif (vertical or len(run) == 1) and _is_below(run[-1], glyph):
            vertical = True
        elif vertical or not _is_beside(base, run[-1], glyph):
            found.append(_line(run, vertical))
            run, vertical, base = [], False, glyph
        elif glyph.style.size > base.style.size * 1.05 or abs(glyph.y - base.y) < 1:
            base = glyph
        run.append(glyph)
    return [*found, _line(run, vertical)] if run else found


def _is_beside(base: Glyph, last: Glyph, glyph: Glyph) -> bool:
    if glyph.y == base.y:
        return glyph.style.angle == base.style.angle
    size = max(base.style.size, glyph.style.size)
    leeway = 0.62 if abs(glyph.left - last.right) < size else 0.4
    return glyph.style.angle == base.style.angle and abs(glyph.y - base.y) < size * leeway


def _is_below(last: Glyph, glyph: Glyph) -> bool:
    """As in Chinese and Japanese that run down the page."""
    size = last.style.size
    wide = last.text >= FIRST_WIDE and glyph.text >= FIRST_WIDE
    return (
        wide
        and abs(glyph.left - last.left) < 0.7 * size
        and 0.3 * size < last.y - glyph.y < 1.7 * size
    )


def _line(glyphs: list[Glyph], vertical: bool) -> Line:
    first = glyphs[0]
    if vertical:
        return Line([Piece.of(glyphs)], first.y, first.style.size, first.style.angle, True)
    if bidi.RIGHT_TO_LEFT.search("".join([glyph.text for glyph in glyphs])):
        glyphs = bidi.as_seen(glyphs)
    runs, end = list[list[Glyph]](), 0.0
    for glyph in glyphs:
        gap, size = glyph.left - end, glyph.style.size
        if not runs or gap > _GAP * size or gap < -3 * size:
            runs.append([])
        elif gap > 0.25 * size and glyph.y != runs[-1][-1].y and glyph.text < FIRST_LEFTWARD:
            glyph.spaced = True
        runs[-1].append(glyph)
        end = glyph.right
    bases = [_mark_scripts(run) for run in runs]
    base = max(zip(map(len, runs), bases, strict=True), key=lambda pair: pair[0])[1]
    pieces = sorted(map(Piece.of, runs), key=lambda piece: piece.left)
    return Line(pieces, base.y, base.style.size, base.style.angle)


def _mark_scripts(glyphs: list[Glyph]) -> Glyph:
    """Marks what is raised or lowered, and returns a glyph that is neither."""
    if len({glyph.y for glyph in glyphs}) == 1 or glyphs[0].style.unpainted:
        return glyphs[0]
    largest = max(glyph.style.size for glyph in glyphs)
    full = [glyph for glyph in glyphs if glyph.style.size > 0.9 * largest]
    level = Counter(glyph.y for glyph in full).most_common(1)[0][0]
    base = next(glyph for glyph in full if glyph.y == level)
    for glyph in glyphs:
        em = base.style.size or 1
        rise, scale = (glyph.y - base.y) / em, glyph.style.size / em
        up, down = (0.15, -0.07) if scale < 0.9 else (0.22, -0.18)
        if not down < rise < up and 0.4 < scale < 1.1 and not "\u0300" <= glyph.text < "\u0370":
            glyph.marks = (marks.raised if rise > 0 else marks.lowered,)
        elif not 0.4 < scale < 0.9:
            base = glyph
    return base


def _marked(glyphs: list[Glyph], depth: int) -> str:
    """A glyph's last mark is the outermost."""
    parts = []
    for outer, run in groupby(glyphs, lambda glyph: glyph.marks[::-1][depth : depth + 1]):
        if outer:
            parts.append(outer[0](_marked(list(run), depth + 1)))
        else:
            parts += [f" {glyph.text}" if glyph.spaced else glyph.text for glyph in run]
    return "".join(parts)
