"""A call that names an earlier step's script, and so need not send it again.

The step records the script written out. Approvals, the gate and the digest see only that.
"""

import re
from dataclasses import replace
from typing import Any

from core.context.clipping import fenced, one_line
from core.prompts import note
from core.task import Task
from core.tools.coercion import coerce
from core.tools.memory_paths import find_sop, past_task
from core.tools.replays import REPLAY_TIMEOUT
from core.tools.tool import Context, ToolError, ToolResult
from core.turns.steps import Step, attachments_warning
from memory.knowledge.sops.procedure import SavedScript
from memory.records.events import Call, Finished, Noted

_STEP_PATH = re.compile(r"\s*memory/history/([0-9]{1,14})/([0-9]{1,14})\s*")
_SOP_PATH = re.compile(r"\s*memory/sops/([^\s/]+)\s*")
_EDITS = {"type": "array", "items": {"type": "string"}}
"""`web_execute_js` takes `edits` though its schema, which every request pays for, omits them."""
_LONG_SCRIPT = 400
"""A shorter one costs less to send again than the hint on how to avoid that."""


def written_out(task: Task, call: Call) -> Call:
    """The call with the script that it names, edited, and with that step's other arguments."""
    if call.tool not in ("code_run", "web_execute_js"):
        return call
    given = dict(call.arguments)
    edits = coerce(given.pop("edits", []), _EDITS) or []
    if path := _STEP_PATH.fullmatch(str(given.get("script"))):
        step = _earlier_step(task, call.tool, int(path[1]), int(path[2]))
        if int(path[1]) != task.id and step.inputs.get("args") and "args" not in given:
            raise ToolError(
                "Nothing ran. Give args, since that task's may not be right for this one."
            )
        inherited = {name: value for name, value in step.inputs.items() if name != "answer"}
    elif call.tool == "code_run" and (path := _SOP_PATH.fullmatch(str(given.get("script")))):
        inherited = _as_arguments(_to_correct(task, path[1], edits))
    elif edits:
        raise ToolError("Nothing ran. With edits, script is memory/history/TASK/STEP.")
    else:
        return replace(call, arguments=given)
    script = _edited(inherited["script"], edits)
    return replace(call, arguments=inherited | given | {"script": script})


def _to_correct(task: Task, name: str, edits: object) -> SavedScript:
    """Only one that stands beside the request is known to need no files and no approval."""
    saved, warned = find_sop(task, name).procedure.script, attachments_warning(task.events)
    if edits and saved and warned and fenced(saved.text) in warned.text:
        return saved
    raise ToolError("Nothing ran. Replay it with `sop`, or read it and send a corrected copy.")


def _as_arguments(saved: SavedScript) -> dict[str, Any]:
    secrets = list(saved.secrets)
    return {"script": saved.text, "type": saved.type, "secrets": secrets, "timeout": REPLAY_TIMEOUT}


def with_rerun_hint(context: Context, script: str, result: ToolResult) -> ToolResult:
    """A long script gets the whole hint once for each task and tool, and then only its path."""
    if len(script) < _LONG_SCRIPT:
        return result

    def hint(name: str, step: int) -> str:
        return note(name, tool=context.call.tool, path=f"memory/history/{context.task.id}/{step}")

    results = (event for event in context.task.events if isinstance(event, Finished))
    told = any(hint("how to rerun", each.step) in each.remarks for each in results)
    remark = hint("script path" if told else "how to rerun", context.step)
    return replace(result, remarks=(*result.remarks, remark))


def _earlier_step(task: Task, tool: str, number: int, step_number: int) -> Step:
    # A private chat reads shared history too, but a script from there must not see its files.
    _, done = past_task(task, number, [task.scope.name])
    if not _is_familiar(task, number):
        raise ToolError("Nothing ran. Read that script with file_read, and send it if it is right.")
    for step in (each for each in done if (each.number, each.call.tool) == (step_number, tool)):
        if step.replays and number == task.id:
            step = _with_saved_script(task, step)
        script = step.inputs.get("script")
        # A call that was refused here is recorded as it came, with a path or with its edits.
        is_path = _STEP_PATH.fullmatch(str(script)) or _SOP_PATH.fullmatch(str(script))
        if script and isinstance(script, str) and not (is_path or step.inputs.get("edits")):
            return step
    raise ToolError(
        f"Nothing ran. Step {step_number} has no script for {tool}. "
        f"memory/history/{number} lists the steps."
    )


def _with_saved_script(task: Task, replay: Step) -> Step:
    """A replay, as though it had sent the version that it ran."""
    sops, revision = task.store.sops, replay.result.revision if replay.result else 0
    for listing in sops.listings(task.scope, task.attendant, [revision]):
        if saved := sops.load(listing).procedure.script:
            given = {k: v for k, v in replay.inputs.items() if k in ("args", "timeout")}
            given = _as_arguments(saved) | given
            return replace(replay, call=replace(replay.call, arguments=given))
    return replay


def _is_familiar(task: Task, number: int) -> bool:
    """Any other task's script may be one that nobody here has seen, or that is on trial."""
    row = task.store.tasks.get(number)
    own_earlier = (row.session, row.requester) == (task.row.session, task.attendant)
    shown = any(isinstance(event, Noted) and event.precedent == number for event in task.events)
    return number == task.id or own_earlier or shown


def _edited(script: str, edits: object) -> str:
    if not isinstance(edits, list) or len(edits) % 2 or not all(isinstance(e, str) for e in edits):
        raise ToolError("Nothing ran. edits is a list of texts in pairs: [old, new, old, new].")
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        if not old or script.count(old) != 1:
            raise ToolError(
                f"Nothing ran. {one_line(old, 80)!r} occurs {script.count(old)} times in that "
                "script, and must occur once."
            )
        script = script.replace(old, new)
    return script
