"""An Outlook message (.msg): a compound file with a stream for each property."""

import io
import struct
from collections.abc import Iterator
from email.message import Message
from typing import Any

from olefile import OleFileIO

from core.files.errors import FileError
from core.files.parsers.mail import mapi
from core.files.parsers.mail.message import Mailbox
from core.files.parsers.members import DEEPEST, TOO_DEEP, Member

_PROPERTY, _FIXED, _INNER = "__substg1.0_", "__properties_version1.0", "__substg1.0_3701000D"
_VARIABLE = (0x0D, 0x1E, 0x1F, 0x102)


def lines(data: bytes) -> Iterator[str]:
    return Mailbox().read([_File(data).message()])


def members(data: bytes) -> Iterator[Member]:
    return Mailbox().members([_File(data).message()])


class _File:
    def __init__(self, data: bytes) -> None:
        self._ole = OleFileIO(io.BytesIO(data))
        names = ["__nameid_version1.0", f"{_PROPERTY}00030102"]
        entries = self._stream(names) if self._ole.exists(names) else b""
        self._named = {
            0x8000 + index: mapi.NAMED + key
            for key, kind, index in struct.iter_unpack("<IHH", entries[: len(entries) // 8 * 8])
            if not kind & 1
        }

    def message(self, folder: Any = None, path: tuple[str, ...] = ()) -> Message:
        if len(path) > 2 * DEEPEST:
            raise FileError(TOO_DEEP)
        folder = folder or self._ole.root
        item = mapi.Item(self._properties(folder, path, 24 if path else 32), recipients := [])
        for entry in sorted(folder.kids, key=lambda entry: entry.name):
            inside = (*path, entry.name)
            if entry.name.startswith("__recip"):
                recipients.append(self._properties(entry, inside, 8))
            elif entry.name.startswith("__attach"):
                item.files.append(file := self._properties(entry, inside, 8))
                if inner := entry.kids_dict.get(_INNER.lower()):
                    name = item.text(file, mapi.DISPLAY_NAME)
                    file |= self._embedded(inner, (*inside, _INNER), name)
        return mapi.as_mime(item)

    def _embedded(self, folder: Any, path: tuple[str, ...], name: str) -> mapi.Properties:
        """A message within the message, or else an object, whose largest stream is its content."""
        if _FIXED in folder.kids_dict:
            return {
                mapi.DATA: self.message(folder, path).as_bytes(),
                mapi.LONG_NAME: f"{name or 'message'}.eml",
            }
        largest = max(folder.kids, key=lambda entry: entry.size, default=None)
        return {mapi.DATA: self._stream([*path, largest.name]) if largest and largest.size else b""}

    def _properties(self, folder: Any, path: tuple[str, ...], head: int) -> mapi.Properties:
        found = mapi.Properties()
        for entry in (entry for entry in folder.kids if entry.size):
            if entry.name == _FIXED:
                table = self._stream([*path, _FIXED])[head:]
                for kind, key, value in struct.iter_unpack(
                    "<HH4x8s", table[: len(table) // 16 * 16]
                ):
                    if kind not in _VARIABLE:
                        found[self._named.get(key, key)] = value
            elif entry.name.startswith(_PROPERTY) and len(entry.name) == len(_INNER):
                key, data = int(entry.name[-8:-4], 16), self._stream([*path, entry.name])
                wide = entry.name.upper().endswith("001F")
                found[self._named.get(key, key)] = (
                    data.decode("utf-16-le", "replace") if wide else data
                )
        return found

    def _stream(self, path: list[str]) -> bytes:
        return bytes(self._ole.openstream(path).read())
