"""Chooses a file's reader, and goes on into the files that it holds."""

import difflib
import importlib
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Protocol, cast

from core.files import kinds
from core.files.errors import FileError
from core.files.parsers import archive
from core.files.parsers.members import (
    DEEPEST,
    TOO_DEEP,
    Member,
    clean,
    contents,
    label,
    own_path,
    path_of,
    reach,
    reading,
)
from core.files.text.decoding import text_of

_LARGEST_UNCOMPRESSED = 10_000_000
_OPENING, _MOST_OPENED, _LARGEST_OPENED, _SECONDS = 3000, 20, 20_000_000, 5
_MODULES = {
    "zip": "archive",
    "pdf": "pdf.document",
    "html": "html.document",
    "rtf": "rtf.document",
    "mail": "mail.message",
}
_NO_ATTACHMENTS = ("office", "html.document", "notebook", "epub", "database")


class Reader(Protocol):
    """A module of this folder."""

    def lines(self, data: bytes) -> Iterator[str]: ...

    def members(self, data: bytes) -> Iterator[Member]: ...


def format_of(data: bytes) -> str | None:
    """Its kind, with the zips and the compound files told apart."""
    kind = kinds.kind_of(data)
    if kind == "zip":
        names = {name.replace("\\", "/").lower() for name in archive.opened(data).namelist()}
        if "_rels/.rels" in names or {"mimetype", "meta-inf/manifest.xml"} <= names:
            return "office"
        if "meta-inf/container.xml" in names and any(name.endswith(".opf") for name in names):
            return "epub"
    if kind == "compound":
        from core.files.parsers import compound

        return compound.format_of(data)
    return _MODULES.get(kind or "", kind)


def lines(data: bytes, depth: int = 0) -> Iterator[str]:
    """All that a file says, and then the opening of each file that is attached to it."""
    if depth > DEEPEST:
        raise FileError(TOO_DEEP)
    if (kind := format_of(data)) is None:
        yield from _plain(data)
        return
    yield from _reader(kind).lines(data)
    if kind == "archive" and archive.is_single(data):
        yield from _uncompressed(data, depth)
    elif kind not in _NO_ATTACHMENTS and not depth:
        yield from _openings(members_of(data))


def with_inner_files(data: bytes, depth: int = 1) -> Iterator[str]:
    """Its text and those of the files in it, whole, each after a line of a NUL and its path."""
    yield f"\0{own_path()}"
    yield from (line.replace("\0", " ") for line in lines(data, depth))
    kind = format_of(data)
    # The container's own text has said why its list ends early.
    with suppress(FileError):
        for found in (each for each in members_of(data) if _has_own_text(each, kind)):
            with reading(path_of(found.name)):
                yield from _inner_file(found, depth + 1)


def _has_own_text(found: Member, container: str | None) -> bool:
    """Whether it is more than a part of what its container's text has shown."""
    if container in _NO_ATTACHMENTS:
        return container == "database" or "/embeddings/" in found.name
    return found.attached


def _inner_file(found: Member, depth: int) -> Iterator[str]:
    """A path with no text after it says that the file was not read."""
    with suppress(Exception):
        if (found.size or 0) <= _LARGEST_OPENED and not kinds.is_picture(data := found.read()):
            yield from with_inner_files(data, depth)
            return
    yield f"\0{own_path()}"


def member(data: bytes, path: str, depth: int = 1) -> bytes:
    """The bytes at a path inside the file, which may lead through further files."""
    if depth > DEEPEST:
        raise FileError(TOO_DEEP)
    path, seen = clean(path), list[str]()
    if path == kinds.SOURCE and kinds.is_markup(data):
        return data
    for found in members_of(data):
        if path == found.name:
            return contents(found)
        if path.startswith(f"{found.name}/"):
            return member(contents(found), path[len(found.name) :], depth + 1)
        seen.append(found.name)
    if inside := [name for name in seen if name.startswith(f"{path}/")]:
        return "\n".join(name[len(path) + 1 :] for name in inside).encode("utf-8-sig")
    if close := difflib.get_close_matches(path[:300], seen[:2000], 3):
        raise FileError(f"There is no such file inside. Did you mean {' or '.join(close)}?")
    held = ", ".join(seen[:10]) + (", …" if len(seen) > 10 else "")
    raise FileError(f"There is no such file inside. It holds {held or 'none'}. Check the path.")


def _reader(kind: str) -> Reader:
    """Imported only now, since loading a parser takes longer than most files do."""
    return cast(Reader, importlib.import_module(f"{__package__}.{kind}"))


def members_of(data: bytes) -> Iterator[Member]:
    kind = format_of(data)
    if kind == "office":
        kind = "archive" if kinds.is_zip(data) else None
    return _reader(kind).members(data) if kind and kind != "picture" else iter(())


def _plain(data: bytes) -> list[str]:
    if (other := kinds.other_format(data)) or (text := text_of(data)) is None:
        raise FileError(f"It is {other or kinds.UNKNOWN}.")
    return text.removesuffix("\n").split("\n")


def _uncompressed(data: bytes, depth: int) -> Iterator[str]:
    with reading(path_of(archive.CONTENT)):
        if kind := kinds.kind_of(archive.unpacked(data, kinds.HEAD)):
            if kind != "picture":
                yield from lines(contents(next(archive.members(data))), depth + 1)
            return
    start = archive.unpacked(data, _LARGEST_UNCOMPRESSED)
    cut = len(start) == _LARGEST_UNCOMPRESSED
    note = [f"[Only its first {len(start) // 10**6} MB are here. The call above reads more.]"]
    yield from [*note, *_plain(start)[:-1], *note] if cut else _plain(start)


def _openings(members: Iterator[Member]) -> Iterator[str]:
    deadline, opened = time.monotonic() + _SECONDS, 0
    try:
        for found in (each for each in members if each.attached):
            if (opened := opened + 1) > _MOST_OPENED or time.monotonic() > deadline:
                yield "[The other files are not opened here. Read each by its own path.]"
                return
            if (found.size or 0) <= _LARGEST_OPENED:
                yield from (f"[File {label(found)}]", *_opening(found))
    except FileError:
        return  # The container's own text has said why its list ends early.


def _opening(found: Member) -> list[str]:
    taken, room = list[str](), _OPENING
    try:
        if kinds.is_picture(data := found.read()):
            return [f"[A picture. See it with {reach(found.name)}]"]
        with reading(path_of(found.name)):
            for line in lines(data, depth=1):
                if (room := room - len(line) - 1) < 0:
                    # A line is never cut, or half of a secret would pass unmasked.
                    break
                taken.append(line)
    except FileError as error:
        return [*taken, f"[{error}]"]
    except Exception:
        return [*taken, "[It is damaged or incomplete. Ask for another copy.]"]
    return taken if room >= 0 else [*taken, f"[Only its opening. Read on with {reach(found.name)}]"]
