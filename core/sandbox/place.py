"""The file system as the agent sees it. The sandbox and the file tools both start from here."""

import os
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path, PurePosixPath

from core.sandbox.interpreter import Interpreter, in_sandbox, on_host

HOME = PurePosixPath("/home/agent")
NOBODY = 65534

_PROGRAMS = ("/usr", "/bin", "/sbin", "/lib", "/lib64")
# What programs need from /etc. Settings that may hold a password, such as pip.conf, stay out.
_HARMLESS = """
    alternatives ld.so.cache localtime os-release mime.types protocols services fonts
    ssl/certs ssl/cert.pem ssl/openssl.cnf ca-certificates/extracted crypto-policies
    pki/ca-trust pki/tls/certs pki/tls/cert.pem pki/tls/openssl.cnf pki/java
    java java-* ImageMagick-* libreoffice matplotlibrc R texmf
"""
_hidden: set[Path] = set()


@dataclass(frozen=True)
class Mount:
    inside: PurePosixPath
    host: Path
    writable: bool = False


@dataclass(frozen=True)
class Place:
    """Where a session's files are: its scope's home, and its own working folder in that.

    `root` is the scope's folder on the host. Without the sandbox (`confined` is false) code
    sees the host's own paths, so the file tools use those too.
    """

    root: Path
    session: str
    confined: bool = True
    folder: str = ""
    """The name of the working folder, where that is another session's."""

    @cached_property
    def home(self) -> PurePosixPath:
        return HOME if self.confined else PurePosixPath(self.root.absolute() / "home")

    @cached_property
    def tmp(self) -> PurePosixPath:
        return PurePosixPath("/tmp" if self.confined else self.root.absolute() / "tmp")

    @cached_property
    def settings(self) -> PurePosixPath:
        """Where programs keep their settings, apart from the files that arrive."""
        return PurePosixPath("/settings" if self.confined else self.root.absolute() / "settings")

    @cached_property
    def work(self) -> PurePosixPath:
        """The session's working folder, as the agent names it."""
        return self.home / "work" / (self.folder or self.session)

    @cached_property
    def owner(self) -> int | None:
        """The user and group that own this place's files, where that is not the bot's own."""
        return foreign_owner() if self.confined else None

    @property
    def mounts(self) -> tuple[Mount, ...]:
        return *self._own_mounts.values(), *system_mounts()

    def mount_of(self, path: PurePosixPath) -> Mount | None:
        """The innermost mount that holds `path`, unless something hidden lies nearer."""
        tree = _system_tree() | self._own_mounts
        outwards = (path.parts[:length] for length in range(len(path.parts), 0, -1))
        return next((tree[parts] for parts in outwards if parts in tree), None)

    @cached_property
    def _own_mounts(self) -> dict[tuple[str, ...], Mount]:
        folders = {"home": self.home, "tmp": self.tmp, "settings": self.settings}
        return {
            inside.parts: Mount(inside, self.root / name, writable=True)
            for name, inside in folders.items()
        }


def hide(*paths: Path) -> None:
    """Keep files and folders out of sight even where a system folder holds them. Call at start."""
    _hidden.update(path.resolve() for path in paths)
    for cached in (interpreter, system_mounts, system_hidden, _system_tree):
        cached.cache_clear()


def foreign_owner() -> int | None:
    """The user and group that own the agent's files, where that is not the bot's own."""
    return NOBODY if os.geteuid() == 0 and any(NOBODY in ids for ids in id_ranges("uid")) else None


@cache
def id_ranges(kind: str) -> tuple[range, ...]:
    """The user or group ids that exist here. A rootless container may have only one."""
    rows = map(str.split, Path(f"/proc/self/{kind}_map").read_text().splitlines())
    return tuple(range(int(first), int(first) + int(count)) for first, _, count in rows)


@cache
def interpreter(confined: bool) -> Interpreter:
    return in_sandbox(_hidden) if confined else on_host()


@cache
def system_links() -> dict[PurePosixPath, str]:
    """Top folders that are links into /usr on the host, and so inside too."""
    targets = {PurePosixPath(name): Path(name).resolve() for name in _PROGRAMS}
    return {name: str(to) for name, to in targets.items() if Path("/usr") in to.parents}


@cache
def system_mounts() -> tuple[Mount, ...]:
    """The host's usual programs, what they need from /etc, and Python, all read-only."""
    paths = [Path(name) for name in _PROGRAMS if PurePosixPath(name) not in system_links()]
    paths += [path for pattern in _HARMLESS.split() for path in Path("/etc").glob(pattern)]
    found = {str(path): path.resolve() for path in paths if os.path.exists(path)}
    found |= interpreter(True).mounts
    return tuple(Mount(PurePosixPath(inside), host) for inside, host in found.items())


@cache
def system_hidden() -> dict[PurePosixPath, Path]:
    """What must be covered within those: each path inside, with its path on the host."""
    paths = {*_hidden, *interpreter(True).private}
    found = {
        mount.inside / path.relative_to(mount.host): path
        for mount in system_mounts()
        for path in paths
        if mount.host in path.parents
    }
    return {path: host for path, host in found.items() if found.keys().isdisjoint(path.parents)}


@cache
def _system_tree() -> dict[tuple[str, ...], Mount | None]:
    """By the parts of each path: its mount, or None where it is hidden."""
    hidden = dict.fromkeys(path.parts for path in system_hidden())
    return {**hidden, **{mount.inside.parts: mount for mount in system_mounts()}}
