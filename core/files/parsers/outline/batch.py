"""Outlines several files in turn, so that a slow or broken one costs the others nothing."""

import gc
import json
import math
import os
import signal
import socket
import time
from collections.abc import Iterator
from dataclasses import asdict, replace
from io import BytesIO

from core.files.child import SECONDS
from core.files.errors import FileError
from core.files.outline import MOST_FILES, UNREADABLE, Outline
from core.files.parsers import members
from core.files.parsers.outline.formats import outline
from core.files.parsers.outline.source import LONGEST_LINE, Source
from memory.records.shapes import UNEXAMINED, Shape

_LARGEST_OUTLINE, _FEW_SUSPECTS = 500_000, 20


class _Late(BaseException):
    """Not an `Exception`, which a parser might catch."""


def serve() -> None:
    """Fork for each socket that the bot passes, until it hangs up.

    Only the fork sees that socket's files, so nothing of one scope is left for the next.
    """
    signal.signal(signal.SIGALRM, _interrupt)
    # What this loads and compiles, no fork has to.
    outline(Source("sample.csv", BytesIO("name,sum\nZoë,1\n".encode()), math.inf))
    gc.freeze()
    with socket.socket(fileno=0) as bot:
        passed = socket.recv_fds(bot, 1, 1)[1]
        while passed:
            if not (fork := os.fork()):
                try:
                    bot.close()
                    _answer(socket.socket(fileno=passed[0]))
                finally:
                    os._exit(0)
            os.close(passed[0])
            try:
                passed = socket.recv_fds(bot, 1, 1)[1]
            finally:
                os.kill(fork, signal.SIGKILL)
                os.waitpid(fork, 0)


def _answer(bot: socket.socket) -> None:
    """Each order is a byte with open files, then a line of JSON."""
    orders = bot.makefile("rb")
    while descriptors := socket.recv_fds(bot, 1, MOST_FILES)[1]:
        order = json.loads(orders.readline())
        files = list(zip(order["names"], descriptors, strict=True))
        for line in _outlines(files, order["script"]):
            bot.sendall(f"{line}\n".encode())


def _outlines(files: list[tuple[str, int]], script: str | None) -> Iterator[str]:
    """A line of JSON for each file, as soon as it is done."""
    end = time.monotonic() + SECONDS["outline"] * 0.8
    for done, (name, descriptor) in enumerate(files):
        left = max(end - time.monotonic(), 0.1)
        # A file stops early with what it has. One that cannot is interrupted.
        deadline = time.monotonic() + left / (len(files) - done + 2)
        with open(descriptor, "rb") as file, members.reading(name):
            source = Source(name, file, deadline, script)
            found = _within(left if done + 1 == len(files) else left / 2, source)
        parts = tuple(tuple(line[:LONGEST_LINE] for line in part) for part in found.parts)
        kept = replace(found, parts=parts) if source.script is None else Outline(found.shape)
        yield _line(replace(kept, next_page=found.next_page[:LONGEST_LINE]))


def _within(seconds: float, source: Source) -> Outline:
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            return outline(source)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except (_Late, MemoryError):
        return Outline(Shape(UNEXAMINED))
    except FileError as error:
        return Outline(Shape(UNREADABLE), str(error))
    except ModuleNotFoundError as error:
        return Outline(Shape(UNEXAMINED), f"Its reader lacks {error.name}. Tell the owner.")
    except Exception:
        return Outline(Shape(UNREADABLE), "It is damaged or incomplete.")


def _interrupt(*_: object) -> None:
    raise _Late


def _line(found: Outline) -> str:
    """The fullest form that is not too large for the bot to handle."""
    few = replace(found, suspects=found.suspects[:_FEW_SUSPECTS])
    brief = replace(few, parts=tuple(part[:3] for part in found.parts), whole_parts=())
    forms = (found, few, brief, replace(brief, shape=Shape(UNEXAMINED)), Outline(Shape(UNEXAMINED)))
    lines = (json.dumps(asdict(form)) for form in forms)
    return next(line for line in lines if len(line) <= _LARGEST_OUTLINE)
