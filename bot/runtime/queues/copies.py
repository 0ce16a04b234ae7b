"""Copies of the files that wait to go out. They lie in the workspace, where no sandbox looks."""

import errno
import os
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import IO, BinaryIO

from bot.messages import File
from core import threads
from core.files import names
from core.files.kinds import HEAD, is_picture
from core.sandbox import filesystem
from core.sandbox.place import Place
from core.secrets.masking import Masker
from core.workspace import Workspace

LARGEST_FILE = 50_000_000
MOST_FILES = 20
_PICTURES = (".png", ".jpg", ".jpeg", ".webp")
MOST_WAITING = 2_000_000_000
"""The bytes of one person's copies in one workspace. Each counts as at least `_CHUNK`."""
_CHUNK = 1_000_000
_OURS = uuid.uuid4().hex[:8]
"""Starts the name of each copy that this process made, and so will remove itself."""

Copy = Callable[[str, BinaryIO, int], File]
"""Keeps so many bytes of an open file, under a name."""


class Copies:
    """The copies of one message's files."""

    def __init__(self, workspace: Workspace, person: str) -> None:
        self._folder = workspace.store.outbox.folder_of(person)
        self.paths: list[Path] = []
        self.closed = False

    def add(self, name: str, source: IO[bytes], size: int, *, sync: bool = True) -> File:
        """Copy the first `size` bytes. With `sync`, the copy outlasts a power cut."""
        self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        if self._used() + size > MOST_WAITING:
            waiting = f"{MOST_WAITING // 10**9} gigabytes of your files already wait to go out"
            raise OSError(errno.EDQUOT, f"{waiting}; ask again once they have")
        self.paths.append(path := self._folder / f"{_OURS}-{uuid.uuid4().hex}")
        try:
            with path.open("xb") as copy:
                while not self.closed and (chunk := source.read(min(size - copy.tell(), _CHUNK))):
                    copy.write(chunk)
            if self.closed:  # Its task was stopped, which does not stop a thread.
                raise OSError(errno.ECANCELED, os.strerror(errno.ECANCELED))
            for each in (path, self._folder) if sync else ():
                _sync(each)
        except OSError:
            path.unlink(missing_ok=True)
            raise
        return File(name, path=path)

    def _used(self) -> int:
        used = 0
        for path in self._folder.iterdir():
            with suppress(FileNotFoundError):
                used += max(path.stat().st_size, _CHUNK)
        return used


def checked_copy(place: Place, path: PurePosixPath, so_far: int, mask: Masker, copy: Copy) -> File:
    """The copy is what is searched, since a script may change the original at any moment."""
    if not path.is_relative_to(place.home):
        raise OSError(0, "it is outside the working folders")
    if so_far >= MOST_FILES:
        raise OSError(0, f"an answer takes {MOST_FILES} files; ask for a zip")
    with filesystem.open_file(place, str(path)) as source:
        if not (size := os.fstat(source.fileno()).st_size):
            raise OSError(0, "it is empty")
        if size > LARGEST_FILE:
            raise OSError(0, f"it is over {LARGEST_FILE // 10**6} megabytes")
        file = copy(names.readable(path.name), source, size)
    with file.open() as data:
        if mask.finds_in(data, file.path and file.path.parent):
            if file.path:  # At once, or a crash would leave the secret there in the clear.
                file.path.unlink(missing_ok=True)
            raise OSError(0, "it holds a secret")
        data.seek(0)
        picture = path.suffix.lower() in _PICTURES and is_picture(data.read(HEAD))
    return replace(file, picture=picture)


async def remove_unneeded(workspace: Workspace, paths: Iterable[Path]) -> None:
    """Remove those of these copies that no queued message or waiting post needs."""
    store = workspace.store

    def unlink() -> None:
        for path in unneeded:
            path.unlink(missing_ok=True)

    # The lock waits for a command in another process, which has made a copy and not yet its row.
    with store.db.transaction():
        unneeded = set(paths) - store.outbox.copies()
    if unneeded:
        await workspace.sync()  # Or a power cut could bring a row back without its copy.
        await threads.run(unlink)


async def remove_orphans(workspace: Workspace) -> None:
    """Remove what a crash left behind."""
    found = await threads.run(list, workspace.store.outbox.folder.glob("*/*"))
    await remove_unneeded(workspace, (path for path in found if not path.name.startswith(_OURS)))


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
