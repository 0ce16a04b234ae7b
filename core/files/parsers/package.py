"""A zip of XML parts, as Office and OpenDocument files are."""

import io
import posixpath
import zlib
from dataclasses import dataclass
from typing import IO
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ParseError
from zipfile import BadZipFile, ZipFile

from core.files import marks
from core.files.errors import FileError
from core.files.parsers.markup.tree import parsed
from core.files.parsers.members import reach

ENCRYPTED = "It is encrypted with a password. Ask for a copy saved without one."
LARGEST_PART, LARGEST_STREAMED = 150_000_000, 2_000_000_000
"""Unpacked bytes, of a part that is held in memory and of a sheet that is read row by row."""


@dataclass(frozen=True)
class Link:
    kind: str
    target: str


class Package:
    def __init__(self, data: bytes) -> None:
        self._zip = ZipFile(io.BytesIO(data))
        self.names = self._zip.namelist()
        self._by_key = {name.replace("\\", "/").lower(): name for name in self.names}
        self._links: dict[str, dict[str, Link]] = {}
        self._seen: set[str] = set()
        self.damaged: dict[str, None] = {}

    def __contains__(self, part: str) -> bool:
        return part.lower() in self._by_key

    def open(self, part: str, most: int = LARGEST_PART) -> IO[bytes]:
        """zipfile never unpacks more than the size that an entry states."""
        self.pass_over(part)
        entry = self._zip.getinfo(self._by_key[part.lower()])
        if entry.file_size > most:
            raise FileError(
                f"A part of it unpacks to over {most // 10**6:,} MB. "
                "Ask for it in smaller files, or open it with code_run."
            )
        return self._zip.open(entry)

    def main_xml(self, part: str) -> Element:
        return parsed(self.open(part))

    def xml(self, part: str) -> Element:
        """A part that the rest can be read without. It is empty if it is missing or damaged."""
        try:
            return self.main_xml(part) if part in self else Element("")
        except (ParseError, BadZipFile, zlib.error):
            self.damaged[part] = None
            return Element("")

    def links(self, part: str) -> dict[str, Link]:
        """What a part refers to, by id. The package's own links belong to the part ""."""
        if part not in self._links:
            folder, name = posixpath.split(part)
            index = posixpath.join(folder, "_rels", f"{name}.rels")
            entries = self.xml(index)
            self._links[part] = {entry.get("Id", ""): _link(folder, entry) for entry in entries}
        return self._links[part]

    def target(self, part: str, link_id: str | None) -> str:
        """The part or the address that one of a part's links leads to, or an empty string."""
        link = self.links(part).get(link_id or "")
        return link.target if link else ""

    def related(self, part: str, kind: str) -> list[str]:
        links = self.links(part).values()
        return [link.target for link in links if link.kind == kind and link.target in self]

    def roots(self, part: str, kind: str) -> list[Element]:
        return [self.xml(name) for name in self.related(part, kind)]

    def entries(self, part: str, kind: str) -> list[Element]:
        """What the related parts of one kind list, such as styles or people."""
        return [entry for root in self.roots(part, kind) for entry in root]

    def named(self, kind: str, description: str, part: str) -> str:
        """Names a picture or a file that lies in this one, or at an address, and the way to it."""
        if part not in self:
            return marks.named(kind, description, part and f"Not in this file: it links to {part}")
        self.pass_over(part)
        return marks.named(kind, description, reach(self._by_key[part.lower()]))

    def pass_over(self, part: str) -> None:
        self._seen.add(part.lower())

    def unseen(self) -> list[str]:
        """The parts that hold something, and that were neither read nor named."""
        names = (name for key, name in self._by_key.items() if key not in self._seen)
        return [name for name in names if self._zip.getinfo(name).file_size]


def _link(folder: str, entry: Element) -> Link:
    target = entry.get("Target", "")
    if entry.get("TargetMode") != "External" and not target.startswith("#"):
        path = unquote(target).replace("\\", "/")
        target = posixpath.normpath(posixpath.join(folder, path)).lstrip("/")
    return Link(entry.get("Type", "").rpartition("/")[2], target)
