"""Keep known secrets out of text, however they are encoded."""

import html
import json
import re
import threading
from base64 import b64encode
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from io import SEEK_END, BytesIO
from pathlib import Path
from typing import IO, Any

from core.secrets import archives

# A shorter value would match ordinary text everywhere, and so give itself away.
MIN_SECRET_LENGTH = 4
MOST_UNPACKED = 100_000_000
"""The search of an archive for secrets ends after this many unpacked bytes."""
ISSUED_PREFIX = "wthook"
"""Marks a webhook's token and signing secret. They are not stored, so they are found by this."""

_MASK = re.compile(r"\[secret:[\w.-]+\]")
_LINE_BREAK = r"(?:\r?\n|\\n)?"
LONGEST_SPELLING = 32
"""No way to write one character of a secret takes more bytes."""
_searching = threading.Lock()
"""One search at a time: each holds the GIL, and several would starve the event loop."""


@dataclass(frozen=True)
class _Form:
    """One way to write a secret. The slow pattern runs only on text that holds one of `clues`."""

    clues: tuple[str, ...]
    source: str

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self.source)


_ISSUED = _Form((ISSUED_PREFIX,), f"{ISSUED_PREFIX}[0-9a-f]{{48}}")


@lru_cache(1024)
def spellings(char: str) -> str:
    """Encoders disagree on which characters to escape, so each one may be written any way."""
    if char.isascii() and char.isalnum():
        return char
    raw = char.encode(errors="replace")
    escapes = {json.dumps(char)[1:-1], ascii(char)[1:-1], repr(raw)[2:-1], "\\" + char}
    escapes |= {f"\\u{ord(char):04x}"}
    forms = escapes | {escape.replace("\\", "\\\\") for escape in escapes}
    forms |= {json.dumps(escape)[1:-1] for escape in escapes}
    forms |= {"".join(f"{sign}{byte:02x}" for byte in raw) for sign in ("%", "%25")}
    forms |= {char, html.escape(char), f"&#{ord(char)};", {" ": "+", "\n": "\r\n"}.get(char, char)}
    return f"(?i:{'|'.join(map(re.escape, sorted(forms, key=len, reverse=True)))})"


def _encoded(text: str, ending: str = "") -> _Form:
    # `base64` and `xxd` wrap their lines, which can break one of two adjacent clues but not both.
    size = min(len(text) // 2, 16)
    source = _LINE_BREAK.join(map(re.escape, text)) + f"(?:{re.escape(ending)})?"
    return _Form((text[:size], text[size : 2 * size]), source)


def _forms(value: str) -> Iterator[_Form]:
    # A private key is often shown in part, or with line numbers.
    for text in {value, *re.findall(r"(?m)^\S{20,}(?=\r?$)", value)}:
        clue = max(re.findall(r"[A-Za-z0-9]*", text), key=len)
        yield _Form((clue,), "".join(map(spellings, text)))
    raw = value.encode(errors="replace")
    wide = "\0".join(value)  # UTF-16, as it reads when taken for UTF-8.
    yield _Form((wide,), re.escape(wide))
    yield from (_encoded(raw.hex()), _encoded(raw.hex().upper()))
    yield from (_encoded(text, ending) for _, text, ending in in_base64(raw))


def in_base64(raw: bytes) -> Iterator[tuple[int, str, str]]:
    """For each offset in a group of three bytes: that offset, the value's text, and its ending."""
    for shift in range(3):
        for alphabet in (b"+/", b"-_"):
            # Only these characters depend on the value alone, whatever stands around it.
            start, end = -(-shift * 4 // 3), (shift + len(raw)) * 4 // 3
            text = b64encode(bytes(shift) + raw, alphabet).decode()
            if end - start >= 6:
                yield shift, text[start:end], text[end:]


class Masker:
    """Replaces each secret's value with `[secret:NAME]`."""

    def __init__(self, secrets: Mapping[str, str]) -> None:
        self._masks = {
            form: "[secret:{}]".format(re.sub(r"[^\w.-]", "_", name))
            for name, value in secrets.items()
            if len(value.strip()) >= MIN_SECRET_LENGTH
            for form in _forms(value.strip())
        }
        self._masks[_ISSUED] = "[secret:webhook]"
        self._clues = [(clue, form) for form in self._masks for clue in form.clues]
        self._longest = LONGEST_SPELLING * max(map(len, secrets.values()), default=1)

    def __call__(self, text: str) -> str:
        forms = {form for clue, form in self._clues if clue in text}
        spans = [(*hit.span(), self._masks[f]) for f in forms for hit in f.pattern.finditer(text)]
        if not spans:
            return text
        # Earlier masks count as matches, so that masking twice cannot nest them.
        ours = set(self._masks.values())
        spans += [(*hit.span(), hit[0]) for hit in _MASK.finditer(text) if hit[0] in ours]
        pieces, done = [], 0
        for start, end, mask in sorted(spans, key=lambda span: (span[0], -span[1], span[2])):
            if end > done:
                pieces += [text[done:start], mask]
                done = end
        return "".join(pieces) + text[done:]

    def finds_in(self, file: bytes | IO[bytes], scratch: Path | None = None) -> bool:
        """Whether a file, or what it unpacks to, holds a secret. Nested ones go in `scratch`."""
        clues = {clue.encode(errors="replace") for clue, _ in self._clues}
        stream = BytesIO(file) if isinstance(file, bytes) else file
        window, left = b"", stream.seek(0, SEEK_END) + MOST_UNPACKED
        for chunk in archives.chunks(stream, scratch):
            # A secret may lie across the border of two chunks.
            window = window[-self._longest :] + chunk if chunk else b""
            with _searching:
                suspect = any(clue in window for clue in clues)
                if suspect and self(text := window.decode(errors="replace")) != text:
                    return True
            if (left := left - len(chunk)) < 0:
                break
        return False

    def deep(self, value: Any) -> Any:
        """A copy of a JSON value with every string masked, keys included."""
        if isinstance(value, str):
            return self(value)
        if isinstance(value, Mapping):
            return {self.deep(key): self.deep(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            items = [self.deep(item) for item in value]
            return items if isinstance(value, list) else tuple(items)
        return value


def has_mask(text: str) -> bool:
    return _MASK.search(text) is not None
