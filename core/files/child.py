"""Runs a parser in a child process, so that the bot outlives whatever a file does to it."""

import asyncio
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from io import BytesIO
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import IO, Literal
from weakref import WeakKeyDictionary

from core import threads
from core.fairness import FairPool
from core.files.errors import FileError

Job = Literal["document", "member", "outline", "picture", "speech"]

PARSERS, ROOT = (sys.executable, "-m", "core.files.parsers"), Path(__file__).parents[2]
"""The child's command, and the folder in which it finds this package."""
SECONDS: dict[Job, float] = {
    "document": 60,
    "member": 30,
    "outline": 15,
    "picture": 30,
    "speech": 1800,
}
REFUSED = 3
"""The exit code of a child whose output is a message for the model."""
WITH_INNER_FILES = "inner"
"""Asks for the texts of the files in a document too. A NUL and its path begin each text."""

_AT_ONCE: dict[Job, int] = {"document": 4, "member": 2, "outline": 4, "picture": 4, "speech": 1}
_PIECE = 2**20
_pools = WeakKeyDictionary[asyncio.AbstractEventLoop, dict[Job, FairPool]]()


async def run(job: Job, data: bytes | IO[bytes], *args: str) -> bytes:
    """The parser's output."""
    async with _started(job, args) as child:
        try:
            async with asyncio.timeout(SECONDS[job]):
                await _feed(child, data)
                output, _ = await child.communicate()
        except TimeoutError:
            raise FileError(
                f"Reading it took over {SECONDS[job]:g} seconds. Try a smaller part of it."
            ) from None
    if child.returncode == REFUSED:
        raise FileError(output.decode())
    if child.returncode:
        raise FileError("It is damaged or too large, and stopped its reader. Try another copy.")
    return output


def turn(job: Job) -> AbstractAsyncContextManager[None]:
    """One of the few places for children with this job, which people get in turn."""
    pools = _pools.setdefault(asyncio.get_running_loop(), {})
    return pools.setdefault(job, FairPool(_AT_ONCE[job])).place(threads.asker.get())


@asynccontextmanager
async def _started(job: Job, args: Sequence[str]) -> AsyncIterator[asyncio.subprocess.Process]:
    """Only speech inherits the environment, which the model hub needs."""
    async with turn(job):
        child = await asyncio.create_subprocess_exec(
            *(*PARSERS, job, *args),
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            cwd=ROOT,
            env=None if job == "speech" else {},
        )
        try:
            yield child
        finally:
            if child.returncode is None:
                with suppress(ProcessLookupError):
                    child.kill()
                await child.communicate()


async def _feed(child: asyncio.subprocess.Process, data: bytes | IO[bytes]) -> None:
    """`communicate` would copy all of the data on the event loop. A child reads, then writes."""
    assert child.stdin is not None
    with suppress(ConnectionError):  # Its exit code tells the rest.
        source = BytesIO(data) if isinstance(data, bytes) else data
        while piece := source.read(_PIECE):
            child.stdin.write(piece)
            await child.stdin.drain()
    child.stdin.close()
