"""What an SOP is made of."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from memory.recall.words import fold

KEPT_MEGABYTES = 8
"""The most that the files kept with an SOP take together."""


@dataclass(frozen=True)
class File:
    """`path` is relative, with forward slashes."""

    path: str
    data: bytes
    executable: bool = False


@dataclass(frozen=True)
class SavedScript:
    text: str
    type: Literal["python", "bash"] = "python"
    usage: str = ""
    helpers: tuple[File, ...] = ()
    packages: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Procedure:
    """One version's content. `files` and `front_matter` are an imported skill's, verbatim."""

    description: str
    body: str
    category: str = "general"
    script: SavedScript | None = None
    read_only: bool = False
    files: tuple[File, ...] = ()
    front_matter: str = ""
    judge: str = ""
    """What still needs judgement at each run, so that a script's output is not yet the answer."""
    kept: tuple[File, ...] = ()
    """What every run needs in its working folder, such as a template or a price list."""

    @property
    def all_files(self) -> tuple[File, ...]:
        return (*self.files, *(self.script.helpers if self.script else ()), *self.kept)


@dataclass(frozen=True)
class Evidence:
    """The task that proved a version, and the number and summary of each cited step."""

    task: int | None = None
    steps: tuple[tuple[int, str], ...] = ()


@dataclass(frozen=True)
class Author:
    id: str
    name: str = ""


@dataclass(frozen=True, kw_only=True)
class Listing:
    """A version of an SOP as one scope and person see it, without its content."""

    id: int
    scope: str
    name: str
    version: int
    revision: int
    description: str
    category: str
    usage: str | None
    teacher: Author
    author: Author
    date: datetime
    uses: int
    verified: bool
    on_trial: bool
    disabled: bool
    retired: bool
    demoted: bool

    @property
    def active(self) -> bool:
        return not (self.disabled or self.retired)

    @property
    def replayable(self) -> bool:
        return self.active and self.usage is not None and not self.demoted


@dataclass(frozen=True, kw_only=True)
class Sop(Listing):
    procedure: Procedure
    evidence: Evidence


def slug(name: str) -> str:
    """Up to 64 lower-case letters, digits and single inner hyphens; empty if it has none."""
    return "-".join(re.findall(r"[^\W_]+", fold(name)))[:64].rstrip("-")
