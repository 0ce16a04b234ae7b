"""The forms of `/memory` about lessons: what was learned or refused, Undo and Keep."""

from dataclasses import asdict

from bot.commands import sop_rows
from bot.commands.command import Caller, CommandError, Reply, Shown
from bot.commands.forms import require_teacher
from bot.commands.paging import number
from bot.commands.sweeps import start_sweeps
from bot.features.memory.recalling import row
from bot.layout import line, paragraphs
from memory.forgetting.withdrawing import begin_undo
from memory.knowledge.lessons import Lesson


def lesson(caller: Caller, lesson_id: str = "") -> Shown:
    if not lesson_id:
        return refused(caller)
    found = _find(caller, lesson_id)
    return Shown(_describe(found), data=asdict(found))


def refused(caller: Caller) -> Shown:
    found = caller.workspace.store.lessons.with_refusals(caller.scope, 5)
    text = paragraphs(*map(_describe, found)) or "Nothing has been refused here."
    return Shown(text, data=list(map(asdict, found)))


def undo(caller: Caller, lesson_id: str) -> Reply:
    found = _find(caller, lesson_id)
    require_teacher(caller, found.teacher, "undo a lesson")
    if not (found.undone or found.facts or found.sops or found.proposals):
        return Reply(f"Nothing is left of lesson {found.id}, so there is nothing to undo.")
    begin_undo(caller.workspace.store, caller.scope, found.id)
    start_sweeps(caller)
    caller.audit(f"memory undo {found.id}")
    proposed = " What it proposed is taken back." if found.proposals else ""
    return Reply(f"Undone. I no longer hold what lesson {found.id} taught me.{proposed}")


def keep(caller: Caller, lesson_id: str) -> Reply:
    found = _find(caller, lesson_id)
    require_teacher(caller, found.teacher, "keep a lesson")
    caller.workspace.store.lessons.keep(caller.scope, found.id)
    kept = [f"`{sop.name}`" for sop in found.sops if sop.on_trial]
    kept += [f"“{line(fact.text, 120)}”" for fact in found.facts if fact.on_trial]
    if not (names := ", ".join(kept)):
        state = "is kept already" if found.facts or found.sops else "has nothing left to keep"
        return Reply(f"Lesson {found.id} {state}, so nothing changed.")
    caller.audit(f"memory keep {found.id}")
    return Reply(f"Kept {names}. It now serves everyone who can see it, and jobs too.")


def _find(caller: Caller, lesson_id: str) -> Lesson:
    if found := caller.workspace.store.lessons.get(caller.scope, number(lesson_id) or 0):
        return found
    raise CommandError(
        f"There is no lesson {line(lesson_id, 80)} here. Give its number, where it was taught."
    )


def _describe(found: Lesson) -> str:
    title = f"**Lesson {found.id}**, taught by {line(found.teacher)}, {found.date:%Y-%m-%d}"
    lines = [*map(row, found.facts), *map(sop_rows.row, found.sops)]
    lines += [f"- Proposed: a change to `{each.name}`" for each in found.proposals]
    lines += [f"- Refused: {line(r.proposal, 150)} ({line(r.reason, 300)})" for r in found.refused]
    title += ", undone" if found.undone else ""
    return "\n".join([title, *(lines or ["It holds nothing."])])
