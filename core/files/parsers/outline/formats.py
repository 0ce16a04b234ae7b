"""Tells the formats apart, and outlines documents and archives."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from io import BytesIO
from itertools import chain, islice

from core.files import kinds
from core.files.errors import FileError
from core.files.outline import REPLIES, SCAN, Outline, Suspect
from core.files.parsers import archive, members, office, readers
from core.files.parsers.markup.blocks import counted
from core.files.parsers.markup.cells import row_line
from core.files.parsers.outline import database, pages, texts
from core.files.parsers.outline.columns.keys import shared_ids
from core.files.parsers.outline.source import (
    MOST_BINARY,
    MOST_TABLES,
    MOST_TEXT,
    SMALL,
    Source,
    if_small,
)
from core.files.parsers.outline.tables import examine
from core.files.parsers.sheets.sheet import Workbook
from memory.records.shapes import UNEXAMINED, Shape

_MOST_MEMBERS, _MEMBERS_OPENED = 2000, 5
_SHEET_CELLS, _REMARKS = 200_000, 8
_NOUNS: dict[str | None, str] = {
    "pdf.document": "a PDF",
    "mail.message": "a mail",
    "mail.outlook": "a mail",
    "notebook": "a notebook",
}


def outline(source: Source, nested: bool = False) -> Outline:
    if source.name == REPLIES and not nested:
        from core.files.parsers.outline import replies

        return replies.outline(source, outline)
    head = source.head(kinds.HEAD)
    if (kind := kinds.kind_of(head)) == "picture":
        return Outline(Shape("a picture"))
    if kind == "archive":
        return Outline(Shape("an archive")) if nested else _tar_or_compressed(source)
    if kinds.is_document(head):
        if source.size > MOST_BINARY:
            return Outline(Shape(UNEXAMINED))
        return database.outline(source) if kind == "database" else _document(source, nested)
    if kinds.other_format(head):
        return Outline(Shape("a binary file"))
    found = texts.outline(source)
    if kind is None or source.name == SCAN or source.size > MOST_BINARY:
        return found
    # A script reads markup as text, so that is its shape. A person reads what it means.
    meant = _page(source) if kind == "html" else _document(source, nested)
    tables = meant.shape.tables if kind == "mail" else found.shape.tables
    return replace(meant, shape=replace(found.shape, tables=tables), next_page=found.next_page)


def _page(source: Source) -> Outline:
    text = [] if source.script is not None else list(readers.lines(source.head(MOST_BINARY)))[1:]
    words, tables = _opening(source, "a page", text.__iter__), pages.marked_tables(source, text)
    summary = f"{tables.summary}; markup at {members.path_of(kinds.SOURCE)}"
    return replace(tables, summary=summary, parts=(*tables.parts, *words.parts), whole=words.whole)


def _document(source: Source, nested: bool) -> Outline:
    data = source.head(MOST_BINARY)
    if (kind := readers.format_of(data)) == "archive":
        return Outline(Shape("an archive")) if nested else _archive(source, data)
    if kind == "office":
        if isinstance(content := office.opened(data), Workbook):
            return _workbook(source, content)
        return _opening(source, "a document", lambda: content)
    found = _opening(source, noun := _NOUNS.get(kind, "a document"), partial(readers.lines, data))
    if noun != "a mail" or nested:
        return found
    attached = (member for member in readers.members_of(data) if member.attached)
    return _with_tables(source, found, attached)


def _opening(source: Source, kind: str, lines: Callable[[], Iterator[str]]) -> Outline:
    if source.script is not None:
        return Outline(Shape(kind))
    text = ""
    for line in lines():
        text += f"{line}\n"
        if len(text) > SMALL or source.late:
            return Outline(Shape(kind), f"{kind}'s text", (texts.opening(text),))
    return Outline(Shape(kind), f"{kind}'s text", (texts.opening(text),), text)


def _workbook(source: Source, book: Workbook) -> Outline:
    sheets = list(book.sheets)
    tables, parts, whole, keys, taken = [], [], [], [], sheets[:MOST_TABLES]
    suspects = list[Suspect]()
    for done, sheet in enumerate(taken):
        found = examine(source.shared(len(taken) - done), sheet.rows(), _SHEET_CELLS, stored=True)
        title = f'Sheet "{sheet.name}"{" (hidden)" if sheet.hidden else ""}: {found.summary}'
        rows, remarks = found.lines(lambda n, cells: f"{n}: {row_line(cells)}"), sheet.remarks()
        tables.append(replace(found.table, name=sheet.name))
        suspects += found.suspects
        keys += [(sheet.name, found.key)] if found.key else []
        parts.append((title, *rows, *_first_remarks(remarks)))
        whole.append(if_small([*every, *remarks]) if (every := found.whole(title)) else ())
    complete = len(whole) == len(sheets)
    for lines in filter(None, [list(shared_ids(keys)), list(book.closing)]):
        parts.append(_first_remarks(lines))
        whole.append(if_small(lines))
    return Outline(
        Shape("a workbook", tuple(tables)),
        f"a workbook of {counted(len(sheets), 'sheet')}, with row numbers",
        tuple(parts),
        "\n".join(chain(*whole)) if complete and all(whole) else None,
        tuple(whole),
        tuple(f'sheet "{sheet.name}"' for sheet in taken),
        tuple(f'sheet "{sheet.name}"' for sheet in sheets[MOST_TABLES:]),
        tuple(suspects),
    )


def _first_remarks(remarks: list[str]) -> tuple[str, ...]:
    more = len(remarks) - _REMARKS
    return (*remarks[:_REMARKS], *([f"[And {more:,} more lines of notes]"] if more > 0 else []))


def _tar_or_compressed(source: Source) -> Outline:
    packed = source.head(MOST_BINARY)
    if not archive.is_single(packed):
        return _archive(source, packed)
    data = archive.unpacked(packed, MOST_TEXT + 1)
    method = {b"BZ": "bzip2", b"\xfd7": "xz"}.get(packed[:2], "gzip")
    inner = replace(source, name=re.sub(r"\.(gz|bz2|xz)$", "", source.name), file=BytesIO(data))
    with members.reading(members.path_of(archive.CONTENT)):
        found = outline(inner, nested=True)
    extent = f"of its first {MOST_TEXT // 10**6} MB: " if len(data) > MOST_TEXT else ""
    shape = replace(found.shape, kind=f"{found.shape.kind} in {method}")
    return replace(found, shape=shape, summary=f"{method}; {extent}{found.summary or shape.kind}")


def _archive(source: Source, data: bytes) -> Outline:
    own, exact = list[members.Member](), True
    try:
        for member in archive.members(data, _MOST_MEMBERS):
            if member.attached:
                own.append(member)
    except FileError:
        if not own:
            raise
        exact = False
    summary = f"an archive of {counted(len(own), 'file', exact)}"
    listing = tuple(map(members.label, own[:40]))
    return _with_tables(source, Outline(Shape("an archive"), summary, (listing,)), own)


def _with_tables(source: Source, outer: Outline, files: Iterable[members.Member]) -> Outline:
    """Adds the tables among the first few of the files that it holds."""
    parts, whole, tables, suspects = [], [], [], list[Suspect]()
    for member in islice(files, _MEMBERS_OPENED):
        if (member.size or 0) > MOST_TEXT or source.late:
            continue
        # A locked or damaged member is still listed.
        with suppress(Exception), members.reading(members.path_of(member.name)):
            inner = replace(source.shared(2), name=member.name, file=BytesIO(member.read()))
            found = outline(inner, nested=True)
            tables += [replace(table, name="") for table in found.shape.tables]
            suspects += found.suspects
            if found.shape.tables:
                lines = (line for part in found.parts for line in part)
                parts.append((f"{member.name}: {found.summary}", *islice(lines, 30)))
                rows = (found.whole or "").splitlines()
                whole.append(if_small([parts[-1][0], *rows]) if rows else ())
    return replace(
        outer,
        shape=replace(outer.shape, tables=tuple(tables[:MOST_TABLES])),
        parts=(*outer.parts, *parts),
        whole_parts=(*[()] * len(outer.parts), *whole),
        suspects=tuple(suspects),
    )
