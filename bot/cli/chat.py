"""`worktop chat` and `worktop ask`."""

import asyncio
import json
import os
import shlex
import sys
import threading
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from bot.adapters.terminal import aside, show
from bot.cli.context import scope_option, workspace_option
from bot.cli.desk import Desk, files_made, open_desk
from bot.commands.command import Replay
from bot.config import Settings, load_settings
from bot.messages import Button
from core.steps import steps
from core.task import Task
from memory.events import Asked, Ended

PARKED = 3
_EXIT_CODES = {"done": 0, "parked": PARKED, "stopped": 130}
_PASTE = 0.05
"""Lines that come this close together at a terminal were pasted, and make one message."""

session_option = click.option("--session", metavar="ID", help="Answer or continue this session.")


@click.command()
@click.argument("task", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option(
    "--file",
    "files",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Copy a file into the working folder. May be repeated.",
)
@session_option
@workspace_option
@scope_option
def ask(
    task: tuple[str, ...],
    as_json: bool,
    files: tuple[Path, ...],
    session: str | None,
    workspace: str,
    scope: str,
) -> None:
    """Do one task and print the answer. With - as TASK, read it from standard input.

    Exits with 0 when done, 1 on a failure, and 3 on a question, which --session ID answers.
    """
    text = (
        sys.stdin.buffer.read().decode("utf-8-sig", "replace") if task == ("-",) else " ".join(task)
    )
    if not text.strip() and not files:
        raise click.UsageError(
            'Give a task, as in: worktop ask "How many rows has this?" --file a.csv'
        )
    settings = load_settings()
    settings.require_key()
    sys.exit(_run(_once(settings, workspace, scope, session, text, files, as_json)))


def replay(workspace: str, scope: str, replay: Replay, files: Sequence[Path]) -> int:
    """Run an SOP's script with no model, and return the exit code."""
    order = f"/sops run {shlex.join([replay.name, *replay.args])}"
    return _run(_once(load_settings(), workspace, scope, None, order, files, False, model=False))


@click.command()
@session_option
@workspace_option
@scope_option
def chat(session: str | None, workspace: str, scope: str) -> None:
    """Talk to Worktop in the terminal."""
    settings = load_settings()
    settings.require_key()
    sys.exit(_run(_chat(settings, workspace, scope, session)))


def _run(main: Coroutine[Any, Any, int]) -> int:
    with suppress(asyncio.CancelledError, KeyboardInterrupt):
        return asyncio.run(main)
    return 130


async def _once(
    settings: Settings,
    workspace: str,
    scope: str,
    session: str | None,
    text: str,
    files: Sequence[Path],
    as_json: bool,
    *,
    model: bool = True,
) -> int:
    replies: list[str] = []

    def keep(reply: str, buttons: Sequence[Button]) -> None:
        replies.append(_with_choices(reply, buttons))

    async with open_desk(settings, workspace, scope, session, keep, model=model) as desk:
        await desk.service.settled(learning=False)
        before = desk.latest_task()
        replies.clear()
        desk.say(text, files)
        await desk.service.settled(learning=False)
        task = desk.latest_task()
        if task and before and (task.id, task.events) == (before.id, before.events):
            task = None  # It was a command.
        status = task.row.status if task else "done"
        if as_json:
            print(json.dumps(_report(desk, task, "\n\n".join(replies)), ensure_ascii=False))
        elif status in ("done", "parked"):
            show("\n\n".join(replies))
            _show_files(task)
        else:
            click.echo("\n\n".join(replies), err=True)
        if status == "parked" and not as_json:
            print(f'\nAnswer with: worktop ask --session {desk.session} "…"', flush=True)
    return _EXIT_CODES.get(status, 1)


def _report(desk: Desk, task: Task | None, replies: str) -> dict[str, object]:
    if task is None or not task.events:
        return {
            "status": task.row.status if task else "done",
            "session": desk.session,
            "answer": replies,
        }
    outcome, totals = task.events[-1], task.store.calls.of_task(task.id)
    ended = outcome if isinstance(outcome, Ended) else None
    return {
        "status": task.row.status,
        "session": desk.session,
        "task": task.id,
        "answer": ended.text if ended and ended.ending == "done" else None,
        "error": ended.text if ended and ended.ending != "done" else None,
        "question": outcome.text if isinstance(outcome, Asked) else None,
        "candidates": outcome.candidates if isinstance(outcome, Asked) else (),
        "files": [str(path) for path in files_made(task)],
        "steps": len(steps(task.events)),
        "calls": totals.calls,
        "tokens": totals.tokens,
        "cost": None if totals.unpriced else round(totals.cost, 6),
    }


async def _chat(settings: Settings, workspace: str, scope: str, session: str | None) -> int:
    choices: list[Button] = []

    def reply(text: str, buttons: Sequence[Button]) -> None:
        choices[:] = buttons
        show(_with_choices(text, buttons))

    async with open_desk(settings, workspace, scope, session, reply) as desk:
        aside(
            "Worktop. Type a task; /attach PATH adds a file, /help lists commands, Ctrl-D leaves."
        )
        lines, at_terminal, attached = _lines(), sys.stdin.isatty(), list[Path]()
        turn = asyncio.create_task(_finish_turn(desk, None, at_terminal))
        while (line := await lines.get()) not in (None, "/quit", "/exit"):
            assert line is not None
            if line.split()[:1] == ["/attach"]:
                attached += _attach(line.removeprefix("/attach").strip())
            elif line.strip() or attached:
                numbered = {str(place): button for place, button in enumerate(choices, 1)}
                before, labels = desk.latest_task(), [button.label for button in choices]
                if line.strip() in numbered and line.strip() not in labels:
                    desk.press(numbered[line.strip()])
                else:
                    desk.say(line, attached, _PASTE * at_terminal)
                attached, choices[:] = [], []
                turn.cancel()
                turn = asyncio.create_task(_finish_turn(desk, before, at_terminal))
            if not at_terminal:
                await turn  # A script's next line is its next message, not steering.
            elif turn.done():
                _prompt()
        await turn
    return 0


async def _finish_turn(desk: Desk, before: Task | None, at_terminal: bool) -> None:
    await desk.service.settled(learning=not at_terminal)
    task = desk.latest_task()
    if task and not (before and (before.id, before.events) == (task.id, task.events)):
        _show_files(task)
    if at_terminal:
        await desk.service.settled()
        _prompt()


def _lines() -> "asyncio.Queue[str | None]":
    """Standard input, which may be a file. A thread reads it, to keep the loop free."""
    lines: asyncio.Queue[str | None] = asyncio.Queue()
    loop = asyncio.get_running_loop()

    def read() -> None:
        # Its own file object, since one that a daemon thread holds cannot be closed at exit.
        with (
            suppress(RuntimeError),
            open(os.dup(0), encoding="utf-8-sig", errors="replace") as typed,
        ):
            for line in typed:
                loop.call_soon_threadsafe(lines.put_nowait, line.rstrip("\n"))
            loop.call_soon_threadsafe(lines.put_nowait, None)

    threading.Thread(target=read, daemon=True).start()
    return lines


def _attach(words: str) -> list[Path]:
    """One path as it is typed, or several as a shell or a drop into the terminal quotes them."""
    paths = [Path(words).expanduser()]
    if not paths[0].is_file():
        with suppress(ValueError):
            paths = [Path(word).expanduser() for word in shlex.split(words)] or paths
    for path in paths:
        found = path.is_file()
        aside(f"{path.name} goes with your next message." if found else f"There is no file {path}.")
    return [path for path in paths if path.is_file()]


def _with_choices(text: str, buttons: Sequence[Button]) -> str:
    choices = "  \n".join(f"[{place}] {button.label}" for place, button in enumerate(buttons, 1))
    return f"{text}\n\n{choices}" if choices else text


def _show_files(task: Task | None) -> None:
    for path in files_made(task):
        print(f"File: {path}", flush=True)


def _prompt() -> None:
    print("\n> ", end="", flush=True)
