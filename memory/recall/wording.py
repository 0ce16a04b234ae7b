"""Where a text repeats a fact. Only whole words match, and the time is linear in both."""

from collections.abc import Collection, Iterable

from memory.patterns import lazy_regex
from memory.recall.words import UNSPACED

GAP = "[forgotten]"
DISTINCTIVE = 16
"""The fewest characters of a text that does not occur in unrelated tasks by chance."""

# `\w` leaves out combining marks, such as the vowels of Indic scripts.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0970-\u0dff"
_LETTER = rf"(?:[^\W{UNSPACED}]|[{_MARKS}])"
# A time, a decimal, an id, a path or an address is one word. Without spaces, each character is.
_WORD = lazy_regex(rf"[{UNSPACED}]|{_LETTER}++(?:(?:[-./:@]|(?<=\d),(?=\d)){_LETTER}++)*+")
_SPECIFIC = lazy_regex(r"[\d/@]")


def words(text: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(text)]


class Wording:
    """The ways in which one fact was put."""

    def __init__(self, texts: Collection[str], *, only_whole: bool = False) -> None:
        self._phrases = {_joined(found) for text in texts if (found := words(text))}
        self._specifics = {
            word.casefold()
            for text in (() if only_whole else texts)
            for place, word in enumerate(_WORD.findall(text))
            if len(word) > 2 and (_SPECIFIC.search(word) or (place and word[0].isupper()))
        }
        """The fact's numbers, paths, addresses and names, which are what an answer repeats."""

    def occurs_in(self, text: str) -> bool:
        """Whether the text holds one of the wordings whole."""
        said = _joined(words(text))
        return any(phrase in said for phrase in self._phrases)

    def redact(self, text: str, spared: Collection[str] = ()) -> str:
        """The text without the wordings, and without their specifics other than the spared."""
        found = list(_WORD.finditer(text))
        said = [word[0].casefold() for word in found]
        specifics = self._specifics.difference(spared)
        gone = {place for place, word in enumerate(said) if word in specifics}
        for phrase in self._phrases:
            place, length = 0, phrase.count("<")
            for before in _joined(said).split(phrase)[:-1]:
                place += before.count("<") + length
                gone.update(range(place - length, place))
        parts, end = [], 0
        for place in sorted(gone):
            if place - 1 not in gone:
                parts += [text[end : found[place].start()], GAP]
            end = found[place].end()
        return "".join([*parts, text[end:]])


def _joined(found: Iterable[str]) -> str:
    return "".join(f"<{word}>" for word in found)
