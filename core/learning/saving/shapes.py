"""What a task that was done proves: the scripts that it saved, and replays that it checked."""

from collections.abc import Iterable, Sequence

from core.shapes.proving import prove, says_checked
from core.task import Task
from core.tools.approvals import SAME_SCRIPT, likeness
from core.turns.steps import Step
from memory.knowledge.sops.procedure import Sop
from memory.records.events import Finished, Noted


def record_shapes(task: Task, done: Sequence[Step], saved: Iterable[object]) -> None:
    """`saved` has the entries of the task's lesson."""
    warned = {e.sop for e in task.events if isinstance(e, Finished | Noted) and e.changed}
    for sop in saved:
        if isinstance(sop, Sop) and (script := sop.procedure.script):
            # A copy that changes nothing is no repair, and only gets around the warning.
            same = sop.name in warned and task.store.shapes.of(task.scope, sop)
            if same and not says_checked(task, sop.name):
                continue
            runs = (s.result for s in done if s.result and s.ok and s.script == script.text)
            prove(task, sop, [each for run in runs for each in run.inputs])
    _accept_checked(task, done)


def _accept_checked(task: Task, done: Sequence[Step]) -> None:
    """The agent must have seen the script, said that it is right, and not done its work anew."""
    store = task.store
    for replay in done:
        if not ((result := replay.result) and result.ok and result.changed):
            continue
        later = [step for step in done if step.number > replay.number and not step.replays]
        read = any(s.result and s.result.sop == result.sop and not s.replays for s in done)
        if not ((read or result.shows_script) and says_checked(task, result.sop)):
            continue
        for listing in store.sops.listings(task.scope, task.row.requester, [result.revision]):
            sop = store.sops.load(listing)
            text = sop.procedure.script.text if sop.procedure.script else ""
            if not any(_corrects(step, replay, text) for step in later if step.script):
                prove(task, sop, result.inputs)
                store.uses.record(task.scope, sop, task.id, "replay", "done")


def _corrects(step: Step, replay: Step, script: str) -> bool:
    """Whether the agent did the work anew, which shows that it did not trust the saved script."""
    return step.has_args_of(replay) or likeness(script, step.script) >= SAME_SCRIPT
