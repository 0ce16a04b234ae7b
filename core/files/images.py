"""Converts a picture to a size and format that the model accepts."""

import json
from dataclasses import dataclass
from typing import IO

from core.files import child
from memory.records.events import Image


@dataclass(frozen=True)
class Parts:
    images: tuple[Image, ...]
    caption: str
    next: int | None
    """The number of the first part that is left, if any is."""
    reduced: bool = False
    """Detail was lost, and the caption says how."""


async def parts(data: bytes | IO[bytes], start: int, count: int) -> Parts:
    """Like `prepare`, but a very tall or wide picture, or one of several pages, is in parts."""
    found = json.loads(await child.run("picture", data, str(start), str(count)))
    return Parts(tuple(Image(**each) for each in found.pop("images")), **found)


async def prepare(data: bytes | IO[bytes]) -> Image:
    """Upright, at most 1,568 pixels a side, as PNG or JPEG with no metadata."""
    return Image(**json.loads(await child.run("picture", data)))
