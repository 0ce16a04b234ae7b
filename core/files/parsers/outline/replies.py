"""One shape for the replies that a run got from one address, as the sandbox copied them."""

import base64
import json
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from http.client import HTTPException, HTTPResponse, IncompleteRead
from io import BytesIO
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

from core.files.outline import ERROR_REPLY, UNREAD, Outline
from core.files.parsers.outline import pages, paging, records
from core.files.parsers.outline.source import MOST_TABLES, MOST_TEXT, Source
from memory.records.shapes import UNEXAMINED, Shape, Table

_ENOUGH, _PAGES = 1_000_000, 4


@dataclass(frozen=True)
class _Reply:
    address: str
    type: str
    charset: str
    link: str
    body: bytes
    cut: bool


def outline(source: Source, as_file: Callable[[Source], Outline]) -> Outline:
    first, *lines = source.head(MOST_TEXT).splitlines()
    fetched = [address for process in json.loads(first) for address in process]
    if not lines:
        return Outline(Shape(ERROR_REPLY))
    if not (replies := [reply for line in lines if (reply := _parsed(*json.loads(line)))]):
        return Outline(Shape(UNREAD))
    head = replies[0]
    if head.cut and (len(head.body) < _ENOUGH or re.match(rb"\s*[\[{]|PK", head.body)):
        return Outline(Shape(UNEXAMINED))
    links = [(link, reply) for reply in replies for link in paging.in_header(reply.link)]
    next_page = ""
    if (values := list(_json(replies))) and values[0][1] is head:
        shape = Shape("JSON", (records.table_of(source, [value for value, _ in values])[0],))
        for value, reply in values:
            for key, sign in paging.in_json(value):
                if isinstance(sign, str) and re.match(r"https?://|[/?]", sign):
                    links.append((sign, reply))
                elif reply is replies[-1]:  # Else a later request followed this cursor or flag.
                    next_page = next_page or f"{key}: {json.dumps(sign, ensure_ascii=False)}"
    elif "html" in head.type and re.match(rb"\W{0,100}<", head.body):
        tables: dict[tuple[str, ...], Table] = {}
        for reply in replies[:-1][: _PAGES - 1] + replies[-1:]:
            found, onward = pages.parsed(source, reply.body.decode(reply.charset, "replace"))
            links += [(link, reply) for link in onward]
            for table in found.shape.tables:
                tables.setdefault(tuple(column.name for column in table.columns), table)
        shape = Shape("a web page", tuple(tables.values())[:MOST_TABLES])
    else:
        name = "a.csv" if "csv" in head.type else urlsplit(head.address).path
        body = head.body.rpartition(b"\n")[0] if head.cut else head.body
        shape = as_file(replace(source, name=f"reply {name}", file=BytesIO(body))).shape
        if head.cut:
            shape = replace(shape, tables=tuple(replace(t, totals=None) for t in shape.tables))
    for link, reply in dict.fromkeys(links):
        with suppress(ValueError):  # It is no address.
            if not (next_page or paging.followed(link, reply.address, fetched)):
                next_page = link
    # The client decodes the text as the reply's header says.
    return Outline(replace(shape, more=bool(next_page), encoding=""), next_page=next_page)


def _json(replies: list[_Reply]) -> Iterator[tuple[object, _Reply]]:
    for reply in replies:
        with suppress(ValueError):
            if isinstance(value := json.loads(reply.body), dict | list):
                yield value, reply


def _parsed(address: str, data: str, cut: bool, ended: bool) -> _Reply | None:
    """None for one that the script did not read to its end, or that cannot be unpacked."""
    socket: Any = SimpleNamespace(makefile=lambda _: BytesIO(base64.b64decode(data)))
    response = HTTPResponse(socket)
    try:
        response.begin()
        whole = ended or response.chunked or response.length is not None
        body = response.read()
    except IncompleteRead as error:
        whole, body = False, error.partial
    except HTTPException:
        return None
    if not (whole or cut):
        return None
    if response.getheader("Content-Encoding", "").lower() not in ("", "identity"):
        try:
            body = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body, MOST_TEXT // 4)
        except zlib.error:
            return None
        cut |= len(body) == MOST_TEXT // 4
    charset = response.headers.get_content_charset("utf-8")
    try:
        b" ".decode(charset, "replace")
    except LookupError:
        charset = "utf-8"
    kind, link = response.headers.get_content_type(), response.getheader("Link", "")
    return _Reply(address, kind, charset, link, body, cut)
