"""The child's side: bytes on stdin, and on stdout the result or the reason that there is none."""

import resource
import sys
import time
from collections.abc import Iterator
from contextlib import nullcontext, suppress

from core.files.child import REFUSED, SECONDS, WITH_INNER_FILES
from core.files.errors import FileError
from memory.optional_imports import without_pandas

_MEMORY = 2 * 1024**3
_MOST_CHARACTERS = 20_000_000


def main(job: str, *args: str) -> str | bytes:
    _limit(resource.RLIMIT_CORE, 0)
    data = b"" if job == "outline" else sys.stdin.buffer.read()
    if job == "speech":
        from core.files.parsers import speech

        return speech.transcribe(data, *args)
    _limit(resource.RLIMIT_AS, _MEMORY)
    # The bot keeps the deadline. This ends a child whose bot has died.
    _limit(resource.RLIMIT_CPU, int(SECONDS["document"]))
    if job == "picture":
        from core.files.parsers import picture

        return picture.parts(data, *map(int, args)) if args else picture.fit(data)
    if job == "outline":
        from core.files.parsers.outline import batch

        batch.serve()
        return ""
    from core.files.parsers import members, readers

    if job == "member":
        return readers.member(data, args[0])
    with members.reading(args[0] if args else "FILE"):
        read = readers.with_inner_files if WITH_INNER_FILES in args[1:] else readers.lines
        return _gather(read(data))


def _limit(what: int, most: int) -> None:
    # Only a stricter limit that is already in force makes this fail.
    with suppress(ValueError):
        resource.setrlimit(what, (most, most))


def _gather(lines: Iterator[str]) -> str:
    """A huge document gives its beginning and says so, which is more use than an error."""
    deadline = time.monotonic() + SECONDS["document"] * 0.7
    taken, size = [], 0
    for line in lines:
        taken.append(line[:_MOST_CHARACTERS])
        if (size := size + len(line) + 1) > _MOST_CHARACTERS or time.monotonic() > deadline:
            note = "[The file is too large to read to its end. Reach the rest with code_run.]"
            taken = [note, *taken, note]
            break
    text = "\n".join(taken).replace("\r\n", "\n").replace("\r", "\n").strip("\n")
    return text if text.strip() else "[The document holds no text.]"


if __name__ == "__main__":
    code = REFUSED
    try:
        with nullcontext() if sys.argv[1] == "speech" else without_pandas():
            output, code = main(*sys.argv[1:]), 0
    except FileError as error:
        output = str(error)
    except MemoryError:
        output = f"Reading it needs over {_MEMORY >> 30} GB of memory. Try a smaller part of it."
    except ModuleNotFoundError as error:
        output = f"Its reader lacks {error.name}. Ask the owner to install Worktop again."
    except Exception as error:
        output = f"It is damaged or incomplete ({type(error).__name__}). Try another copy."
    sys.stdout.buffer.write(output.encode(errors="replace") if isinstance(output, str) else output)
    sys.exit(code)
