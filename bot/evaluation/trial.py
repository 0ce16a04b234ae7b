"""Runs one trial in a terminal session, with a simulated user who answers its questions."""

import asyncio
import io
import itertools
import signal
import sqlite3
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, redirect_stderr, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from bot.cli.context import YOU
from bot.cli.terminal_session import TerminalSession, files_made, open_session
from bot.config import Settings
from bot.evaluation.case import SITE, Case, Outcome
from bot.evaluation.drift import rerun
from bot.evaluation.drift.families import FAMILIES
from bot.evaluation.drift.judging import judge
from bot.evaluation.meter import MeteredModel
from bot.evaluation.plan import Trial
from bot.evaluation.results import EvaluationError, Result, ScriptCall, Spend
from bot.evaluation.reuse import is_replay, last_script_call, sops_used
from bot.evaluation.site import Site
from bot.runtime.workspaces import TERMINAL
from bot.settings import BasicSettings
from core.money import amount
from core.task import Task
from core.task_policy import CHAT
from core.turns.steps import steps
from core.workspace import DATABASE
from memory.codec import storable
from memory.database.backup import copy_database
from memory.records.events import Asked, Ended
from memory.scope import SHARED

TASK_CAP = 2
LONGEST_MINUTES = 30
MOST_QUESTIONS = 5
NOTHING_TO_ADD = "Go ahead with what I asked for, and with nothing else."
_KEPT_SETTINGS = {*BasicSettings.model_fields, "context_tokens", "chromium"}
_KEPT_SETTINGS -= {"home", "cluster", "fallback_model", "learning_model", "models"}


def isolated(settings: Settings, home: Path, site: Site, allowance: int = 1) -> Settings:
    """The user's model and nothing else of theirs. The tasks' site is all that can be reached."""
    return Settings(
        **settings.model_dump(include=_KEPT_SETTINGS, exclude_defaults=True),
        home=home,
        allow_hosts=(site.host,),
        only_hosts=(site.host,),
        # It finds nothing. Without it, `agent search` would reach the web through the model.
        searxng_url=f"http://{site.host}",
        task_cap=TASK_CAP * allowance,
    )


def inherit(earlier: Path, home: Path) -> None:
    """Start with a copy of another home's facts, SOPs and history, so that one never changes."""
    database = Path("workspaces", TERMINAL, DATABASE)
    (home / database).parent.mkdir(parents=True)
    try:
        copy_database(earlier / database, home / database)
    except sqlite3.Error as error:
        raise EvaluationError(
            f"The last round's memory in {earlier} cannot be read ({error}). Put it back, leave "
            "this family out with --only, or start again in another folder with --out."
        ) from None


async def run_trial(
    trial: Trial,
    settings: Settings,
    site: Site,
    meter: MeteredModel,
    script: ScriptCall | None = None,
) -> Result:
    """`script` is what a trial with no model runs."""
    case, began = trial.case, time.monotonic()
    request = case.request.replace(SITE, f"http://{site.host}/") if case.pages else case.request
    if trial.no_model:
        if script is None:
            return _not_played(trial, settings.home, "No script has been saved.")
        request = rerun.command(script, trial.round)
    site.show(case.pages)
    (given := settings.home / "given").mkdir()
    for name, data in case.files.items():
        (given / name).write_bytes(data)

    async with _quiet_session(settings, meter) as terminal:
        agent, store = terminal.service.runtime.agent, terminal.workspace.store
        if not meter.learns:
            agent.policies["chat"] = replace(CHAT, learns="never")
        if not case.subagents:
            del agent.subcommands["spawn"], agent.guides["spawn"]
        inherited = store.journal.compactions()
        store.history.import_turns(trial.history)
        terminal.say(request, [given / name for name in case.files])
        if case.interruption:
            site.on_first_post = lambda: terminal.say(case.interruption)
        minutes = LONGEST_MINUTES * case.allowance
        asked, fault = False, f"It took over {minutes} minutes."
        with suppress(TimeoutError):
            async with asyncio.timeout(minutes * 60):
                await terminal.service.settled(learning=False)
                if trial.no_model and terminal.latest_task() is None:
                    return _not_played(trial, settings.home, f"`{request}` was refused.")
                asked, fault = await _answer_questions(terminal, trial, site)
        if fault:
            terminal.say("/stop")
        await terminal.service.settled()
        # The user trusts their own site, and so presses Keep.
        for sop in store.sops.list(terminal.scope, YOU.id):
            if sop.on_trial:
                terminal.say(f"/sops keep {sop.name}")
        task, seconds = _latest(terminal), time.monotonic() - began
        # An answer to a question in plain words starts a second task.
        rows = store.tasks.latest_in(task.session.id, MOST_QUESTIONS)
        journals = [store.journal.of_task(row.id) for row in reversed(rows)]
        events = list(itertools.chain(*journals))
        said = "\n".join(event.text for event in events if isinstance(event, Asked | Ended))
        outcome = Outcome(task.place, task.agent.sandbox, site.visits, asked, said)
        fault = fault or await case.fault(outcome)
        done = [step for journal in journals for step in steps(journal)]
        saved = [store.sops.load(sop) for sop in store.sops.list(terminal.scope, YOU.id)]
        compactions = store.journal.compactions() - inherited

    last = task.events[-1] if task.events else None
    answer = last.text if isinstance(last, Ended) and last.ending == "done" else ""
    judgement = None
    if trial.part == "drift":
        judgement = judge(events, trial.change, FAMILIES[trial.group].output, right=not fault)
    return Result(
        **identity(trial, settings.home),
        score=trial.question.score(answer) if trial.question else not fault,
        fault=storable(fault),
        request=storable(request),
        answer=storable(answer),
        expected=storable(trial.question.answer) if trial.question else "",
        spend=meter.spend,
        learning=meter.learning,
        sops=sops_used(done),
        seconds=round(seconds, 1),
        replay=is_replay(done),
        script=last_script_call(done, saved, trial.round),
        judgement=judgement,
        compactions=compactions,
    )


def identity(trial: Trial, home: Path) -> dict[str, Any]:
    """The fields of a result that say which trial it is of."""
    return {
        "id": trial.id,
        "seed": trial.seed,
        "part": trial.part,
        "group": trial.group,
        "round": trial.round,
        "memory": trial.memory,
        "change": trial.change.kind if trial.change else "",
        "no_model": trial.no_model,
        "home": home.name,
    }


def _not_played(trial: Trial, home: Path, why: str) -> Result:
    return Result(**identity(trial, home), score=0, fault=why, spend=Spend())


async def _answer_questions(
    terminal: TerminalSession, trial: Trial, site: Site
) -> tuple[bool, str]:
    """Answer questions until the task ends. Tell if it asked any, and why it is not done."""
    case, asked = trial.case, False
    for answered in itertools.count():
        await terminal.service.settled(learning=False)
        match (task := _latest(terminal)).events[-1]:
            case Asked("question" | "approval") if answered == MOST_QUESTIONS:
                break
            case Asked("question", text) if trial.change:  # The person has been told.
                return True, f"It asked: {text}"
            case Asked("question"):
                asked = True
                terminal.say(case.clarification or NOTHING_TO_ADD)
            case Asked("approval"):
                terminal.say("Yes")
            case Ended("done", text):
                # Plain words are as good as `ask_user`, and "Tell me the rate." asks too.
                asks = case.clarification or (case.checks and "?" in text and not trial.no_model)
                if asked or not asks or _acted(task, case, site):
                    return asked, ""
                asked = True
                terminal.say(case.clarification or NOTHING_TO_ADD)
            case Asked("cap"):
                cap = amount(task.agent, TASK_CAP * case.allowance)
                return asked, f"It spent the {cap} that one trial may."
            case Asked(text=text) | Ended(text=text):
                return asked, text.partition("\n")[0]
            case _:
                return asked, "It broke off. The log in its home says why."
    return asked, f"It asked more than {MOST_QUESTIONS} questions."


def _acted(task: Task, case: Case, site: Site) -> bool:
    """Whether it has given a result, right or wrong. A script or notes of its own are none."""
    names = (file.name for file in files_made(task))
    return bool(site.received) or any(name in case.request or name in case.files for name in names)


def _latest(terminal: TerminalSession) -> Task:
    task = terminal.latest_task()
    assert task, "A request always starts a task"
    return task


@asynccontextmanager
async def _quiet_session(settings: Settings, meter: MeteredModel) -> AsyncIterator[TerminalSession]:
    """What it would print goes to a log in its home, and Ctrl-C ends the run, not the task."""
    log, main = io.StringIO(), asyncio.current_task()
    assert main

    def reply(text: str, _: object) -> None:
        print(text, file=log)

    opened = open_session(settings, TERMINAL, SHARED, None, reply, model=meter, warm_up=False)
    try:
        with redirect_stderr(log):
            async with opened as terminal:
                asyncio.get_running_loop().add_signal_handler(signal.SIGINT, main.cancel)
                yield terminal
    finally:
        (settings.home / "log.txt").write_text(log.getvalue(), "utf-8", "replace")
