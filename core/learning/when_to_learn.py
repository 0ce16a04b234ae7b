"""Which tasks are worth a learning call, and what a finished task did with SOPs."""

from collections.abc import Sequence

from core.learning.corrections import may_correct
from core.learning.earlier_work.early_warning import heeded_warning
from core.learning.earlier_work.precedents import precedent_of
from core.task import Task
from core.turns.steps import Step, steps
from memory.knowledge.sops.uses import Spent
from memory.records.events import Ended, Noted, Replied

ENOUGH_STEPS = 4
"""A shorter task is learned from when it comes again, and so has a precedent."""
_MOST_FRUITLESS = 2
"""A job whose repeats taught no SOP so many times will hardly teach one the next time."""
_TRIES = 2
"""A learning call that a crash cut off is run again, once."""


def conclude(task: Task) -> None:
    """Count an ended task's uses of SOPs, and queue its learning call if it merits one."""
    store, done, ended = task.store, steps(task.events), task.events[-1]
    assert isinstance(ended, Ended)
    followed = followed_sops(done)
    worked = any(step.acted and not step.replays for step in done)
    if worked:
        shown = (e.sop for e in task.events if isinstance(e, Noted) and e.sop and not e.changed)
        followed += [name for name in shown if name not in followed]
    for name in followed:
        if sop := store.sops.get(task.scope, task.attendant, name):
            store.uses.record(task.scope, sop, task.id, "text")
    store.uses.settle(task.id, None, spent(task))
    changed = any(step.result and step.result.changed for step in done)
    changed |= bool(heeded_warning(task))
    used_model = any(isinstance(event, Replied) and event.model for event in task.events)
    if ended.ending != "done" or not used_model:
        return
    needed = changed or _has_lesson(done) or may_correct(task)
    may_pay = followed or (worked and precedent_of(task)) or _took_effort(done)
    if needed or (may_pay and store.precedents.fruitless(task.row) < _MOST_FRUITLESS):
        store.tasks.update(task.id, lessons_left=_TRIES)


def spent(task: Task) -> Spent:
    totals, seconds = task.store.calls.of_task(task.id), task.store.tasks.get(task.id).seconds
    return Spent(totals.calls, totals.tokens, totals.cost, seconds)


def followed_sops(done: Sequence[Step]) -> list[str]:
    """The SOPs that the task read and did not replay."""
    used = [(step.result.sop, step.replays) for step in done if step.result and step.result.sop]
    return list(dict.fromkeys(name for name, _ in used if (name, True) not in used))


def _has_lesson(done: Sequence[Step]) -> bool:
    """Whether the agent asked for learning, or repaired a replay."""
    if any(step.call.tool == "start_long_term_update" for step in done):
        return True
    replays, scripts = [s for s in done if s.replays], [s for s in done if s.script]
    return any(_repairs(script, replay) for script in scripts for replay in replays)


def _took_effort(done: Sequence[Step]) -> bool:
    # Reading around a replay that worked is no effort, and would cost a call at every run.
    replayed = any(step.ok and step.replays for step in done)
    return len([step for step in done if step.script or not replayed]) >= ENOUGH_STEPS


def _repairs(script: Step, replay: Step) -> bool:
    """A script that gets the same arguments may mend one that was wrong without failing."""
    later = script.ok and script.number > replay.number
    return later and (replay.broke or script.has_args_of(replay))
