"""file_read: whatever is at a path, as text or a picture that fits one result."""

import errno
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import BinaryIO

from core import threads
from core.files import child, documents, images, kinds
from core.files.errors import FileError, explained
from core.files.text.decoding import encoding_of
from core.files.text.lines import Mask, blocks, chunked, unmasked
from core.files.text.paging import Query, Source
from core.files.text.searching import holds
from core.files.text.showing import holds_files, masked_lines, search_each, show, show_document
from core.sandbox import filesystem
from core.sandbox.place import Place
from memory.records.events import Image

_PARTS_AT_ONCE, _MOST_PARTS_AT_ONCE = 4, 8


@dataclass(frozen=True)
class FileContent:
    """What file_read shows the model."""

    text: str
    images: tuple[Image, ...] = ()

    @property
    def image(self) -> Image | None:
        return self.images[0] if self.images else None


@dataclass(frozen=True)
class _Unparsed:
    data: bytes
    inside: str = ""
    """The rest of the path, if it goes on through the file."""
    page: str = ""
    """The file's own path, if it is HTML whose text is wanted."""


async def read(
    place: Place,
    path: str,
    *,
    start: int = 1,
    count: int | None = None,
    keyword: str | None = None,
    limit: int = 20_000,
    mask: Mask = unmasked,
    own: Callable[[], bool] = lambda: False,
) -> FileContent:
    """At most `limit` characters of a file or folder. A negative `start` counts from the end.

    The path may go on into a file that holds others, as in `mail.eml/offer.pdf/page-2.png`.
    `own` tells whether the agent made or changed the file, and so wants a page's markup.
    """
    query = Query(start, count, keyword, limit, path)
    found = await threads.run(_from_disk, place, path, query, mask, own)
    if not isinstance(found, str) and found.inside:
        with _unreadable(path):
            data = await child.run("member", found.data, found.inside)
        found = await threads.run(_from_memory, data, path, query, mask)
    if isinstance(found, str):
        return FileContent(found)
    if found.page:
        path, query = found.page, replace(query, path=f"{found.page}/{kinds.TEXT}")
    source = replace(query, path=f"{path}/{kinds.SOURCE}", keyword=None).call(1)
    with _unreadable(path, f" Its plain text: {source}" if kinds.is_markup(found.data) else ""):
        if kinds.is_picture(found.data):
            return await _picture(found.data, query)
        text = await documents.text_of(found.data, path)
    searches_all = query.keyword and query.start in (0, 1) and not found.page
    if searches_all and await threads.run(holds_files, text):
        with suppress(FileError):  # The search below says that it left them out.
            texts = await documents.with_inner_texts(found.data, path)
            return FileContent(await threads.run(search_each, texts, query, mask))
    note = f"Searched in {query.path}, not in the markup." if found.page and query.keyword else ""
    return FileContent(await threads.run(show_document, text, query, mask, note))


def window(
    text: str,
    *,
    start: int = 1,
    count: int | None = None,
    keyword: str | None = None,
    limit: int = 20_000,
) -> str:
    """The same paging and search, for text that is already in memory."""
    return show(lambda: blocks(chunked(text)), Query(start, count, keyword, limit))


@contextmanager
def _unreadable(path: str, remedy: str = "") -> Iterator[None]:
    try:
        yield
    except FileError as error:
        raise FileError(f"{path} cannot be read. {error}{remedy}") from None


def _from_disk(
    place: Place, path: str, query: Query, mask: Mask, own: Callable[[], bool]
) -> str | _Unparsed:
    """The result for a folder or for text, or else the bytes that need parsing."""
    with explained(place, path):
        try:
            file, inside = _open(place, path)
        except IsADirectoryError:
            listing = _listing(filesystem.list_folder(place, path))
            return show(masked_lines(lambda: chunked(listing), mask), query)
        with file:
            head = file.read(kinds.HEAD)
            if inside and not kinds.kind_of(head):
                raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR))
            if inside in ("", kinds.TEXT) and kinds.kind_of(head) == "html":
                page = path.rstrip("/").removesuffix(inside).rstrip("/")
                markup = "" if inside else _markup(file, head, query, mask, own())
                return markup or _Unparsed(_all_bytes(file, page), page=page)
            if inside and not (inside == kinds.SOURCE and kinds.is_markup(head)):
                return _Unparsed(_all_bytes(file, path), inside)
            return _from_file(file, path, query, mask)


def _markup(file: BinaryIO, head: bytes, query: Query, mask: Mask, own: bool) -> str:
    """A page's own lines, for whoever may patch it. Nothing, if what it means serves better."""
    edited = own or kinds.is_template(head) or file.seek(0, os.SEEK_END) > kinds.LARGEST_PARSED
    if not (edited or query.keyword or query.count or query.start not in (0, 1)):
        return ""
    source, note = _decoded(file, head, str(query.path), mask)
    if query.keyword and not edited and not holds(source, query.keyword):
        return ""  # Entities and tags may spell it apart.
    if not edited or file.seek(0, os.SEEK_END) > query.limit:
        text = replace(query, path=f"{query.path}/{kinds.TEXT}").call(1)
        note = f"{note} This is its markup. Its text: {text}".strip()
    return show(source, query, note)


def _open(place: Place, path: str) -> tuple[BinaryIO, str]:
    """The file that the path leads to or through, and what is left of the path."""
    outer = path
    while True:
        try:
            return filesystem.open_file(place, outer), path[len(outer) :].strip("/")
        except FileNotFoundError:
            filesystem.make_folder(place)  # The working folder is made at its first use.
            return filesystem.open_file(place, outer), ""
        except NotADirectoryError:
            if not (outer := outer.rpartition("/")[0]):
                raise


def _from_memory(data: bytes, path: str, query: Query, mask: Mask) -> str | _Unparsed:
    # With a descriptor, so that a child can find a large text's encoding.
    with open(os.memfd_create("member"), "w+b") as file:
        file.write(data)
        return _from_file(file, path, query, mask)


def _from_file(file: BinaryIO, path: str, query: Query, mask: Mask) -> str | _Unparsed:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(kinds.HEAD)
    as_source = path.endswith(f"/{kinds.SOURCE}") or size > kinds.LARGEST_PARSED
    if kinds.kind_of(head) and not (as_source and kinds.is_markup(head)):
        return _Unparsed(_all_bytes(file, path))
    source, note = _decoded(file, head, path, mask)
    # By its name, since logs, chats and code can have as steady a comma as any table.
    table = path.lower().endswith((".csv", ".tsv"))
    return show(source, replace(query, kind="table" if table else "text"), note)


def _decoded(file: BinaryIO, head: bytes, path: str, mask: Mask) -> tuple[Source, str]:
    """A text file's lines, and a note of any encoding other than UTF-8."""
    if (other := kinds.other_format(head)) or not (encoding := encoding_of(file)):
        raise FileError(f"{path} is {other or kinds.UNKNOWN}.")
    note = "" if encoding.codec == "utf-8" else f"Read as {encoding}."
    return masked_lines(lambda: encoding.chunks(file), mask), note


async def _picture(data: bytes, query: Query) -> FileContent:
    count = query.count if query.count and query.count > 0 else _PARTS_AT_ONCE
    found = await images.parts(data, query.start, min(count, _MOST_PARTS_AT_ONCE))
    more = f" Next: {replace(query, keyword=None).call(found.next)}" if found.next else ""
    return FileContent(f"[{found.caption}{more}]", found.images)


def _all_bytes(file: BinaryIO, path: str) -> bytes:
    if os.fstat(file.fileno()).st_size > kinds.LARGEST_PARSED:
        raise FileError(
            f"{path} is over {kinds.LARGEST_PARSED // 10**6} MB. Open it with code_run."
        )
    file.seek(0)
    return file.read(kinds.LARGEST_PARSED)


def _listing(entries: dict[str, os.stat_result]) -> str:
    rows = []
    for name, facts in threads.paced(entries.items()):
        shown = name if name.isprintable() else repr(name)
        if stat.S_ISDIR(facts.st_mode):
            rows.append(f"{shown}/")
        elif stat.S_ISLNK(facts.st_mode):
            rows.append(f"{shown} (link)")
        else:
            rows.append(f"{shown} ({facts.st_size:,} bytes)")
    return "\n".join(rows) or "[The folder is empty.]"
