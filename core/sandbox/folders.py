"""The folders that every run needs, kept usable whatever the last script did to them."""

import os
import secrets
import stat
from contextlib import suppress
from pathlib import PurePosixPath

from core.sandbox.place import Place


def repair(place: Place, *more: PurePosixPath) -> None:
    """Restore the folders' permissions, and move aside a file that has one's name."""
    in_home = [("home", *path.parts[len(place.home.parts) :]) for path in (place.work, *more)]
    for names in [("tmp",), ("settings",), *in_home]:
        with suppress(FileNotFoundError):
            if not _looks_sound(str(place.root), names):
                _repair(os.open(place.root, os.O_PATH), names)


def _looks_sound(path: str, names: tuple[str, ...]) -> bool:
    """A quick look, which changes nothing, and so may go by the host's own paths."""
    for name in names:
        mode = os.lstat(path := f"{path}/{name}").st_mode
        if not stat.S_ISDIR(mode) or mode & stat.S_IRWXU != stat.S_IRWXU:
            return False
    return True


def _repair(fd: int, names: tuple[str, ...]) -> None:
    try:
        for name in names:
            try:
                parent, fd = fd, enter(fd, name, stat.S_IRWXU)
            except NotADirectoryError:
                aside = f"{name}.moved-{secrets.token_hex(4)}"
                os.rename(name, aside, src_dir_fd=fd, dst_dir_fd=fd)
                return
            os.close(parent)
    finally:
        os.close(fd)


def enter(parent: int, name: str, rights: int) -> int:
    """Open a folder, never through a link, giving its owner those rights if they are missing."""
    handle = os.open(name, os.O_PATH | os.O_NOFOLLOW | os.O_DIRECTORY, dir_fd=parent)
    try:
        if (mode := stat.S_IMODE(os.fstat(handle).st_mode)) & rights != rights:
            os.chmod(f"/proc/self/fd/{handle}", mode | rights)
        return os.open(".", os.O_RDONLY, dir_fd=handle)
    finally:
        os.close(handle)
