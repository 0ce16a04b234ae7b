"""When a person must agree before a script runs."""

import re
import shlex
from collections.abc import Iterable
from itertools import takewhile

from core.consent import consents
from core.context.clipping import clip, fenced
from core.prompts import note
from core.sandbox.run import Script
from core.task import Task
from core.tools.tool import Context
from core.turns.steps import Step, steps
from memory.knowledge.sops.procedure import Sop
from memory.records.events import Asked, Event, Said

SAME_SCRIPT = 0.6
"""A script that shares this much with a saved one counts as a run of that one."""


def needed_approval(context: Context, code: Script, replayed: Sop | None = None) -> Asked | None:
    """The question that a person must answer before this script runs, if any."""
    task, person = context.task, context.task.row.requester
    # A copy of a shared script needs the same approval as its replay.
    sop = replayed or _resembled_sop(task, code, steps(task.events) if task.scope.private else ())
    if sop and task.store.sops.needs_approval(task.scope, person, sop):
        question = (
            f"The shared script {sop.name} (version {sop.version}) would see this private chat's "
            f"files. May this version run here?\n\n{_listing(code)}"
        )
        if pause := context.approval(question, f"shared {sop.revision}"):
            return pause
        if replayed:
            task.store.sops.approve(task.scope, person, sop)
    doubtful = _doubtful_replays(task)
    if (sop := _resembled_sop(task, code, doubtful)) and not sop.procedure.read_only:
        ran = all(step.ok for step in doubtful)
        what = "ran on input of another shape" if ran else "failed part of the way through"
        question = (
            f"The script {sop.name} {what}, so some of its changes may "
            f"have been made already. May I run this now?\n\n{_listing(code)}"
        )
        if pause := context.approval(question, "again"):
            return pause
    if task.agent.sandbox_mode != "ask":
        return None
    question = "This would run on the host, outside any sandbox. An owner must approve it."
    return context.approval(f"{question}\n\n{_listing(code, whole=True)}", "host", for_owner=True)


def _resembled_sop(task: Task, code: Script, among: Iterable[Step]) -> Sop | None:
    """The SOP, read or replayed in one of these steps, whose script this one resembles."""
    names = [s.inputs["sop"] if s.replays else s.result.sop for s in among if s.result]
    for name in dict.fromkeys(str(name).removeprefix("memory/sops/") for name in names if name):
        sop = task.store.sops.get(task.scope, task.attendant, name)
        saved = sop.procedure.script if sop else None
        if saved and likeness(saved.text, code.text) >= SAME_SCRIPT:
            return sop
    return None


def likeness(one: str, other: str) -> float:
    """The share of their opening words that two scripts have in common, in the same order."""
    old, new = (re.findall(r"\w+", text)[:3000] for text in (one, other))
    places: dict[str, int] = {}
    for place, word in enumerate(old):
        places[word] = places.get(word, 0) | 1 << place
    # The longest common subsequence, with a row of its table in the bits of one number: each zero
    # is a word in common. difflib takes cubic time on words that repeat.
    row = ones = (1 << len(old)) - 1
    for word in new:
        found = row & places.get(word, 0)
        row = ((row + found) | (row - found)) & ones
    return 2 * (len(old) - row.bit_count()) / (len(old) + len(new)) if old or new else 1


def _doubtful_replays(task: Task) -> list[Step]:
    """The replays that failed or met another shape, unless someone has since agreed to go on."""
    runs = [task.events]
    # A failed `/sops run` comes back to the agent as the next task.
    for before in task.store.tasks.latest_in(task.session.id, 2):
        if before.replay and not task.row.replay:
            runs.append(task.store.journal.of_task(before.id))
    broken = []
    for events in runs:
        since = list(takewhile(lambda event: not _is_consent(event), reversed(events)))
        broken += [step for step in steps(reversed(since)) if step.replays and not step.clean]
        if len(since) < len(events):
            break
    return [s for s in broken if s.result and (s.result.sop or s.output == note("outcome unknown"))]


def _is_consent(event: Event) -> bool:
    if not isinstance(event, Said):
        return False
    return event.grants.endswith(":again") or (event.in_result and consents(event.typed))


def _listing(code: Script, *, whole: bool = False) -> str:
    text = code.text if whole else clip(code.text, 800, rest="/sops shows a saved script whole.")
    args = f"\nArguments:\n{fenced(shlex.join(code.args))}" if code.args else ""
    return fenced(text, code.type) + args
