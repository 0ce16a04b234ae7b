"""Measures text as chat platforms do, and finds where to cut it."""

import re
import unicodedata
from collections.abc import Sequence

BREAKS = ("\n\n", "\n", ". ", "。", " ")
FLAG_HALVES = "".join(map(chr, range(0x1F1E6, 0x1F200)))
CLINGING = re.compile("[\u200c\u200d\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]")


def units(text: str) -> int:
    """Its length in UTF-16, where an emoji counts twice."""
    return len(text.encode("utf-16-le")) // 2


def best_break(text: str, room: int, breaks: Sequence[str] = BREAKS) -> int:
    """The best place to end a part that has room for so many characters."""
    if len(text) <= room:
        return len(text)
    for separator in breaks:
        if (at := text.rfind(separator, room // 2, room)) >= 0:
            return at + len(separator)
    return next((at for at in range(room, room // 2, -1) if _between_characters(text, at)), room)


def _between_characters(text: str, at: int) -> bool:
    """False inside an accented letter, a joined emoji or a flag."""
    if text[at] in FLAG_HALVES and (at - len(text[:at].rstrip(FLAG_HALVES))) % 2:
        return False
    clings = unicodedata.category(text[at]).startswith("M") or CLINGING.match(text[at])
    return not clings and text[at - 1] != "\u200d"
