"""Where a job may report. That is checked when it is chosen, and again at each run."""

from contextlib import suppress
from dataclasses import replace

from bot.adapters.chats import Channel
from bot.features.jobs import reports
from bot.layout import line
from bot.messages import Address, Button, address_of, destination_of
from bot.runtime import Runtime
from bot.runtime.audience import (
    HERE,
    Audience,
    AudienceError,
    UnansweredError,
    may_read,
    reads_only_itself,
    same_chat,
)
from core.task import Task
from core.workspace import Workspace
from memory.records.jobs import Destination, Job, Trigger, Work
from memory.records.tasks import TaskRow
from memory.scope import Scope
from memory.store import Store

THREAD = "thread"
"""The target that stands for the thread in which the job was made."""


async def choose(
    runtime: Runtime, store: Store, maker: TaskRow, work: Work, target: str | Address
) -> Destination | None:
    """None is the job's own thread. Raises AudienceError."""
    if target == THREAD:
        return None
    home, scope = reports.home_of(maker), store.sessions.get(maker.session).scope
    audience = await Audience.of(runtime.adapters, home, maker.requester)
    there = await audience.postable(target)
    address = runtime.adapters.first(there.address)
    if address == home:
        return None
    if same_chat(audience.here, there):
        label = f"{'a thread in' if address.thread else 'the top of'} {there.name}"
        return Destination(address.chat, address.thread, label, there.scope)
    if work.kind != "say" and not _sees_all_of(audience, there):
        raise AudienceError(
            "This job's questions and failures would come here, where not everyone may see what "
            "it reads for that chat. Make it in that chat, or in a direct message with me."
        )
    works_there = _runs_model(store, scope, work)
    own = _scope_for(there, maker.requester)
    if works_there and work.secrets and own != scope:
        raise AudienceError(
            "A job that runs the model for another chat gets no secrets of this one."
        )
    if works_there and work.kind == "sop" and not store.sops.listings(own, "", [work.revision]):
        raise AudienceError(
            "That SOP needs the model's judgement, so the job would work in the other chat's "
            "scope, which does not have it. Teach it there first."
        )
    label = f"a thread in {there.name}" if address.thread else there.name
    return Destination(address.chat, address.thread, label, own, works_there, there.outsiders)


async def choose_anew(runtime: Runtime, store: Store, job: Job, target: str) -> Destination | None:
    """Another destination for a job, which must be one that may read what the job watches."""
    maker = store.tasks.get(job.task)
    chosen = await choose(runtime, store, maker, job.work, target)
    if (trigger := job.timing.on) and trigger.chat:
        answers = reports.address_for(replace(job, destination=chosen), maker)
        await check_reading(runtime, trigger, answers, maker.requester)
    return chosen


async def check_reading(runtime: Runtime, trigger: Trigger, answers: Address, person: str) -> None:
    """Raises AudienceError unless both the person and the chat that gets the answer may read."""
    audience = await Audience.of(runtime.adapters, answers, person)
    await audience.readable(replace(answers, chat=trigger.chat, thread=""))


async def for_new_job(runtime: Runtime, task: Task, work: Work, target: str) -> Destination | None:
    """With no target, the top of its channel, where people look, or failing that its thread."""
    store, maker = task.store, task.row
    if target:
        return await choose(runtime, store, maker, work, target)
    if runtime.adapters.of(address_of(maker)).threads and not reports.made_directly(store, maker):
        with suppress(AudienceError):
            return await choose(runtime, store, maker, work, HERE)
    return None


async def objection(runtime: Runtime, store: Store, job: Job) -> AudienceError | None:
    """Why the job may not report to its destination now, if it may not."""
    if (confirmed := job.destination) is None:
        return None
    maker = store.tasks.get(job.task)
    try:
        now = await choose(runtime, store, maker, job.work, reports.address_for(job, maker))
    except AudienceError as error:
        return error
    if now and (now.scope != confirmed.scope or now.outsiders > confirmed.outsiders):
        return AudienceError("Who can read that chat has changed.")
    return None


async def may_go_on(runtime: Runtime, task: Task) -> bool:
    """Whether a run that has waited may still work for the chat that it was started for."""
    row, to = task.row, destination_of(task.row)
    if not row.job or to.chat == address_of(row).chat:
        return True
    try:
        audience = await Audience.of(runtime.adapters, address_of(row), row.requester)
        there = await audience.postable(to)
    except AudienceError:
        return False
    if not _sees_all_of(audience, there):
        return False
    scope, job = _scope_for(there, row.requester), task.store.jobs.get(row.job)
    if job and (confirmed := job.destination) and confirmed.chat == to.chat:
        return scope == confirmed.scope and there.outsiders <= confirmed.outsiders
    # A one-off's row is gone, and with it what was confirmed.
    return not there.outsiders and (bool(row.pinned) or scope == task.scope)


def refuse(runtime: Runtime, workspace: Workspace, job: Job, error: AudienceError) -> None:
    """Tell the creator why a run did not happen."""
    assert job.destination
    label = job.destination.label
    workspace.store.jobs.note_result(job.id, "failed")
    if isinstance(error, UnansweredError):
        text = line(f"Job {job.id} did not run, since I could not check {label}. {error}")
        text += reports.count_run(workspace, job, ok=False)
        again = Button("Run it now", f"/jobs run {job.id}")
        reports.tell_creator(runtime, workspace, job, text, [again])
    else:
        reason = f"you may no longer post in {label}, or who can read it has changed"
        remedy = f"`!jobs to {job.id} TARGET` confirms a destination anew"
        reports.pause(runtime, workspace, job, f"{line(reason)}. {remedy}")


def _sees_all_of(audience: Audience, there: Channel) -> bool:
    """Whether the chat that makes a job may see all that its destination lets it read."""
    if there.kind == "direct" and not there.member:  # For a colleague, it reads public channels.
        return not reads_only_itself(audience.person, audience.here)
    return may_read(audience.person, audience.here, there)


def _scope_for(there: Channel, person: str) -> Scope:
    """What someone tells the bot in private is theirs, so a job for them has a scope apart."""
    if there.kind != "direct":
        return there.scope
    return replace(there.scope, name=f"{there.scope.name}+{person}", reads_shared=not there.guests)


def _runs_model(store: Store, scope: Scope, work: Work) -> bool:
    if work.kind == "sop":
        confirmed = store.sops.listings(scope, "", [work.revision])
        return any(store.sops.load(each).procedure.judge for each in confirmed)
    return work.kind != "say" and bool(work.text)
