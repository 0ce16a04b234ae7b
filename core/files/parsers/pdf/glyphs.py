"""A page's characters, each with its place and size."""

import ctypes
import math
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

import pypdfium2 as pdfium
from pypdfium2 import raw

from core.files.parsers.markup import symbols
from core.files.parsers.pdf import native
from core.files.parsers.pdf.geometry import Box, turn

Mark = Callable[[str], str]
HYPHEN = "\x02"
"""What PDFium leaves for a hyphen at the end of a line."""
FIRST_LEFTWARD, FIRST_WIDE = "\u0590", "\u2e80"
"""Where Hebrew and Arabic begin in Unicode, and where Chinese and Japanese do."""

_MATHS = re.compile(r"CM(MI|EX)|Math|MT-?Extra|MTEX", re.IGNORECASE)
# Ligatures, Arabic letters in their joined shapes, and radicals that stand in for their characters.
_SHAPES = re.compile("[\u2f00-\u2fdf\ufb00-\ufdff\ufe70-\ufefc]")
_UNKNOWN = re.compile("[\0\x01\x03-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_EMPHATIC = re.compile("Bold|Italic|Oblique|CMBX|CMTI")
_SYMBOL_FONT = re.compile("Symbol|W[a-z]+dings")


@dataclass(frozen=True, slots=True)
class Style:
    size: float
    angle: int = 0
    handle: int = 0
    """The address of its text object."""
    unpainted: bool = False
    pale: bool = False
    embedded: bool = False
    maths: bool = False
    emphatic: bool = False
    """Bold, italic or coloured."""
    symbols: str = ""
    """The name of its font, if that is one of symbols."""


@dataclass(slots=True)
class Glyph:
    """Its place is given as if the page were turned to make it level."""

    text: str
    left: float
    right: float
    y: float
    style: Style
    spaced: bool = False
    """A space comes before it."""
    marks: tuple[Mark, ...] = ()
    space: float | None = None
    """Where that space stands, if the file itself has one."""

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2


def glyphs(page: pdfium.PdfPage) -> tuple[list[Glyph], int]:
    """In the order in which they are drawn; and how many stand for no known character."""
    owner = page.get_textpage()
    text, found, styles = owner.raw, list[Glyph](), dict[int, tuple[Style, bool]]()
    box, x, y = raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    spaced, unknown, high, space = False, 0, "", None
    plain = max(owner.get_text_range(), default="") < FIRST_LEFTWARD
    for index in range(raw.FPDFText_CountChars(text)):
        code = raw.FPDFText_GetUnicode(text, index)
        character = HYPHEN if code == 0xFFFE else chr(min(code, 0x10FFFF))
        if character.isspace():
            spaced = spaced or character not in "\r\n"
            if not plain and not raw.FPDFText_IsGenerated(text, index):
                raw.FPDFText_GetLooseCharBox(text, index, box)
                space = (box.left + box.right) / 2 if box.right - box.left > 0.01 else None
            continue
        if 0xD800 <= code < 0xDC00:
            high = character
            continue
        if 0xDC00 <= code < 0xE000:
            pair = (high + character).encode("utf-16", "surrogatepass")
            character = pair.decode("utf-16", "replace")
        raw.FPDFText_GetLooseCharBox(text, index, box)
        raw.FPDFText_GetCharOrigin(text, index, x, y)
        drawn = raw.FPDFText_GetTextObject(text, index)
        if (key := native.address(drawn)) not in styles:
            doubtful = raw.FPDFText_HasUnicodeMapError(text, index) == 1
            styles[key] = _style(text, index, drawn, box), doubtful
        style, doubtful = styles[key]
        if not " " < character <= "~":
            if style.symbols and 0xF020 <= code < 0xF100:
                character = symbols.drawn(character, style.symbols).strip()
            elif _UNKNOWN.match(character):
                character, doubtful = "\ufffd", True
            elif _SHAPES.match(character):
                character = unicodedata.normalize("NFKC", character).strip()
        unknown += doubtful
        left, right, level = box.left, box.right, y.value
        if style.angle:
            left, _, right, _ = Box(left, box.bottom, right, box.top).turned(style.angle)
            level = turn(x.value, level, style.angle)[1]
        if character:
            found.append(Glyph(character, left, right, level, style, spaced, (), space))
        spaced, space = False, None
    owner.close()
    return found, unknown


def _style(text: native.Handle, index: int, drawn: native.Handle, box: raw.FS_RECTF) -> Style:
    raw.FPDFText_GetMatrix(text, index, matrix := raw.FS_MATRIX())
    nominal = raw.FPDFText_GetFontSize(text, index)
    mirrored = matrix.a < 0 < matrix.d
    angle = math.degrees(math.atan2(matrix.b, matrix.a)) + 180 * (mirrored != (nominal < 0))
    angle = 0 if abs((angle + 180) % 360 - 180) < 3 else round(angle) % 360
    size = abs(nominal) * math.hypot(matrix.c, matrix.d)
    height = Box(box.left, box.bottom, box.right, box.top).turned(angle).height
    mode = raw.FPDFTextObj_GetTextRenderMode(drawn)
    *fill, opacity = native.colour(raw.FPDFPageObj_GetFillColor, drawn)
    font = raw.FPDFTextObj_GetFont(drawn)
    name = ctypes.create_string_buffer(128)
    raw.FPDFFont_GetBaseFontName(font, name, len(name))
    symbolic = _SYMBOL_FONT.search(called := name.value.decode("latin-1"))
    return Style(
        size if size > height / 4 else height,  # A font of drawn glyphs may have any unit.
        angle,
        native.address(drawn),
        unpainted=mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE or not (opacity or mode),
        pale=min(fill) > 200 or opacity < 50 or mode == raw.FPDF_TEXTRENDERMODE_CLIP,
        embedded=raw.FPDFFont_GetIsEmbedded(font) == 1,
        maths=bool(_MATHS.search(called)),
        emphatic=bool(_EMPHATIC.search(called)) or max(fill) - min(fill) > 60,
        symbols=symbolic[0] if symbolic else "",
    )
