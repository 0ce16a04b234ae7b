"""Runs a parser in a child process, so that the bot outlives whatever a file does to it."""

import asyncio
import sys
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Literal
from weakref import WeakKeyDictionary

from core.files.errors import FileError

Job = Literal["document", "picture", "speech"]

SECONDS: dict[Job, float] = {"document": 60, "picture": 30, "speech": 1800}
REFUSED = 3
"""The exit code of a child whose output is a message for the model."""

_AT_ONCE: dict[Job, int] = {"document": 3, "picture": 3, "speech": 1}
_slots = WeakKeyDictionary[asyncio.AbstractEventLoop, dict[Job, asyncio.Semaphore]]()


async def run(job: Job, data: bytes, *args: str) -> bytes:
    """The parser's output. Only speech inherits the environment, which the model hub needs."""
    slots = _slots.setdefault(asyncio.get_running_loop(), {})
    async with slots.setdefault(job, asyncio.Semaphore(_AT_ONCE[job])):
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "core.files.parsers", job, *args),
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            cwd=Path(__file__).parents[2],
            env=None if job == "speech" else {},
        )
        try:
            output, _ = await asyncio.wait_for(child.communicate(data), SECONDS[job])
        except TimeoutError:
            raise FileError(
                f"Reading it took over {SECONDS[job]:g} seconds. Try a smaller part of it."
            ) from None
        finally:
            if child.returncode is None:
                with suppress(ProcessLookupError):
                    child.kill()
                await child.communicate()
    if child.returncode == REFUSED:
        raise FileError(output.decode())
    if child.returncode:
        raise FileError("It is damaged or too large, and stopped its reader. Try another copy.")
    return output
