"""One event's run. The transaction that starts it also takes the event, so each fires once."""

import os
from contextlib import suppress
from dataclasses import replace

from bot.adapters import PlatformError, TryLaterError, UnreachableError
from bot.adapters.watching import ChatEvent
from bot.features.jobs import destinations, reports, runs
from bot.features.jobs.triggers import payloads
from bot.layout import line
from bot.runtime import Runtime
from bot.runtime.audience import AudienceError, UnansweredError
from bot.runtime.queues.redaction import redactor
from core import threads
from core.context.clipping import clip
from core.sandbox import filesystem
from core.sandbox.place import Place
from core.task_policy import EVENT_FILE
from core.workspace import Workspace
from memory.codec import decode, encode
from memory.records.job_events import EventRow
from memory.records.jobs import Job

_QUOTED_TOKENS = 1200


async def fire(runtime: Runtime, workspace: Workspace, job: Job, row: EventRow) -> list[str]:
    """Returns the conversations where it may post. After UnansweredError, the event still waits."""
    store, trigger, maker = workspace.store, job.timing.on, workspace.store.tasks.get(job.task)
    assert trigger
    # A copy of the job, whose destination becomes the event's thread if it answers there.
    this_run, text, reply_to = job, row.payload, ""
    try:
        if trigger.kind != "webhook":
            answers = reports.address_for(job, maker)
            await destinations.check_reading(runtime, trigger, answers, maker.requester)
            if (event := await _completed(runtime, decode(ChatEvent, row.payload))) is None:
                store.job_events.take(row.id)
                return []
            redact = redactor(runtime.hooks, workspace)
            event = replace(event, text=redact(event.message, event.text))
            text = encode(workspace.vault.mask.deep(payloads.of_chat(event, trigger.chat_name)))
            if trigger.in_thread and job.destination:
                thread, reply_to = event.address.thread, event.message
                this_run = replace(job, destination=replace(job.destination, thread=thread))
        if objection := await destinations.objection(runtime, store, this_run):
            raise objection
        if job.work.kind != "say":
            place = place_of(runtime, workspace, job)
            await threads.run(filesystem.write_file, place, EVENT_FILE, text.encode())
    except UnansweredError:
        raise
    except (AudienceError, PlatformError, OSError) as error:
        _refuse(runtime, workspace, job, error)
        return []
    with store.db.transaction():
        current = store.jobs.get(job.id)
        if not current or (current.state, current.destination) != ("active", job.destination):
            return []
        if store.job_events.oldest(job.id) != row or not runs.may_run(runtime, workspace, this_run):
            return []
        if job.work.kind == "say":
            reports.report(runtime, workspace, this_run, job.work.text, reply_to=reply_to)
        else:
            quoted = clip(text, _QUOTED_TOKENS, rest="") if job.work.kind == "task" else ""
            runs.start(runtime, workspace, this_run, job.work.text, quoted, reply_to=reply_to)
            if not runs.runs_of(store, job):
                return []  # The job has paused, as when its script is gone.
        store.job_events.take(row.id)
        action = f"job {job.id} ran for {trigger.kind} event {row.id}"
        runtime.installation.audit(workspace.name, maker.requester, action)
    return [reports.address_for(this_run, maker).conversation, reports.home_of(maker).conversation]


def place_of(runtime: Runtime, workspace: Workspace, job: Job) -> Place:
    root = workspace.scope_folder(runs.scope_of(workspace.store, job).name)
    return Place(root, "", runtime.agent.sandbox_mode == "bwrap", runs.own_folder(job))


def remove_event(place: Place) -> None:
    with suppress(OSError), filesystem.open_folder(place, ".") as folder:
        os.unlink(EVENT_FILE, dir_fd=folder)


async def _completed(runtime: Runtime, event: ChatEvent) -> ChatEvent | None:
    watching = runtime.adapters.watching(event.address)
    try:
        return await watching.complete(event) if watching else event
    except (TryLaterError, UnreachableError) as error:
        raise UnansweredError(str(error)) from None


def _refuse(runtime: Runtime, workspace: Workspace, job: Job, error: Exception) -> None:
    store = workspace.store
    with store.db.transaction():
        if store.jobs.get(job.id) is None:
            return
        if isinstance(error, AudienceError):
            store.job_events.drop(job.id)
            reason = f"it may no longer read or post where it did. {str(error).rstrip('.')}"
        elif isinstance(error, OSError):
            reason = f"I could not write {EVENT_FILE} in its folder: {error.strerror}"
        else:
            reason = f"I could not read its event. {str(error).rstrip('.')}"
        reports.pause(runtime, workspace, job, line(reason))
