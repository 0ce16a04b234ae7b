"""One page's text, with a word on all that the text cannot show."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

import pypdfium2 as pdfium

from core.files import marks
from core.files.parsers.pdf import visibility
from core.files.parsers.pdf.annotations import Markup, Placed, Remark, annotations
from core.files.parsers.pdf.geometry import Box, turn
from core.files.parsers.pdf.glyphs import HYPHEN, Glyph, Style, glyphs
from core.files.parsers.pdf.graphics import Graphics, descriptions, graphics
from core.files.parsers.pdf.layout import bidi, order
from core.files.parsers.pdf.layout.accents import with_accents
from core.files.parsers.pdf.layout.fractions import with_fractions
from core.files.parsers.pdf.layout.lines import Line, Piece, lines_of

EMPHASIS = "\0"
"""In place of a line: the page has emphasis, which the document names once for all its pages."""
_SPLIT_WORD = re.compile(r"(?<![\w/@.-])([^\W\d_]+)\x02([^\W\d_]+)(?![\w/@-]|\.\w)")
_NEAR = 20_000
"""More than a real page holds."""


def page_lines(
    page: pdfium.PdfPage, number: int, layers_off: Callable[[], set[str]], see: str
) -> Iterator[str]:
    """`see` is the sentence that offers the page as a picture."""
    (found, unknown), drawn = glyphs(page), graphics(page)
    notes = list(annotations(page, number))
    lines = lines_of(with_fractions(with_accents(found), drawn.rules))
    area = page.get_width() * page.get_height()
    covered = sum(box.width * box.height for box in drawn.pictures) > 0.5 * area
    recognised = covered and 2 * sum(glyph.style.unpainted for glyph in found) > len(found)
    leftward = bidi.leads("".join([glyph.text for glyph in found]))
    visibility.mark_hidden(page, lines, drawn, layers_off() if drawn.layers else set(), recognised)
    index = _Index(lines)
    index.apply(Markup(tuple(drawn.markers), marks.highlighted, ""))
    emphatic = any(glyph.style.emphatic for glyph in found)
    remarks = [index.apply(note) for note in notes if isinstance(note, Markup)]
    placed = [note for note in notes if isinstance(note, Placed)]
    angles = Counter(glyph.style.angle for glyph in found) or Counter([0])
    for angle, _ in angles.most_common():
        level = [line for line in lines if line.angle == angle]
        rules = [rule.turned(angle) for rule in drawn.rules] if angle % 90 == 0 else []
        emphatic |= visibility.mark_ruled(level, rules)
        level = order.ordered(level, rules, leftward)
        while placed:
            _place(level, placed.pop(0), angle)
        yield from rejoined("\n".join(order.texts(level, rules, leftward))).splitlines()
    yield from filter(None, [*remarks, *(n.text for n in notes if isinstance(n, Remark))])
    if emphatic:
        yield EMPHASIS

    unshown = _unshown(drawn, index, found, unknown)
    if recognised:
        yield f"[A scan. Its text was recognised by a machine, and may be wrong. {see}]"
    elif not found:
        yield f"[No text: this page is scanned, drawn or blank. {see}]"
    elif unshown or any(isinstance(note, Remark) and note.visual for note in notes):
        yield from (marks.named("Figure", words) for words in descriptions(page))
        yield marks.named("Not shown", ", ".join(unshown) or "marks on the page", see)


def rejoined(text: str) -> str:
    """A split word loses its hyphen. A code, an address or a known compound keeps it."""

    def join(word: re.Match[str]) -> str:
        compound = f"{word[1]}-{word[2]}"
        known = compound in text[max(word.start() - _NEAR, 0) : word.end() + _NEAR]
        return word[1] + word[2] if word[2].islower() and not known else compound

    text = re.sub(rf"{HYPHEN}\n(?=\w)", HYPHEN, text)
    return _SPLIT_WORD.sub(join, text).replace(HYPHEN, "-")


class _Index:
    """Finds the glyphs in a box without a walk through the whole page."""

    def __init__(self, lines: list[Line]) -> None:
        level = (line for line in lines if not line.angle and not line.vertical)
        self._level = sorted(level, key=lambda line: line.y + 0.3 * line.size)
        self._heights = [line.y + 0.3 * line.size for line in self._level]
        self._others = [line for line in lines if line.angle or line.vertical]

    def under(self, box: Box) -> Iterator[Glyph]:
        low, high = bisect_left(self._heights, box.bottom), bisect_right(self._heights, box.top)
        for line in self._level[low:high]:
            for piece in (p for p in line.pieces if p.left < box.right and p.right > box.left):
                yield from (g for g in piece.glyphs if box.left <= g.middle <= box.right)
        for line in self._others:
            for glyph in (glyph for piece in line.pieces for glyph in piece.glyphs):
                if box.holds(*turn(glyph.middle, glyph.y + 0.3 * line.size, -line.angle)):
                    yield glyph

    def apply(self, markup: Markup) -> str:
        """Marks the words, and returns what is left to say after the page's text."""
        under = [glyph for box in markup.boxes for glyph in self.under(box)]
        for glyph in under:
            if markup.mark not in glyph.marks and len(glyph.marks) < 8:
                glyph.marks += (markup.mark,)
        if not under:
            return f"{markup.alone} {markup.comment}".strip()
        quoted = Piece.of([replace(glyph, marks=()) for glyph in under[:60]])
        return markup.comment and f"On “{quoted.text(False)}”: {markup.comment}"


def _place(lines: list[Line], note: Placed, angle: int) -> None:
    box = note.box.turned(angle)
    glyph = Glyph(note.text or " ", box.left, box.right, box.bottom, Style(10, angle))
    order.add(lines, Line([Piece.of([glyph])], box.bottom, 10, angle), box)


def _unshown(drawn: Graphics, index: _Index, found: list[Glyph], unknown: int) -> list[str]:
    count = len(drawn.pictures)
    bars = drawn.drawn or any(next(index.under(box), None) is None for box in drawn.boxes[:300])
    things = {
        "a picture" if count == 1 else f"{count} pictures": count,
        "drawings or shapes": bars,
        "the layout of equations": any(
            g.style.maths and (g.text.isalpha() or g.text in "∑∏∫√") for g in found
        ),
        f"the true letters of {unknown} characters whose font does not give them": unknown,
    }
    return [name for name, present in things.items() if present]
