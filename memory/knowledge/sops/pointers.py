"""The few SOPs that match a request well enough to be named beside it.

BM25 only proposes candidates: among one or two SOPs it cannot tell a rare word from a common one.
Whether a candidate matches is judged on a fixed scale, which no other SOP affects.
"""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

from memory.database import Database
from memory.knowledge.sops.cache import Names, cached_sops
from memory.knowledge.sops.catalogue import Catalogue, Words
from memory.knowledge.sops.procedure import Sop
from memory.recall.inflections import Forms, flat, forms, listed, without_stems
from memory.recall.words import LONGEST_QUERY, UNSPACED_LETTERS, any_of, keywords
from memory.scope import Scope

CANDIDATES = 12
PASSAGE = 300
"""Characters that are judged together, so that a long request cannot match by scattered words."""
ENOUGH = 0.8
"""One distinctive word in a description is worth 1."""
EVERYDAY = 0.35
"""What a word that could stand in any request is worth."""
IN_NAME = 0.5
IN_BODY = 0.8
UNEXPLAINED = 0.05
"""The penalty for each word of the request that the SOP lacks."""


def pointers(db: Database, scope: Scope, person: str, request: str) -> list[Sop]:
    """At most three active SOPs, the best first."""
    catalogue = Catalogue(db)
    texts = {request[:PASSAGE], request[-PASSAGE:]}
    if len(request) > 2 * PASSAGE:
        texts |= set(_passages_naming(request, cached_sops(db, scope, person).every)[:2])
    passages = [forms(text, keywords(text)) for text in texts]
    wanted = sorted(flat(ways for passage in passages for ways in passage.values()))
    long = sorted({word[:5] for passage in passages for word in passage if len(word) > 5})
    prefixes = "".join(f' OR {{name summary}}: "{start}"*' for start in long)
    scores = {
        sop.revision: score
        for sop in catalogue.matching(scope, person, any_of(wanted) + prefixes, CANDIDATES)
        if (score := max(_score(passage, sop) for passage in passages)) >= ENOUGH
    }
    ranked = catalogue.listings(scope, person, sorted(scores, key=lambda key: -scores[key]))
    best = [sop for sop in ranked if sop.active][:3]
    return [catalogue.load(s) for s in best if scores[s.revision] > scores[best[0].revision] / 3]


def _passages_naming(request: str, names: Names) -> list[str]:
    """The passages that hold two words of one SOP's name.

    What is asked mostly stands before or after pasted material, so only these count in between.
    """
    held = defaultdict[str, list[str]](list)
    for word in keywords(request):
        for name in names.by_term.get(word, ()):
            held[name].append(word)
    partners = defaultdict[str, set[str]](set)
    for words in {tuple(words) for words in held.values() if len(words) > 1}:
        for word in words:
            partners[word] |= set(words) - {word}
    end = min(len(request), LONGEST_QUERY) if partners else 0
    starts = range(PASSAGE // 2, end, PASSAGE // 2)
    passages = {text: set(keywords(text)) for text in (request[at : at + PASSAGE] for at in starts)}
    return [text for text, words in passages.items() if any(partners[w] & words for w in words)]


def _score(wanted: Forms, sop: Words) -> float:
    name, summary, body = f" {sop.name} ", f" {sop.name} {sop.summary} ", f" {sop.body} "
    # A long description or body holds many words by chance.
    described_by = f" {without_stems(sop.name)} {without_stems(sop.summary)} "
    focus = min(1.0, (60 / described_by.count(" ")) ** 0.5)
    chance = 1 + (without_stems(sop.body).count(" ") + 2) / 400
    by_prefix = {word[:4]: word for word in described_by.split()}
    score = 0.0
    for word, ways in wanted.items():
        spaced = [f" {way} " for way in ways]
        held = any(way in summary for way in spaced)
        described = 1.0 if held else _likeness(word, by_prefix.get(word[:4], ""))
        count = max(map(body.count, spaced))
        gain = focus * described + IN_NAME * any(way in name for way in spaced)
        gain += IN_BODY * count / (count + chance) * (1 - described / 2)
        # Text without spaces yields about three pairs of characters for each word.
        score += word_weight(*ways) * gain if gain else -UNEXPLAINED / (3 if " " in word else 1)
    return score


def _likeness(word: str, other: str) -> float:
    """Endings that no stemmer took off."""
    shared = max(4 + word.isascii(), len(word) - 2, len(other) - 2)
    return 0.6 if len(word) >= shared and word[:shared] == other[:shared] else 0.0


def word_weight(word: str, *stems: str) -> float:
    """How much a keyword tells of a request, whatever else is stored."""
    if re.search("[\u3041-\u309f]", word):
        return 0.1  # Hiragana mostly spells grammar.
    if not _everyday().isdisjoint([word, *stems]) or word.isdigit() or len(word) == 1:
        return EVERYDAY
    # Outside Han, it takes several pairs of characters to spell one word.
    return 0.5 if re.search(f"[{UNSPACED_LETTERS}\u30a1-\u30fc]", word) else 1.0


@cache
def _everyday() -> set[str]:
    return listed(Path(__file__).parent / "everyday_words.txt")
