"""Opens files by the paths that the agent uses, and only those that the sandbox can open.

The bot can open far more than the sandbox can, and a script may plant or swap a symbolic link at
any moment. So links are resolved here, against the sandbox's own tree, and the result is opened
one folder at a time without ever letting the host follow one.
"""

import errno
import itertools
import os
import re
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from io import BytesIO
from pathlib import PurePosixPath
from typing import IO, BinaryIO

from core.sandbox.folders import repair
from core.sandbox.place import Mount, Place, system_links

_MOST_LINKS = 40
_LONGEST_PATH = 4096
_DEEPEST = 100
_MOST_STEPS = 1000
# What programs read from the current folder unasked, with no switch to stop them.
_AUTO_LOADED = re.compile(
    r"\.\w+rc(\.\w+)?|matplotlibrc|conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg"
    r"|pyproject\.toml|encodings\.(pyc?|.*so)"
)
_NO_FOLLOW = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


def resolve(place: Place, path: str) -> PurePosixPath:
    """The absolute path, free of links, that `path` means inside the sandbox."""
    if re.search("[\0\ud800-\udc7f\udd00-\udfff]", path):
        raise OSError(errno.EINVAL, "A path cannot hold a NUL or half of a character")
    if len(path) > _LONGEST_PATH:
        raise OSError(errno.ENAMETOOLONG, os.strerror(errno.ENAMETOOLONG))
    start = place.home / f".{path[1:]}" if path.split("/")[0] == "~" else place.work / path
    resolved, ahead, links = PurePosixPath("/"), list(start.parts[1:]), 0
    repair(place)
    steps = itertools.count()
    while ahead:
        if next(steps) > _MOST_STEPS or len(resolved.parts) > _DEEPEST:
            raise OSError(errno.ENAMETOOLONG, f"A path may lead through {_DEEPEST} folders at most")
        name = ahead.pop(0)
        if name == "..":
            resolved = resolved.parent
        elif (target := _link_target(place, resolved / name)) is None:
            resolved /= name
        elif (links := links + 1) > _MOST_LINKS:
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
        else:
            resolved, ahead = PurePosixPath("/"), [*(resolved / target).parts[1:], *ahead]
    return resolved


def open_file(place: Place, path: str) -> BinaryIO:
    """Open a regular file for reading."""
    with _opened(place, resolve(place, path)) as fd:
        mode = os.fstat(fd).st_mode
        if stat.S_ISDIR(mode):
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        if not stat.S_ISREG(mode):
            raise OSError(errno.EINVAL, "Not a regular file")
        return os.fdopen(os.dup(fd), "rb")


def open_folder(place: Place, path: str) -> AbstractContextManager[int]:
    """A folder's descriptor. Whoever uses it must follow no link from there."""
    return _opened(place, resolve(place, path))


def list_folder(place: Place, path: str) -> dict[str, os.stat_result]:
    """A folder's entries by name. Links are described, not followed."""
    with open_folder(place, path) as fd, os.scandir(fd) as entries:
        found = {}
        for entry in entries:
            with suppress(FileNotFoundError):
                found[entry.name] = entry.stat(follow_symlinks=False)
        return dict(sorted(found.items()))


def entries_if_any(place: Place, path: PurePosixPath | str) -> dict[str, os.stat_result]:
    """Like `list_folder`, but what cannot be listed counts as empty."""
    try:
        return list_folder(place, str(path))
    except OSError:
        return {}


def make_folder(place: Place, path: str = ".") -> PurePosixPath:
    folder = resolve(place, path)
    with _opened(place, folder, create=True):
        return folder


def write_file(place: Place, path: str, data: bytes, executable: bool = False) -> PurePosixPath:
    """Replace or create a file in one step, keeping its permissions."""
    file = resolve(place, path)
    # The working folder is made at its first use, so a file could take its place before that.
    folders = [place.work, place.work.parent, *(m.inside for m in place.mounts if m.writable)]
    if file in folders:
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
    with _opened(place, file.parent, create=True) as folder, _draft(place, folder, data) as draft:
        with suppress(FileNotFoundError):
            mode = os.stat(file.name, dir_fd=folder, follow_symlinks=False).st_mode
            if not mode & stat.S_IWUSR:
                raise OSError(errno.EACCES, "The file is marked read-only")
            os.fchmod(draft[1], mode & 0o777)
        if executable:
            os.fchmod(draft[1], 0o755)
        os.replace(draft[0], file.name, src_dir_fd=folder, dst_dir_fd=folder)
    return file


def add_file(place: Place, name: str, data: bytes | IO[bytes], *, foreign: bool = False) -> str:
    """Save a file from outside in the working folder, and return the safe, unused name it got.

    A `foreign` one is not the user's own. It gets the sticky bit, and Python will not import it.
    """
    with (
        _opened(place, resolve(place, "."), create=True) as folder,
        _draft(place, folder, data) as draft,
    ):
        if foreign:
            os.fchmod(draft[1], 0o644 | stat.S_ISVTX)
        for free in names_for(name):
            with suppress(FileExistsError):
                os.link(draft[0], free, src_dir_fd=folder, dst_dir_fd=folder, follow_symlinks=False)
                break
    return free


def is_foreign(facts: os.stat_result) -> bool:
    """Whether `add_file` marked the file as not the user's own."""
    return bool(facts.st_mode & stat.S_ISVTX)


def names_for(name: str) -> Iterator[str]:
    """The safe names that a file from outside may get, the best first."""
    stem, suffix = _safe_name(name)
    for copy in itertools.count(2 if _AUTO_LOADED.fullmatch(stem + suffix) else 1):
        yield f"{stem}{suffix}" if copy == 1 else f"{stem}-{copy}{suffix}"


def is_inert(path: str) -> bool:
    """Whether a file at this path lies in plain sight in the working folder, and never loads."""
    parts = path.split("/")
    loaded = _AUTO_LOADED.fullmatch(parts[-1]) or path.endswith((".py", ".pyc", ".pth", ".so"))
    return not loaded and all(part and part[0] not in ".~" for part in parts)


def _safe_name(name: str) -> tuple[str, str]:
    last = re.sub(r"[^\S\t-\r]", " ", re.split(r"[/\\]", name)[-1])
    printable = "".join(c for c in last if c.isprintable()).lstrip("~ ").rstrip(". ")
    clean = PurePosixPath(re.sub(r"^\.{2,}", "", printable) or "file")
    stem, suffix = (clean.stem, clean.suffix) if len(clean.suffix) <= 10 else (clean.name, "")
    return stem.encode()[:200].decode(errors="ignore"), suffix


@contextmanager
def _draft(place: Place, folder: int, data: bytes | IO[bytes]) -> Iterator[tuple[str, int]]:
    """A complete hidden file in `folder`, as its name and descriptor."""
    name = f".draft-{secrets.token_hex(8)}"
    fd = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644, dir_fd=folder)
    try:
        with os.fdopen(fd, "wb") as file:
            shutil.copyfileobj(BytesIO(data) if isinstance(data, bytes) else data, file)
            file.flush()
            _give_to_owner(place, fd)
            os.fsync(fd)
            yield name, fd
    finally:
        with suppress(FileNotFoundError):
            os.unlink(name, dir_fd=folder)


def _link_target(place: Place, path: PurePosixPath) -> str | None:
    mount = place.mount_of(path)
    if mount is None or path == mount.inside:
        return system_links().get(path)
    # Most names are no link. A script can mislead this look, but not the opening that follows.
    if not os.path.islink(os.path.join(mount.host, *path.parts[len(mount.inside.parts) :])):
        return None
    try:
        with _opened(place, path.parent) as folder:
            return os.readlink(path.name, dir_fd=folder)
    except OSError:
        return None


@contextmanager
def _opened(place: Place, path: PurePosixPath, *, create: bool = False) -> Iterator[int]:
    """Open a resolved path. With `create`, it is a folder to write in, made if need be."""
    mount = place.mount_of(path)
    if mount is None:
        raise OSError(errno.EACCES, f"Outside the sandbox, whose own folder is {place.home}")
    if create and not mount.writable:
        raise OSError(errno.EROFS, f"Read-only; write under {place.home}")
    if mount.writable and not os.path.isdir(mount.host):
        mount.host.mkdir(parents=True, exist_ok=True)
    fd = os.open(mount.host, os.O_RDONLY)
    try:
        for name in path.parts[len(mount.inside.parts) :]:
            _check_access(place, mount, fd, stat.S_IXOTH)
            if create:
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=fd)
            parent, fd = fd, os.open(name, _NO_FOLLOW | (create and os.O_DIRECTORY), dir_fd=fd)
            os.close(parent)
        _check_access(place, mount, fd, stat.S_IROTH)
        yield fd
    finally:
        os.close(fd)


def _check_access(place: Place, mount: Mount, fd: int, needed: int) -> None:
    """Root passes every permission check, so apply the sandbox user's by hand."""
    if mount.writable:
        _give_to_owner(place, fd)
    elif place.owner is not None and not os.fstat(fd).st_mode & needed:
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))


def _give_to_owner(place: Place, fd: int) -> None:
    if (owner := place.owner) is not None and os.fstat(fd).st_uid != owner:
        os.fchown(fd, owner, owner)
