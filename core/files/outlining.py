"""Outlines of open files, all read by one child process within a fixed time."""

import asyncio
import json
import socket
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

from core import threads
from core.files import child
from core.files.outline import MOST_FILES, Outline
from core.secrets.masking import Masker
from memory.codec import encode, from_row
from memory.records.shapes import UNEXAMINED, Shape

_REUSED_FOR = 5
"""Seconds from a reader's first answer. Its start costs far more than a small file does."""


class _Reader:
    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        self._socket.setblocking(False)
        with theirs:
            self._process = subprocess.Popen(
                [*child.PARSERS, "outline"],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=child.ROOT,
                env={},
            )
        self._until = 0.0

    @property
    def usable(self) -> bool:
        return time.monotonic() < self._until and self._process.poll() is None

    async def lines(self, order: str, files: Sequence[IO[bytes]]) -> list[bytes]:
        """A line for each file that it finishes in time. The files are passed, not copied."""
        loop, output, left = asyncio.get_running_loop(), bytearray(), len(files)
        try:
            with suppress(TimeoutError, ConnectionError):
                async with asyncio.timeout(child.SECONDS["outline"]):
                    socket.send_fds(self._socket, [b"!"], [file.fileno() for file in files])
                    await loop.sock_sendall(self._socket, f"{order}\n".encode())
                    while left and (piece := await loop.sock_recv(self._socket, 2**16)):
                        output += piece
                        left -= piece.count(b"\n")
        finally:
            if not self._until:
                self._until = time.monotonic() + _REUSED_FOR
                loop.call_later(_REUSED_FOR, self._end_if_idle)
            # A parser that was interrupted may have left it unsound.
            if not left and UNEXAMINED.encode() not in output and self.usable:
                _idle.append(self)
            else:
                self.end()
        return bytes(output).split(b"\n")[:-1]

    def end(self) -> None:
        self._socket.close()
        self._process.kill()
        threading.Thread(target=self._process.wait).start()

    def _end_if_idle(self) -> None:
        if self in _idle:
            _idle.remove(self)
            self.end()


_idle: list[_Reader] = []


async def outlines(
    files: Sequence[tuple[str, IO[bytes]]], mask: Masker, script: str | None = None
) -> list[Outline]:
    """One for each name and file, with secrets masked. For a `script`, only shapes are read."""
    if not files:
        return []
    names, opened = zip(*files[:MOST_FILES], strict=True)
    async with child.turn("outline"):
        lines = await _reader().lines(encode({"names": names, "script": script}), opened)
    found = await threads.run(
        lambda: [from_row(Outline, mask.deep(json.loads(line))) for line in threads.paced(lines)]
    )
    return found + [Outline(Shape(UNEXAMINED))] * (len(files) - len(found))


def _reader() -> _Reader:
    while _idle:
        if (reader := _idle.pop()).usable:
            return reader
        reader.end()
    return _Reader()
