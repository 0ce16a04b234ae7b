"""When a script counts as proven on the shapes that a step saw."""

import re
from collections.abc import Sequence

from core.shapes.comparing import is_empty
from core.task import Task
from memory.knowledge.sops.procedure import Sop
from memory.records.events import Ended
from memory.records.shapes import Input


def checked_line(name: str) -> str:
    """How the line begins in which the agent tells the user that a script is right as it is."""
    return f"✓ Checked {name}:"


def says_checked(task: Task, name: str) -> bool:
    """Whether the agent's own answer, and not a script's output, has that line with a reason."""
    answer = next((e.text for e in task.events if isinstance(e, Ended) and not e.verbatim), "")
    lines = (re.sub(r"[*`]", "", line).lstrip("- ") for line in answer.splitlines())
    start = checked_line(name)
    return any(line.startswith(start) and line.removeprefix(start).strip() for line in lines)


def prove(task: Task, sop: Sop, inputs: Sequence[Input]) -> None:
    """An empty export proves nothing: the next one is as much worth a warning."""
    proven = task.store.shapes.of(task.scope, sop)
    new = [
        each for each in dict.fromkeys(inputs) if each not in proven and not is_empty(each.shape)
    ]
    task.store.shapes.add(task.scope, sop, task.id, new)
