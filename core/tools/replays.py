"""The replay of an SOP's saved script."""

import re
from contextlib import suppress
from dataclasses import replace

from core import threads
from core.context.tokens import estimate_json
from core.learning.earlier_work.pointers import for_repair
from core.prompts import note
from core.sandbox import filesystem
from core.sandbox.needs import available
from core.sandbox.run import Script
from core.shapes.proving import checked_line
from core.task import Task
from core.tools.approvals import needed_approval
from core.tools.kept_files import lay_out_kept
from core.tools.memory_paths import find_sop, lay_out_files
from core.tools.scripts import run_script
from core.tools.shapes import run_and_compare, with_warning
from core.tools.tool import Context, ToolError, ToolResult
from core.tools.usage import Usage, without_frames
from core.turns.moves import SCHEDULED, latest_reply
from core.turns.opening import shown_in
from memory.knowledge.sops.procedure import SavedScript, Sop
from memory.records.events import Asked

REPLAY_TIMEOUT = 600
_MOST_CHECKED = 200


def _version_to_run(task: Task, name: str) -> Sop:
    """The SOP's current version, unless the task's job has pinned another."""
    pinned = task.store.sops.listings(task.scope, "", [task.row.pinned]) if task.row.pinned else []
    if pinned and pinned[0].name == name:
        return task.store.sops.load(pinned[0])
    return find_sop(task, name)


async def replay(
    context: Context, name: str, args: tuple[str, ...], timeout: float
) -> ToolResult | Asked:
    sop = _version_to_run(context.task, name)
    task, saved = context.task, sop.procedure.script
    if saved is None or sop.demoted:
        why = "failed twice in a row" if saved else "has not been written yet"
        raise ToolError(f"The script of {sop.name} {why}. Read memory/sops/{sop.name} instead.")
    if slip := Usage(saved).sure_slip(args):
        return ToolResult(f"Nothing ran. {slip}\n{_usage_line(sop)}", ok=False, slip=True)
    code = Script(saved.text, saved.type, args, tuple(helper.path for helper in saved.helpers))
    if pause := needed_approval(context, code, sop):
        return pause
    await lay_out_files(task, sop)
    remarks = await lay_out_kept(task, sop)
    if failure := await _prepare_replay(task, saved):
        return failure
    absent = await threads.run(_absent, task, args)
    result = await run_and_compare(task, code, timeout, saved.secrets, sop)
    if task.held.needs_person and not result.ok:  # There is nothing to repair, or to count.
        remarks = [*result.remarks, note("needs a person")]
        return replace(result, remarks=tuple(remarks), sop=sop.name, slip=True)
    # A run that met a deadline or a limit has no exit code at its end.
    exited = not result.ok and re.search(r"\[Exit code \d+\.\]$", result.text[-30:])
    if exited and not result.changed and (slip := Usage(saved).slip_in(result.text, args, absent)):
        return await _as_slip(result, sop, slip)
    passed_over = task.policy.fed_by_outsiders and not (result.text or result.files)
    if remarks and not passed_over:  # They go first: only a long output's opening is posted.
        output = result.text or ("" if result.files else note("no output"))
        result = replace(result, text="\n".join([*(f"[{each}]" for each in remarks), output]))
    reply, _ = latest_reply(task.events)
    if result.changed:  # It counts as no use, since it says nothing about the script.
        result = with_warning(result, sop, for_model=bool(reply and reply.model))
    elif result.ok or not task.policy.fed_by_outsiders:
        task.store.uses.record(
            task.scope, sop, task.id, "replay", "done" if result.ok else "failed"
        )
    doubtful = bool(result.changed) or not result.ok
    if doubtful and reply and (reply.model or (reply.stop_reason == SCHEDULED and not result.ok)):
        result = _with_script(context, result, sop, advise=bool(reply.model))
    if doubtful and reply and reply.model:
        hint = note("how to correct", path=f"memory/history/{task.id}/{context.step}")
        keep = [note("how to keep", line=checked_line(sop.name))] if result.ok else []
        result = replace(result, remarks=(*result.remarks, hint, *keep))
    if result.ok and (judge := sop.procedure.judge):
        remark = note("judge output", judge=judge)
        result = replace(result, judge=judge, remarks=(*result.remarks, remark))
    return replace(result, sop=sop.name, revision=sop.revision)


def _with_script(context: Context, result: ToolResult, sop: Sop, *, advise: bool) -> ToolResult:
    """A result with the SOP's text and script, which saves the call that would read them."""
    task = context.task
    if advise and not result.changed:
        advice = note("repair" if sop.procedure.read_only else "check, then repair", name=sop.name)
        result = replace(result, text=f"{result.text}\n{advice}")
    shown = for_repair(sop)
    if shown_in(task)(shown):
        shown = f"Its script: {note('script in view')}"
    elif estimate_json(shown) > min(context.tokens // 2, task.budget.total // 8):
        return result
    return replace(result, remarks=(*result.remarks, task.mask(shown)), shows_script=True)


def _absent(task: Task, args: tuple[str, ...]) -> list[str]:
    """The arguments that name no file or folder."""
    absent = []
    for arg in args[:_MOST_CHECKED]:
        path = arg.partition("=")[2] if arg.startswith("-") else arg
        try:
            filesystem.open_file(task.place, path).close()
        except OSError as error:
            absent += [path] if isinstance(error, FileNotFoundError) else []
    return absent


async def _as_slip(result: ToolResult, sop: Sop, slip: str) -> ToolResult:
    """It counts as no use. With `sop` set, a script that may have half run still asks first."""
    text = f"{slip}\n{_usage_line(sop)}\n\n{await threads.run(without_frames, result.text)}"
    advice = note("slip" if sop.procedure.read_only else "slip, half done")
    return replace(result, text=text, remarks=(*result.remarks, advice), sop=sop.name, slip=True)


def _usage_line(sop: Sop) -> str:
    return f"Usage: {sop.name} {sop.usage or ''}".strip()


async def _prepare_replay(task: Task, saved: SavedScript) -> ToolResult | None:
    """Put the script's helper files and packages in place. Return the failure, if any."""

    def lay_out() -> list[str]:
        for helper in saved.helpers:
            with suppress(FileNotFoundError), filesystem.open_file(task.place, helper.path) as file:
                if (present := file.read()) != helper.data:
                    filesystem.write_file(task.place, f"{helper.path}.before-replay", present)
            filesystem.write_file(task.place, helper.path, helper.data, helper.executable)
        return sorted(set(saved.packages) - available(task.place))

    if (saved.helpers or saved.packages) and (missing := await threads.run(lay_out)):
        install = Script('pip install --quiet -- "$@"', "bash", tuple(missing))
        if not (result := await run_script(task, install, REPLAY_TIMEOUT, ())).ok:
            return replace(result, text=f"Its packages failed to install.\n{result.text}")
    return None
