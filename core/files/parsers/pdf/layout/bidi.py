"""Right-to-left text: from the order in which glyphs stand on the page to that of reading.

A PDF keeps only places, so this undoes what the Unicode bidirectional algorithm did to the line.
"""

import re
import unicodedata
from bisect import bisect_right
from dataclasses import replace
from itertools import groupby, pairwise

from core.files.parsers.pdf.glyphs import Glyph

RIGHT_TO_LEFT = re.compile("[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff]")
_CLASSES = {"L": "L", "R": "R", "AL": "R", "EN": "9", "AN": "9", "CS": ",", "ES": "-", "ET": "$"}
# After Arabic letters, a sign or a dash does not hold to its digits as it does after Hebrew ones.
_FORWARD = re.compile(r"9*L(?:[^R]*[L9])?|\$?9+(?:[,-]9+)*\$?|.")
_FORWARD_IN_ARABIC = re.compile(r"9*L(?:[^R]*[L9])?|9+(?:,9+)*|.")
_BACKWARD = re.compile(r"R(?:[^L]*R)?|.")
_PAIRS = {side: pair for pair in ("()", "[]", "{}") for side in pair}


def leads(text: str) -> bool:
    """Whether most of its letters run from right to left."""
    return 2 * len(RIGHT_TO_LEFT.findall(text)) > sum(map(str.isalpha, text))


def as_seen(drawn: list[Glyph]) -> list[Glyph]:
    """From left to right, with each ligature and each letter's vowel signs as one glyph."""
    groups = [list(same) for _, same in groupby(drawn, lambda glyph: (glyph.left, glyph.right))]
    letters, signs = list[Glyph](), list[Glyph]()
    for at, group in enumerate(groups):
        texts = [glyph.text for glyph in group]
        if len(texts) > 1 and RIGHT_TO_LEFT.match(texts[0]) and _runs_leftward(groups, at):
            texts.reverse()  # PDFium has turned the word round, and the ligature's letters with it.
        whole = replace(group[0], text="".join(sorted(texts, key=_is_sign)))
        (signs if _is_sign(whole.text) else letters).append(whole)
    letters.sort(key=lambda glyph: glyph.middle)
    lefts = [glyph.left for glyph in letters]
    for sign in signs if letters else ():
        at = max(bisect_right(lefts, sign.middle) - 1, 0)
        if sign.middle > letters[at].right and at + 1 < len(letters):
            at += 1
            lefts[at] = letters[at].left = min(sign.left, letters[at].left)
        letters[at].text += sign.text
    # A joined letter's box may be narrower than it is, so the file's own spaces count for more.
    spaces = sorted(g.space for g in drawn if g.space is not None and not g.style.angle)
    for before, glyph in pairwise(letters):
        stored = bisect_right(spaces, before.middle) < bisect_right(spaces, glyph.middle)
        least = 0.5 if spaces and not {"L", "9"} & {_class(before), _class(glyph)} else 0.15
        glyph.spaced = stored or glyph.left - before.right > least * glyph.style.size
    return letters or signs


def as_read(seen: list[Glyph], leftward: bool) -> list[Glyph]:
    """Spaces come back as glyphs of their own."""
    glyphs = list[Glyph]()
    for glyph in seen:
        if glyph.spaced and glyphs:
            shared = tuple(mark for mark in glyph.marks if mark in glyphs[-1].marks)
            glyphs.append(replace(glyph, text=" ", spaced=False, marks=shared))
        glyphs.append(replace(glyph, spaced=False))
    classes = "".join(map(_class, glyphs))
    spans = [(0, len(glyphs))] if leftward else [m.span() for m in _BACKWARD.finditer(classes)]
    arabic = any(unicodedata.bidirectional(glyph.text[0]) == "AL" for glyph in glyphs)
    read = list[Glyph]()
    for span in spans:
        runs = list((_FORWARD_IN_ARABIC if arabic else _FORWARD).finditer(classes, *span))
        read += [glyph for run in reversed(runs) for glyph in glyphs[run.start() : run.end()]]
    _face_brackets(read)
    return read


def _runs_leftward(groups: list[list[Glyph]], at: int) -> bool:
    here = groups[at][0]
    steps = [here.left - groups[at - 1][0].left] if at else []
    steps += [groups[at + 1][0].left - here.left] if at + 1 < len(groups) else []
    return min(steps, key=abs, default=-1) < 0


def _class(glyph: Glyph) -> str:
    return _CLASSES.get(unicodedata.bidirectional(glyph.text[0]), " ")


def _is_sign(text: str) -> bool:
    return unicodedata.category(text[0]) == "Mn"


def _face_brackets(glyphs: list[Glyph]) -> None:
    """Some files store a bracket as it looks and some as it means, so its neighbours decide."""
    texts = [" ", *(glyph.text for glyph in glyphs), " "]
    for before, glyph, after in zip(texts, glyphs, texts[2:], strict=False):
        if pair := _PAIRS.get(glyph.text):
            if before == " " and after != " ":
                glyph.text = pair[0]
            elif before != " " and not after.isalnum():
                glyph.text = pair[1]
