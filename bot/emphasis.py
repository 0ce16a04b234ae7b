"""Emphasis beside punctuation, in scripts that put no space after it.

CommonMark takes the last asterisks of `**结论：**仓库` for text, since they stand between a
punctuation mark and a letter. Any invisible letter-like character on their inner side mends that.
"""

import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from bot.markdown import TangledError, parse
from memory.patterns import lazy_regex
from memory.recall.words import UNSPACED

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_CJK = lazy_regex(f"[{UNSPACED}\u3001-\u303f\u30fb\uff01-\uff9f]")
_DELIMITER = lazy_regex(r"(?<=[^\s*~\\])(?:\*++|~~++)(?=[^\s*~])")
_NUMBER = lazy_regex("\ufdd0(\\d+)\ufdd0")
_EMPHASIS = ("strong", "em", "s")


def mended(parser: "MarkdownIt", source: str, filler: str) -> str:
    """The source with `filler` wherever that lets emphasis open or close. Code never gets one."""
    if source.isascii() or not _CJK.search(source) or "\ufdd0" in source:
        return source
    numbers = itertools.count()

    def numbered(run: re.Match[str]) -> str:
        before, after = source[run.start() - 1], source[run.end()]
        if _is_punctuation(before) == _is_punctuation(after) or not _CJK.search(before + after):
            return run[0]
        number = f"\ufdd0{next(numbers)}\ufdd0"
        return number + run[0] if _is_punctuation(before) else run[0] + number

    # Number each possible place, and let the parser say which end up just inside an emphasis.
    if (trial := _DELIMITER.sub(numbered, source)) == source:
        return source
    try:
        needed = set(_inside_emphasis(parse(parser, trial)))
    except TangledError:
        return source
    return _NUMBER.sub(lambda number: filler if number[1] in needed else "", trial)


def _inside_emphasis(tokens: Sequence["Token"]) -> Iterator[str]:
    for block in tokens:
        for left, right in itertools.pairwise(block.children or ()):
            if left.tag in _EMPHASIS and left.nesting > 0 and right.content.startswith("\ufdd0"):
                yield from _NUMBER.findall(right.content)[:1]
            if right.tag in _EMPHASIS and right.nesting < 0 and left.content.endswith("\ufdd0"):
                yield from _NUMBER.findall(left.content)[-1:]


def _is_punctuation(sign: str) -> bool:
    return unicodedata.category(sign)[0] in "PS"
