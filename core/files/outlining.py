"""Outlines of open files, all read by one child process within a fixed time."""

import asyncio
import json
import socket
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from core import threads
from core.files import child
from core.files.outline import MOST_FILES, Outline
from core.sandbox import filesystem
from core.sandbox.place import Place
from core.secrets.masking import Masker
from memory.codec import encode, from_row
from memory.records.shapes import UNEXAMINED, Shape

_LONGEST_IDLE = 5
"""Seconds for which a reader waits for more work. Its start costs far more than a small file."""
_REUSED_FOR = child.SECONDS["document"] - child.SECONDS["outline"]
"""Seconds from its start, after which one more order could pass its limit of processor time."""


class _Reader:
    """A process that reads no file itself. It has one fork at a time, which serves one scope."""

    def __init__(self) -> None:
        self.scope: Path | None = None
        self._parent, theirs = socket.socketpair()
        self._socket = self._parent
        with theirs:
            self._process = subprocess.Popen(
                [*child.PARSERS, "outline"],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=child.ROOT,
                env={},
            )
        self._until = time.monotonic() + _REUSED_FOR
        self._ending: asyncio.TimerHandle | None = None

    @property
    def usable(self) -> bool:
        return time.monotonic() < self._until and self._process.poll() is None

    def _fork_for(self, scope: Path) -> None:
        if self.scope:
            self._socket.close()
        self.scope, (self._socket, theirs) = scope, socket.socketpair()
        self._socket.setblocking(False)
        with theirs:
            socket.send_fds(self._parent, [b"!"], [theirs.fileno()])

    async def lines(self, scope: Path, order: str, files: Sequence[IO[bytes]]) -> list[bytes]:
        """A line for each file that it finishes in time. The files are passed, not copied."""
        loop, output, left = asyncio.get_running_loop(), bytearray(), len(files)
        if self._ending:
            self._ending.cancel()
        try:
            with suppress(TimeoutError, ConnectionError):
                if scope != self.scope:
                    self._fork_for(scope)
                async with asyncio.timeout(child.SECONDS["outline"]):
                    socket.send_fds(self._socket, [b"!"], [file.fileno() for file in files])
                    await loop.sock_sendall(self._socket, f"{order}\n".encode())
                    while left and (piece := await loop.sock_recv(self._socket, 2**16)):
                        output += piece
                        left -= piece.count(b"\n")
        finally:
            # A parser that was interrupted may have left it unsound.
            if not left and UNEXAMINED.encode() not in output and self.usable:
                _idle.append(self)
                self._ending = loop.call_later(_LONGEST_IDLE, self._end_if_idle)
            else:
                self.end()
        return bytes(output).split(b"\n")[:-1]

    def end(self) -> None:
        self._socket.close()
        self._parent.close()  # At that it kills its fork, and exits.
        threading.Thread(target=self._process.wait).start()

    def _end_if_idle(self) -> None:
        if self in _idle:
            _idle.remove(self)
            self.end()


_idle: list[_Reader] = []


async def outlines(
    scope: Path, files: Sequence[tuple[str, IO[bytes]]], mask: Masker, script: str | None = None
) -> list[Outline]:
    """One for each name and file, with secrets masked. For a `script`, only shapes are read.

    `scope` is the folder of the scope that they belong to.
    """
    if not files:
        return []
    names, opened = zip(*files[:MOST_FILES], strict=True)
    order = encode({"names": names, "script": script})
    async with child.turn("outline"):
        lines = await _reader(scope).lines(scope, order, opened)
    found = await threads.run(
        lambda: [from_row(Outline, mask.deep(json.loads(line))) for line in threads.paced(lines)]
    )
    return found + [Outline(Shape(UNEXAMINED))] * (len(files) - len(found))


async def outlines_by_name(
    place: Place, names: Sequence[str], mask: Masker, script: str | None = None
) -> tuple[tuple[str, Outline], ...]:
    """Each of these files that is still there, as its masked name and its outline."""
    with ExitStack() as stack:
        files = []
        for name in names:
            with suppress(OSError):  # Another task's script may have removed it.
                files.append((name, stack.enter_context(filesystem.open_file(place, name))))
        found = await outlines(place.root, files, mask, script)
    return tuple((mask(name), each) for (name, _), each in zip(files, found, strict=True))


def _reader(scope: Path) -> _Reader:
    _idle.sort(key=lambda reader: reader.scope == scope)
    while _idle:
        if (reader := _idle.pop()).usable:
            return reader
        reader.end()
    return _Reader()
