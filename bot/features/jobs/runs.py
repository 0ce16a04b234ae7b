"""Starting a job's run as a task: a replay of its SOP, or work for the model."""

import time
from dataclasses import replace
from pathlib import Path

from bot.features.jobs import dates, reports
from bot.features.jobs.versions import pinned_version
from bot.features.jobs.wording import purpose, title
from bot.layout import line
from bot.messages import Person
from bot.runtime import Runtime
from core.prompts import sections
from core.task import Task
from core.turns.assigning import assign, queue_replay
from core.workspace import Workspace
from memory.codec import encode
from memory.records.jobs import Job
from memory.records.sessions import Session
from memory.records.tasks import TaskRow
from memory.scope import Scope
from memory.store import Store


def may_run(runtime: Runtime, workspace: Workspace, job: Job) -> bool:
    """If not, the job is paused, and its creator told why."""
    store = workspace.store
    maker = store.tasks.get(job.task)
    person = Person(maker.requester, full_member=store.jobs.is_full_member(maker.requester))
    if runtime.access.standing(person, workspace.name) == "stranger":
        reason = "the person who made it is no longer admitted"
    elif runtime.outbox.is_blocked(workspace, reports.address_for(job, maker).conversation):
        where = line(job.destination.label) if job.destination else "this chat"
        reason = f"I could not write to {where}"
    else:
        return True
    reports.pause(runtime, workspace, job, reason)
    return False


def start(
    runtime: Runtime,
    workspace: Workspace,
    job: Job,
    text: str,
    quoted: str = "",
    due: float = 0,
    reply_to: str = "",
) -> None:
    """Where the job has a destination, the caller has just checked it."""
    store, there = workspace.store, job.destination
    work = replace(job.work, args=dates.arguments(job, due or time.time()))
    maker = store.tasks.get(job.task)
    for earlier in runs_of(store, job):
        if earlier.status != "parked":
            runtime.tasks.wake(workspace, earlier.session)
            return  # The last run is still going.
        runtime.tasks.stop(workspace, earlier)
        if reports.count_run(workspace, job, ok=False):
            reports.pause(runtime, workspace, job, "its questions went unanswered")
            return
    session = _session(store, job, maker)
    pinned = pinned_version(store, session.scope, job) if work.kind == "sop" else None
    if work.kind == "sop" and pinned is None:
        reports.pause(runtime, workspace, job, f"the script of {work.text} is gone or switched off")
        return
    home, address = reports.home_of(maker), reports.address_for(job, maker)
    scripted = there and address.chat != home.chat and not there.works_there
    if pinned and scripted and store.sops.load(pinned).procedure.judge:
        reason = f"{work.text} now needs the model's judgement, so the job must be made anew"
        reports.pause(runtime, workspace, job, reason)
        return
    row = store.tasks.add(
        session.id,
        maker.requester,
        maker.requester_name,
        title=title(job),
        address=encode(home),
        reports_to=encode(address) if there else "",
        pinned=pinned.revision if pinned else None,
        message=reply_to,
        origin="trigger" if job.timing.on else "job",
        job=job.id,
    )
    if job.timing.on or quoted:  # An event, or a watchdog's news, may hold a chat's messages.
        store.sessions.note_reading(session, address.chat)
    task = Task(runtime.agent, workspace, row)
    prefaces = sections("runs", Path(__file__).parent)
    preface = prefaces["event" if job.timing.on else "watch" if quoted else "job"]
    words = purpose(replace(job, work=work)) if pinned else text
    assign(task, preface.format(job=job.id), words, quoted=quoted, zone=job.timing.zone)
    if pinned:
        queue_replay(task, pinned.name, work.args)
    runtime.tasks.wake(workspace, session.id)


def runs_of(store: Store, job: Job) -> list[TaskRow]:
    """The job's tasks that have not ended."""
    return store.tasks.open_of_job(job.id)


def is_running(store: Store, job: Job) -> bool:
    """A run that waits for an answer does not count."""
    return any(run.status != "parked" for run in runs_of(store, job))


def delete(runtime: Runtime, workspace: Workspace, job: Job) -> None:
    """Delete a job, and stop its runs."""
    for run in runs_of(workspace.store, job):
        runtime.tasks.stop(workspace, run)
    with workspace.store.db.transaction():
        workspace.store.jobs.delete(job.id)
        _drop_unconfirmed_script(workspace.store, job)


def _drop_unconfirmed_script(store: Store, job: Job) -> None:
    """A script that its user has turned down must not be offered beside their later requests."""
    person, revision = store.tasks.get(job.task).requester, job.work.revision
    others = store.jobs.numbered(store.jobs.ids(requester=person))
    if job.state != "unconfirmed" or any(other.work.revision == revision for other in others):
        return
    scope = scope_of(store, job)
    for sop in store.sops.listings(scope, person, [revision]):
        if sop.on_trial and len(store.sops.versions(scope, person, sop.name, 2)) == 1:
            store.sops.delete(sop)


def scope_of(store: Store, job: Job) -> Scope:
    """Where its runs work."""
    if (there := job.destination) and there.works_there and there.scope:
        return there.scope
    return store.sessions.get(store.tasks.get(job.task).session).scope


def own_folder(job: Job) -> str:
    """For a job that cannot work in the folder that made it."""
    return f"job-{job.id}"


def _session(store: Store, job: Job, maker: TaskRow) -> Session:
    made_in, scope = store.sessions.get(maker.session), scope_of(store, job)
    if scope != made_in.scope or job.timing.on:
        return store.sessions.open_apart(made_in, maker.requester, scope, own_folder(job))
    return store.sessions.open_beside(made_in, maker.requester)
