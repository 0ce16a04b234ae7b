"""A MIME message's text and files. A page saved as one file (MHTML) is such a message too."""

import base64
import re
from collections.abc import Iterable, Iterator
from email.message import Message
from itertools import chain
from typing import cast
from urllib.parse import unquote

from core.files import kinds, marks
from core.files.errors import FileError
from core.files.parsers.charsets import decoded
from core.files.parsers.html.document import Pages, extension, text_of
from core.files.parsers.mail import headers, tnef
from core.files.parsers.mail.mapi import text_part
from core.files.parsers.members import Member, Names, attachment, label, reach
from core.files.parsers.rtf import document as rtf

DEEPEST = 50
_TOO_DEEP = f"Its parts lie over {DEEPEST} deep."
_BODIES = ("text/plain", "text/html", "text/rtf", "application/rtf", "text/rfc822-headers")
_SEPARATOR = re.compile(rb"(?:\A|(?<=\n\n)|(?<=\n\r\n))From \S+ [^\n]*\d\d:\d\d[^\n]*\n")
_SEALED = {
    "enveloped-data": "It is encrypted (S/MIME). Ask for a decrypted copy",
    "signed-data": "Its text is inside its signature. Open it with code_run and `openssl smime`",
    "multipart/encrypted": "It is encrypted (PGP). Ask for a decrypted copy",
}


def lines(data: bytes) -> Iterator[str]:
    yield from Mailbox().read(_messages(data))
    yield f"[With all headers, as it was sent: {reach(kinds.SOURCE)}]"


def members(data: bytes) -> Iterator[Member]:
    return Mailbox().members(_messages(data))


def _messages(data: bytes) -> Iterator[Message]:
    """One at a time, so that a huge mailbox gives its beginning."""
    data = data.removeprefix(b"\xef\xbb\xbf")
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        data = decoded(data, None).encode()
    if data.startswith(kinds.TNEF):
        yield tnef.message(data)
        return
    texts = _SEPARATOR.split(data) if data.startswith(b"From ") else [data.lstrip()]
    try:
        yield from map(headers.parsed, filter(None, texts))
    except RecursionError:
        raise FileError(_TOO_DEEP) from None


class Mailbox:
    """Reads messages, and gathers their files under names that differ."""

    def __init__(self) -> None:
        self._pages, self._names = Pages(), Names()
        self._files = list[Member]()
        self._addresses = dict[str, str]()
        self._sheets = ""

    def members(self, messages: Iterable[Message]) -> Iterator[Member]:
        list(self.read(messages))
        return iter([*self._files, *self._pages.files])

    def read(self, messages: Iterable[Message]) -> Iterator[str]:
        for number, message in enumerate(messages, 1):
            if number > 1:
                yield f"[Message {number}]"
            first, self._addresses, self._sheets = len(self._files), {}, ""
            bodies = list(self._walk(message, 0))
            text = [line for body in bodies for line in self._text(body)]
            # The files are named first, since a preview shows only the opening.
            shown, files = "\n".join(text), self._files[first:]
            listed = [
                file
                for file in files
                if file.attached or (len(files) < 200 and reach(file.name) not in shown)
            ]
            yield from headers.lines(message)
            yield from (marks.named("Attachment", label(f), reach(f.name)) for f in listed)
            yield from ["", *text]

    def _walk(self, part: Message, depth: int, related: bool = False) -> Iterator[list[Message]]:
        """Keeps the files, and yields each stretch of text as its forms, the plainest first."""
        kind = part.get_content_type()
        if depth > DEEPEST:
            raise FileError(_TOO_DEEP)
        if sealed := _SEALED.get(str(part.get_param("smime-type", kind))):
            yield [text_part(f"[{sealed}.]")]
        if kind.startswith("multipart/") and part.is_multipart():
            inside = [
                list(self._walk(child, depth + 1, kind == "multipart/related"))
                for child in _children(part)
            ]
            forms = list(filter(None, inside))
            if kind == "multipart/alternative" and len(forms) > 1:
                (first, *rest), others = forms[-1], [form[0][-1] for form in forms[:-1]]
                yield from chain(*forms) if rest else [[*others, *first]]
            else:
                yield from chain(*forms)
            if any("CloseBoundary" in type(defect).__name__ for defect in part.defects):
                yield [text_part("[The message is cut short here. Ask for another copy.]")]
        elif kind == "message/delivery-status":
            report = (f"{k}: {v}" for block in _children(part) for k, v in block.items())
            yield [text_part("\n".join(report))]
        elif (data := _bytes(part)).startswith(kinds.TNEF):
            yield from self._walk(tnef.message(data), depth + 1)
        elif (
            (kind in _BODIES or kind.startswith("multipart/"))
            and not headers.file_name(part)
            and part.get_content_disposition() != "attachment"
        ):
            yield [part]
        elif kind == "text/css" and related:
            self._sheets += data.decode(errors="replace")
        else:
            self._keep(
                part, data, attached=not related or part.get_content_disposition() == "attachment"
            )

    def _keep(self, part: Message, data: bytes, attached: bool) -> None:
        kind, place = part.get_content_type(), part.get("Content-Location", "")
        name = headers.file_name(part) or unquote(place.partition("?")[0].rpartition("/")[2])[:100]
        name = name or f"{'message' if part.is_multipart() else 'attachment'}{extension(kind)}"
        if (
            kind.startswith("text/")
            and kind != "text/html"
            and part.get_content_charset()
            and not kinds.kind_of(data)
        ):
            text = decoded(data, part.get_content_charset())
            data = data if text.isascii() and b"\0" not in data else text.encode("utf-8-sig")
        self._files.append(file := self._names.given(attachment(name, data, attached)))
        content_id = f"cid:{part.get('Content-ID', '').strip('<> ')}"
        for address in (content_id, place, place.rpartition("/")[2]):
            self._addresses[unquote(address)] = file.name

    def _held(self, address: str) -> str | None:
        found = self._addresses.get(unquote(address))
        return address and (
            found or self._addresses.get(unquote(address.rpartition("/")[2]) or "/")
        )

    def _text(self, forms: list[Message]) -> list[str]:
        """The richest form, and any other that says something more."""
        *others, shown = map(self._form, forms)
        known = set(_words(shown)) if others else set()
        for other in others:
            new = (words := set(_words(other))) - known
            if len(new) > len(words) / 10 or any(word.isdigit() and len(word) > 1 for word in new):
                shown = [*shown, "[Another form of the text, which differs]", *other]
        return shown

    def _form(self, part: Message) -> list[str]:
        data, charset = _bytes(part), part.get_content_charset()
        if part.get_content_type() == "text/html":
            return self._pages.lines(text_of(data, charset), self._held, self._sheets)
        if data.startswith(b"{\\rtf"):
            return rtf.body(data, self._pages, self._held)
        text = decoded(data, charset).replace("\r\n", "\n").rstrip()
        if str(part.get_param("format", "")).lower() == "flowed":
            text = _unflowed(text, str(part.get_param("delsp", "")).lower() == "yes")
        return text.split("\n")


def _children(part: Message) -> list[Message]:
    return cast(list[Message], part.get_payload())


def _bytes(part: Message) -> bytes:
    if not part.is_multipart():
        return cast(bytes | None, part.get_payload(decode=True)) or b""
    data = b"".join(child.as_bytes() for child in _children(part))
    packed = part.get("Content-Transfer-Encoding", "").strip().lower() == "base64"
    return base64.b64decode(data + b"==") if packed else data


def _words(text: list[str]) -> list[str]:
    return re.findall(r"\w+", "\n".join(text).casefold())


def _unflowed(text: str, unspaced: bool) -> str:
    """A line that ends in a space goes on in the next, if that is quoted as deeply."""
    paragraphs, open_at = list[list[str]](), None
    for line in text.split("\n"):
        body = line.lstrip(">")
        depth, body = len(line) - len(body), body.removeprefix(" ")
        if open_at != depth:
            paragraphs.append([">" * depth + " " if depth else ""])
        open_at = depth if body.endswith(" ") and body != "-- " else None
        paragraphs[-1].append(body[:-1] if unspaced and open_at is not None else body)
    return "\n".join(map("".join, paragraphs))
