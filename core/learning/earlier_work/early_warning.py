"""Says beside a request that its attachments do not fit a script, before anything has run."""

from collections.abc import Sequence

from core.context.tokens import estimate_json
from core.learning.earlier_work.pointers import for_repair
from core.prompts import note
from core.shapes.attachments import Files, fitting_files, how_they_differ
from core.task import Task
from core.tools.approvals import SAME_SCRIPT, likeness
from core.turns.steps import attachments_warning, steps
from memory.knowledge.sops.procedure import Sop
from memory.records.events import Noted


async def warn_early(task: Task, pointed: Sequence[Sop], files: Files) -> None:
    """Of the best script, unless another one fits. The check after a replay is not affected."""
    scripted = [sop for sop in pointed if sop.replayable]
    if not (files and scripted):
        return
    sop, *others = scripted
    changed = await how_they_differ(task, sop, files)
    if changed and not any([await fitting_files(task, other, files) for other in others]):
        lines = [note("attachments differ", name=sop.name), *(f"> {each}" for each in changed)]
        text = task.mask("\n".join([*lines, _next_step(task, sop)]))
        task.record(Noted(text, sop=sop.name, changed=changed))


def heeded_warning(task: Task) -> Noted | None:
    """The early warning, if a corrected copy of its script then worked. Alone it proves nothing."""
    warned = attachments_warning(task.events)
    sop = task.store.sops.get(task.scope, task.attendant, warned.sop) if warned else None
    worked = (step.script for step in steps(task.events) if step.ok and step.script)
    return warned if sop and any(is_corrected_copy(script, sop) for script in worked) else None


def is_corrected_copy(script: str, sop: Sop) -> bool:
    saved = sop.procedure.script
    return bool(saved and script != saved.text and likeness(saved.text, script) >= SAME_SCRIPT)


def _next_step(task: Task, sop: Sop) -> str:
    """The script, if it is short and a copy of it can run here as it is."""
    procedure, saved = sop.procedure, sop.procedure.script
    assert saved is not None
    lines = [for_repair(sop), note("replay or correct", name=sop.name)]
    lines += [note("judge output", judge=procedure.judge)] if procedure.judge else []
    # Only a read or a replay lays out its files, and makes a copy wait for the same approval.
    needs_files = saved.helpers or procedure.kept or procedure.files
    unapproved = task.store.sops.needs_approval(task.scope, task.row.requester, sop)
    if needs_files or unapproved or estimate_json(lines) > task.budget.total // 8:
        return note("read before replay")
    return "\n".join(lines)
