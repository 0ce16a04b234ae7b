"""Answers a query on a text: a page of it, or its hits, with the notes that lead on."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate, chain

from core import threads
from core.files.text.headings import contents
from core.files.text.lines import Mask, blocks, chunked, masked
from core.files.text.paging import Query, Source, noted, page
from core.files.text.searching import holds, search

_HOLDS_FILES = re.compile(r"\[(?:File |Attachment|Embedded file|An archive of|All of its rows)")
_FILES_WITH_HITS = 5


def masked_lines(chunks: Callable[[], Iterator[str]], mask: Mask) -> Source:
    return lambda: blocks(masked(chunks(), mask))


def show(source: Source, query: Query, note: str = "") -> str:
    from_end = sum(map(len, source())) + 1 if query.start < 0 else 0
    normalised = replace(
        query,
        start=max(query.start + from_end, 1),
        count=query.count if query.count and query.count > 0 else None,
        keyword=(query.keyword or "").strip() or None,
        limit=query.limit - (len(note) + 3 if note else 0),
    )
    text = search(source, normalised) if normalised.keyword else page(source, normalised)
    return (noted(text, note) if note else text)[: query.limit]


def show_document(text: str, query: Query, mask: Mask, note: str = "") -> str:
    """A first page that is not the whole document also says where its sheets or pages start."""
    source = masked_lines(lambda: chunked(text), mask)
    if query.keyword:
        if not note and any("file_read(path=" in chunk for chunk in chunked(text)):
            note = (
                "The files and pictures inside it were not searched whole. Each has its own path."
            )
    elif query.start in (0, 1) and not query.count:
        sizes = accumulate(sum(map(len, block)) for block in source())
        if any(size > query.limit for size in sizes):
            note = contents(chain.from_iterable(source()), query.limit // 10)
    return show(source, replace(query, kind="document"), note)


def holds_files(text: str) -> bool:
    return any(map(_HOLDS_FILES.search, threads.paced(chunked(text))))


def search_each(texts: dict[str, str], query: Query, mask: Mask, inner: str = "inner files") -> str:
    """The hits in a file and in those inside it, each under the path that reads on from them."""
    sources = {path: masked_lines(partial(chunked, text), mask) for path, text in texts.items()}
    found = [path for path in threads.paced(sources) if holds(sources[path], query.keyword or "")]
    shown, more = found[:_FILES_WITH_HITS], found[_FILES_WITH_HITS:]
    unread = [path for path, text in texts.items() if not text]
    notes = [
        f"[{what}: {mask(', '.join(paths[:20]))[: query.limit // 8]}]"
        for what, paths in (
            (f"Also in {len(more):,} more, each to be searched by its path", more),
            (f"Not searched, as pictures or as too large or unreadable ({len(unread):,})", unread),
        )
        if paths
    ]
    room = (query.limit - sum(map(len, notes))) // max(len(shown), 1) - 20
    parts = []
    for path in shown:
        own = replace(query, path=mask(path), limit=room - len(path), kind="document")
        parts.append(f"[In {own.path}]\n{show(sources[path], own)}")
    nothing = (
        f'[No line holds "{query.keyword}", here or in the {inner} that were searched. '
        "Pictures and scanned pages are not searched.]"
    )
    return "\n".join([*(parts or [nothing]), *notes])[: query.limit]
