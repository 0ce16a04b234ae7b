"""Checking a new job of any kind, storing it, and proposing it to its requester."""

import argparse
import time
from dataclasses import replace

from bot import notices
from bot.features.jobs import dates, reports, times
from bot.features.jobs.making import names, new_scripts
from bot.features.jobs.scheduler import Scheduler
from bot.features.jobs.wording import describe, proposal
from bot.messages import address_of
from bot.runtime import Runtime
from bot.runtime.workspaces import TERMINAL
from core.capabilities.run import ScriptRun, SubcommandError
from core.learning import job_scripts
from core.task import Task
from core.tools.usage import Usage
from memory.knowledge.sops.procedure import SavedScript
from memory.records.jobs import Destination, Job, State, Timing, Work

MOST_JOBS = 100
"""For one person, in one workspace."""
LONGEST_TEXT = 8000


def check_may_change_jobs(run: ScriptRun) -> None:
    if not run.task.root.is_attended_now():
        raise SubcommandError("A scheduled or unattended run cannot make or delete jobs.")


def work_of(task: Task, given: argparse.Namespace) -> Work:
    if given.sop:
        work = Work("sop", given.sop[0], (*given.sop[1:], *given.args))
        return work if given.step else _of_saved_sop(task, work)
    if given.step:
        raise SubcommandError("--step goes with --sop NAME, which names the script that it saves.")
    text = " ".join([given.say or given.task or "", *given.args]).strip()
    if not text:
        raise SubcommandError("The text is empty. Say what the job should say or do.")
    return Work("say" if given.task is None else "task", text)


def zone_for(runtime: Runtime, task: Task, given: argparse.Namespace, work: Work) -> str:
    known = task.store.jobs.zone(task.row.requester) or runtime.settings.timezone or ""
    if not (zone := given.tz or known) and any(map(dates.PLACEHOLDER.search, work.args)):
        raise SubcommandError(times.NO_ZONE)
    return zone


async def create(
    runtime: Runtime,
    task: Task,
    given: argparse.Namespace,
    work: Work,
    timing: Timing,
    destination: Destination | None,
) -> str:
    """Store the job, ask its requester to confirm it, and return what the script is told."""
    store, person, zone = task.store, task.row.requester, timing.zone
    address = address_of(task.row)
    whole = "\n".join([work.text, work.script, *work.args])
    if len(whole) > LONGEST_TEXT or task.mask(whole) != whole:
        raise SubcommandError(f"A job holds at most {LONGEST_TEXT:,} characters, and no secret.")
    reminder = work.kind == "say" and not (timing.recurs or destination)
    new = None
    if given.step:
        new = await new_scripts.draft(task, work.text, given.step, for_events=bool(timing.on))
        _check_arguments(work, new.script)
    with store.db.transaction():
        name, work = _name(task, given.name, work), replace(work, dated=True)
        if new:
            saved, learned = job_scripts.save(task, new)
            work = replace(work, text=saved.name, revision=saved.revision)
            for text, buttons in notices.lesson(learned):
                runtime.outbox.post(task.workspace, address, text, buttons=buttons)
        if given.tz and not store.jobs.zone(person):
            store.jobs.note_person(person, zone)
        state: State = "active" if reminder else "unconfirmed"
        job = store.jobs.add(
            task.root.id, address.platform, timing, work, state, name=name, destination=destination
        )
        runtime.installation.audit(task.workspace.name, person, f"made job {job.id}")
        if not reminder:
            sop = store.sops.get(task.scope, person, work.text) if work.kind == "sop" else None
            text, buttons = proposal(job, judged=bool(sop and sop.procedure.judge), new=new)
            runtime.outbox.post(task.workspace, address, text, buttons=buttons)
    runtime.hooks_of(Scheduler).note(task.workspace)
    sentences = [describe(job)]
    if new:
        sentences.append(f"Saved as {work.text}: step {new.step.line}.")
    if not reminder:
        sentences.append("It waits until the user presses Confirm, which they were sent.")
    if address.platform == TERMINAL:
        sentences.append("It runs only while `worktop chat` is open.")
    if given.tz:
        sentences.append("Their time zone is remembered.")
    return " ".join(sentences)


def own_jobs(task: Task, *, here: bool = False) -> list[Job]:
    """With `here`, those that this chat may know of. The user's own chat may know of all."""
    everywhere = not here or (task.policy.attended and reports.made_directly(task.store, task.row))
    jobs, scope = task.store.jobs, None if everywhere else task.scope.name
    return jobs.numbered(jobs.ids(scope=scope, requester=task.row.requester))


def _of_saved_sop(task: Task, work: Work) -> Work:
    sop = task.store.sops.get(task.scope, task.row.requester, work.text)
    if sop is None or not sop.replayable:
        raise SubcommandError(
            f"There is no procedure {work.text} with a working script. Run a script that does the "
            "job, and then add --step last, which saves it under that name."
        )
    if sop.on_trial:
        raise SubcommandError(
            f"{sop.name} is on trial, so it runs unattended only once it is kept. "
            f"Ask the user to press Keep, or to send /sops keep {sop.name}."
        )
    _check_arguments(work, sop.procedure.script)
    return replace(work, text=sop.name, revision=sop.revision)


def _check_arguments(work: Work, script: SavedScript | None) -> None:
    today = dates.filled(work.args, time.time(), "")
    if script and (slip := Usage(script).sure_slip(today)):
        raise SubcommandError(f"{slip} Usage: --sop {work.text} {script.usage}")


def _name(task: Task, wanted: str, work: Work) -> str:
    """The name of the requester's new job. It is refused if they have too many."""
    if len(own := own_jobs(task)) >= MOST_JOBS:
        raise SubcommandError(f"The user has {MOST_JOBS} jobs already. Delete one first.")
    taken, name = {job.name for job in own}, names.normal(wanted)
    if name and name in taken:
        raise SubcommandError(
            f"The user has a job named {name}. --change it, or pick another name."
        )
    if task.mask(wanted) != wanted:
        raise SubcommandError("A job's name holds no secret.")
    return name or names.default(work, taken)
