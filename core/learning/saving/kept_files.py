"""Which of a task's files an SOP keeps: those that every run needs, and never a run's input."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import PurePosixPath

from core import threads
from core.file_origins import Origin, folder_pattern, origins, relative, without_folder
from core.files.text.decoding import text_of
from core.learning.proposals import SopProposal
from core.sandbox import filesystem
from core.sandbox.needs import Needs
from core.secrets import archives
from core.secrets.credentials import looks_like_credential
from core.secrets.masking import has_mask
from core.task import Task
from core.task_policy import EVENT_FILE
from core.turns.steps import steps
from memory.knowledge.changes import KnowledgeError
from memory.knowledge.lessons import Refusal
from memory.knowledge.sops.procedure import KEPT_MEGABYTES, File
from memory.records.events import Started

MOST_FILES = 20
_MOST_UNPACKED = 50_000_000
_TOO_MUCH = f"An SOP keeps up to {MOST_FILES} files and {KEPT_MEGABYTES} MB."


@dataclass(frozen=True)
class Kept:
    files: tuple[File, ...] = ()
    outside: bool = False
    """One of them is neither the user's own nor the agent's."""
    refused: tuple[Refusal, ...] = ()

    def added_to(self, old: Sequence[File], dropped: Sequence[str]) -> tuple[File, ...]:
        files = {file.path: file for file in (*old, *self.files) if file.path not in dropped}
        if not _within_limits([*files.values()]):
            raise KnowledgeError(_TOO_MUCH)
        return tuple(files[path] for path in sorted(files))


async def choose(task: Task, sop: SopProposal, needs: Needs | None) -> Kept:
    """`needs` are those of its script, if it has one."""
    known, done = origins(task), steps(task.events)
    cited = [s for s in done if s.number in ([sop.script_step] if needs else sop.steps)]
    given = (step.inputs.get("args") for step in cited)
    words = [str(word) for args in given if isinstance(args, list) for word in args]
    arguments = {relative(task, part) for w in words for part in (w, w.partition("=")[2]) if part}
    texts = f"{sop.usage}\n{sop.body}"
    # A text that points into this folder says that the next run needs that file.
    paths = [texts[at.end() :][:300] for at in folder_pattern(task).finditer(texts)]
    named = [relative(task, name) for name in sop.keep_files[: 2 * MOST_FILES]]
    named += [name for name in known if any(re.match(_word(name), path) for path in paths)]
    # An argument is constant only where the SOP tells every run to pass it.
    telling = without_folder(task, sop.usage if needs else sop.body)
    inputs, wanted, refused = {relative(task, name) for name in sop.input_files}, [], []
    for name in dict.fromkeys([*named, *(needs.files if needs else ())]):
        if name in inputs or name == EVENT_FILE or (needs and name in needs.helpers):
            continue
        passed = not arguments.isdisjoint([name, *map(str, PurePosixPath(name).parents[:-1])])
        if passed and not (name in named and re.search(_word(name), telling)):
            why = "It was an argument of this run."
            refused += [Refusal(name, why)] if name in sop.keep_files else []
        else:
            wanted.append(name)
    entries = task.store.journal.entries(task.id)
    starts = {e.event.step: e.time for e in entries if isinstance(e.event, Started)}
    moment = starts[sop.script_step] if needs and sop.script_step else entries[-1].time
    kept = await threads.run(_read, task, wanted, named, known, moment)
    return Kept(kept.files, kept.outside, (*refused, *kept.refused))


def _read(
    task: Task, wanted: list[str], named: list[str], known: Mapping[str, Origin], moment: float
) -> Kept:
    """A file that changed after `moment` is the script's own output, or a later task's."""
    files, refused, outside = list[File](), list[Refusal](), False
    for name in wanted:
        origin = known.get(name)
        try:
            if filesystem.resolve(task.place, name) != task.place.work / name or name[0] == "/":
                raise OSError("A link, or a path that leaves the working folder")
            with filesystem.open_file(task.place, name) as opened:
                facts = os.fstat(opened.fileno())
                file = File(name, opened.read(KEPT_MEGABYTES * 10**6 + 1))
        except OSError:
            if name in named:
                refused.append(Refusal(name, "It is not a file of this task's working folder."))
            continue
        if facts.st_ctime > moment:
            if name in named:
                refused.append(Refusal(name, "The script made it, or it has changed since."))
            continue
        data = origin and (origin.how == "replayed" or (origin.how == "made" and origin.outside))
        if data and name not in named:
            why = "It seems to be a download or another SOP's output, so it would go out of date."
        elif not filesystem.is_inert(name):
            why = "It is a hidden file, or a program might load it unasked."
        elif not _within_limits([*files, file]):
            why = _TOO_MUCH
        else:
            why = _secret_in(task, file.data)
        if why:
            refused.append(Refusal(name, why))
        else:
            files.append(file)
            outside |= origin is None or origin.outside or filesystem.is_foreign(facts)
    return Kept(tuple(files), outside, tuple(refused))


def _within_limits(files: Sequence[File]) -> bool:
    size = sum(len(file.data) for file in files)
    return len(files) <= MOST_FILES and size <= KEPT_MEGABYTES * 10**6


def _secret_in(task: Task, data: bytes) -> str:
    """The reason to refuse it, if it or a text packed in it holds a secret."""
    found, left, tail = "It holds a key or a password.", _MOST_UNPACKED, ""
    if task.mask.finds_in(data, task.workspace.folder):
        return found
    text = text_of(data)
    plain = BytesIO(data if text is None else text.encode(errors="replace"))
    for chunk in threads.paced(archives.chunks(plain, task.workspace.folder)):
        if (left := left - len(chunk)) < 0:
            return f"It unpacks to over {_MOST_UNPACKED // 10**6} MB."
        piece = "" if b"\0" in chunk else tail + chunk.decode(errors="replace")
        # An Office file's markup has attributes, such as a sheet's lock, that read like passwords.
        words = re.sub(r"<[^<>]*>", " ", piece) if text is None else piece
        if has_mask(words) or looks_like_credential(words):
            return found
        tail = words[-500:] if chunk else ""
    return ""


def _word(name: str) -> str:
    return rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)"
