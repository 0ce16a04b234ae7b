"""Putting the files that an SOP keeps into the working folder.

Nothing tells a template from data that goes out of date. So a file that is in the folder already
comes before the kept one, and each run says which of the two it read.
"""

import os
from collections import defaultdict

from core import threads
from core.file_origins import origins
from core.prompts import note
from core.sandbox import filesystem
from core.task import Task
from memory.knowledge.sops.procedure import KEPT_MEGABYTES, File, Sop


async def lay_out_kept(task: Task, sop: Sop) -> list[str]:
    """Return remarks that tell, of each kept file, which copy is there now."""
    remarks, by_day = [], defaultdict[str, list[str]](list)
    # An imported skill's files have passed no gate.
    for kept in (file for file in sop.procedure.kept if filesystem.is_inert(file.path)):
        present, arrived = await threads.run(_read_or_write, task, kept)
        if present.data != kept.data:
            superseded = task.store.sops.first_kept(sop, present)
            if not (superseded or (arrived and _was_attached(task, kept.path, arrived))):
                remarks.append(note("changed file", name=kept.path))
                continue
            moved = await threads.run(_replace, task, kept, bool(arrived))
            remarks.append(note("file set aside", name=kept.path, moved=moved))
        by_day[f"{task.store.sops.first_kept(sop, kept) or sop.date:%Y-%m-%d}"].append(kept.path)
    return remarks + [note("as kept", names=", ".join(n), day=day) for day, n in by_day.items()]


def _read_or_write(task: Task, kept: File) -> tuple[File, float | None]:
    """The file that now lies in its place, and when it came, if it came from outside."""
    try:
        with filesystem.open_file(task.place, kept.path) as present:
            data = present.read(max(len(kept.data), KEPT_MEGABYTES * 10**6) + 1)
            facts = os.fstat(present.fileno())
            return File(kept.path, data), facts.st_mtime if filesystem.is_foreign(facts) else None
    except FileNotFoundError:
        filesystem.write_file(task.place, kept.path, kept.data)
        return kept, None


def _was_attached(task: Task, name: str, arrived: float) -> bool:
    """If it came after the task that was sent a file of its name, it is a job's download."""
    if (origin := origins(task).get(name)) is None or origin.how != "attached":
        return False
    return arrived <= task.store.journal.entries(origin.task)[-1].time


def _replace(task: Task, file: File, foreign: bool) -> str:
    with filesystem.open_file(task.place, file.path) as present:
        name = f".before-{file.path.replace('/', '-')}"
        moved = filesystem.add_file(task.place, name, present, foreign=foreign)
    filesystem.write_file(task.place, file.path, file.data)
    return moved
