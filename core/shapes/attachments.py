"""Whether a request's attachments have a shape on which a saved script was proven."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from core import threads
from core.files.outline import Outline
from core.files.outlining import outlines_by_name
from core.shapes.comparing import changes
from core.shapes.inputs import ARGUMENT, NAMED, Found
from core.task import Task
from memory.knowledge.sops.procedure import Sop
from memory.records.shapes import Input

Files = Sequence[tuple[str, Outline]]


async def seem_to_fit(task: Task, sop: Sop, files: Files) -> bool:
    """Whether the outlines at hand show an input for its script, and no difference."""
    proven, found = _paired(task, sop, files)
    return bool(found) and not await threads.run(changes, found, proven, "")


async def how_they_differ(task: Task, sop: Sop, files: Files) -> tuple[str, ...]:
    """What a replay would warn of, as far as that can be told before it has its arguments."""
    proven, found = _paired(task, sop, files)
    differences = await threads.run(changes, found, proven, "") if found else ()
    if not (differences and sop.procedure.script):
        return ()
    # A view reads footers and JSON keys as a person would. This reads them as a replay does.
    names, script = [each.name for each in found], sop.procedure.script.text
    proven, found = _paired(task, sop, await outlines_by_name(task.place, names, task.mask, script))
    return await threads.run(changes, found, proven, "")


def _paired(task: Task, sop: Sop, files: Files) -> tuple[list[Input], list[Found]]:
    """A file may stand for any argument, unless the script's text names it."""
    proven = [
        Input(ARGUMENT, each.shape) if each.role.startswith(ARGUMENT) else each
        for each in task.store.shapes.of(task.scope, sop)
    ]
    named = [each.role for each in proven if each.role.startswith(NAMED)]
    found = []
    for name, outline in files:
        roles = (r for r in named if fnmatchcase(name, r.removeprefix(NAMED).removeprefix("./")))
        role = next(roles, ARGUMENT)
        kinds = {each.shape.kind for each in proven if each.role == role}
        # A table may be the input in another format. A letter is hardly meant for this script.
        if outline.shape.kind in kinds or (kinds and outline.shape.tables):
            found.append(Found(name, role, outline.shape))
    return proven, found
