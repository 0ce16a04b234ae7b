"""Saving a step's script as a new SOP while its task runs, so that a job can replay it.

No learning call has judged the task, so the SOP is on trial until its job is confirmed.
"""

import re
from dataclasses import dataclass
from itertools import chain, count

from core.file_origins import without_folder
from core.learning.gate import Refused, judge_sop
from core.learning.learn import needs_of
from core.learning.proposals import SopProposal
from core.learning.saving import kept_files
from core.learning.saving.lesson import Learned, trace_of
from core.learning.saving.sops import drew_on_outside, saved_script
from core.prompts import note
from core.shapes.proving import prove
from core.task import Task
from core.turns.steps import Step
from memory.knowledge.sops.procedure import Author, Evidence, Procedure, SavedScript, Sop, slug
from memory.records.events import Finished

_KINDS = {
    r"--?[a-z][a-z-]{0,20}": r"\g<0>",
    r"\d{4}-\d\d-\d\d": "YYYY-MM-DD",
    r"\d{4}-(0[1-9]|1[0-2])": "YYYY-MM",
    r"-?\d+(\.\d+)?": "NUMBER",
    r"https?://\S+": "URL",
    r"[^@]+\.(csv|tsv|json|xml|txt|md|log|pdf|xlsx|docx|pptx|zip|db)": r"FILE.\1",
}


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
    trace, number, arguments = trace_of(task), step.number, step.inputs.get("args") or ()
    sop = SopProposal(
        name=name,
        description=_description(task, name, step),
        usage=" ".join(_placeholder(str(arg), n) for n, arg in enumerate(arguments, 1)),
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
    # One request may read a channel, and the next in its thread ask for the job.
    in_view = any(isinstance(event, Finished) and event.outside for event in task.view)
    outside = kept.outside or in_view or drew_on_outside(task, trace)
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


def _description(task: Task, name: str, step: Step) -> str:
    """Not from the request: the SOP outlives an erasure of the user's words."""
    said = step.summary if step.call.arguments.get("note") else ""
    about = task.mask(without_folder(task, said)).rstrip(".")
    origin = note("job script", name=slug(name))
    return f"{about}. {origin}" if about else origin


def _placeholder(argument: str, place: int) -> str:
    """An argument's kind, and never its value, which may be private."""
    for pattern, kind in _KINDS.items():
        if found := re.fullmatch(pattern, argument):
            return found.expand(kind)
    return f"ARG{place}"
