"""Finds the files that one run of a script takes in, and reads their shapes."""

import fnmatch
import hashlib
import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import PurePosixPath
from tempfile import TemporaryFile
from typing import IO

from core import threads
from core.files import names
from core.files.outline import REPLIES, SCAN, UNREAD
from core.files.outlining import outlines
from core.sandbox import filesystem
from core.sandbox.arrivals import SET_ASIDE
from core.sandbox.needs import CODE, mentions
from core.sandbox.run import Script
from core.shapes.web import WebReads
from core.task import Task
from core.task_policy import EVENT_FILE
from memory.records.shapes import Shape

MOST_FILES, MOST_IN_FOLDER = 40, 20
_MOST_WORDS, _MOST_FOLDERS = 200, 20
ARGUMENT, NAMED, DOWNLOAD, PAGE, REPLY = "argument ", "named ", "download", "page", "reply "
"""Roles. An argument's goes on with its option or its place, and a reply's with a hash."""
NO_FILES = "an empty folder"


@dataclass(frozen=True)
class Found:
    name: str
    role: str
    shape: Shape
    among_others: bool = False
    """It is one of a folder's files, or of those that the run wrote, and may be a stray."""
    next_page: str = ""


@dataclass(frozen=True)
class _Opened:
    name: str
    role: str
    among_others: bool
    file: IO[bytes]
    changed_at: int


class Inputs(ExitStack):
    """Files are opened before the run, so one that the script moves or deletes is still read."""

    def __init__(self, task: Task, script: Script) -> None:
        super().__init__()
        self._task, self._place, self._script = task, task.place, script
        self._before: dict[PurePosixPath, _Opened] = {}
        self._empty: list[Found] = []

    def open(self) -> None:
        """Call this in a thread, right before the run."""
        self._before = self._named()

    async def read(self, made: Sequence[str], outside: bool, reads: WebReads) -> list[Found]:
        """Call this right after the run, with the files that it made and what it read online."""
        if not (self._before or self._empty or outside or reads.any):
            return []
        taken = await threads.run(lambda: self._taken(made, outside) + self._from_the_web(reads))
        mask = self._task.mask
        files = [(REPLIES if e.role.startswith(REPLY) else e.name, e.file) for e in taken]
        read = await outlines(self._place.root, files, mask, self._script.text)
        found = [
            Found(mask(e.name), mask(e.role), outline.shape, e.among_others, outline.next_page)
            for e, outline in zip(taken, read, strict=True)
            if outline.shape.kind != UNREAD
        ]
        return found + self._empty

    def _from_the_web(self, reads: WebReads) -> list[_Opened]:
        """An address may hold a name or a token, so its role, which is stored, is a hash."""

        def opened(name: str, role: str, text: str) -> _Opened:
            file = self.enter_context(TemporaryFile(buffering=0))  # noqa: SIM115
            file.write(text.encode(errors="replace"))
            return _Opened(name, role, False, file, 0)

        taken = [opened(SCAN, PAGE, "\n\n".join(reads.pages))] if reads.pages else []
        for key, text in threads.paced(reads.replies()):
            role = REPLY + hashlib.sha256(key.encode(errors="replace")).hexdigest()[:12]
            taken.append(opened(f"The reply from {key.partition('?')[0]}", role, text))
        return taken

    def _taken(self, made: Sequence[str], outside: bool) -> list[_Opened]:
        """What a run writes is its output, unless it went outside and so may have fetched it."""
        before, empty = self._before, {each.role for each in self._empty}
        after = self._named()
        self._empty = [each for each in self._empty if each.role in empty]
        written = {
            path: now
            for path, now in after.items()
            if path not in before or now.changed_at != before[path].changed_at
        }
        kept = [each for path, each in before.items() if path not in written]
        if not outside:
            # With nothing else to read, a file that it changed is what it works on.
            edited = [e for path, e in written.items() if path in before and not e.among_others]
            return kept or edited
        unnamed: dict[PurePosixPath, _Opened] = {}
        for name in made[:MOST_IN_FOLDER]:
            with suppress(OSError):
                if (path := names.find(self._place, name)) not in after:
                    self._add(unnamed, path, DOWNLOAD, among_others=True)
        fetched = [*written.values(), *unnamed.values()]
        # The browser marks its downloads, so beside one the rest is known to be output.
        marked = [e for e in fetched if filesystem.is_foreign(os.fstat(e.file.fileno()))]
        return kept + (marked or fetched)

    def _named(self) -> dict[PurePosixPath, _Opened]:
        """The files that the arguments and the text name, as they stand now."""
        found: dict[PurePosixPath, _Opened] = {}
        self._empty = []
        for role, word in islice(_arguments(self._script.args), _MOST_WORDS):
            if self._expand(found, word, role) == 0:
                self._empty.append(Found(self._task.mask(word), role, Shape(NO_FILES)))
        by_argument, here = bool(found), set[str]()
        with suppress(OSError), filesystem.open_folder(self._place, ".") as folder:
            here.update(os.listdir(folder))
        _, words = mentions(self._script.text, self._script.type == "python")

        def may_be_a_path(word: str) -> bool:
            # Beside arguments, a bare pattern most likely applies to a folder that one names.
            pattern = not by_argument and re.fullmatch(r"[\w?-]*\*[\w?-]*\.\w+", word)
            return bool(pattern or re.match(r"[.~]?/\w", word) or word.split("/")[0] in here)

        for word in islice(filter(may_be_a_path, threads.paced(sorted(words))), _MOST_WORDS):
            self._expand(found, word, NAMED + word)
        return found

    def _expand(self, found: dict[PurePosixPath, _Opened], word: str, role: str) -> int | None:
        """Add the files that a word means. For a folder, return how many it holds."""
        place = self._place
        try:
            path = filesystem.resolve(place, word)
        except OSError:
            return None
        in_scope = path.is_relative_to(place.home) or path.is_relative_to(place.tmp)
        hidden = any(part.startswith(".") for part in PurePosixPath(word).parts if part != "..")
        if not word or not in_scope or hidden or path in (place.home, place.tmp):
            return None
        try:
            self._add(found, path, role, among_others=False)
            return None
        except IsADirectoryError:
            members = self._members(path, "*", deep=path != place.work)
        except OSError:
            if "*" not in path.name or word.count("*") == len(word) or "://" in word:
                return None
            deep = path.parent.name == "**"
            members = self._members(path.parents[deep], path.name, deep)
        for member in members[:MOST_IN_FOLDER]:
            with suppress(OSError):
                self._add(found, member, role, among_others=True)
        return len(members)

    def _members(self, top: PurePosixPath, pattern: str, deep: bool) -> list[PurePosixPath]:
        """The latest first, since those are the ones that may have changed."""
        files, folders = [], [top]
        for folder in islice(folders, _MOST_FOLDERS):
            entries = filesystem.entries_if_any(self._place, folder)
            for name, facts in threads.paced(entries.items()):
                if name.startswith((".", "__", "~$")) or SET_ASIDE.search(name):
                    continue
                if stat.S_ISDIR(facts.st_mode):
                    if deep:
                        folders.append(folder / name)
                elif fnmatch.fnmatch(name, pattern):
                    files.append((-facts.st_ctime_ns, folder / name))
        return [path for _, path in sorted(files)]

    def _add(
        self,
        found: dict[PurePosixPath, _Opened],
        path: PurePosixPath,
        role: str,
        among_others: bool,
    ) -> None:
        if self._task.policy.fed_by_outsiders and path == self._place.work / EVENT_FILE:
            return  # Events differ from one to the next.
        if path in found and found[path].among_others and not among_others:
            found[path] = replace(found[path], role=role, among_others=False)
        elif path not in found and len(found) < MOST_FILES and not CODE.search(path.name):
            file = self.enter_context(filesystem.open_file(self._place, str(path)))
            changed_at = os.fstat(file.fileno()).st_ctime_ns
            found[path] = _Opened(names.readable(path.name), role, among_others, file, changed_at)


def _arguments(args: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each value with its role, which is its option or else its place."""
    option, place = "", 0
    for word in args:
        if word.startswith("-"):
            option, joined, value = word.partition("=")
            if not joined:
                continue
            word = value
        elif not option:
            place += 1
        yield f"{ARGUMENT}{option or place}", word
        option = ""
