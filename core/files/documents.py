"""The text of a document, parsed once however many of its pages are read."""

import asyncio
import hashlib

from core.files import child

_KEPT_CHARACTERS = 20_000_000
_kept: dict[bytes, str] = {}


async def text_of(data: bytes) -> str:
    key = await asyncio.to_thread(lambda: hashlib.sha256(data).digest())
    text = _kept.pop(key, None) or (await child.run("document", data)).decode()
    while _kept and len(text) + sum(map(len, _kept.values())) > _KEPT_CHARACTERS:
        del _kept[next(iter(_kept))]
    _kept[key] = text
    return text
