"""A backup's format: Worktop's home as a gzipped tar file that ends with a manifest."""

import hashlib
import io
import json
import os
import re
import sqlite3
import stat
import tarfile
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from typing import IO

from bot.cli.mode import Databases
from bot.cli.operate import envfile, sparse
from core.workspace import DATABASE
from memory.database import UnavailableError
from memory.database.backup import copy_database, examine
from memory.database.schema import INSTALLATION, NewerDatabaseError

FORMAT, MANIFEST = 1, "manifest.json"
DEEPEST, LONGEST_PATH = 200, 3000
AGENT_WRITABLE = re.compile(r"(workspaces/[^/]+/scopes/[^/]+/(?:home|settings))/.+", re.DOTALL)
"""What the agent's code can write. A link there is kept as a link, and never followed."""
_DATABASES = re.compile(r"(workspaces/[^/]+/)?[^/]+\.db")
_SETTINGS = re.compile(r"[^/]*\.env(?:\W[^/]*)?")
"""The home's `.env`, and the copies that set-up or an editor made of it."""
_NOT_BACKED_UP = re.compile(
    r"locks|browser|\.cache|lost\+found|manifest\.json|(.*/)?\.worktop-[^/]*"
    r"|replicas|cluster\.json"
    r"|(?!workspaces/)(.*/)?(worktop-backup|before-restore)-[^/]*"
    r"|workspaces/[^/]+/(scopes/[^/]+/(kit|tmp)|exploring-[^/]+)"
    r"|(workspaces/[^/]+/(scopes/[^/]+/browser/)?)?[^/]+\.(lock|db-wal|db-shm|db-busy|db-journal)"
)
UNREADABLE = (
    *(tarfile.TarError, zlib.error, EOFError),
    *(ValueError, KeyError, TypeError, OverflowError),
)


class Packer:
    def __init__(
        self, archive: tarfile.TarFile, scratch: Path, elsewhere: Databases | None = None
    ) -> None:
        self._archive, self._scratch, self._elsewhere = archive, scratch, elsewhere or {}
        self.contents: dict[str, str] = {}
        self.left_out: list[str] = []
        self._first_names: dict[object, str] = {}
        """The name under which each file with several names was stored."""

    def pack(self, home: Path) -> None:
        self._add(home, "", None)
        about = {"format": FORMAT, "worktop": version("worktop"), "created": int(time.time())}
        manifest = json.dumps(about | {"contents": self.contents}, indent=1).encode()
        member = tarfile.TarInfo(MANIFEST)
        member.size, member.mode, member.mtime = len(manifest), 0o600, int(time.time())
        self._archive.addfile(member, io.BytesIO(manifest))

    def _add(self, path: Path, name: str, parent: int | None) -> None:
        """A name is opened once, within its open folder, since a script may swap it meanwhile."""
        writable, data = AGENT_WRITABLE.fullmatch(name), None
        if not writable and (_NOT_BACKED_UP.fullmatch(name) or name in self._elsewhere):
            return
        flags = os.O_PATH | (os.O_NOFOLLOW if writable else 0)
        member, inside = tarfile.TarInfo(name), []
        with ExitStack() as stack:
            try:
                if _too_long(name):
                    raise OSError("its path is too long")
                handle = os.open(path.name if name else path, flags, dir_fd=parent)
                stack.callback(os.close, handle)
                status = os.fstat(handle)
                # A deleted file's number is soon given to another, so the time must match too.
                inode = (writable and writable[1], status.st_dev, status.st_ino, status.st_mtime_ns)
                if stat.S_ISLNK(status.st_mode):
                    member.type, member.linkname = tarfile.SYMTYPE, os.readlink("", dir_fd=handle)
                elif stat.S_ISDIR(status.st_mode):
                    member.type = tarfile.DIRTYPE
                    inside = os.listdir(_readable(handle, status, stack))
                elif not stat.S_ISREG(status.st_mode):
                    return
                elif inode in self._first_names:
                    member.type, member.linkname = tarfile.LNKTYPE, self._first_names[inode]
                elif _DATABASES.fullmatch(name):
                    stack.callback((copy := self._scratch / path.name).unlink, missing_ok=True)
                    copy_database(path, copy)
                    examine(copy)
                    data = stack.enter_context(copy.open("rb", buffering=0))
                elif _SETTINGS.fullmatch(name):
                    data = stack.enter_context(tempfile.TemporaryFile(buffering=0))
                    data.write(envfile.without_secret_keys(path.read_bytes()))
                else:
                    data = stack.enter_context(open(_readable(handle, status, stack), "rb", 0))
                    if writable and status.st_nlink > 1:
                        self._first_names[inode] = name
            except FileNotFoundError:
                return
            except (OSError, sqlite3.DatabaseError) as error:
                self.left_out.append(f"{str(path)[:300]!r}: {error}")
                return
            except NewerDatabaseError:
                raise NewerDatabaseError(path) from None
            member.mode, member.mtime = status.st_mode & 0o1777, int(status.st_mtime)
            if data:
                self._write(member, data)
            elif name:
                self.contents[name] = _manifest_entry(member)
                self._archive.addfile(member)
            # A database goes first, so that no row of its copy is newer than the files it names.
            if (database := f"{name}/{DATABASE}" if name else INSTALLATION) in self._elsewhere:
                self._fetch(database)
                inside = os.listdir(path)
            for entry in sorted(inside, key=lambda entry: (not entry.endswith(".db"), entry)):
                self._add(path / entry, f"{name}/{entry}".lstrip("/"), handle)

    def _fetch(self, name: str) -> None:
        member, copy = tarfile.TarInfo(name), self._scratch / Path(name).name
        member.mode, member.mtime = 0o600, int(time.time())
        try:
            self._elsewhere[name](copy)
            examine(copy)
            with copy.open("rb", buffering=0) as data:
                self._write(member, data)
        except (sqlite3.DatabaseError, UnavailableError) as error:
            self.left_out.append(f"{name}: {error}")
        finally:
            copy.unlink(missing_ok=True)

    def _write(self, member: tarfile.TarInfo, data: IO[bytes]) -> None:
        # A file may change while it is read, and its size and checksum must fit what is stored.
        size, digest, stored = os.fstat(data.fileno()).st_size, hashlib.sha256(), []
        extents = sparse.extents_of(data.fileno(), size)
        with tempfile.SpooledTemporaryFile(8 << 20, dir=str(self._scratch)) as snapshot:
            for offset, length in extents:
                data.seek(offset)
                for chunk in _chunks(data, length):
                    digest.update(chunk)
                    snapshot.write(chunk)
                stored.append((offset, data.tell() - offset))
            if sum(length for _, length in extents) < size:
                member.pax_headers = sparse.headers(stored)
            self.contents[member.name] = _manifest_entry(member, digest.hexdigest())
            member.size = snapshot.tell()
            snapshot.seek(0)
            self._archive.addfile(member, snapshot)


def unpack(path: Path, to: Path) -> None:
    """Fill an empty folder and check all of it. A damaged archive raises one of UNREADABLE."""
    contents, manifest, folders, files = {}, None, {""}, set[str]()
    with tarfile.open(path) as archive, ExitStack() as finishing:
        for member in archive:
            name, target, checksum = member.name, to / member.name, ""
            if name in contents or not _is_safe(member, folders, files):
                raise ValueError(f"it holds the unsafe entry {name[:200]!r}")
            extents = sparse.condense(member)
            if member.isdir():
                target.mkdir(member.mode & 0o777 | 0o700)
                folders.add(name)
            elif member.issym():
                target.symlink_to(member.linkname)
            elif member.islnk():
                target.hardlink_to(to / member.linkname)
            elif data := archive.extractfile(member):
                if name == MANIFEST:
                    manifest = json.load(data)
                    continue
                checksum = _fill(target, data, extents)
                target.chmod(member.mode & 0o1777)
                files.add(name)
            contents[name] = _manifest_entry(member, checksum)
            finishing.callback(os.utime, target, (member.mtime,) * 2, follow_symlinks=False)
    if manifest is None:
        raise ValueError("it has no manifest")
    if manifest["format"] > FORMAT:
        raise NewerDatabaseError(path)
    if wrong := dict(manifest["contents"]).items() ^ contents.items():
        raise ValueError(f"{min(wrong)[0]!r} does not match the manifest")
    for name in filter(_DATABASES.fullmatch, sorted(files)):
        try:
            examine(to / name)
        except sqlite3.DatabaseError as error:
            raise ValueError(f"{name!r} is damaged: {error}") from None
        except NewerDatabaseError:
            raise NewerDatabaseError(path) from None


def _is_safe(member: tarfile.TarInfo, folders: set[str], files: set[str]) -> bool:
    """It goes into a folder that was made here, so that no path or link leads outside.

    A hard link names a file that was made here too, in the same scope's home.
    """
    name, writable = member.name, AGENT_WRITABLE.fullmatch(member.name)
    above, _, last = name.rpartition("/")
    if above not in folders or last in ("", ".", "..") or name[0] == "/" or _too_long(name):
        return False
    if writable and member.islnk():
        return member.linkname in files and member.linkname.startswith(f"{writable[1]}/")
    return member.isreg() or member.isdir() or bool(writable and member.issym())


def _too_long(name: str) -> bool:
    return name.count("/") > DEEPEST or len(os.fsencode(name)) > LONGEST_PATH


def _readable(handle: int, status: os.stat_result, until: ExitStack) -> str:
    """A path to what is open. If a script has locked its owner out, that is lifted meanwhile."""
    path, needed = f"/proc/self/fd/{handle}", 0o500 if stat.S_ISDIR(status.st_mode) else 0o400
    if status.st_mode & needed != needed and status.st_uid == os.geteuid():
        os.chmod(path, status.st_mode | needed)
        until.callback(os.chmod, path, status.st_mode)
    return path


def _fill(target: Path, data: IO[bytes], extents: sparse.Extents) -> str:
    """Write a new file, and return the checksum of its data."""
    digest = hashlib.sha256()
    with target.open("xb") as file:
        for offset, length in extents:
            file.seek(offset)
            for chunk in _chunks(data, length):
                digest.update(chunk)
                file.write(chunk)
        file.truncate()
    return digest.hexdigest()


def _chunks(data: IO[bytes], length: int) -> Iterator[bytes]:
    while chunk := data.read(min(length, 1 << 20)):
        length -= len(chunk)
        yield chunk


def _manifest_entry(member: tarfile.TarInfo, checksum: str = "") -> str:
    if member.isdir():
        return "folder"
    if not member.isreg():
        return f"{'link' if member.issym() else 'same'}:{member.linkname}"
    extents = member.pax_headers.get("GNU.sparse.map")
    return f"sha256:{checksum} at:{extents}" if extents else f"sha256:{checksum}"
