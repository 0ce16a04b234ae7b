"""Outlook's properties of a message, put into a MIME message so that one reader serves for all.

The numbers are the ids of those properties, as Microsoft lists them in [MS-OXPROPS].
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from email.encoders import encode_base64
from email.message import Message
from email.mime.base import MIMEBase
from email.mime.multipart import MIMEMultipart

from compressed_rtf import decompress

from core.files.parsers.charsets import decoded

SUBJECT, TEXT, RTF, HTML, DATA, SHORT_NAME = 0x37, 0x1000, 0x1009, 0x1013, 0x3701, 0x3704
LONG_NAME, DISPLAY_NAME = 0x3707, 0x3001
CODE_PAGE, _HTML_CODE_PAGE = 0x3FFD, 0x3FDE
NAMED = 0x10000
"""Added to the id of a property that each file numbers anew."""
_TIMES = {
    "Date": (0x39, 0xE06),
    "Starts": (NAMED + 0x820D, 0x60),
    "Ends": (NAMED + 0x820E, 0x61),
    "Due": (NAMED + 0x8105,),
}

Properties = dict[int, str | bytes]


@dataclass
class Item:
    own: Properties = field(default_factory=dict)
    recipients: Sequence[Properties] = ()
    files: list[Properties] = field(default_factory=list)

    def text(self, properties: Properties, *keys: int) -> str:
        """The first of these that is there."""
        value = next((properties[key] for key in keys if properties.get(key)), "")
        if isinstance(value, bytes):
            page = number(self.own, CODE_PAGE) or number(self.own, _HTML_CODE_PAGE)
            value = decoded(value.rstrip(b"\0"), f"cp{page}")
        return value.rstrip("\0")

    def person(self, properties: Properties, name: int, *addresses: int) -> str:
        """Inside Exchange, the first address at hand is a path in its directory."""
        address = next((a for key in addresses if "@" in (a := self.text(properties, key))), "")
        called = self.text(properties, name)
        return (
            f"{called} <{address}>"
            if address and called not in ("", address)
            else address or called
        )


def number(properties: Properties, key: int, size: int = 4) -> int:
    value = properties.get(key)
    return int.from_bytes(value[:size], "little") if isinstance(value, bytes) else 0


def as_mime(item: Item) -> Message:
    message = MIMEMultipart()
    for name, value in _headers(item).items():
        if value:
            message[name] = " ".join(value.split())
    message.attach(MIMEMultipart("alternative", _subparts=_bodies(item)))
    for file in item.files:
        name, data = item.text(file, LONG_NAME, SHORT_NAME, DISPLAY_NAME), file.get(DATA)
        if not isinstance(data, bytes):
            where = item.text(file, 0x370D, 0x3708) or "a place that it does not name"
            note = f"[The attachment {name} is not in this file: it links to {where}]"
            message.attach(text_part(note))
            continue
        part = _part("application/octet-stream", data)
        part.add_header("Content-Disposition", "attachment", filename=("utf-8", "", name))
        part["Content-ID"] = " ".join(item.text(file, 0x3712).split())
        message.attach(part)
    return message


def _headers(item: Item) -> dict[str, str]:
    own = item.own
    sender = item.person(own, 0xC1A, 0x5D01, 0xC1F)
    author = item.person(own, 0x42, 0x5D02, 0x65) or sender
    found = {"From": author, "Sender": "" if sender.startswith(author) else sender}
    for kind, (name, shown) in enumerate({"To": 0xE04, "Cc": 0xE03, "Bcc": 0xE02}.items(), 1):
        people = (each for each in item.recipients if number(each, 0xC15) & 3 == kind)
        listed = ", ".join(item.person(each, DISPLAY_NAME, 0x39FE, 0x3003) for each in people)
        found[name] = listed or item.text(own, shown)
    for name, keys in _TIMES.items():
        ticks = next(filter(None, (number(own, key, 8) for key in keys)), 0)
        if 0 < ticks < 2**61:
            when = datetime(1601, 1, 1, tzinfo=UTC) + timedelta(microseconds=ticks // 10)
            found[name] = f"{when:%Y-%m-%d %H:%M} UTC"
    if not (form := item.text(own, 0x1A) or "IPM.Note").lower().startswith("ipm.note"):
        found["Outlook-Item"] = f"{form} (code_run and olefile read its other fields)"
    found["Importance"] = "high" if number(own, 0x17) == 2 else ""
    return found | {"Subject": item.text(own, SUBJECT), "Location": item.text(own, NAMED + 0x8208)}


def _bodies(item: Item) -> list[Message]:
    own = item.own
    plain = [text_part(item.text(own, TEXT))]
    if isinstance(page := own.get(HTML), str):
        return [*plain, text_part(page, "text/html")]
    if page:
        code_page = number(own, _HTML_CODE_PAGE)
        return [*plain, _part("text/html", page, f"cp{code_page}" if code_page else "us-ascii")]
    if isinstance(packed := own.get(RTF), bytes):
        try:
            return [*plain, _part("text/rtf", decompress(packed))]
        except Exception:  # The library raises nothing narrower.
            note = "[Its formatted text is damaged. Ask for another copy.]"
            return [text_part(f"{note}\n{item.text(own, TEXT)}")]
    return plain


def text_part(text: str, kind: str = "text/plain") -> Message:
    return _part(kind, text.encode(errors="replace"), "utf-8")


def _part(kind: str, data: bytes, charset: str = "us-ascii") -> Message:
    part = MIMEBase(*kind.split("/"), charset=charset)
    part.set_payload(data)
    encode_base64(part)
    return part
