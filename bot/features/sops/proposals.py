"""A colleague's change to an SOP: how it reaches the teacher, and how they decide."""

from dataclasses import replace

from bot.adapters.registry import traits
from bot.commands.command import Caller, ChatCaller, CommandError, Reply, Shown
from bot.commands.forms import require_teacher
from bot.commands.paging import number
from bot.commands.sweeps import start_sweeps
from bot.features.sops.auditing import action, audit
from bot.features.sops.showing import code_block, difference, who
from bot.layout import count, line, paragraphs
from bot.messages import Address, Button, File, Person
from bot.runtime import Runtime
from bot.runtime.hooks import Hooks
from bot.runtime.queues.outbox import Outgoing
from core.workspace import Workspace
from memory.codec import decode, encode
from memory.knowledge.lessons import Lesson
from memory.knowledge.sops.procedure import Author, Procedure, Sop
from memory.knowledge.sops.proposals import Proposal
from memory.records.sweeps import Withdrawal
from memory.scope import SHARED
from memory.store import Store

_MOST_LISTED = 20
_MOST_ATTACHED = 5


class LearnedProposals(Hooks):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def on_lesson(self, workspace: Workspace, lesson: Lesson) -> None:
        for proposal in lesson.proposals:
            _send(self._runtime, workspace, proposal)
            entry = action(workspace, "propose", _current(workspace.store, proposal))
            self._runtime.installation.audit(workspace.name, proposal.proposer.id, entry)


def propose(caller: Caller, sop: Sop, procedure: Procedure) -> Reply:
    here = encode(caller.incoming.address.lasting) if isinstance(caller, ChatCaller) else ""
    proposer = Author(caller.person.id, caller.person.name)
    saved = caller.workspace.store.proposals.add(sop, proposer, procedure, address=here)
    if saved.change == "unchanged":
        return Reply(f"You proposed that already, and it still waits for {who(sop.teacher)}.")
    if isinstance(caller, ChatCaller):
        _send(caller.runtime, caller.workspace, saved.entry)
    audit(caller, "propose", sop)
    instead = ", in place of your earlier one" if saved.change == "replaced" else ""
    return Reply(
        f"{who(sop.teacher)} taught `{sop.name}`, so I proposed your change to them{instead}. "
        "Nothing changes until they or an owner accept it, and I will tell you here."
    )


def listing(caller: Caller, proposal_id: str = "") -> Shown:
    store, me = caller.workspace.store, caller.person.id
    if proposal_id:
        return _card(store, _find(caller, proposal_id), caller.prefix)
    waiting = store.proposals.waiting(caller.scope)
    mine = [each for each in waiting if caller.owner or me in (each.teacher, each.proposer.id)]
    if not mine:
        return Shown("No proposal waits for you here.", data=[])
    shown = mine[:_MOST_LISTED]
    rows = (f"- {p.id}: `{p.name}`, from {who(p.proposer)}, {p.date:%Y-%m-%d}" for p in shown)
    hint = f"`{caller.prefix}sops proposals NUMBER` shows one."
    hint += f" These are the oldest {len(shown)}." if shown != mine else ""
    text = paragraphs(f"**{count(len(mine), 'proposal')}**", "\n".join(rows), hint)
    buttons = tuple(Button(f"Show {p.id}", f"/sops proposals {p.id}") for p in shown)
    return Shown(text, buttons, data=list(map(_summary, mine)))


def accept(caller: Caller, proposal_id: str, version: str = "") -> Reply:
    """`version` is the one that the caller saw the difference from, if the SOP has moved on."""
    store = caller.workspace.store
    with store.db.transaction():
        proposal, sop = _to_decide(caller, proposal_id)
        if sop.on_trial:
            raise CommandError(f"`{sop.name}` has a newer version on trial. Keep or undo it first.")
        if sop.revision != proposal.base and number(version) != sop.version:
            return replace(_card(store, proposal, caller.prefix), ok=False)
        # Its steps prove it only as it was proposed.
        evidence = store.proposals.content(proposal)[1] if sop.revision == proposal.base else None
        procedure = store.proposals.applied_to(proposal, sop)
        saved = store.sops.save(
            proposal.home, proposal.proposer, sop.name, procedure, evidence=evidence
        ).entry
        store.sops.keep(saved)
        store.proposals.close(proposal)
        store.sweeps.add(Withdrawal(sop.scope, (sop.name,)))
    start_sweeps(caller)
    _decided(caller, proposal, sop, "accept", f"accepted, and is now version {saved.version}")
    return Reply(
        f"Accepted {who(proposal.proposer)}'s change as version {saved.version} of `{sop.name}`. "
        f"`{caller.prefix}sops undo {sop.name}` takes it back."
    )


def decline(caller: Caller, proposal_id: str) -> Reply:
    proposal, sop = _to_decide(caller, proposal_id)
    caller.workspace.store.proposals.close(proposal)
    _decided(caller, proposal, sop, "decline", "declined")
    return Reply(f"Declined {who(proposal.proposer)}'s change. `{sop.name}` stays as it is.")


def _find(caller: Caller, proposal_id: str) -> Proposal:
    if found := caller.workspace.store.proposals.get(caller.scope, number(proposal_id) or 0):
        return found
    raise CommandError(
        f"No proposal {line(proposal_id, 40)} waits here: it may have been decided, replaced or "
        f"taken back. `{caller.prefix}sops proposals` lists those that do."
    )


def _to_decide(caller: Caller, proposal_id: str) -> tuple[Proposal, Sop]:
    proposal = _find(caller, proposal_id)
    require_teacher(caller, proposal.teacher, "decide on a proposal")
    return proposal, _current(caller.workspace.store, proposal, proposal.teacher)


def _current(store: Store, proposal: Proposal, viewer: str = "") -> Sop:
    sop = store.sops.get(proposal.home, viewer, proposal.name)
    assert sop is not None  # A proposal is deleted with its version.
    return sop


def _decided(caller: Caller, proposal: Proposal, sop: Sop, verb: str, outcome: str) -> None:
    audit(caller, verb, sop)
    if not proposal.address:
        return
    to = decode(Address, proposal.address)
    text = f"{who(proposal.proposer)}'s change to `{sop.name}` was {outcome}."
    if not isinstance(caller, ChatCaller):
        # The bot sends it when it next writes there, or starts.
        caller.workspace.store.outbox.add(to.conversation, encode(Outgoing(to, text)))
    elif to.conversation != caller.incoming.address.conversation:
        caller.runtime.outbox.post(caller.workspace, to, text)


def _card(store: Store, proposal: Proposal, prefix: str) -> Shown:
    """The difference that accepting it would make now."""
    sop, attached = _current(store, proposal), list[File]()
    old, new = sop.procedure, store.proposals.applied_to(proposal, sop)
    moved_on, diff = sop.revision != proposal.base, difference(old, new)
    accepting = f"sops accept {proposal.id}" + (f" {sop.version}" if moved_on else "")
    text = paragraphs(
        f"{who(proposal.proposer)} proposes a change to `{sop.name}`, which {who(sop.teacher)} "
        f"taught (proposal {proposal.id}).",
        f"It was made against an earlier version, and has not been applied. This is what "
        f"`{prefix}{accepting}` would do to version {sop.version}."
        if moved_on
        else "",
        "It drew on outside material." if proposal.outside else "",
        code_block(diff, "diff", f"{sop.name}.diff", attached, prefix),
    )
    changed = [file for file in new.all_files if file not in old.all_files][:_MOST_ATTACHED]
    attached += [File(file.path.rpartition("/")[2], file.data) for file in changed]
    buttons = Button("Accept", f"/{accepting}"), Button("Decline", f"/sops decline {proposal.id}")
    return Shown(text, buttons, tuple(attached), data=_summary(proposal) | {"diff": diff})


def _summary(proposal: Proposal) -> dict[str, object]:
    people = {"teacher": proposal.teacher, "proposer": proposal.proposer.id}
    return {"id": proposal.id, "name": proposal.name, "date": proposal.date, **people}


def _send(runtime: Runtime, workspace: Workspace, proposal: Proposal) -> None:
    """To the first place that reads the SOP's scope: the teacher's own, or else the proposer's."""
    store, teacher, own = workspace.store, proposal.teacher, decode(Address, proposal.address)
    standing = runtime.access.standing(
        Person(teacher, full_member=store.jobs.is_full_member(teacher)), workspace.name
    )
    places = []
    if standing != "stranger":
        places += [store.contacts.direct_chat(teacher)] if proposal.scope == SHARED else []
        places += store.contacts.latest_addresses(teacher, proposal.scope)
    addresses = [decode(Address, place) for place in places if place]
    to = next((each for each in addresses if each.platform == own.platform), own)
    card = _card(store, proposal, traits(to.platform).prefix)
    runtime.outbox.post(
        workspace,
        to.lasting,
        card.text,
        buttons=card.buttons,
        files=card.files,
        requester=proposal.proposer.id,
    )
