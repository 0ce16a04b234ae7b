"""What a job says: its reports, and to its creator its failures and pauses."""

from collections.abc import Sequence
from dataclasses import replace

from bot.features.jobs.versions import newer_version
from bot.features.jobs.wording import title
from bot.layout import line, paragraphs
from bot.messages import Address, Button, File, Person, address_of, destination_of
from bot.runtime import Runtime
from core.prompts import note
from core.task import Task
from core.turns.steps import steps
from core.workspace import Workspace
from memory.codec import decode, encode
from memory.records.events import Ended, Finished
from memory.records.jobs import Job
from memory.records.tasks import TaskRow
from memory.store import Store

MOST_FAILURES = 3
NO_REPORT = "NO_REPORT"
"""What the model answers to stay silent."""


def report(runtime: Runtime, workspace: Workspace, job: Job, text: str, reply_to: str = "") -> None:
    """Post what a run with no task has to say. Where it was made, a reminder mentions its maker."""
    maker = workspace.store.tasks.get(job.task)
    address, mention = address_for(job, maker), None
    if job.work.kind == "say" and not job.timing.on and address.chat == home_of(maker).chat:
        text, mention = f"⏰ {text}", Person(maker.requester, maker.requester_name)
    else:
        sign = "👀" if job.work.kind == "watch" else "⏰"
        text = paragraphs(_heading(sign, title(job), maker if job.destination else None), text)
    workspace.store.jobs.note_result(job.id, "reported")
    _keep_for_replies(runtime, workspace.store, job.id, address, maker.requester, text)
    runtime.outbox.post(workspace, address, text, mention=mention, reply_to=reply_to)
    _audit(runtime, workspace, job.id, maker, address)


def tell_creator(
    runtime: Runtime, workspace: Workspace, job: Job, text: str, buttons: Sequence[Button] = ()
) -> None:
    maker = workspace.store.tasks.get(job.task)
    address = home_of(maker)
    workspace.store.jobs.add_report(job.id, address.conversation, maker.requester, text)
    runtime.outbox.post(workspace, address, text, buttons=buttons)


def of_run(runtime: Runtime, task: Task, ended: Ended, text: str) -> str:
    """Count how a job's run ended, and make its answer a report. That is empty for silence."""
    if not (number := task.row.job):
        return text
    row, jobs = task.row, task.store.jobs
    done, stopped = ended.ending == "done", ended.ending == "stopped"
    if not (stopped or task.policy.fed_by_outsiders) and (job := jobs.get(number)):
        text += count_run(task.workspace, job, done)
        if job.work.kind == "task":
            _offer_replay(runtime, task, ended, job)
    if done and _is_silent(task, ended):
        jobs.note_result(number, "nothing to report")
        return ""
    if stopped and task.policy.fed_by_outsiders:  # It met a spending cap.
        told = (job := jobs.get(number)) and job.last_result == "stopped"
        jobs.note_result(number, "stopped")
        if told:
            return ""
        text += " Later events that meet one are skipped with no notice. `!usage` shows the caps."
    jobs.note_result(number, "reported" if done else "stopped" if stopped else "failed")
    away = _goes_to_destination(task, ended)
    if done and row.reports_to and not away:
        text += f"\n\nAfter a repair, the report comes only here. `!jobs run {number}` posts it."
    job = jobs.get(number) if row.pinned and not away else None
    if job and (newer := newer_version(task.store, task.scope, job)):
        text += (
            f"\n\n`{newer.name}` has changed since this job was confirmed. "
            f"`!jobs update {number}` moves the job to version {newer.version}."
        )
    address = destination_of(row) if away else address_of(row)
    _keep_for_replies(runtime, task.store, number, address, row.requester, ended.text)
    return paragraphs(_heading("⏰", row.title, row if away else None), text)


def deliver(runtime: Runtime, task: Task, ended: Ended, text: str, files: Sequence[File]) -> bool:
    """Post a run's report at its destination. False leaves it to go to the creator."""
    if not task.row.job:
        return False
    away = _goes_to_destination(task, ended)
    if text and away:
        address, person = destination_of(task.row), task.row.requester
        runtime.outbox.post(
            task.workspace, address, text, files=files, reply_to=task.row.message, requester=person
        )
        _audit(runtime, task.workspace, task.row.job, task.row, address)
    return not text or away


def count_run(workspace: Workspace, job: Job, ok: bool) -> str:
    """Count a run. If that pauses the job, return the lines that say so."""
    failures = 0 if ok else job.failures + 1
    if failures != job.failures:
        workspace.store.jobs.update(job.id, failures=failures)
    if failures < MOST_FAILURES or job.state != "active":
        return ""
    workspace.store.jobs.update(job.id, state="paused")
    return f"\n\nIt failed {failures} times in a row, so I paused it. {_resume(job)}"


def pause(runtime: Runtime, workspace: Workspace, job: Job, reason: str) -> None:
    workspace.store.jobs.update(job.id, state="paused")
    text = f"I paused job {job.id}, because {reason}. {_resume(job)}"
    tell_creator(runtime, workspace, job, text)


def home_of(maker: TaskRow) -> Address:
    """Where a job was made."""
    return address_of(maker).lasting


def address_for(job: Job, maker: TaskRow) -> Address:
    there, home = job.destination, home_of(maker)
    return replace(home, chat=there.chat, thread=there.thread) if there else home


def made_directly(store: Store, maker: TaskRow) -> bool:
    """Whether this task was asked for in its requester's own chat with the bot."""
    direct = store.contacts.direct_chat(maker.requester)
    return bool(direct) and decode(Address, direct).chat == address_of(maker).chat


def _offer_replay(runtime: Runtime, task: Task, ended: Ended, job: Job) -> None:
    """A job may be made before its script is saved, and would then pay for the model for good."""
    store, sop = task.store, ""
    maker = store.tasks.get(job.task)
    same_scope = store.sessions.get(maker.session).scope == task.scope
    match steps(task.events):
        case [step] if step.result and step.replays and step.clean and not step.inputs.get("args"):
            sop = step.result.sop if ended.verbatim and same_scope else ""
    if sop != job.work.only_replayed:
        job = replace(job, work=replace(job.work, only_replayed=sop))
        store.jobs.update(job.id, work=encode(job.work))
        if newer_version(store, task.scope, job):
            text = f"Job {job.id} needed the model only to replay `{sop}`. It can do without."
            button = Button("Run it with no model", f"/jobs update {job.id}")
            tell_creator(runtime, task.workspace, job, text, [button])


def _keep_for_replies(
    runtime: Runtime, store: Store, job: int, address: Address, person: str, text: str
) -> None:
    """A post that opens a thread needs no keeping: a reply there is shown the thread."""
    if (
        address.thread
        or not runtime.adapters.of(address).threads
        or not runtime.adapters.chats(address)
    ):
        store.jobs.add_report(job, address.conversation, person, text)


def _audit(runtime: Runtime, workspace: Workspace, job: int, row: TaskRow, to: Address) -> None:
    if to.chat != address_of(row).chat:
        runtime.installation.audit(workspace.name, row.requester, f"job {job}: posted in {to.chat}")


def _heading(sign: str, name: str, creator: TaskRow | None) -> str:
    """It comes first, where nothing in the report can hide it."""
    whom = f" · for {creator.requester_name or creator.requester}" if creator else ""
    return f"{sign} {line(name + whom)}"


def _is_silent(task: Task, ended: Ended) -> bool:
    if ended.verbatim and task.policy.fed_by_outsiders:  # A script may pass over most events.
        return ended.text == note("no output") and not ended.files
    said = ended.text.strip(" \n*`.[]")
    return said in ("", NO_REPORT) and not (ended.verbatim or _was_repaired(task))


def _was_repaired(task: Task) -> bool:
    replay = next((event for event in task.events if isinstance(event, Finished)), None)
    return bool(task.row.pinned and replay and not replay.ok)


def _goes_to_destination(task: Task, ended: Ended) -> bool:
    """A repair runs the model in the creator's scope, so its words reach no other chat."""
    if not task.row.reports_to or ended.ending != "done":
        return False
    return destination_of(task.row).chat == address_of(task.row).chat or not _was_repaired(task)


def _resume(job: Job) -> str:
    return f"`!jobs resume {job.id}` starts it again."
