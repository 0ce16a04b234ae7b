"""The file system as the agent sees it. The sandbox and the file tools both start from here."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

HOME = PurePosixPath("/home/agent")
NOBODY = 65534


@dataclass(frozen=True)
class Mount:
    inside: PurePosixPath
    host: Path
    writable: bool = False


@dataclass(frozen=True)
class Place:
    """A session's corner of its scope's folder.

    `root` is the scope's folder on the host. Without the sandbox (`confined` is false) code
    sees the host's own paths, so the file tools use those too.
    """

    root: Path
    session: str
    confined: bool = True

    @property
    def home(self) -> PurePosixPath:
        return HOME if self.confined else PurePosixPath(self.root / "home")

    @property
    def work(self) -> PurePosixPath:
        """The session's working folder, as the agent names it."""
        return self.home / "work" / self.session

    @property
    def mounts(self) -> tuple[Mount, ...]:
        return (
            Mount(self.home, self.root / "home", writable=True),
            Mount(PurePosixPath("/tmp"), self.root / "tmp", writable=True),
            *system_mounts(),
        )


def foreign_owner() -> int | None:
    """The user and group that own the agent's files, where that is not the bot's own."""
    return NOBODY if os.geteuid() == 0 else None


@cache
def system_mounts() -> tuple[Mount, ...]:
    """The host's usual programs, read-only."""
    names = ("/usr", "/bin", "/sbin", "/lib", "/lib64")
    return tuple(Mount(PurePosixPath(n), Path(n).resolve()) for n in names if Path(n).exists())
