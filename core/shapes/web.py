"""What one run read from the web, held in memory until its shapes are known."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from core.sandbox.inside.replies import MOST_BYTES, MOST_KEYS

_MOST_ADDRESSES, _MOST_ENCODED = 1_000_000, MOST_BYTES * 3 // 2
"""In characters. Replies come in base64, each with its address."""


@dataclass
class WebReads:
    pages: list[str] = field(default_factory=list)
    """The first few pages that it scanned with the browser."""
    _addresses: list[str] = field(default_factory=list)
    _replies: dict[str, list[str]] = field(default_factory=dict)
    _addresses_size: int = 0
    _size: int = 0

    @property
    def any(self) -> bool:
        return bool(self.pages or self._replies)

    def add(self, words: Sequence[str]) -> None:
        """Take what one process handed over. A script can write these words, and so any amount."""
        if words and self._addresses_size + len(words[0]) <= _MOST_ADDRESSES:
            self._addresses.append(words[0])
            self._addresses_size += len(words[0]) + 100
        for key, lines in zip(words[1 : MOST_KEYS * 2 : 2], words[2::2], strict=False):
            key, size = key[:1000], self._size + len(lines) + 100
            has_place = key in self._replies or len(self._replies) < MOST_KEYS
            if has_place and size <= _MOST_ENCODED:
                self._replies.setdefault(key, []).append(lines)
                self._size = size

    def replies(self) -> Iterator[tuple[str, str]]:
        """Each key, with the text that `parsers/outline/replies.py` reads."""
        for key, lines in self._replies.items():
            yield key, "\n".join([f"[{','.join(self._addresses)}]", *filter(None, lines)])
