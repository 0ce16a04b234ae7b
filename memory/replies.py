"""The short replies of each language, from replies.toml: yes, no, stop and "that is wrong"."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from memory.patterns import lazy_regex
from memory.recall.words import UNSPACED, normalized

_DECORATION = lazy_regex(r"(?:[\s,.!*_¡。、،۔।\ufe0f\U0001f3fb-\U0001f3ff]|:skin-tone-\d:)+")
"""Punctuation, emphasis and an emoji's variants. No question mark is among them."""
_OPTIONAL = lazy_regex("[\u064b-\u0652\u0307\u200e\u200f]")
"""Arabic vowels, the dot that a Turkish İ leaves in lower case, and marks of direction."""
_UNSPACED = lazy_regex(f"[{UNSPACED}]")


@dataclass(frozen=True)
class Replies:
    yes: frozenset[str] = frozenset()
    doubtful: frozenset[str] = frozenset()
    polite: frozenset[str] = frozenset()
    thanks: frozenset[str] = frozenset()
    no: frozenset[str] = frozenset()
    wrong: frozenset[str] = frozenset()
    not_yes: frozenset[str] = frozenset()


def plain(text: str) -> str:
    """Its words in lower case. Accents stay, since they tell one language's word from another's."""
    text = _OPTIONAL.sub("", normalized("NFKC", text).lower()).replace("’", "'")
    return _DECORATION.sub(" ", _UNSPACED.sub(r" \g<0> ", text)).strip()


@cache
def by_language() -> dict[str, Replies]:
    table = tomllib.loads((Path(__file__).parent / "replies.toml").read_text("utf-8"))
    return {
        name: Replies(**{kind: frozenset(map(plain, row[kind].split(","))) for kind in row})
        for name, row in table.items()
    }


def readings(said: str, phrases: Iterable[str]) -> set[frozenset[str]]:
    """Each set of these phrases that makes up the whole of a short, plain text."""
    words, known = said.split(), set(phrases)
    upto: list[set[frozenset[str]]] = [{frozenset()}]
    for end in range(1, len(words) + 1):
        last = ((start, " ".join(words[start:end])) for start in range(end) if upto[start])
        upto.append(
            {r | {phrase} for start, phrase in last if phrase in known for r in upto[start]}
        )
    return upto[-1]
