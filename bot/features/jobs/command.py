"""/jobs."""

import re
import time
from dataclasses import replace
from functools import partial

from bot.commands.command import ChatCaller, CommandError, Reply
from bot.commands.paging import number, paged
from bot.features.jobs import dates, reports, runs, times
from bot.features.jobs.making import changes, names, new_scripts
from bot.features.jobs.making.creating import MOST_JOBS
from bot.features.jobs.scheduler import Scheduler
from bot.features.jobs.triggers import commands as triggered
from bot.features.jobs.versions import newer_version
from bot.features.jobs.wording import describe, title, with_record
from bot.layout import line, paragraphs
from bot.settings.values import zone_name
from core.tools.usage import Usage
from memory.codec import encode
from memory.records.jobs import Change, Job

_VERBS = ("confirm", "pause", "resume", "run", "update", "delete")
_WHEN = {"in": "within", "at": "at", "every": "every", "cron": "cron"}


def jobs(caller: ChatCaller, words: str) -> Reply:
    store, workspace, command = caller.workspace.store, caller.workspace, f"{caller.prefix}jobs"
    how = (
        f"`{command} pause|resume|run|update|delete JOB`, `{command} time JOB WHEN`, "
        f"`{command} to JOB TARGET`, or `{command} zone NAME`. JOB is a name or a number."
    )
    match words.split():
        case [] | ["list"] | ["list", _]:
            seen = _visible(caller)
            if not (here := sorted({*seen, *_reporting_here(caller)})):
                return Reply(
                    "There are no jobs here. Ask me for a reminder, a schedule or a watchdog."
                )
            page = "".join(words.split()[1:])
            shown, place, turns = paged(caller, here, page, "jobs list", MOST_JOBS)
            lines = (
                with_record(job) if job.id in seen else _from_elsewhere(caller, job)
                for job in store.jobs.numbered(shown)
            )
            listed = "\n".join(f"- {line(each)}" for each in lines)
            return Reply(paragraphs(listed, place, how), turns)
        case ["zone", name]:
            try:
                name = zone_name(name)
            except ValueError as error:
                raise CommandError(line(str(error))) from None
            store.jobs.note_person(caller.person.id, name)
            return Reply(f"Your new jobs will use {line(name)}.")
        case ["pause" as verb, one] if (at := number(one)) and _only_reports_here(caller, at):
            [job] = store.jobs.numbered([at])
            reply = Reply(_pause_from_destination(caller, job))
        case [verb, *which] if verb in _VERBS and which:
            job = _find(caller, " ".join(which))
            reply = Reply(_apply_verb(caller, verb, job), in_place=verb != "run")
        case ["time" as verb, one, *when] if when:
            job = _find(caller, one)
            reply = Reply(_retime(caller, job, " ".join(when)))
        case ["to", one, *target] if target:
            job = _find(caller, one, creator_only=True)
            move = partial(changes.propose_move, caller, job, " ".join(target))
            caller.answer_later(move, move)
            return Reply("I am checking whether it may report there.")
        case ["address" as verb, one]:
            job = _find(caller, one, creator_only=True)
            reply = Reply(triggered.new_address(caller, job))
        case ["apply" | "discard" as verb, one, key]:
            job = _find(caller, one, creator_only=True)
            reply = Reply(_settle_change(caller, verb, job, key), in_place=True)
        case _:
            raise CommandError(f"Write {how}")
    caller.audit(f"job {job.id}: {verb}")
    caller.runtime.hooks_of(Scheduler).note(workspace)
    return reply


def _visible(caller: ChatCaller) -> set[int]:
    """The jobs of this scope, and in a person's own chat all theirs in the workspace."""
    jobs = caller.workspace.store.jobs
    own = jobs.ids(requester=caller.person.id) if caller.incoming.direct else []
    return {*jobs.ids(scope=caller.scope.name), *own}


def _reporting_here(caller: ChatCaller) -> set[int]:
    return set(caller.workspace.store.jobs.reporting_to(caller.incoming.address.chat))


def _only_reports_here(caller: ChatCaller, job: int) -> bool:
    return job in _reporting_here(caller) - _visible(caller)


def _from_elsewhere(caller: ChatCaller, job: Job) -> str:
    """It says no more of the job than its reports do."""
    maker = caller.workspace.store.tasks.get(job.task)
    state = " (paused)" if job.state == "paused" else ""
    return f"{title(job)}{state}: reports here for {maker.requester_name or maker.requester}."


def _find(caller: ChatCaller, which: str, *, creator_only: bool = False) -> Job:
    """The job that the caller may change. Of several with one name, theirs is meant."""
    store, numbered = caller.workspace.store, number(which)
    ids = [numbered] if numbered else store.jobs.named(names.normal(which))
    found = store.jobs.numbered(sorted(_visible(caller).intersection(ids)))
    own = [job for job in found if store.tasks.get(job.task).requester == caller.person.id]
    if not found:
        raise CommandError(f"There is no such job here. {caller.prefix}jobs lists them.")
    if not own and (creator_only or not caller.owner):
        who = "" if creator_only else ", or an owner,"
        raise CommandError(f"Only the person who made this job{who} can change it.")
    if len(own or found) > 1:
        raise CommandError("Several jobs have that name. Give its number.")
    return (own or found)[0]


def _pause_from_destination(caller: ChatCaller, job: Job) -> str:
    if not (caller.owner or caller.incoming.direct):
        raise CommandError("Only the person who made this job, or an owner, can change it.")
    if job.state == "active":
        reason = f"{line(caller.person.name or caller.person.id)} asked me to, where it reports"
        reports.pause(caller.runtime, caller.workspace, job, reason)
    return f"Job {job.id} is paused, and its creator knows."


def _retime(caller: ChatCaller, job: Job, words: str) -> str:
    """Takes `17:00`, `in 20m`, `every 1d at 9:00` or `cron 0 9 * * 1-5`."""
    bare = re.sub("[\"'`“”]", "", words)
    start, *rest = re.split(rf"(?:^| )[-—]*({'|'.join(_WHEN)}) ", bare)
    when = dict.fromkeys(_WHEN.values(), "")
    when |= {_WHEN[word]: value for word, value in zip(rest[::2], rest[1::2], strict=True)}
    if start:
        when["cron" if len(start.split()) == 5 else "at"] = f"{start} {when['at']}".strip()
    zone = job.timing.zone or caller.workspace.store.jobs.zone(caller.person.id)
    try:
        timing = times.retimed(job.timing, time.time(), zone, **when)
    except ValueError as error:
        if str(error).startswith(times.NO_ZONE):
            raise CommandError(
                f"Set your time zone first: `{caller.prefix}jobs zone NAME`."
            ) from None
        raise CommandError(line(str(error))) from None
    change = Change("", 0, 0, timing, job.destination)
    return line(describe(changes.apply(caller.workspace.store, job, change)))


def _settle_change(caller: ChatCaller, verb: str, job: Job, key: str) -> str:
    store = caller.workspace.store
    if job.change is None or job.change.key != key:
        raise CommandError(f"That change no longer waits. {caller.prefix}jobs shows the job.")
    if verb == "apply":
        return line(f"Changed. {describe(changes.apply(store, job, job.change))}")
    store.jobs.update(job.id, change=encode(None))
    return f"Job {job.id} stays as it was."


def _apply_verb(caller: ChatCaller, verb: str, job: Job) -> str:
    own = caller.workspace.store.tasks.get(job.task).requester == caller.person.id
    if verb == "delete":
        runs.delete(caller.runtime, caller.workspace, job)
        return f"Deleted job {job.id}."
    if job.state == "unconfirmed" and (verb not in ("confirm", "resume") or not own):
        raise CommandError("The person who asked for this job must confirm it first.")
    if verb == "confirm" and job.state != "unconfirmed":
        raise CommandError(f"Job {job.id} is confirmed already.")
    if verb == "update" and not own:
        raise CommandError("A job runs with its maker's rights, so only they can update it.")
    if verb == "update":
        return _update(caller, job)
    return _run_now(caller, job) if verb == "run" else _switch(caller, job, on=verb != "pause")


def _run_now(caller: ChatCaller, job: Job) -> str:
    if job.timing.on:
        raise CommandError(f"Only an event starts job {job.id}.")
    if job.pending or runs.is_running(caller.workspace.store, job):
        raise CommandError(f"Job {job.id} is running already. Its report will follow.")
    # A one-off that was missed still runs for its own date.
    due = 0 if job.timing.recurs else min(job.due, time.time())
    caller.runtime.hooks_of(Scheduler).fire(caller.workspace, job, due)
    return f"Running job {job.id} now."


def _switch(caller: ChatCaller, job: Job, *, on: bool) -> str:
    if job.state == "unconfirmed" and job.work.kind == "sop":
        new_scripts.keep(caller, job)
    remark = triggered.activate(caller, job) if job.timing.on and on else ""
    store, now = caller.workspace.store, time.time()
    due = job.due if job.due > now else times.first_due(job.timing, now)
    job = replace(job, state="active" if on else "paused", due=due)
    store.jobs.update(job.id, state=job.state, due=job.due, failures=0, script_failures=0)
    return paragraphs(line(describe(job)), remark)


def _update(caller: ChatCaller, job: Job) -> str:
    store = caller.workspace.store
    sop = newer_version(store, runs.scope_of(store, job), job)
    if sop is None or sop.procedure.script is None:
        raise CommandError(f"There is no newer working script for job {job.id}.")
    if slip := Usage(sop.procedure.script).sure_slip(dates.arguments(job, time.time())):
        raise CommandError(
            f"Version {sop.version} takes other arguments. {line(slip)} Ask me to schedule it anew."
        )
    work = replace(job.work, kind="sop", text=sop.name, revision=sop.revision, only_replayed="")
    store.jobs.update(job.id, work=encode(work), failures=0)
    judged = " Each run uses the model." if sop.procedure.judge else ""
    paused = f" `{caller.prefix}jobs resume {job.id}` starts it." if job.state == "paused" else ""
    return f"Job {job.id} now runs version {sop.version} of `{sop.name}`.{judged}{paused}"
