"""Put what passes the gate into memory, as one lesson that can be undone."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from core.context.clipping import one_line
from core.learning.digest import related_facts
from core.learning.gate import Refused, Trace, judge_fact, judge_script, judge_sop
from core.learning.occasions import corrected_task, spent
from core.learning.proposals import Commit, FactProposal, SopProposal
from core.masking import looks_like_credential
from core.sandbox.needs import Needs
from core.steps import steps
from core.task import Task
from memory.events import Said
from memory.knowledge.changes import KnowledgeError, Saved
from memory.knowledge.facts import Fact, RulesFullError
from memory.knowledge.lessons import Lesson, Refusal
from memory.knowledge.procedure import Author, File, Listing, Procedure, Script, Sop


@dataclass(frozen=True)
class Learned:
    lesson: Lesson
    no_room: tuple[tuple[str, RulesFullError], ...] = ()
    """Rules that wait for the user to drop another."""
    withdrawn: tuple[str, ...] = ()
    """SOPs that lost what the corrected task had taught them."""


def save(task: Task, commit: Commit, needs: Mapping[int, Needs]) -> Learned:
    store, requester = task.store, task.row.requester
    said = [event for event in task.events if isinstance(event, Said)]
    folder = str(task.place.work.relative_to(task.place.home))
    trace = Trace(task.id, requester, steps(task.events), said, folder)
    saved: list[Saved[Fact | Listing]] = []
    refused, no_room = list(commit.malformed), []

    def refuse(proposal: str, reason: str) -> None:
        refused.append(Refusal(proposal, reason))

    withdrawn = _withdraw_corrected(task) if commit.corrected is not False else ()
    for fact in commit.facts:
        try:
            saved.append(_save_fact(task, fact, trace))
        except KnowledgeError as error:
            refuse(fact.text, str(error))
            no_room += [(fact.quote, error)] if isinstance(error, RulesFullError) else []
    for sop in commit.sops:
        try:
            script = _script(sop, trace, needs)
            if isinstance(script, Refused):
                refuse(f"The script of {sop.name}", script.reason)
            saved.append(_save_sop(task, sop, commit, trace, script))
        except KnowledgeError as error:
            refuse(sop.name, str(error))
    store.uses.settle(task.id, commit.outcome, spent(task))
    lesson = store.lessons.record(task.scope, requester, task.id, saved, map(_discreet, refused))
    return Learned(lesson, tuple(no_room), withdrawn)


def _withdraw_corrected(task: Task) -> tuple[str, ...]:
    if (before := corrected_task(task)) is None:
        return ()
    task.store.uses.withdraw(before.id)
    return tuple(task.store.lessons.withdraw_sops(before.id))


def _save_fact(task: Task, fact: FactProposal, trace: Trace) -> Saved[Fact]:
    claim = judge_fact(fact, trace)
    if isinstance(claim, Refused):
        raise KnowledgeError(claim.reason)
    if old := _replaced(task, fact):
        return task.store.facts.replace(task.scope, old.id, claim)
    return task.store.facts.add(task.scope, claim)


def _replaced(task: Task, fact: FactProposal) -> Fact | None:
    """The fact that a correction names: by its id, or failing that by its words or topic."""
    named = str(fact.replaces or "").strip().casefold()
    if number := re.fullmatch(r"(?:fact|f)?\W*(\d{1,15})", named):
        return task.store.facts.get(task.scope, int(number[1]))
    known = related_facts(task) if named else ()
    found = [old for old in known if named in old.text.casefold() or named == old.topic]
    return found[0] if len(found) == 1 else None


def _script(sop: SopProposal, trace: Trace, needs: Mapping[int, Needs]) -> Script | Refused | None:
    if not sop.script_step:
        return None
    need = needs.get(sop.script_step)
    step = judge_script(sop.script_step, need.helpers if need else {}, trace)
    if isinstance(step, Refused):
        return step
    assert need is not None
    return Script(
        step.script,
        step.inputs.get("type") or "python",
        sop.usage,
        tuple(File(path, text.encode(), executable=True) for path, text in need.helpers.items()),
        need.packages,
        tuple(step.inputs.get("secrets") or ()),
    )


def _save_sop(
    task: Task, sop: SopProposal, commit: Commit, trace: Trace, script: Script | Refused | None
) -> Saved[Sop]:
    store, author = task.store, Author(task.row.requester, task.row.requester_name)
    evidence = judge_sop(sop, commit.outcome, trace)
    if isinstance(evidence, Refused):
        raise KnowledgeError(evidence.reason)
    old = store.sops.get(task.scope, author.id, sop.name)
    results = [step.result for step in trace.steps if step.result]
    used = old is not None and any(result.sop == old.name for result in results)
    if old and old.disabled:
        raise KnowledgeError("A person switched this procedure off.")
    if old and not used and old.scope == task.scope.name and old.teacher.id != author.id:
        raise KnowledgeError("Someone else taught this procedure, and this task did not use it.")
    read_only = sop.read_only
    if not isinstance(script, Script):
        # A revision replaces the text. A script that still works stays, with what it may do.
        script = old.procedure.script if old and old.replayable else None
        if old and script and store.sops.needs_approval(task.scope, author.id, old):
            script = None
        read_only = old.procedure.read_only if old and script else read_only
    procedure = Procedure(
        description=sop.description,
        body=sop.body,
        category=sop.category,
        script=script,
        read_only=read_only,
        files=old.procedure.files if old else (),
    )
    on_trial = any(result.outside for result in results)
    saved = store.sops.save(
        task.scope, author, sop.name, procedure, evidence=evidence, on_trial=on_trial
    )
    if not used:
        store.uses.record(task.scope, saved.entry, task.id, "text")
    return saved


def _discreet(refusal: Refusal) -> Refusal:
    """A refused proposal is kept for review, but never a credential in it."""
    secret = "credential" in refusal.reason or looks_like_credential(refusal.proposal)
    return Refusal("(withheld)" if secret else one_line(refusal.proposal, 200), refusal.reason)
