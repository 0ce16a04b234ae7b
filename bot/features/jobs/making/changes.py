"""A new time or destination for a job. It is proposed, and holds once its creator says yes."""

import secrets
import time
from dataclasses import replace

from bot.commands.command import ChatCaller
from bot.features.jobs import destinations, times
from bot.features.jobs.wording import change_proposal
from bot.layout import line
from bot.messages import Address
from bot.runtime import Runtime
from bot.runtime.audience import AudienceError
from core.workspace import Workspace
from memory.codec import encode
from memory.records.chat.inbox import last_arrival
from memory.records.jobs import Change, Destination, Job, Timing
from memory.store import Store


def propose(
    runtime: Runtime,
    workspace: Workspace,
    job: Job,
    timing: Timing | None,
    destination: Destination | None,
    asked_in: Address,
    task: int = 0,
) -> Job:
    """Ask the creator, and return the job as it would be."""
    store = workspace.store
    change = Change(secrets.token_hex(4), task, last_arrival(store.db), timing, destination)
    changed = _changed(job, change)
    text, buttons = change_proposal(changed, change.key)
    with store.db.transaction():
        store.jobs.update(job.id, change=encode(change))
        runtime.outbox.post(workspace, asked_in, text, buttons=buttons)
    return changed


async def propose_move(caller: ChatCaller, job: Job, target: str) -> None:
    """The part of `/jobs to` that has to ask the platform."""
    runtime, workspace, asked_in = caller.runtime, caller.workspace, caller.incoming.address
    try:
        chosen = await destinations.choose_anew(runtime, workspace.store, job, target)
    except AudienceError as error:
        runtime.outbox.post(workspace, asked_in, line(f"Job {job.id} stays as it is. {error}"))
        return
    if current := workspace.store.jobs.get(job.id):
        propose(runtime, workspace, current, None, chosen, asked_in)


def apply(store: Store, job: Job, change: Change) -> Job:
    job = _changed(job, change)
    store.jobs.update(
        job.id,
        timing=encode(job.timing),
        due=job.due,
        destination=encode(job.destination),
        change=encode(None),
    )
    return job


def _changed(job: Job, change: Change) -> Job:
    if timing := change.timing:
        job = replace(job, timing=timing, due=times.first_due(timing, time.time()))
    if trigger := job.timing.on:
        job = replace(job, timing=replace(job.timing, on=replace(trigger, in_thread=False)))
    return replace(job, destination=change.destination, change=None)
