"""Worktop's own small files: replaced whole, readable by this user alone, and locked to edit."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def save_privately(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with tempfile.TemporaryDirectory(prefix=".worktop-", dir=path.parent) as scratch:
        with tempfile.NamedTemporaryFile(dir=scratch, delete=False) as draft:
            draft.write(data)
            draft.flush()
            os.fsync(draft.fileno())
        os.replace(draft.name, path)


@contextmanager
def locked(lock_file: Path) -> Iterator[None]:
    """Wait until no other process or thread holds this lock, and hold it."""
    lock_file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with lock_file.open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
