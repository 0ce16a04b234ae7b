"""Put what passes the gate into memory, as one lesson that can be undone."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from core.context.clipping import one_line
from core.learning.corrections import corrected_task
from core.learning.gate import (
    Refused,
    Trace,
)
from core.learning.proposals import Commit
from core.learning.related import was_promised
from core.learning.saving.facts import save_fact
from core.learning.saving.kept_files import Kept
from core.learning.saving.shapes import record_shapes
from core.learning.saving.sops import completed, save_sop, saved_for_job, saved_script
from core.learning.when_to_learn import spent
from core.sandbox.needs import Needs
from core.secrets.credentials import looks_like_credential
from core.task import Task
from core.turns.steps import steps
from memory.knowledge.changes import KnowledgeError, Saved
from memory.knowledge.facts import Fact, RulesFullError
from memory.knowledge.lessons import Lesson, Refusal
from memory.knowledge.sops.procedure import (
    Listing,
    Sop,
)
from memory.records.events import Said

WITHHELD = "(withheld)"


@dataclass(frozen=True)
class Learned:
    lesson: Lesson
    no_room: tuple[tuple[str, RulesFullError], ...] = ()
    """Rules that wait for the user to drop another."""
    withdrawn: tuple[str, ...] = ()
    """SOPs that lost what the corrected task had taught them."""
    kept: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The files that each of the lesson's SOPs keeps."""
    unsaved: tuple[Refusal, ...] = ()
    """The refusals that the user must hear of, since they would count on what was refused."""
    nothing: bool = False
    """The agent asked to have something saved, and the learning call offered nothing."""
    for_job: bool = False
    """Its SOP was saved for a job, whose confirmation keeps it."""


def trace_of(task: Task) -> Trace:
    said = [event for event in task.events if isinstance(event, Said)]
    if not task.policy.attended:
        said = said[1:]  # Nobody typed that request.
    folder = str(task.place.work.relative_to(task.place.home))
    return Trace(task.id, task.row.requester, steps(task.events), said, folder)


def save(
    task: Task, commit: Commit, needs: Mapping[int, Needs], kept: Mapping[str, Kept] | None = None
) -> Learned:
    """`kept` has the files that were chosen for each SOP, by the name that the commit gives it."""
    store, requester, trace = task.store, task.row.requester, trace_of(task)
    saved: list[Saved[Fact | Listing]] = []
    refused, no_room = list(commit.malformed), []
    # Before the withdrawal, which may take the text that a revision leaves as it is.
    sops = [completed(task, sop) for sop in commit.sops if not saved_for_job(task, sop)]
    withdrawn = _withdraw_corrected(task, commit.corrected)
    unsaved = list[Refusal]()
    for fact in commit.facts:
        try:
            saved.append(save_fact(task, fact, trace))
        except KnowledgeError as error:
            refused.append(Refusal(fact.text, str(error)))
            if isinstance(error, RulesFullError):
                no_room.append((fact.quote, error))
    for sop in sops:
        files = (kept or {}).get(sop.name, Kept())
        try:
            script = saved_script(sop, trace, needs)
            if isinstance(script, Refused):
                refused.append(Refusal(f"The script of {sop.name}", script.reason))
            result, propose = save_sop(task, sop, commit, trace, script, files)
            saved.append(result)
            unsaved += files.refused
            if propose and propose().change == "unchanged":
                raise KnowledgeError("You proposed that already, and it still waits.")
        except KnowledgeError as error:
            refused.append(Refusal(sop.name, str(error)))
    if commit.outcome == "done":
        record_shapes(task, trace.steps, (each.entry for each in saved))
    store.uses.settle(task.id, commit.outcome, spent(task))
    refused, promised = list(map(_redacted, refused)), was_promised(task)
    lesson = store.lessons.record(task.scope, requester, task.id, saved, [*refused, *unsaved])
    if promised and not (lesson.facts or lesson.sops or lesson.proposals or no_room):
        unsaved += refused
    names = {
        each.entry.name: tuple(file.path for file in each.entry.procedure.kept)
        for each in saved
        if isinstance(each.entry, Sop)
    }
    offered = commit.facts or sops or refused
    nothing = promised and not (offered or store.lessons.sops_taught_by(task.id))
    return Learned(lesson, tuple(no_room), withdrawn, names, tuple(unsaved), nothing)


def _withdraw_corrected(task: Task, corrected: bool | None) -> tuple[str, ...]:
    if corrected is False or (before := corrected_task(task, surely=not corrected)) is None:
        return ()
    task.store.uses.withdraw(before.id)
    task.store.proposals.close_of_task(before.id)
    return tuple(task.store.lessons.withdraw_sops(before.id))


def _redacted(refusal: Refusal) -> Refusal:
    """A refused proposal is kept for review, but never a credential in it."""
    secret = "credential" in refusal.reason or looks_like_credential(refusal.proposal)
    return Refusal(WITHHELD if secret else one_line(refusal.proposal, 200), refusal.reason)
