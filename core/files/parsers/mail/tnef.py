"""winmail.dat, in which Outlook wraps a message's formatted text and its attachments."""

import struct
from contextlib import suppress
from email.message import Message
from io import BytesIO

from core.files.parsers.mail import mapi

_NEW_FILE, _PROPERTIES = 0x9002, (0x9003, 0x9005)
_ATTRIBUTES = {
    0x8004: mapi.SUBJECT,
    0x800C: mapi.TEXT,
    0x800F: mapi.DATA,
    0x8010: mapi.SHORT_NAME,
    0x9007: mapi.CODE_PAGE,
}
_SIZES = {0x05: 8, 0x06: 8, 0x07: 8, 0x14: 8, 0x40: 8, 0x48: 16}
_OBJECT, _WIDE, _SEVERAL = 0x0D, 0x1F, 0x1000


def message(data: bytes) -> Message:
    item, at = mapi.Item(), 6
    while at + 9 <= len(data):
        level, name, size = struct.unpack_from("<BH2xI", data, at)
        value, at = data[at + 9 : at + 9 + size], at + 11 + size
        if name == _NEW_FILE:
            item.files.append({})
        properties = item.files[-1] if level == 2 and item.files else item.own
        if name in _ATTRIBUTES:
            properties[_ATTRIBUTES[name]] = value
        elif name in _PROPERTIES:
            with suppress(struct.error):
                _read(BytesIO(value), properties)
    found = mapi.as_mime(item)
    if at > len(data):
        found.attach(mapi.text_part("[winmail.dat is cut short. Ask for another copy.]"))
    return found


def _read(file: BytesIO, properties: mapi.Properties) -> None:
    def number() -> int:
        return int(struct.unpack("<I", file.read(4))[0])

    def padded(size: int) -> bytes:
        return bytes(struct.unpack(f"{size}s{-size % 4}x", file.read(size + -size % 4))[0])

    for _ in range(number()):
        key, kind = divmod(number(), 0x10000)
        if key >= 0x8000:
            file.read(16)
            spelled, name = number(), number()
            key = 0 if spelled else mapi.NAMED + name
            padded(name if spelled else 0)
        several, kind = kind & _SEVERAL, kind & ~_SEVERAL
        sized = kind in (_OBJECT, 0x1E, _WIDE, 0x102)
        for _ in range(number() if sized or several else 1):
            value = padded(number() if sized else _SIZES.get(kind, 4))
            value = value[16:] if kind == _OBJECT else value
            properties[key] = value.decode("utf-16-le", "replace") if kind == _WIDE else value
