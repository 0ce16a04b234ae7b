"""file_write and file_patch: atomic changes that leave every other byte as it was."""

import asyncio
import io
import re
import threading
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from core.files import kinds
from core.files.errors import FileError, explained
from core.files.text import matching
from core.files.text.encoding import UTF8, Encoding, detect
from core.files.text.lines import Mask, unmasked
from core.files.text.matching import Edit
from core.sandbox import reach
from core.sandbox.place import Place

LARGEST_EDITED = 100_000_000

_LINE_END = re.compile(r"\r\n?|\n")
# Files share a fixed set of locks, so there is none to create or to clean up.
_LOCKS = [threading.Lock() for _ in range(64)]


@dataclass(frozen=True)
class _Text:
    """A text file. `body` follows the byte-order mark, and `decoded` keeps its line ends."""

    path: str
    encoding: Encoding
    body: bytes
    decoded: str

    @property
    def shown(self) -> str:
        """The text as file_read shows it. Edits are placed by offsets into this."""
        return _with_lf(self.encoding.legible(self.decoded))


async def write(
    place: Place, path: str, content: str, mode: Literal["overwrite", "append", "prepend"]
) -> str:
    def change() -> str:
        text = None
        if mode != "overwrite":
            with suppress(FileNotFoundError):
                text = _load(place, path)
        if text is None:
            data = _encode(content, UTF8, path)
            reach.write_file(place, path, data)
            return f"Wrote {path} ({len(data):,} bytes of UTF-8)."
        shown = text.shown
        at = len(shown) if mode == "append" else 0
        # Old DOS programs end a file with Ctrl-Z, and read nothing after it.
        at -= mode == "append" and shown.endswith("\x1a")
        data = _edited(text, [Edit(at, at, _with_lf(content) if "\n" in shown else content)])
        reach.write_file(place, path, data)
        left, right = (shown[:at], content) if mode == "append" else (content, shown)
        joined = left and right and left[-1] not in "\r\n" and right[0] not in "\r\n"
        warning = " No line break lies between the old text and the new." if joined else ""
        return f"{mode.capitalize()}ed to {path} (now {len(data):,} bytes).{warning}"

    return await _alone(place, path, change)


async def patch(place: Place, path: str, old: str, new: str, *, mask: Mask = unmasked) -> str:
    """Replace the one occurrence of `old`. `mask` hides secrets in text that an error quotes."""
    if not old:
        raise FileError("old_content is empty. Give the text to replace, or use file_write.")

    def change() -> str:
        text = _load(place, path)
        shown, before, after = text.shown, _with_lf(old), _with_lf(new)
        at, edits = matching.plan(shown, before, after, path, mask)
        if before == after:
            raise FileError("new_content is the same as old_content, so nothing was changed.")
        reach.write_file(place, path, _edited(text, edits))
        return f"Patched {path} at line {matching.line_numbers(shown, [at])[0]}."

    return await _alone(place, path, change)


async def _alone(place: Place, path: str, change: Callable[[], str]) -> str:
    """Run one change of a file at a time. The thread holds the lock, so it outlasts a cancel."""

    def run() -> str:
        with explained(place, path):
            if path.endswith("/") or not path:
                raise FileError(f'"{path}" names a folder. Add the name of a file.')
            with _LOCKS[hash((place.root, reach.resolve(place, path))) % len(_LOCKS)]:
                return change()

    return await asyncio.to_thread(run)


def _load(place: Place, path: str) -> _Text:
    with reach.open_file(place, path) as file:
        data = file.read(LARGEST_EDITED + 1)
    if len(data) > LARGEST_EDITED:
        raise FileError(f"{path} is over {LARGEST_EDITED // 10**6} MB. Change it with code_run.")
    if kinds.is_document(data):
        raise FileError(
            f"{path} is a document or an archive, not plain text. Change it with code_run and a "
            "library for its format, such as openpyxl, python-docx or pypdf."
        )
    binary = kinds.is_picture(data) or kinds.other_format(data)
    if binary or not (encoding := detect(io.BytesIO(data))):
        raise FileError(f"{path} is binary, not plain text. Change it with code_run.")
    body = data[len(encoding.bom) :]
    return _Text(path, encoding, body, encoding.decode(body))


def _edited(text: _Text, edits: list[Edit]) -> bytes:
    """Splice the edits into the bytes, since decoding and encoding again can alter a file."""
    decoded, encoding = text.decoded, text.encoding
    pairs = [match.start() - n for n, match in enumerate(re.finditer("\r\n", decoded))]
    parts, expected, offset, done = [], [], 0, 0
    for edit in edits:
        start, end = (at + bisect_right(pairs, at - 1) for at in (edit.start, edit.end))
        new = edit.text.replace("\n", _line_end(decoded, start))
        kept = encoding.size(decoded[done:start])
        parts += [text.body[offset : offset + kept], _encode(new, encoding, text.path)]
        expected += [decoded[done:start], new]
        offset, done = offset + kept + encoding.size(decoded[start:end]), end
    body = b"".join([*parts, text.body[offset:]])
    if encoding.decode(body) != "".join([*expected, decoded[done:]]):
        raise FileError(
            f"This change would garble the text around it in {text.path} ({encoding}), so nothing "
            "was changed. Make it with code_run."
        )
    return encoding.bom + body


def _line_end(decoded: str, at: int) -> str:
    """The line end in use around an offset. In a mixed file, the edited line's own wins."""
    nearby = _LINE_END.findall(decoded, max(at - 20_000, 0), at + 20_000)
    own = _LINE_END.search(decoded, at)
    if own and (own[0] != "\r" or "\n" not in decoded):
        return own[0]
    return Counter(nearby).most_common(1)[0][0] if nearby else "\n"


def _with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _encode(text: str, encoding: Encoding, path: str) -> bytes:
    try:
        return text.encode(encoding.codec)
    except UnicodeEncodeError as error:
        character = text[error.start]
        if "\ud800" <= character <= "\udfff":
            raise FileError(f"{character!a} is half of a character. Send it whole.") from None
        raise FileError(
            f"{path} is in {encoding.codec}, which cannot hold {character!r}, so nothing was "
            "changed. Use other characters, or first convert the file to UTF-8 with code_run."
        ) from None
