"""Save a lesson's SOP, or propose the change to its teacher."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from core.context.clipping import one_line
from core.file_origins import relative, without_folder
from core.learning.earlier_work.early_warning import is_corrected_copy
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
from core.learning.saving.kept_files import Kept
from core.sandbox.needs import Needs
from core.task import Task
from core.turns.steps import attachments_warning, sops_seen
from memory.knowledge.changes import KnowledgeError, Saved
from memory.knowledge.sops.procedure import (
    Author,
    Evidence,
    File,
    Procedure,
    SavedScript,
    Sop,
    slug,
)
from memory.knowledge.sops.proposals import Proposal

_LONGEST_JUDGE = 300


def drew_on_outside(task: Task, trace: Trace) -> bool:
    return (
        task.policy.learns_on_trial
        or any(step.outside for step in trace.steps)
        or any(sop and sop.on_trial for sop in _seen_sops(task))
        or task.store.precedents.shown_outside_material(task.id)
    )


def saved_for_job(task: Task, sop: SopProposal) -> bool:
    """Whether the task has saved this SOP or its script already. It stays as the user saw it."""
    names = task.store.lessons.sops_taught_by(task.id)
    found = filter(None, (task.store.sops.get(task.scope, task.row.requester, n) for n in names))
    return slug(sop.name) in names or any(sop.script_step in dict(s.evidence.steps) for s in found)


def _seen_sops(task: Task) -> list[Sop | None]:
    names = sops_seen(task.events)
    return [task.store.sops.get(task.scope, task.row.requester, name) for name in names]


def completed(task: Task, sop: SopProposal) -> SopProposal:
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


def save_sop(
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
    proof = evidence if isinstance(evidence, Evidence) else None
    proven = script if proof and isinstance(script, SavedScript) else None
    wanted = procedure = _revised(task, sop, old, proven, kept)
    on_trial = drew_on_outside(task, trace)
    on_trial |= kept.outside and wanted.kept != (old.procedure.kept if old else ())
    # An early warning counts as a use that broke only for a corrected copy of its script.
    warned = attachments_warning(task.events)
    copied = old and proven and is_corrected_copy(proven.text, old)
    corrects = copied and old and warned and warned.sop == old.name
    used = corrects or (old and old.name in sops_seen(e for e in task.events if e is not warned))
    if old and anothers:
        broke = any(s.broke and s.result and s.result.sop == old.name for s in trace.steps)
        mends = proven and used and (broke or corrects or not old.replayable)
        procedure = _with_script(old.procedure, wanted) if mends else old.procedure
        if not (mends or task.policy.attended):
            raise KnowledgeError("Someone else taught this procedure, and it needed no repair.")
    saved = store.sops.save(
        task.scope, author, sop.name, procedure, evidence=proof, on_trial=on_trial
    )
    if proven and old and old.procedure.script == proven and saved.entry.demoted:
        # The same script has just worked, so its failures were temporary.
        store.uses.record(task.scope, saved.entry, task.id, "replay", "done")
    elif not (anothers or used):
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
