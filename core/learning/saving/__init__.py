"""Put what passes the gate into memory, as one lesson that can be undone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from core.context.clipping import one_line
from core.file_origins import relative, without_folder
from core.learning.corrections import corrected_task
from core.learning.gate import (
    LONGEST_BODY,
    Refused,
    Trace,
    judge_script,
    judge_sop,
    judge_text,
)
from core.learning.proposals import Commit, SopProposal
from core.learning.related import is_anothers, was_promised
from core.learning.saving.facts import save_fact
from core.learning.saving.kept_files import Kept
from core.learning.saving.shapes import record_shapes
from core.learning.when_to_learn import spent
from core.sandbox.needs import Needs
from core.secrets.credentials import looks_like_credential
from core.task import Task
from core.turns.steps import early_warning, sops_seen, steps
from memory.knowledge.changes import KnowledgeError, Saved
from memory.knowledge.facts import Fact, RulesFullError
from memory.knowledge.lessons import Lesson, Refusal
from memory.knowledge.sops.procedure import (
    Author,
    Evidence,
    File,
    Listing,
    Procedure,
    SavedScript,
    Sop,
    slug,
)
from memory.knowledge.sops.proposals import Proposal
from memory.records.events import Said

WITHHELD = "(withheld)"
_LONGEST_JUDGE = 300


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


def drew_on_outside(task: Task, trace: Trace) -> bool:
    return (
        task.policy.learns_on_trial
        or any(step.outside for step in trace.steps)
        or any(sop and sop.on_trial for sop in _used_sops(task))
        or task.store.precedents.shown_outside_material(task.id)
    )


def save(
    task: Task, commit: Commit, needs: Mapping[int, Needs], kept: Mapping[str, Kept] | None = None
) -> Learned:
    """`kept` has the files that were chosen for each SOP, by the name that the commit gives it."""
    store, requester, trace = task.store, task.row.requester, trace_of(task)
    saved: list[Saved[Fact | Listing]] = []
    refused, no_room = list(commit.malformed), []
    # Before the withdrawal, which may take the text that a revision leaves as it is.
    sops = [_completed(task, sop) for sop in commit.sops if not _saved_for_job(task, sop)]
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
            result, propose = _save_sop(task, sop, commit, trace, script, files)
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


def _saved_for_job(task: Task, sop: SopProposal) -> bool:
    """Whether the task has saved this SOP or its script already. It stays as the user saw it."""
    names = task.store.lessons.sops_taught_by(task.id)
    found = filter(None, (task.store.sops.get(task.scope, task.row.requester, n) for n in names))
    return slug(sop.name) in names or any(sop.script_step in dict(s.evidence.steps) for s in found)


def _used_sops(task: Task) -> list[Sop | None]:
    names = sops_seen(task.events)
    return [task.store.sops.get(task.scope, task.row.requester, name) for name in names]


def _completed(task: Task, sop: SopProposal) -> SopProposal:
    """With relative paths, and with what it leaves out taken from the SOP that it revises."""
    found = task.store.sops.get(task.scope, task.row.requester, sop.name)
    old = found.procedure if found else Procedure(description="", body="")
    texts = {
        # A longer text is never replaced, so the gate need not see all of it.
        "description": sop.description or old.description[: LONGEST_BODY // 2],
        "body": sop.body or old.body[:LONGEST_BODY],
        "usage": sop.usage,
        "judge": one_line(old.judge if sop.judge is None else sop.judge, _LONGEST_JUDGE),
    }
    update = {name: without_folder(task, text) for name, text in texts.items()}
    inputs = tuple(relative(task, name) for name in sop.input_files)
    return sop.model_copy(update={**update, "input_files": inputs})


def _withdraw_corrected(task: Task, corrected: bool | None) -> tuple[str, ...]:
    if corrected is False or (before := corrected_task(task, surely=not corrected)) is None:
        return ()
    task.store.uses.withdraw(before.id)
    task.store.proposals.close_of_task(before.id)
    return tuple(task.store.lessons.withdraw_sops(before.id))


def saved_script(
    sop: SopProposal, trace: Trace, needs: Mapping[int, Needs]
) -> SavedScript | Refused | None:
    if not sop.script_step:
        return None
    need = needs.get(sop.script_step, Needs((), {}))
    step = judge_script(sop.script_step, need.helpers, trace, need.changed)
    if isinstance(step, Refused):
        return step
    given = step.inputs.get("args") or ()
    return SavedScript(
        step.script,
        step.inputs.get("type") or "python",
        sop.usage or " ".join(f"ARG{place}" for place, _ in enumerate(given, 1)),
        tuple(File(path, text.encode(), executable=True) for path, text in need.helpers.items()),
        need.packages,
        tuple(step.inputs.get("secrets") or ()),
    )


def _save_sop(
    task: Task,
    sop: SopProposal,
    commit: Commit,
    trace: Trace,
    script: SavedScript | Refused | None,
    kept: Kept,
) -> tuple[Saved[Sop], Callable[[], Saved[Proposal]] | None]:
    """Save what needs nobody's consent. The function proposes the rest to the SOP's teacher."""
    store, author = task.store, Author(task.row.requester, task.row.requester_name)
    old = store.sops.get(task.scope, author.id, sop.name)
    anothers = old is not None and is_anothers(task, old)
    evidence = judge_sop(sop, commit.outcome, trace)
    # A change that was asked for may be proposed without evidence, as with `/sops edit`.
    if isinstance(evidence, Refused) and (not (anothers and was_promised(task)) or judge_text(sop)):
        raise KnowledgeError(evidence.reason)
    if old and old.disabled:
        raise KnowledgeError("A person switched this procedure off.")
    used = _used_sops(task)
    proof = evidence if isinstance(evidence, Evidence) else None
    proven = script if proof and isinstance(script, SavedScript) else None
    wanted = procedure = _revised(task, sop, old, proven, kept)
    on_trial = drew_on_outside(task, trace)
    on_trial |= kept.outside and wanted.kept != (old.procedure.kept if old else ())
    if old and anothers:
        broke = any(s.broke and s.result and s.result.sop == old.name for s in trace.steps)
        broke |= bool((warned := early_warning(task.events)) and warned.sop == old.name)
        mends = proven and old in used and (broke or not old.replayable)
        procedure = _with_script(old.procedure, wanted) if mends else old.procedure
        if not (mends or task.policy.attended):
            raise KnowledgeError("Someone else taught this procedure, and it needed no repair.")
    saved = store.sops.save(
        task.scope, author, sop.name, procedure, evidence=proof, on_trial=on_trial
    )
    if proven and old and old.procedure.script == proven and saved.entry.demoted:
        # The same script has just worked, so its failures were temporary.
        store.uses.record(task.scope, saved.entry, task.id, "replay", "done")
    elif not anothers and (not old or old not in used):
        store.uses.record(task.scope, saved.entry, task.id, "text")
    # A category alone is not worth a teacher's time.
    if replace(wanted, category=procedure.category) == procedure or not task.policy.attended:
        return saved, None
    add = partial(store.proposals.add, address=task.row.address, task=task.id, evidence=proof)
    return saved, partial(add, saved.entry, author, wanted, outside=on_trial)


def _revised(
    task: Task, sop: SopProposal, old: Sop | None, proven: SavedScript | None, kept: Kept
) -> Procedure:
    procedure = Procedure(description=sop.description, body=sop.body)
    if old:
        # The learning call saw only a part of a text as long as an imported skill's.
        whole = len(old.procedure.body) > LONGEST_BODY
        if whole and not proven:
            raise KnowledgeError("Its text is too long for a lesson to replace. Edit it by hand.")
        texts = old.procedure if whole else procedure
        procedure = replace(old.procedure, description=texts.description, body=texts.body)
        # A script that still works stays, unless that would get it past an approval.
        if not old.replayable or task.store.sops.needs_approval(
            task.scope, task.row.requester, old
        ):
            procedure = replace(procedure, script=None)
        if proven and old.usage and not sop.usage:
            proven = replace(proven, usage=old.usage)
    if proven or not procedure.script:
        procedure = replace(procedure, script=proven, read_only=sop.read_only)
    return replace(
        procedure,
        category=sop.category or procedure.category,
        judge=sop.judge or "",
        kept=kept.added_to(procedure.kept, sop.input_files),
    )


def _with_script(old: Procedure, new: Procedure) -> Procedure:
    """What a colleague may change unasked: the script, and what that adds. No text or file goes."""
    if not set(old.kept) <= set(new.kept):
        return old  # The script was proven with other files.
    judge = old.judge or new.judge
    return replace(old, script=new.script, read_only=new.read_only, kept=new.kept, judge=judge)


def _redacted(refusal: Refusal) -> Refusal:
    """A refused proposal is kept for review, but never a credential in it."""
    secret = "credential" in refusal.reason or looks_like_credential(refusal.proposal)
    return Refusal(WITHHELD if secret else one_line(refusal.proposal, 200), refusal.reason)
