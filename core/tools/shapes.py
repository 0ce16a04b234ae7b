"""Runs a step's script, and sets the shapes of its inputs beside those that it was proven on."""

from collections.abc import Sequence
from dataclasses import replace

from core import threads
from core.prompts import note
from core.sandbox.changes import Snapshot, snapshot
from core.sandbox.run import Script
from core.shapes.comparing import changes, to_remember
from core.shapes.inputs import Inputs
from core.shapes.proving import prove
from core.shapes.web import WebReads
from core.task import Task
from core.tools.scripts import run_script, with_files
from core.tools.tool import ToolResult
from memory.knowledge.sops.procedure import Sop

WARNING = "⚠️"


async def run_and_compare(
    task: Task, script: Script, timeout: float, secrets: Sequence[str], sop: Sop | None = None
) -> ToolResult:
    """Any script may yet be saved, so its shapes are read now, before a later step changes them."""
    reads = WebReads()
    with Inputs(task, script) as inputs:
        before = await threads.run(_look_before, task, inputs)
        result = await run_script(task, script, timeout, secrets, reads)
        result = await with_files(task, result, before)
        if not (result.ok or sop):
            return result
        found = await inputs.read(result.files, result.outside, reads)
    shapes = await threads.run(to_remember, found, script.text) if result.ok and found else ()
    if sop is None:
        return replace(result, inputs=shapes)
    if proven := task.store.shapes.of(task.scope, sop):
        if changed := await threads.run(changes, found, proven, sop.usage or ""):
            return replace(result, changed=changed, inputs=shapes)
    elif not task.policy.isolated:
        prove(task, sop, shapes)
    return result


def _look_before(task: Task, inputs: Inputs) -> Snapshot | None:
    inputs.open()
    return snapshot(task.place)


def with_warning(result: ToolResult, sop: Sop, *, for_model: bool) -> ToolResult:
    """The differences go first, as one paragraph."""
    if for_model:
        advice = "check the shape" if sop.procedure.read_only else "check the shape, then ask"
        lines = [note("changed shape"), *result.changed, note(advice, name=sop.name)]
    else:
        outcome = "This result may be wrong" if result.ok else "The script failed"
        lines = [
            f"{WARNING} {outcome}: the input differs from what {sop.name} was proven on.",
            *result.changed,
            f"If that is the right input, ask me to check {sop.name} against it.",
        ]
    return replace(result, text="\n".join([*lines, "", result.text or note("no output")]))
