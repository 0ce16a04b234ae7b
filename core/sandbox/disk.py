"""How much of the disk a scope's files take, and what it is told when that is too much."""

import asyncio
import os
import time
from contextlib import suppress
from pathlib import Path

from cachetools import TTLCache

from core.sandbox.place import Place

_MB = 1_000_000
_REST = 20
"""A count stands for this many times as long as it took, so that large trees are counted seldom."""


class Disk:
    def __init__(self, megabytes: int) -> None:
        self.megabytes = megabytes
        self._counts: TTLCache[Path, tuple[float, float]] = TTLCache(1000, 60)

    async def excess(self, place: Place) -> float:
        """The megabytes above the limit. These are counted anew, so deleting helps at once."""
        until, used = self._counts.get(place.root, (0, 0))
        if used > self.megabytes or time.monotonic() > until:
            until, used = self._counts[place.root] = await asyncio.to_thread(_count, place)
        return max(used - self.megabytes, 0)

    def full(self, place: Place, excess: float) -> str:
        return (
            f"The files here are {max(excess, 1):,.0f} MB over their limit of {self.megabytes:,} "
            f"MB, so nothing more can be written. Delete some under {place.home} or {place.tmp} "
            "with code_run, or ask an owner to raise WORKTOP_SCOPE_DISK_MB."
        )


def _count(place: Place) -> tuple[float, float]:
    began, used = time.thread_time(), 0.0
    folders = [str(place.root / name) for name in ("home", "tmp")]
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):
                    facts, links = entry.stat(follow_symlinks=False), 1
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
                    else:
                        links = max(facts.st_nlink, 1)
                    used += max(facts.st_blocks, 1) * 512 / links
    return time.monotonic() + _REST * (time.thread_time() - began), used / _MB
