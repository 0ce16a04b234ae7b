"""Whether a request's attachments have a shape on which a saved script was proven."""

from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import chain

from core import threads
from core.files.outline import Outline
from core.files.outlining import outlines_by_name
from core.shapes.comparing import changes
from core.shapes.inputs import ARGUMENT, NAMED, Found
from core.task import Task
from memory.knowledge.sops.procedure import Sop
from memory.records.shapes import Input

Files = Sequence[tuple[str, Outline]]


async def fitting_files(task: Task, sop: Sop, files: Files) -> list[str]:
    """The names of those that its script seems to take. There are none if an input differs."""
    inputs = _inputs(task, sop)
    fitting, differences = await threads.run(_compared, _candidates(files, inputs), inputs)
    return [] if differences else fitting


async def how_they_differ(task: Task, sop: Sop, files: Files) -> tuple[str, ...]:
    """What a replay would warn of, as far as that can be told before it has its arguments."""
    inputs = _inputs(task, sop)
    found = _candidates(files, inputs)
    _, differences = await threads.run(_compared, found, inputs)
    if not (differences and sop.procedure.script):
        return ()
    # A view reads footers and JSON keys as a person would. This reads them as a replay does.
    names, script = [each.name for each in found], sop.procedure.script.text
    found = _candidates(await outlines_by_name(task.place, names, task.mask, script), inputs)
    _, differences = await threads.run(_compared, found, inputs)
    return differences


def _inputs(task: Task, sop: Sop) -> list[list[Input]]:
    """The shapes proven for each input. Arguments share one role, as a file may stand for any."""
    inputs = defaultdict[str, list[Input]](list)
    for each in task.store.shapes.of(task.scope, sop):
        role = ARGUMENT if each.role.startswith(ARGUMENT) else each.role
        inputs[each.role].append(Input(role, each.shape))
    return list(inputs.values())


def _candidates(files: Files, inputs: Sequence[list[Input]]) -> list[Found]:
    """The files that may be meant for the script: as arguments, unless its text names them."""
    proven = list(chain(*inputs))
    named = [each.role for each in proven if each.role.startswith(NAMED)]
    found = []
    for name, outline in files:
        roles = (r for r in named if fnmatchcase(name, r.removeprefix(NAMED).removeprefix("./")))
        role = next(roles, ARGUMENT)
        kinds = {each.shape.kind for each in proven if each.role == role}
        # A table may be the input in another format. A letter is hardly meant for this script.
        if outline.shape.kind in kinds or (kinds and outline.shape.tables):
            found.append(Found(name, role, outline.shape, next_page=outline.next_page))
    return found


def _compared(
    found: Sequence[Found], inputs: Sequence[list[Input]]
) -> tuple[list[str], tuple[str, ...]]:
    """The names of the files that fit, and how the rest differ from the inputs that none fits."""
    fitting, unmatched = list[str](), list[list[Input]]()
    for shapes in inputs:
        offered = [each for each in found if each.role == shapes[0].role]
        fitting += (names := [each.name for each in offered if not changes([each], shapes, "")])
        if offered and not names:
            unmatched.append(shapes)
    rest, proven = [each for each in found if each.name not in fitting], list(chain(*unmatched))
    # A file of another kind is taken for an input only if too few are of the usual kinds.
    usual = [each for each in rest if any(each.shape.kind == old.shape.kind for old in proven)]
    return fitting, changes(usual if len(usual) >= len(unmatched) else rest, proven, "")
