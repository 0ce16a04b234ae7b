"""Stacked fractions, whose two numbers would otherwise read as one."""

from bisect import bisect_left
from dataclasses import replace
from itertools import groupby

from core.files import marks
from core.files.parsers.pdf.geometry import Box
from core.files.parsers.pdf.glyphs import Glyph

_LONGEST = 16


def with_fractions(glyphs: list[Glyph], rules: list[Box]) -> list[Glyph]:
    """Each fraction becomes one glyph, on the level of the line that it stands in."""
    if not (bars := sorted((r.bottom, r.left, r.right) for r in rules if r.width > r.height)):
        return glyphs
    runs = list[list[Glyph]]()
    for run in (list(same) for _, same in groupby(glyphs, lambda glyph: glyph.y)):
        if runs and (fraction := _fraction(runs[-1], run, bars)):
            runs[-1] = [fraction]
        else:
            runs.append(run)
    return [glyph for run in runs for glyph in run]


def _fraction(
    above: list[Glyph], below: list[Glyph], bars: list[tuple[float, float, float]]
) -> Glyph | None:
    size, sides = above[0].style.size, [(run[0].left, run[-1].right) for run in (above, below)]
    centred = abs(sum(sides[0]) - sum(sides[1])) < 0.4 * size
    if (
        not centred
        or max(len(above), len(below)) > _LONGEST
        or above[0].y - below[0].y > 2.2 * size
    ):
        return None
    start, end = min(left for left, _ in sides), max(right for _, right in sides)
    # An underline lies closer to its words than a bar does.
    low, high = (bisect_left(bars, (y,)) for y in (below[0].y + size / 2, above[0].y - size / 5))
    for y, left, right in bars[low:high][:50]:
        if max(abs(left - start), abs(right - end)) < 0.3 * size:
            top, bottom = ("".join(glyph.text for glyph in run) for run in (above, below))
            text = marks.equation(f"\\frac{{{top}}}{{{bottom}}}")
            style = replace(above[0].style, size=max(size, (above[0].y - below[0].y) / 1.4))
            return replace(above[0], text=text, left=left, right=right, y=y - size / 3, style=style)
    return None
