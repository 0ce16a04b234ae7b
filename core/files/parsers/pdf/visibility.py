"""Which of a page's words its reader does not see, or sees struck out."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise

import pypdfium2 as pdfium

from core.files import marks
from core.files.parsers.pdf.geometry import Box, turn
from core.files.parsers.pdf.glyphs import FIRST_WIDE, Glyph
from core.files.parsers.pdf.graphics import Graphics
from core.files.parsers.pdf.layout.lines import Line

_SMALLEST, _FAINTEST, _MOST_PIXELS = 1.5, 12, 2_000_000


def mark_ruled(lines: list[Line], rules: list[Box]) -> bool:
    """Marks what is struck in lines of one angle, and tells whether anything is underlined."""
    underlined = False
    level = sorted(((r.bottom + r.top) / 2, r.left, r.right) for r in rules if r.width > r.height)
    for line in lines if level else ():
        low, high = (bisect_left(level, (line.y + n * line.size,)) for n in (-0.2, 0.55))
        glyphs, reach = [g for piece in line.pieces for g in piece.glyphs], 1.5 * line.size
        for y, left, right in level[low:high][:200]:
            if left < line.left - reach or right > line.right + reach:
                continue  # It is a chart's or a table's.
            underlined |= y < line.y and right - left > 0.7 * line.size
            for glyph in glyphs:
                high_enough = y > glyph.y + 0.16 * glyph.style.size and "\\frac" not in glyph.text
                crossed = high_enough and left < glyph.middle < right
                if crossed and marks.struck not in glyph.marks:
                    glyph.marks += (marks.struck,)
            if y < line.y + 0.1 * line.size and right - left < 0.7 * line.size:
                _add_underscore(glyphs, left, right)
    return underlined


def _add_underscore(glyphs: list[Glyph], left: float, right: float) -> None:
    """TeX draws one as a rule."""
    for before, after in pairwise(glyphs):
        if left - 2 < before.right <= left + 0.5 and right - 0.5 <= after.left < right + 2:
            before.text, after.spaced = f"{before.text}_", False


def mark_hidden(
    page: pdfium.PdfPage, lines: list[Line], drawn: Graphics, off: set[str], scanned: bool
) -> None:
    """A scan's recognised text is unpainted too, but stands for the words in the picture."""
    sheet, words = Box(*page.get_bbox()), list(_words(lines))
    doubtful = drawn.may_cover or drawn.layers or any(word[0].style.pale for word in words)
    view = _View(page, sheet) if doubtful and words and not scanned else None
    unseen = False
    for word in words:
        style, box = word[0].style, _box(word)
        if (
            (style.unpainted and not scanned)
            or style.size < _SMALLEST
            or off & drawn.layers.get(style.handle, set())
            or _is_patched(box, drawn.ranks.get(style.handle, 0), drawn.patches)
            or box.right < sheet.left or box.left > sheet.right
            or box.top < sheet.bottom or box.bottom > sheet.top
        ):  # fmt: skip
            unseen = True
        elif view and _would_show(word):
            # An `I` may fill its whole box, so a word that narrow is judged with its margins.
            unseen = view.is_blank(box, margin=word[-1].right - word[0].left < 0.45 * style.size)
        else:
            unseen = unseen and bool(view) and word[0].spaced and not word[0].text.isalnum()
        for glyph in word if unseen else ():
            glyph.marks += (marks.hidden,)


class _View:
    """The page as it looks, which settles white on white, and text under a box or a picture."""

    def __init__(self, page: pdfium.PdfPage, sheet: Box) -> None:
        self._sheet = sheet
        self._scale = min(1, (_MOST_PIXELS / max(sheet.width * sheet.height, 1)) ** 0.5)
        back = -page.get_rotation() % 360
        drawn = page.render(self._scale, back, draw_annots=False, may_draw_forms=False)
        self._picture = drawn.to_pil()

    def is_blank(self, box: Box, margin: bool) -> bool:
        left, top = self._sheet.left, self._sheet.top
        sides = (box.left - left, top - box.top, box.right - left, top - box.bottom)
        a, b, c, d = (round(side * self._scale) for side in sides)
        if margin:
            a, b, c, d = a - 1, b - 1, c + 1, d + 1
        if c - a < 2 or d - b < 2:
            return False
        bands = self._picture.crop((a, b, c, d)).getextrema()
        return all(high - low < _FAINTEST for low, high in bands)


def _is_patched(box: Box, rank: int, patches: list[tuple[int, Box]]) -> bool:
    """Other words may have been written over it, so the page need not look blank there."""
    return any(
        later > rank and patch.holds(box.left, box.bottom) and patch.holds(box.right, box.top)
        for later, patch in patches
    )


def _words(lines: list[Line]) -> Iterator[list[Glyph]]:
    for piece in (piece for line in lines for piece in line.pieces):
        word = piece.glyphs[:1]
        for glyph in piece.glyphs[1:]:
            last, style = word[-1].style, glyph.style
            alike = style is last or (
                (style.pale, style.unpainted) == (last.pale, last.unpainted)
                and glyph.left >= word[-1].left
            )
            if glyph.spaced or not alike or glyph.text >= FIRST_WIDE:
                yield word
                word = []
            word.append(glyph)
        yield word


def _box(word: list[Glyph]) -> Box:
    """The height of its small letters, on the page as it is stored."""
    first, style = word[0], word[0].style
    inset = min(1.0, (word[-1].right - first.left) / 8)
    corners = [(first.left + inset, first.y), (word[-1].right - inset, first.y + 0.55 * style.size)]
    return Box.around(*(turn(*at, -style.angle) for at in corners) if style.angle else corners)


def _would_show(word: list[Glyph]) -> bool:
    """Not a mere sign, nor in a script for which this machine may have no font."""
    first = word[0]
    return any(g.text.isalnum() for g in word) and (first.style.embedded or first.text < "\u0250")
