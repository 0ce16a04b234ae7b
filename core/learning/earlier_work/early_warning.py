"""Says beside a request that its attachments do not fit a script, before anything has run."""

from collections.abc import Sequence

from core.context.clipping import fenced
from core.context.tokens import estimate_json
from core.prompts import note
from core.shapes.attachments import Files, how_they_differ, seem_to_fit
from core.task import Task
from memory.knowledge.sops.procedure import Sop
from memory.records.events import Noted


async def warn_early(task: Task, pointed: Sequence[Sop], files: Files) -> None:
    """Of the best script, unless another one fits. The check after a replay is not affected."""
    scripted = [sop for sop in pointed if sop.replayable]
    if not (files and scripted):
        return
    sop, *others = scripted
    changed = await how_they_differ(task, sop, files)
    if changed and not any([await seem_to_fit(task, other, files) for other in others]):
        lines = [note("attachments differ", name=sop.name), *(f"> {each}" for each in changed)]
        text = task.mask("\n".join([*lines, _next_step(task, sop)]))
        task.record(Noted(text, sop=sop.name, changed=changed))


def _next_step(task: Task, sop: Sop) -> str:
    """The script, if it is short and a copy of it can run here as it is."""
    procedure, saved = sop.procedure, sop.procedure.script
    assert saved is not None
    lines = [note("failed procedure", body=procedure.body), "Its script:", fenced(saved.text)]
    lines.append(note("replay or correct", name=sop.name))
    lines += [note("judge output", judge=procedure.judge)] if procedure.judge else []
    # Only a read or a replay lays out its files, and makes a copy wait for the same approval.
    needs_files = saved.helpers or procedure.kept or procedure.files
    unapproved = task.store.sops.needs_approval(task.scope, task.row.requester, sop)
    if needs_files or unapproved or estimate_json(lines) > task.budget.total // 8:
        return note("read before replay")
    return "\n".join(lines)
