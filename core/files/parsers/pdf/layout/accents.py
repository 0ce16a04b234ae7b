"""Accents that are drawn as glyphs of their own, as TeX draws them, put back on their letters."""

import unicodedata

from core.files.parsers.pdf.glyphs import Glyph

_COMBINING = {
    "`": "\u0300", "´": "\u0301", "ˆ": "\u0302", "˜": "\u0303", "¯": "\u0304", "˘": "\u0306",
    "˙": "\u0307", "¨": "\u0308", "˚": "\u030a", "˝": "\u030b", "ˇ": "\u030c", "¸": "\u0327",
    "˛": "\u0328",
}  # fmt: skip
_FARTHEST = 150
"""In glyphs. PDFium may put a capital's accent after the rest of its line."""


def with_accents(glyphs: list[Glyph]) -> list[Glyph]:
    kept = []
    for at, glyph in enumerate(glyphs):
        near = glyphs[max(at - _FARTHEST, 0) : at + 3] if glyph.text in _COMBINING else ()
        if (letter := next((each for each in near if _bears(each, glyph)), None)) is None:
            kept.append(glyph)
            continue
        dotted = letter.text.replace("ı", "i")
        letter.text = unicodedata.normalize("NFC", dotted + _COMBINING[glyph.text])
        if glyphs[at + 1 : at + 2] == [letter]:
            letter.spaced = glyph.spaced
    return kept


def _bears(letter: Glyph, accent: Glyph) -> bool:
    return (
        letter.left < accent.middle < letter.right
        and abs(accent.y - letter.y) < 0.5 * letter.style.size
        and letter.text.isalpha()
        and letter.text not in _COMBINING
    )
