"""How alike two requests are: the share of their words' weight that they have in common."""

import math
import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from memory.knowledge.sops.pointers import word_weight
from memory.precedents.requests import Request
from memory.recall.inflections import MARK, forms, listed, plain_forms
from memory.recall.words import keywords

Terms = Mapping[str, float]
"""A request's terms, each with what it is worth before its rarity is known."""

ENOUGH = 0.42
"""The likeness from which two requests count as the same job."""
LEAST_SHARED = 1.3
"""One telling word is worth 1, and is never enough."""
IN_FILE_NAME = 0.7
UNSEEN = 0.4
"""The share of its weight that a word keeps if no earlier request had it."""
BY_ATTACHMENTS = (0.9, 0.75, 1.0)
"""What is left of the likeness if neither request came with a file, if one did, and if both did."""
_HAS_FILES = "+"
_IMAGINED_TASKS = 50
"""Added to a scope's own, since among a few tasks no word can be told to be common."""
_HEAD, _TAIL, _MOST_FILES = 500, 200, 5
_LEAST_BEGINNING = 3

_HERE = Path(__file__).parent
_SYNONYMS = {
    word: group[0]
    for group in map(keywords, re.split("[,\n]", (_HERE / "synonyms.txt").read_text("utf-8")))
    for word in group
}


def terms_of(request: Request) -> Terms:
    """Dates and numbers are left out, since they are what changes from one time to the next."""
    terms = {_HAS_FILES: 0.0} if request.files else {}
    for term, worth, _ in _words(request):
        terms[term] = max(terms.get(term, 0), worth)
    return terms


def beginnings(request: Request) -> dict[str, set[str]]:
    """How the other forms of each term begin, in any language that the request may be in."""
    return {
        term: {_cut(way.strip(MARK)) for way in ways if len(way.strip(MARK)) >= _LEAST_BEGINNING}
        for term, _, ways in _words(request)
        if len(ways) > 1
    }


def rarity(holders: int, tasks: int) -> float:
    """The weight of a term that so many of a scope's tasks hold."""
    return math.log((tasks + _IMAGINED_TASKS) / max(holders, 1)) * (1 if holders else UNSEEN)


def likeness(new: Terms, old: Terms, rarities: Mapping[str, float]) -> float:
    """From 0, for too little in common, to 1, for the same words."""
    shared = {term: max(new[term], old[term]) for term in new.keys() & old.keys()}
    if sum(shared.values()) < LEAST_SHARED:
        return 0

    def weight(terms: Terms) -> float:
        return sum(shared.get(term, worth) * rarities[term] for term, worth in terms.items())

    share = weight(shared) / math.sqrt(weight(new) * weight(old))
    return share * BY_ATTACHMENTS[(_HAS_FILES in new) + (_HAS_FILES in old)]


def _words(request: Request) -> Iterator[tuple[str, float, tuple[str, ...]]]:
    """Each telling word's term, worth and forms."""
    text = request.text
    if len(text) > _HEAD + _TAIL:
        text = f"{text[:_HEAD]} {text[-_TAIL:]}"  # What lies between is mostly pasted material.
    names = " ".join(name.rsplit(".", 1)[0] for name in request.files[:_MOST_FILES])
    stems = plain_forms(text)
    for words, share in ((re.sub(r"\d+", " ", names), IN_FILE_NAME), (text, 1)):
        for word, ways in forms(words, keywords(words)).items():
            if len(word) > 1 and _incidental().isdisjoint(ways) and not re.match(r"[a-z]?\d", word):
                stem = stems.get(word, "")
                term = _SYNONYMS.get(word) or (stem if len(stem) >= _LEAST_BEGINNING else word)
                yield _cut(term), share * _worth(*ways), ways


def _cut(word: str) -> str:
    """A word's beginning stands for it, which also joins what no stemmer does."""
    return word[: 6 if word.isascii() else 4]


def _worth(word: str, *stems: str) -> float:
    # A pair of characters overlaps its neighbours, so several of them spell one word.
    return min(word_weight(word), 0.7) if " " in word else word_weight(word, *stems)


@cache
def _incidental() -> set[str]:
    return listed(_HERE / "incidental_words.txt")
