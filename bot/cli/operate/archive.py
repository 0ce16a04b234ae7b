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
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from typing import IO

from memory.backup import copy_database, examine
from memory.database import NewerDatabaseError

FORMAT, MANIFEST = 1, "manifest.json"
DEEPEST, LONGEST_PATH = 200, 3000
AGENTS = re.compile(r"workspaces/[^/]+/scopes/[^/]+/home/.+", re.DOTALL)
"""What the agent's code can write. A link there is kept as a link, and never followed."""
_PASSING = re.compile(
    r"locks|browser|\.cache|lost\+found|manifest\.json"
    r"|(.*/)?(\.worktop|worktop-backup|before-restore)-[^/]*"
    r"|workspaces/[^/]+/(scopes/[^/]+/(kit|tmp)|exploring-[^/]+)|.*\.(lock|db-wal|db-shm|db-journal)"
)
UNREADABLE = (tarfile.TarError, zlib.error, EOFError, ValueError, KeyError, TypeError)


class Packer:
    def __init__(self, archive: tarfile.TarFile, scratch: Path) -> None:
        self._archive, self._scratch = archive, scratch
        self.contents: dict[str, str] = {}
        self.left_out: list[str] = []

    def pack(self, home: Path) -> None:
        self._add(home, "", None)
        about = {"format": FORMAT, "worktop": version("worktop"), "created": int(time.time())}
        manifest = json.dumps(about | {"contents": self.contents}, indent=1).encode()
        member = tarfile.TarInfo(MANIFEST)
        member.size, member.mode, member.mtime = len(manifest), 0o600, int(time.time())
        self._archive.addfile(member, io.BytesIO(manifest))

    def _add(self, path: Path, name: str, parent: int | None) -> None:
        """A name is opened within its open folder, since a script may swap in a link meanwhile."""
        agents, data = bool(AGENTS.fullmatch(name)), None
        if not agents and _PASSING.fullmatch(name):
            return
        at = path.name if name else path
        flags = os.O_RDONLY | os.O_NONBLOCK | (os.O_NOFOLLOW if agents else 0)
        member, inside = tarfile.TarInfo(name), []
        with ExitStack() as stack:
            try:
                if name.count("/") > DEEPEST or len(os.fsencode(name)) > LONGEST_PATH:
                    raise OSError("its path is too long")
                status = os.stat(at, dir_fd=parent, follow_symlinks=not agents)
                if stat.S_ISLNK(status.st_mode):
                    member.type, member.linkname = tarfile.SYMTYPE, os.readlink(at, dir_fd=parent)
                elif stat.S_ISDIR(status.st_mode):
                    stack.callback(os.close, folder := os.open(at, flags, dir_fd=parent))
                    member.type, inside = tarfile.DIRTYPE, sorted(os.listdir(folder))
                elif not stat.S_ISREG(status.st_mode):
                    return
                elif not agents and path.suffix == ".db":
                    stack.callback((copy := self._scratch / path.name).unlink, missing_ok=True)
                    copy_database(path, copy)
                    examine(copy)
                    data = stack.enter_context(copy.open("rb"))
                else:
                    data = stack.enter_context(open(os.open(at, flags, dir_fd=parent), "rb"))
            except FileNotFoundError:
                return
            except (OSError, sqlite3.DatabaseError) as error:
                self.left_out.append(f"{str(path)[:300]!r}: {error}")
                return
            except NewerDatabaseError:
                raise NewerDatabaseError(path) from None
            member.mode, member.mtime = status.st_mode & 0o777, int(status.st_mtime)
            if name:
                self._write(member, data)
            for entry in inside:
                self._add(path / entry, f"{name}/{entry}".lstrip("/"), folder)

    def _write(self, member: tarfile.TarInfo, data: IO[bytes] | None) -> None:
        # A file may change while it is read, and its size and checksum must fit what is stored.
        with tempfile.SpooledTemporaryFile(8 << 20, dir=str(self._scratch)) as still:
            self.contents[member.name] = _copied(member, data, still)
            member.size = still.tell()
            still.seek(0)
            self._archive.addfile(member, still)


def unpack(path: Path, to: Path) -> None:
    """Fill an empty folder and check all of it. An unsound archive raises one of UNREADABLE."""
    contents, manifest, folders = {}, None, {""}
    with tarfile.open(path) as archive, ExitStack() as finishing:
        for member in archive:
            name, target = member.name, to / member.name
            data = archive.extractfile(member) if member.isreg() else None
            # Only into a folder that was made here, so that no path or link leads outside.
            above, _, last = name.rpartition("/")
            placed = above in folders and last not in ("", ".", "..") and name[0] != "/"
            allowed = data or member.isdir() or (member.issym() and AGENTS.fullmatch(name))
            if not placed or not allowed or name in contents:
                raise ValueError(f"it holds the unsafe entry {name[:200]!r}")
            if name == MANIFEST and data:
                manifest = json.load(data)
                continue
            if data:
                with target.open("xb") as file:
                    contents[name] = _copied(member, data, file)
                target.chmod(member.mode & 0o777)
            else:
                contents[name] = _copied(member, None, io.BytesIO())
                if member.issym():
                    target.symlink_to(member.linkname)
                else:
                    target.mkdir(member.mode & 0o777 | 0o700)
                    folders.add(name)
            finishing.callback(os.utime, target, (member.mtime,) * 2, follow_symlinks=False)
    if manifest is None:
        raise ValueError("it has no manifest")
    if manifest["format"] > FORMAT:
        raise NewerDatabaseError(path)
    if wrong := dict(manifest["contents"]).items() ^ contents.items():
        raise ValueError(f"{min(wrong)[0]!r} does not match the manifest")
    for name in (name for name in contents if name.endswith(".db") and not AGENTS.fullmatch(name)):
        try:
            examine(to / name)
        except sqlite3.DatabaseError as error:
            raise ValueError(f"{name!r} is damaged: {error}") from None
        except NewerDatabaseError:
            raise NewerDatabaseError(path) from None


def _copied(member: tarfile.TarInfo, data: IO[bytes] | None, to: IO[bytes]) -> str:
    """Copy a member's data, and return its line in the manifest."""
    if data is None:
        return f"link:{member.linkname}" if member.issym() else "folder"
    digest = hashlib.sha256()
    while chunk := data.read(1 << 20):
        digest.update(chunk)
        to.write(chunk)
    return f"sha256:{digest.hexdigest()}"
