"""`code_run`: a script that the model wrote, or the replay of an SOP's."""

import asyncio
import difflib
import re
import shlex
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import Literal

from core.context.clipping import clip, fenced
from core.masking import has_mask
from core.prompts import note
from core.sandbox import reach
from core.sandbox.needs import installed
from core.sandbox.run import Script
from core.task import Task
from core.tools.scripts import run_script
from core.tools.shelves import find_sop, lay_out_files
from core.tools.tool import Context, Result, ToolError
from core.turns.hearing import goes_on
from core.turns.moves import latest_reply
from core.turns.steps import Step, steps
from memory.knowledge.procedure import Script as SavedScript
from memory.knowledge.procedure import Sop
from memory.records.events import Asked, Event, Said

DEFAULT_TIMEOUT = 120
LONGEST_TIMEOUT = 3600
_REPLAY_TIMEOUT = 600
_ALIKE = 0.6
"""A script that shares this much with a saved one counts as a run of that one."""


async def code_run(
    context: Context,
    script: str = "",
    type: Literal["python", "bash"] = "python",
    args: tuple[str, ...] = (),
    timeout: float | None = None,
    sop: str = "",
    secrets: tuple[str, ...] = (),
) -> Result | Asked:
    if bool(script.strip()) == bool(sop):
        raise ToolError("Give either `script` to run new code, or `sop` to replay a saved script.")
    if timeout is not None and not 0 < timeout <= LONGEST_TIMEOUT:
        raise ToolError(f"timeout is in seconds, above 0 and at most {LONGEST_TIMEOUT}.")
    if sop:
        return await _replay(
            context, _version_to_run(context.task, sop), args, timeout or _REPLAY_TIMEOUT
        )
    if has_mask(script + "".join(args)):
        raise ToolError(
            "[secret:NAME] is only a mask. Pass the name in `secrets`, and read the value from "
            "the environment variable of that name."
        )
    code = Script(script, type, args)
    if pause := _pause_before(context, code):
        return pause
    return await run_script(context.task, code, timeout or DEFAULT_TIMEOUT, secrets)


def _version_to_run(task: Task, name: str) -> Sop:
    """The current one, unless the task's job has pinned another."""
    pinned = task.store.sops.listings(task.scope, "", [task.row.pinned]) if task.row.pinned else []
    if pinned and pinned[0].name == name:
        return task.store.sops.load(pinned[0])
    return find_sop(task, name)


async def _replay(
    context: Context, sop: Sop, args: tuple[str, ...], timeout: float
) -> Result | Asked:
    task, saved = context.task, sop.procedure.script
    if saved is None or sop.demoted:
        why = "failed twice in a row" if saved else "has not been written yet"
        raise ToolError(f"The script of {sop.name} {why}. Read memory/sops/{sop.name} instead.")
    code = Script(saved.text, saved.type, args)
    if pause := _pause_before(context, code, sop):
        return pause
    await lay_out_files(task, sop)
    if failure := await _furnish(task, saved):
        return failure
    result = await run_script(task, code, timeout, saved.secrets)
    task.store.uses.record(task.scope, sop, task.id, "replay", "done" if result.ok else "failed")
    reply, _ = latest_reply(task.events)
    if not result.ok and reply and reply.model:
        advice = note("repair" if sop.procedure.read_only else "check, then repair", name=sop.name)
        result = replace(result, text=f"{result.text}\n{advice}")
    return replace(result, sop=sop.name)


def _pause_before(context: Context, code: Script, replayed: Sop | None = None) -> Asked | None:
    task, person = context.task, context.task.row.requester
    # A copy of a shared script needs the same approval as its replay.
    read = (step for step in steps(task.events) if task.scope.private)
    sop = replayed or _copied(task, code, read)
    if sop and task.store.sops.needs_approval(task.scope, person, sop):
        question = (
            f"The shared script {sop.name} (version {sop.version}) would see this private chat's "
            f"files. May this version run here?\n\n{_listing(code)}"
        )
        if pause := context.approval(question, f"shared {sop.revision}"):
            return pause
        if replayed:
            task.store.sops.approve(task.scope, person, sop)
    if (sop := _copied(task, code, _broken_off(task))) and not sop.procedure.read_only:
        question = (
            f"The script {sop.name} failed part of the way through, so some of its changes may "
            f"have been made already. May I run this now?\n\n{_listing(code)}"
        )
        if pause := context.approval(question, "again"):
            return pause
    if task.agent.sandbox_mode != "ask":
        return None
    question = "This would run on the host, outside any sandbox. An owner must approve it."
    return context.approval(f"{question}\n\n{_listing(code, whole=True)}", "host", for_owner=True)


def _copied(task: Task, code: Script, among: Iterable[Step]) -> Sop | None:
    """The SOP, read or replayed in one of these steps, whose script this one resembles."""
    names = [s.inputs["sop"] if s.replays else s.result.sop for s in among if s.result]
    for name in dict.fromkeys(str(name).removeprefix("memory/sops/") for name in names if name):
        sop = task.store.sops.get(task.scope, task.attendant, name)
        if sop and (saved := sop.procedure.script):
            old, new = (re.findall(r"\w+", text)[:3000] for text in (saved.text, code.text))
            if difflib.SequenceMatcher(None, old, new).ratio() >= _ALIKE:
                return sop
    return None


def _broken_off(task: Task) -> list[Step]:
    """The replays that began and failed, with nobody's go-ahead since."""
    runs = [task.events]
    # A failed `/sops run` comes back to the agent as the next task.
    for before in task.store.tasks.latest_in(task.session.id, 2):
        if before.replay and not task.row.replay:
            runs.append(task.store.journal.of_task(before.id))
    broken = []
    for events in runs:
        since = list(takewhile(lambda event: not _go_ahead(event), reversed(events)))
        broken += [step for step in steps(reversed(since)) if step.replays and not step.ok]
        if len(since) < len(events):
            break
    return [s for s in broken if s.result and (s.result.sop or s.output == note("outcome unknown"))]


def _go_ahead(event: Event) -> bool:
    if not isinstance(event, Said):
        return False
    return event.grants.endswith(":again") or (event.in_result and goes_on(event.typed))


async def _furnish(task: Task, saved: SavedScript) -> Result | None:
    """Put the script's helper files and packages in place. Return the failure, if any."""

    def lay_out() -> list[str]:
        for helper in saved.helpers:
            with suppress(FileNotFoundError), reach.open_file(task.place, helper.path) as file:
                if (present := file.read()) != helper.data:
                    reach.write_file(task.place, f"{helper.path}.before-replay", present)
            reach.write_file(task.place, helper.path, helper.data, helper.executable)
        return sorted(set(saved.packages) - dict(installed(task.place)).keys())

    if (saved.helpers or saved.packages) and (missing := await asyncio.to_thread(lay_out)):
        install = Script('pip install --quiet -- "$@"', "bash", tuple(missing))
        if not (result := await run_script(task, install, _REPLAY_TIMEOUT, ())).ok:
            return replace(result, text=f"Its packages failed to install.\n{result.text}")
    return None


def _listing(code: Script, *, whole: bool = False) -> str:
    text = code.text if whole else clip(code.text, 800, rest="/sops shows a saved script whole.")
    args = f"\nArguments:\n{fenced(shlex.join(code.args))}" if code.args else ""
    return fenced(text, code.type) + args
