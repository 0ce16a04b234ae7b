"""Text as search sees it: folded, split and stemmed, the same way for an index and a query."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import Literal

import Stemmer  # type: ignore[import-not-found]

from memory.codec import storable

LONGEST_QUERY = 20_000
"""How many characters of a query are read."""

_HERE = Path(__file__).parent
_english, _others = (_HERE / "stop_words.txt").read_text("utf-8").split("\n\n")
ENGLISH_STOP_WORDS = frozenset(_english.split())
_STOP_WORDS = ENGLISH_STOP_WORDS.union(_others.split())
_HAN = "\u3400-\u9fff\U00020000-\U0003134f"
# Thai and Lao, Myanmar, Khmer, the Tai scripts, Balinese and Javanese.
UNSPACED_LETTERS = (
    "\u0e01-\u0edf\u1000-\u103f\u1050-\u108f\u1780-\u17d3\u1950-\u19c9\u1a20-\u1a7c"
    "\u1b00-\u1b4c\ua980-\ua9c0"
)
# Kana, Bopomofo, Yi and Hangul too: each character is a term, so that any substring is a phrase.
UNSPACED = (
    f"{_HAN}{UNSPACED_LETTERS}\u3005\u3041-\u30fa\u30fc\u3105-\u312f\ua000-\ua48c\uac00-\ud7a3"
)
_RUN = re.compile(f"[{UNSPACED}]+")
_COMPOUND = re.compile(r"(?<![a-z0-9])[a-z0-9]+(?:[-_./:@\\]+[a-z0-9]+)+")
_HUMP = re.compile(r"[A-Z](?<=[a-z][A-Z])[a-z]+")
_ACCENT = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u00ad\ufe00-\ufe0f]")
_MARKS = re.compile(r"((?:[^\w\s\0-\x7f]|[\uff9e\uff9f]){32})")
_PLAIN = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}
_stemmer = Stemmer.Stemmer("english", 0)
# Irregular and British forms, each followed by its plain form. A stemmer cannot join these.
_pairs = _stemmer.stemWords(re.findall(r"\w+", (_HERE / "word_forms.txt").read_text("utf-8")))
_FORMS = dict(zip(_pairs[::2], _pairs[1::2], strict=True))


def normalized(form: Literal["NFC", "NFKC", "NFKD"], text: str) -> str:
    """Python sorts a run of combining marks in quadratic time, so a long run goes in pieces."""
    if text.isascii():
        return text
    return "".join(unicodedata.normalize(form, piece) for piece in _MARKS.split(text))


def fold(text: str) -> str:
    """Lower case, without accents."""
    if text.isascii():
        return text.lower()
    text = _ACCENT.sub("", normalized("NFKD", storable(text)).casefold())
    for letter, plain in _PLAIN.items():
        text = text.replace(letter, plain)
    return normalized("NFC", text)


def terms(text: str) -> str:
    """What an index holds for a text. The humps of camelCase names follow at the end."""
    return _stems(_words(" ".join([text, *_HUMP.findall(text)])))


def keywords(text: str) -> list[str]:
    """The distinct terms and phrases that carry a text's meaning, in order."""
    text = fold(text[:LONGEST_QUERY])
    found = _stems([w for w in _words(_RUN.sub(" ", text)) if w not in _STOP_WORDS]).split()
    for run in _RUN.findall(text):
        found += [f"{a} {b}" for a, b in pairwise(run) if not {a, b} <= _STOP_WORDS] or run[:1]
    return list(dict.fromkeys(found))


def phrases(query: str) -> list[str]:
    """What to search for: the keywords, and paths and identifiers whole, so those rank first."""
    text = fold(query[:LONGEST_QUERY])
    found = keywords(text) or terms(text).split()
    found += [terms(whole[:200]) for whole in _COMPOUND.findall(text)]
    for run in _RUN.findall(text):
        # A short run is one word. In a sentence, a single Han character may be a word too.
        sentence = [sign for sign in re.findall(f"[{_HAN}]", run) if sign not in _STOP_WORDS]
        found += sentence if len(run) > 4 else [" ".join(run)]
    return list(dict.fromkeys(found))


def any_of(wanted: Iterable[str]) -> str:
    """An FTS5 query. Terms hold only letters and digits, so nothing in them is an operator."""
    return " OR ".join(f'"{phrase}"' for phrase in wanted) or '""'


def excerpt(text: str, wanted: list[str], width: int = 300) -> str:
    """One line of about `width` characters, from where most of the phrases stand together."""
    text = " ".join(text.split())
    if len(text) <= width:
        return text
    by_first_term: dict[str, list[str]] = {}
    for phrase in wanted:
        by_first_term.setdefault(phrase.partition(" ")[0], []).append(phrase)

    def matches(start: int) -> int:
        window = f" {terms(text[start : start + width // 2])} "
        possible = (each for term in set(window.split()) for each in by_first_term.get(term, ()))
        return sum(f" {phrase} " in window for phrase in possible)

    start = max(0, max(range(0, len(text), width // 4), key=matches) - width // 4)
    before, after = "…" if start else "", "…" if start + width < len(text) else ""
    return before + text[start : start + width] + after


class _Spelling(dict[int, str]):
    """A table for str.translate that folds and splits in one pass. It fills as characters come."""

    def __missing__(self, code: int) -> str:
        kept = (c if unicodedata.category(c)[0] in "LMN" else " " for c in fold(chr(code)))
        self[code] = "".join(f" {c} " if _RUN.match(c) else c for c in kept)
        return self[code]


class _Letters(dict[int, str]):
    """A table for str.translate that keeps only the letters of scripts with spaces."""

    def __missing__(self, code: int) -> str:
        sign = chr(code)
        kept = unicodedata.category(sign)[0] in "LM" and not _RUN.match(sign)
        # An accent that is still apart is optional, as the vowels of Arabic are.
        self[code] = "" if _ACCENT.match(sign) else sign if kept else " "
        return self[code]


_SPELLING, _LETTERS = _Spelling(), _Letters()


def spelled(text: str) -> list[str]:
    """A text's words as a stemmer needs them: in lower case, with their accents."""
    return normalized("NFC", text).lower().translate(_LETTERS).split()


def _words(text: str) -> list[str]:
    # NFKC is slow, and only the voicing marks of half-width kana need it across characters.
    form: Literal["NFC", "NFKC"] = "NFKC" if "\uff9e" in text or "\uff9f" in text else "NFC"
    return normalized(form, text).translate(_SPELLING).split()


def _stems(words: list[str]) -> str:
    distinct = list(set(words))
    stems = _stemmer.stemWords(distinct)
    stem_of: dict[str, str] = dict(zip(distinct, map(_FORMS.get, stems, stems), strict=True))
    return " ".join(map(stem_of.__getitem__, words))
