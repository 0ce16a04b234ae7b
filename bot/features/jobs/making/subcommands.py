"""`agent schedule` and `agent watch`: the jobs that the clock starts."""

import argparse
import asyncio
import re
import shlex
import time
from collections.abc import Sequence
from typing import Literal

from bot.features.jobs import destinations, runs, times
from bot.features.jobs.making import changes, creating, names, options
from bot.features.jobs.wording import describe, with_record
from bot.messages import address_of
from bot.runtime import Runtime
from core.capabilities.run import Parser, ScriptRun, Stdin, SubcommandError
from core.context.clipping import one_line
from core.sandbox import filesystem
from core.task import Task
from core.turns.steps import steps
from memory.records.jobs import Job, Work


async def schedule(runtime: Runtime, run: ScriptRun, argv: Sequence[str], stdin: Stdin) -> str:
    parser = _parser("schedule")
    argv = [f"--{argv[0]}", *argv[1:]] if argv and argv[0] in options.VERBS else argv
    what = options.add_work_options(parser)
    what.add_argument("--list", action="store_true")
    what.add_argument("--delete", metavar="JOB")
    what.add_argument("--change", metavar="JOB")
    given, task = options.parse(parser, argv), run.task
    if given.list:
        listed = map(with_record, creating.own_jobs(task, here=True))
        return "\n".join(listed) or "There are no jobs here."
    creating.check_may_change_jobs(run)
    if given.change is not None:
        return await _change(runtime, task, given, _own_job(task, given.change))
    if given.delete is not None:
        runs.delete(runtime, task.workspace, job := _own_job(task, given.delete))
        action = f"had job {job.id} deleted"
        runtime.installation.audit(task.workspace.name, task.row.requester, action)
        return f"Deleted job {job.id}."
    return await _add(runtime, task, given, creating.work_of(task, given))


async def watch(runtime: Runtime, run: ScriptRun, argv: Sequence[str], stdin: Stdin) -> str:
    if argv and argv[0].lstrip("-") in options.VERBS:
        return await schedule(runtime, run, argv, stdin)
    parser = _parser("watch")
    parser.add_argument("--script", metavar="TEXT", help="in place of FILE; - reads standard input")
    parser.set_defaults(step="")
    parser.add_argument("--type", choices=["bash", "python"])
    parser.add_argument("--task", default="", metavar="TEXT", help="new output starts this task")
    parser.add_argument("--secret", action="append", default=[], metavar="NAME")
    given, task = options.parse(parser, argv), run.task
    creating.check_may_change_jobs(run)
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
    options.add_common_options(parser, "FILE ARG" if name == "watch" else "ARG")
    return parser


def _read(task: Task, path: str) -> str:
    with filesystem.open_file(task.place, path) as file:
        return file.read(4 * creating.LONGEST_TEXT + 4).decode(errors="replace")


async def _add(runtime: Runtime, task: Task, given: argparse.Namespace, work: Work) -> str:
    zone, destination = creating.zone_for(runtime, task, given, work), None
    try:
        timing = times.timing(time.time(), zone, **_when(given))
    except ValueError as error:
        raise SubcommandError(str(error)) from None
    if given.to or work.kind != "say" or timing.recurs:
        destination = await destinations.for_new_job(runtime, task, work, given.to)
    return await creating.create(runtime, task, given, work, timing, destination)


async def _change(runtime: Runtime, task: Task, given: argparse.Namespace, job: Job) -> str:
    store, when, timing, destination = task.store, _when(given), None, job.destination
    if job.state == "unconfirmed":
        raise SubcommandError(f"Job {job.id} is not confirmed yet. Delete it, and make it anew.")
    if not (given.to or any(when.values())):
        raise SubcommandError("Give a new time, --to TARGET, or both.")
    try:
        if any(when.values()):
            timing = times.retimed(job.timing, time.time(), given.tz or job.timing.zone, **when)
    except ValueError as error:
        raise SubcommandError(str(error)) from None
    if given.to:
        destination = await destinations.choose_anew(runtime, store, job, given.to)
    here = address_of(task.row)
    job = changes.propose(runtime, task.workspace, job, timing, destination, here, task.root.id)
    return f"{describe(job)} That holds once the user presses Confirm, which they were sent."


def _when(given: argparse.Namespace) -> dict[str, str]:
    return {name: getattr(given, name) for name in ("within", "at", "every", "cron")}


def _own_job(task: Task, which: str) -> Job:
    for job in creating.own_jobs(task, here=True):
        if which == str(job.id) or (job.name and names.normal(which) == job.name):
            return job
    raise SubcommandError(f"The user has no job {one_line(which)} here. Try --list.")
