"""Where the files of a working folder came from, as its session's latest tasks tell it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from core.task import Task
from core.turns.steps import steps
from memory.precedents.requests import request_of
from memory.records.events import Ended, Event, Said

LATEST_TASKS = 20


@dataclass(frozen=True)
class Origin:
    how: Literal["attached", "written", "made", "replayed"]
    """The agent writes a file with a file tool. A script or a download makes one."""
    task: int
    person: str
    outside: bool = False
    """Its task read the web or an outside tool."""


def origins(task: Task) -> dict[str, Origin]:
    """What last happened to each file, in this task or an earlier one."""
    found: dict[str, Origin] = {}
    # A subagent and a job's run have sessions of their own, in the folder of their maker.
    job = task.store.jobs.get(task.root.row.job or 0)
    maker = task.store.tasks.get(job.task) if job else task.root.row
    for row in reversed(task.store.tasks.latest_in(maker.session, LATEST_TASKS)):
        if row.id < task.id and not row.forgotten:
            found |= origins_in(task, row.id, row.requester, task.store.journal.of_task(row.id))
    return found | origins_in(task, task.id, task.row.requester, task.events)


def origins_in(
    task: Task, number: int, requester: str, events: Sequence[Event]
) -> dict[str, Origin]:
    done = steps(events)
    outside = any(step.outside for step in done)

    def each() -> Iterator[tuple[str, Origin]]:
        # The end lists what any step changed, so all that tells more comes after it.
        for name in (name for end in events if isinstance(end, Ended) for name in end.files):
            yield name, Origin("made", number, requester, outside)
        for said in (event for event in events if isinstance(event, Said)):
            for name in request_of(said).files:
                yield name, Origin("attached", number, said.person)
        for step in done:
            if step.ok and step.call.tool in ("file_write", "file_patch"):
                path = relative(task, str(step.inputs.get("path")))
                yield path, Origin("written", number, requester, outside)
            made = Origin("replayed" if step.replays else "made", number, requester, outside)
            for name in step.result.files if step.result else ():
                yield name, made

    return dict(each())


def relative(task: Task, path: str) -> str:
    """The path from the working folder, if it is spelled from the root or the home."""
    return str(PurePosixPath(without_folder(task, path)))


def without_folder(task: Task, text: str) -> str:
    """The text with each path into the working folder made relative."""
    return folder_pattern(task).sub(lambda found: "" if found[1] else ".", text)


def folder_pattern(task: Task) -> re.Pattern[str]:
    home, work = task.place.home, task.place.work.relative_to(task.place.home)
    start = rf"(?:{re.escape(str(home))}|~|\$\{{?HOME\}}?)"
    return re.compile(rf"{start}/{re.escape(str(work))}(?![\w-])(/(?=\S))?")
