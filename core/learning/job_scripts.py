"""Saving a step's script as a new SOP while its task runs, so that a job can replay it.

No learning call has judged the task, so the SOP is on trial until its job is confirmed.
"""

from dataclasses import dataclass
from itertools import chain, count

from core.learning import kept_files
from core.learning.gate import Refused, judge_sop
from core.learning.learn import needs_of
from core.learning.proposals import SopProposal
from core.learning.saving import Learned, drew_on_outside, saved_script, trace_of
from core.prompts import note
from core.shapes.proving import prove
from core.task import Task
from core.turns.steps import Step
from memory.knowledge.sops.procedure import Author, Evidence, Procedure, SavedScript, Sop, slug


@dataclass(frozen=True)
class Draft:
    """An SOP that has passed the gate, and is not saved yet."""

    name: str
    step: Step
    script: SavedScript
    procedure: Procedure
    evidence: Evidence
    kept: kept_files.Kept
    outside: bool
    """It drew on outside material."""


async def draft(task: Task, name: str, step: Step) -> Draft | Refused:
    trace, number = trace_of(task), step.number
    sop = SopProposal(
        name=name,
        description=note("job script", name=slug(name)),
        body=note("job script body"),
        steps=(number,),
        script_step=number,
    )
    needs = await needs_of(task, {number})
    if isinstance(script := saved_script(sop, trace, needs), Refused):
        return script
    assert script
    if isinstance(evidence := judge_sop(sop, "done", trace), Refused):
        return evidence
    kept = await kept_files.choose(task, sop, needs[number])
    procedure = Procedure(
        description=sop.description, body=sop.body, script=script, kept=kept.files
    )
    outside = kept.outside or drew_on_outside(task, trace)
    return Draft(slug(name), step, script, procedure, evidence, kept, outside)


def save(task: Task, new: Draft) -> tuple[Sop, Learned]:
    """Call this in a transaction. It revises no SOP: a name that is taken gets a number."""
    store, author = task.store, Author(task.row.requester, task.row.requester_name)

    def fits(name: str) -> bool:
        if (old := store.sops.get(task.scope, author.id, name)) is None:
            return True
        return old.procedure == new.procedure and old.scope == task.scope.name and old.replayable

    name = next(filter(fits, chain([new.name], (f"{new.name[:56]}-{n}" for n in count(2)))))
    saved = store.sops.save(
        task.scope, author, name, new.procedure, evidence=new.evidence, on_trial=True
    )
    sop, refused = saved.entry, new.kept.refused
    store.uses.record(task.scope, sop, task.id, "text")
    prove(task, sop, new.step.result.inputs if new.step.result else ())
    lesson = store.lessons.record(task.scope, author.id, task.id, [saved], refused)
    kept = {sop.name: tuple(file.path for file in new.kept.files)}
    return sop, Learned(lesson, kept=kept, unsaved=refused, for_job=True)
