"""When a script counts as proven on the shapes that a step saw."""

from collections.abc import Sequence

from core.shapes.comparing import is_empty
from core.task import Task
from memory.knowledge.sops.procedure import Sop
from memory.records.shapes import Input


def prove(task: Task, sop: Sop, inputs: Sequence[Input]) -> None:
    """An empty export proves nothing: the next one is as much worth a warning."""
    proven = task.store.shapes.of(task.scope, sop)
    new = [
        each for each in dict.fromkeys(inputs) if each not in proven and not is_empty(each.shape)
    ]
    task.store.shapes.add(task.scope, sop, task.id, new)
