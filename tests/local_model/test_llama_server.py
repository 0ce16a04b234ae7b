"""`worktop ask` against a server that we did not write.

The model is tiny and confused. These tests prove that each task ends in an answer, a question or a
clear error, with a valid journal. They say nothing of whether it was done.
"""

import json
import sqlite3
from contextlib import closing
from typing import get_args

import PIL.Image
import pytest

from core.context.render import render
from core.model import messages
from core.prompts import note
from memory.codec import decode
from memory.records.events import Asked, Ended, Event, Framed, Noted, Replied, Said
from tests.emulators.anthropic import call, problems

pytestmark = pytest.mark.timeout(1800)

KINDS = {kind.__name__: kind for kind in get_args(Event)}
OUTCOMES = {0: "answer", 1: "error", 3: "question"}
REMEDIES = ("WORKTOP_", "ANTHROPIC_", "Try again")


def journal(world):
    with closing(sqlite3.connect(world.home / "workspaces/terminal/worktop.db")) as db:
        rows = db.execute("SELECT kind, data FROM events ORDER BY id")
        return [decode(KINDS[kind], data) for kind, data in rows]


def requests(events):
    """Each request that was answered, and the one that would follow the last task's end."""
    view = []
    for event in events:
        if isinstance(event, Replied):
            yield render(view)
        view = [event] if isinstance(event, Framed) else [*view, event]
    if isinstance(view[-1], Ended):
        yield render([*view, Said("request", "ann", "Thanks", "Thanks")])


async def ask(world, *words):
    code, output, errors = await world.cli("ask", "--json", *words)
    assert code in OUTCOMES and "Traceback" not in errors, errors
    report, events = json.loads(output), journal(world)
    text = report[OUTCOMES[code]]
    print(f"\n{OUTCOMES[code]}: {report['calls']} calls, {report['steps']} steps: {text[:200]!r}")
    print(errors[-1500:], end="")

    assert text.strip() and isinstance(events[-1], Ended | Asked)
    assert code != 1 or any(remedy in text for remedy in REMEDIES), text
    for request in requests(events):
        prompt = messages.prompt(request.system, request.tools, request.messages, cache=True)
        assert problems({"model": "any", "max_tokens": 1, **prompt}) == []
    return report


async def scripted_up_to_a_question(world, *turns):
    """The small model cannot be made to ask, so the emulator opens the task. Return its session."""
    local = dict(world.settings)
    world.settings |= {"anthropic_api_key": world.model.key, "anthropic_base_url": world.model.url}
    world.model.script = [*turns, call("ask_user", question="Which month should I report on?")]
    _, output, _ = await world.cli("ask", "--json", "Report on the sales.")
    world.settings = local
    assert json.loads(output)["status"] == "parked"
    return json.loads(output)["session"]


async def test_a_greeting_needs_no_key_and_has_no_price(world):
    report = await ask(world, "Hello")

    assert report["tokens"] > 1000 and report["cost"] is None


async def test_a_follow_up_continues_the_session(world):
    first = await ask(world, "My name is Ann. Say OK.")

    second = await ask(world, "--session", first["session"], "What is my name?")

    assert second["session"] == first["session"] and second["calls"]


async def test_an_answer_resumes_the_task(world):
    session = await scripted_up_to_a_question(world)

    report = await ask(world, "--session", session, "May")

    assert report["task"] == 1 and report["calls"] > 1


async def test_an_attached_file(world, tmp_path):
    (tmp_path / "sales.csv").write_text("month,euros\nMay,12\nJune,30\n")

    await ask(world, "--file", "sales.csv", "How many rows has this file?")


async def test_a_picture_is_left_out_for_a_model_without_sight(world, tmp_path):
    PIL.Image.new("RGB", (200, 200), "red").save(tmp_path / "red.png")

    assert (await ask(world, "--file", "red.png", "Which colour is this?"))["calls"]
    assert Noted(note("images refused")) in journal(world)


async def test_a_history_beyond_the_window_is_compacted_until_it_fits(world):
    printing = call("code_run", script="print('Sales rose in every region. ' * 340)")
    session = await scripted_up_to_a_question(world, printing)

    assert (await ask(world, "--session", session, "May"))["calls"] > 2
    frames = [event for event in journal(world) if isinstance(event, Framed)]
    assert any("left your view" in json.dumps(frame.messages) for frame in frames)


async def test_a_window_too_small_for_any_request_is_named(world, tiny_server):
    world.settings["anthropic_base_url"] = tiny_server

    assert "1024 tokens" in (await ask(world, "Hello"))["error"]


async def test_the_doctor_reaches_the_model(world):
    await ask(world, "Say OK.")

    _, output, _ = await world.cli("doctor")

    [line] = [line for line in output.splitlines() if "model:" in line]
    print(line)
    # This model seldom completes a tool call, and then the doctor rightly warns of that.
    assert "model.gguf answers, " in line and not line.startswith("failed")


@pytest.mark.parametrize(
    "task",
    [
        "Run print(2+2) with code_run",
        "Call file_write to put the word hello in note.txt",
        "Call file_read with the path missing.txt",
        "Use the send_email tool to tell Ann that I am late",
        "Say: la la la la la la la la la la la la la la la la la la la la la la la la la la la",
        "東京の人口は？ 🙂",
    ],
    ids=["script", "write", "missing file", "unknown tool", "repetition", "japanese"],
)
async def test_a_task_ends(world, task):
    await ask(world, task)
