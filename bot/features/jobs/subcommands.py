"""`agent schedule` and `agent watch`: a script makes a job, and its requester confirms it."""

import argparse
import asyncio
import re
import shlex
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from bot import notices
from bot.features.jobs import changes, dates, destinations, names, new_scripts, reports, times
from bot.features.jobs.scheduler import Scheduler
from bot.features.jobs.wording import describe, proposal, with_record
from bot.messages import address_of
from bot.runtime import Runtime
from bot.runtime.workspaces import TERMINAL
from bot.settings.values import zone_name
from core.capabilities.run import Parser, ScriptRun, Stdin, SubcommandError
from core.context.clipping import one_line
from core.learning import job_scripts
from core.sandbox import filesystem
from core.task import Task
from core.tools.usage import Usage
from core.turns.steps import steps
from memory.knowledge.sops.procedure import Procedure
from memory.records.jobs import Destination, Job, State, Timing, Work

MOST_JOBS = 100
"""For one person, in one workspace."""
LONGEST_TEXT = 8000
VERBS = ("list", "delete", "change")


async def schedule(runtime: Runtime, run: ScriptRun, argv: Sequence[str], stdin: Stdin) -> str:
    parser = _parser("schedule")
    argv = [f"--{argv[0]}", *argv[1:]] if argv and argv[0] in VERBS else argv
    what = add_work_options(parser)
    what.add_argument("--list", action="store_true")
    what.add_argument("--delete", metavar="JOB")
    what.add_argument("--change", metavar="JOB")
    given, task = parse(parser, argv), run.task
    if given.list:
        return "\n".join(map(with_record, _own_jobs(task, here=True))) or "There are no jobs here."
    check_may_change_jobs(run)
    if given.change is not None:
        return await _change(runtime, task, given, _own_job(task, given.change))
    if given.delete is not None:
        number = _own_job(task, given.delete).id
        task.store.jobs.delete(number)
        action = f"had job {number} deleted"
        runtime.installation.audit(task.workspace.name, task.row.requester, action)
        return f"Deleted job {number}."
    return await _add(runtime, task, given, work_of(task, given))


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


async def watch(runtime: Runtime, run: ScriptRun, argv: Sequence[str], stdin: Stdin) -> str:
    if argv and argv[0].lstrip("-") in VERBS:
        return await schedule(runtime, run, argv, stdin)
    parser = _parser("watch")
    parser.add_argument("--script", metavar="TEXT", help="in place of FILE; - reads standard input")
    parser.set_defaults(step="")
    parser.add_argument("--type", choices=["bash", "python"])
    parser.add_argument("--task", default="", metavar="TEXT", help="new output starts this task")
    parser.add_argument("--secret", action="append", default=[], metavar="NAME")
    given, task = parse(parser, argv), run.task
    check_may_change_jobs(run)
    if task.agent.sandbox_mode == "ask":
        raise SubcommandError("Without the sandbox every run needs approval, so none can watch.")
    if not (given.every or given.cron) or not (given.script or given.args):
        parser.error("give --every or --cron, and a FILE or --script")
    name, args = (given.script, given.args) if given.script else (given.args[0], given.args[1:])
    try:
        script = await stdin() if name == "-" else await asyncio.to_thread(_read, task, name)
    except OSError as error:
        if re.fullmatch(r"\S+\.(py|sh|bash)", name):
            raise SubcommandError(f"{name} cannot be read: {error.strerror}.") from None
        # It names no file, so it is a script's text or a command line.
        whole = given.script or " " in name
        script, args = (name, args) if whole else (shlex.join(given.args), [])
    script = script.removeprefix("\ufeff").replace("\r\n", "\n")
    python = re.fullmatch(r"\S+\.py", name) or re.match(r"#!.*python", script)
    kind: Literal["python", "bash"] = given.type or ("python" if python else "bash")
    stored = task.workspace.vault.of_scope(task.scope.name)
    if unknown := [name for name in given.secret if name not in stored]:
        raise SubcommandError(f"There is no secret {unknown[0]} here.")
    mentioned = set(re.findall(r"\w+", script)) & stored.keys()
    secrets = {*given.secret, *run.secrets, *(mentioned & _held_earlier(task))}
    work = Work("watch", given.task, tuple(args), 0, script, kind, tuple(sorted(secrets)))
    made = await _add(runtime, task, given, work)
    if lacking := ", ".join(sorted(mentioned - secrets)):
        made += f" It will not get {lacking}. If it must, delete it and make it with --secret NAME."
    return made


def _held_earlier(task: Task) -> set[str]:
    """The secrets of the task's runs that worked, such as the script's trial."""
    runs = (step for step in steps(task.events) if step.ok and step.script)
    return {str(name) for step in runs for name in step.inputs.get("secrets") or ()}


def _parser(name: str) -> Parser:
    parser = Parser(prog=f"agent {name}")
    parser.add_argument("--in", dest="within", default="", metavar="SPAN")
    parser.add_argument("--at", default="", metavar="TIME")
    parser.add_argument("--every", default="", metavar="SPAN")
    parser.add_argument("--cron", default="", metavar="EXPRESSION")
    add_common_options(parser, "FILE ARG" if name == "watch" else "ARG")
    return parser


def add_work_options(parser: Parser) -> argparse._MutuallyExclusiveGroup:
    parser.add_argument("--step", metavar="last|N", help="save that step's script as the --sop")
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--say", metavar="TEXT")
    what.add_argument("--sop", nargs="+", metavar=("NAME", "ARG"))
    what.add_argument("--task", metavar="TEXT")
    return what


def add_common_options(parser: Parser, arguments: str) -> None:
    parser.add_argument("--tz", "--zone", "--timezone", default="", metavar="ZONE")
    parser.add_argument("--name", default="")
    parser.add_argument("--to", default="", metavar="TARGET")
    parser.add_argument("args", nargs="*", metavar=arguments)


def parse(parser: Parser, argv: Sequence[str]) -> argparse.Namespace:
    """What follows `--` is the script's own, even if it starts with a dash."""
    cut = argv.index("--") if "--" in argv else len(argv)
    given = parser.parse_intermixed_args(argv[:cut])
    given.args = [*given.args, *argv[cut + 1 :]]
    return given


def check_may_change_jobs(run: ScriptRun) -> None:
    task = run.task.root
    # A watchdog's script runs in the name of the task that made it, which has long ended.
    if not task.policy.attended or task.store.tasks.has_ended(task.id):
        raise SubcommandError("A scheduled or unattended run cannot make or delete jobs.")


def _read(task: Task, path: str) -> str:
    with filesystem.open_file(task.place, path) as file:
        return file.read(4 * LONGEST_TEXT + 4).decode(errors="replace")


def _of_saved_sop(task: Task, work: Work) -> Work:
    sop = task.store.sops.get(task.scope, task.row.requester, work.text)
    if sop is None or not sop.replayable:
        raise SubcommandError(
            f"There is no procedure {work.text} with a working script. Run a script that does the "
            "job, and then add --step last, which saves it under that name."
        )
    if sop.on_trial:
        raise SubcommandError(
            f"{sop.name} drew on outside material, so it runs unattended only once it is kept. "
            f"Ask the user to press Keep, or to send /sops keep {sop.name}."
        )
    _check_arguments(work, sop.procedure)
    return replace(work, text=sop.name, revision=sop.revision)


def _check_arguments(work: Work, procedure: Procedure) -> None:
    today = dates.filled(work.args, time.time(), "")
    if (script := procedure.script) and (slip := Usage(script).sure_slip(today)):
        raise SubcommandError(f"{slip} Usage: --sop {work.text} {script.usage}")


async def _add(runtime: Runtime, task: Task, given: argparse.Namespace, work: Work) -> str:
    zone, destination = zone_for(runtime, task, given, work), None
    try:
        timing = times.timing(time.time(), zone, **_when(given))
    except ValueError as error:
        raise SubcommandError(str(error)) from None
    if given.to:
        destination = await destinations.choose(runtime, task.store, task.row, work, given.to)
    elif work.kind != "say" or timing.recurs:
        destination = await destinations.default(runtime, task.store, task.row, work)
    return await create(runtime, task, given, work, timing, destination)


def zone_for(runtime: Runtime, task: Task, given: argparse.Namespace, work: Work) -> str:
    known = task.store.jobs.zone(task.row.requester) or runtime.settings.timezone or ""
    try:
        zone = zone_name(given.tz) if given.tz else known
    except ValueError as error:
        raise SubcommandError(str(error)) from None
    if not zone and any(map(dates.PLACEHOLDER.search, work.args)):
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
        new = await new_scripts.draft(task.root, work.text, given.step, for_events=bool(timing.on))
        _check_arguments(work, new.procedure)
    with store.db.transaction():
        name, work = _name(task, given.name, work), replace(work, dated=True)
        if new:
            saved, learned = job_scripts.save(task.root, new)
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
        sentences.append(f"The script of step {new.step.number} is saved as {work.text}.")
    if not reminder:
        sentences.append("It waits until the user presses Confirm, which they were sent.")
    if address.platform == TERMINAL:
        sentences.append("It runs only while `worktop chat` is open.")
    if given.tz:
        sentences.append("Their time zone is remembered.")
    return " ".join(sentences)


async def _change(runtime: Runtime, task: Task, given: argparse.Namespace, job: Job) -> str:
    store, when, timing, destination = task.store, _when(given), None, job.destination
    if job.state == "unconfirmed":
        raise SubcommandError(f"Job {job.id} is not confirmed yet. Delete it, and make it anew.")
    if not (given.to or any(when.values())):
        raise SubcommandError("Give a new time, --to TARGET, or both.")
    try:
        if any(when.values()):
            zone = zone_name(given.tz) if given.tz else job.timing.zone
            timing = times.retimed(job.timing, time.time(), zone, **when)
    except ValueError as error:
        raise SubcommandError(str(error)) from None
    if given.to:
        destination = await destinations.choose_anew(runtime, store, job, given.to)
    here = address_of(task.row)
    job = changes.propose(runtime, task.workspace, job, timing, destination, here, task.root.id)
    return f"{describe(job)} That holds once the user presses Confirm, which they were sent."


def _when(given: argparse.Namespace) -> dict[str, str]:
    return {name: getattr(given, name) for name in ("within", "at", "every", "cron")}


def _name(task: Task, wanted: str, work: Work) -> str:
    """For one more job of the requester's, if they may have one."""
    if len(own := _own_jobs(task)) >= MOST_JOBS:
        raise SubcommandError(f"The user has {MOST_JOBS} jobs already. Delete one first.")
    taken, name = {job.name for job in own}, names.normal(wanted)
    if name and name in taken:
        raise SubcommandError(
            f"The user has a job named {name}. --change it, or pick another name."
        )
    if task.mask(wanted) != wanted:
        raise SubcommandError("A job's name holds no secret.")
    return name or names.default(work, taken)


def _own_job(task: Task, which: str) -> Job:
    for job in _own_jobs(task, here=True):
        if which == str(job.id) or (job.name and names.normal(which) == job.name):
            return job
    raise SubcommandError(f"The user has no job {one_line(which)} here. Try --list.")


def _own_jobs(task: Task, *, here: bool = False) -> list[Job]:
    """With `here`, those that this chat may know of. The user's own chat may know of all."""
    everywhere = not here or (task.policy.attended and reports.made_directly(task.store, task.row))
    jobs, scope = task.store.jobs, None if everywhere else task.scope.name
    return jobs.numbered(jobs.ids(scope=scope, requester=task.row.requester))
