"""A repeat is one call. The model is scripted, so this proves the machinery."""

import json
from dataclasses import replace

import pytest

from core.secrets.vault import Secret
from memory.knowledge.sops.procedure import Author, Procedure, SavedScript
from memory.scope import Scope
from tests.core.learning.teaching import command, do, lesson, press, remember, replay, run, sop
from tests.emulators.anthropic import call, say
from tests.journeys.unattended.test_jobs import bash, make, next_run, reports
from tests.rig.chats import OTHER
from tests.rig.world import extends, text_of
from tests.waiting import until

ECHO = "import sys; print(sys.argv[1])"


async def save(world, chat, script=ECHO, **more):
    await command(world, chat, "/sops")
    procedure = Procedure(description="Total the invoices", body="Run it.", read_only=True)
    procedure = replace(procedure, script=SavedScript(script), **more)
    world.store().sops.save(Scope(), Author("someone"), "invoice-total", procedure)


async def test_a_clean_replay_is_the_answer_and_the_next_request_extends_it(either):
    world, chat = await either.start(), either.chat(shared=either.platform == "slack")
    await save(world, chat, f"{ECHO}; open('sums.csv', 'w').write('42')")

    done = await do(world, chat, "Total the invoices", replay("May comes to 42.", answer=True))

    assert "answer=true" in done.first and (len(done.requests), done.lessons) == (1, [])
    answer = await chat.sees("May comes to 42.")
    assert "```" not in answer.text and chat.files() == {"sums.csv": b"42"}
    later = await do(world, chat, "Thanks")
    assert extends(later.requests[0], done.requests[0])
    assert "May comes to 42." in later.first and "got that output as the answer" in later.first


async def test_output_is_text_and_columns_stay_aligned(on_slack):
    world, chat = await on_slack.start(), on_slack.chat(shared=True)
    await save(world, chat)

    prose = "# *Due* @channel [list](a.txt)"
    await do(world, chat, "Go", replay(prose, answer=True), files={"a.txt": b"private"})
    assert (await chat.sees("Due")).text == "\\# \\*Due\\* @\u2060channel \\[list\\](a.txt)"
    for output in ("North   19\nSouth   23", "Ask <@U0ANN>"):
        await do(world, chat, "Go", replay(output, answer=True))
        assert f"```\n{output}\n```" in (await chat.sees(output[:4])).text
    assert not chat.files()


async def test_a_long_output_arrives_whole(on_telegram):
    world, chat = await on_telegram.start(), on_telegram.chat()
    await save(world, chat, "for n in range(5000): print('Row', n)")

    done = await do(world, chat, "Go", replay(answer=True))

    [whole] = chat.files().values()
    assert whole.decode().splitlines() == [f"Row {n}" for n in range(5000)]
    assert len(done.requests) == 1 and "characters cut" not in (await chat.sees("Row 0")).text


@pytest.mark.parametrize(
    ("script", "more"),
    [("1 / 0", []), ("pass", []), ("print(42)", [run("print('and this')")])],
)
async def test_a_failure_silence_or_another_result_goes_to_the_model(on_telegram, script, more):
    world, chat = await on_telegram.start(), on_telegram.chat()
    await save(world, chat, script)
    done = await do(world, chat, "Go", [replay(answer=True), *more], answer="I looked.")
    assert len(done.requests) == 2 and "I looked." in chat.texts()


async def test_several_replays_answer_together_also_after_an_approval(on_slack):
    world = await on_slack.start()
    await save(world, world.chat(shared=True))
    chat = world.chat(OTHER)

    await do(world, chat, "Both", [replay(text, answer=True) for text in ("May 1", "June 2")])
    await press(world, chat, "May this version run here?", "Approve")

    assert "May 1\n\nJune 2" in chat.texts() and len(world.model.requests) == 1


async def test_words_that_arrive_during_the_replay_go_to_the_model(on_telegram):
    world, chat = await on_telegram.start(), on_telegram.chat()
    waits = "import os, time\nopen('began', 'w')\nwhile os.path.exists('began'): time.sleep(0.02)"
    await save(world, chat, f"{waits}\nprint('May is 42')")
    world.model.script = [replay(answer=True), say("June, then.")]

    await chat.say("Total May")
    began = await until(lambda: next(world.home.rglob("began"), None))
    await chat.say("I meant June")
    await until(lambda: world.store().inbox.waiting_for(1))
    began.unlink()

    await chat.sees("June, then.")
    assert not any("May is 42" in text for text in chat.texts())


async def test_what_needs_judgement_is_never_passed_off_as_the_answer(on_telegram):
    world, chat = await on_telegram.start(), on_telegram.chat()
    await save(world, chat, judge="Which invoices are disputed")

    done = await do(world, chat, "Total the invoices", replay("3", answer=True), answer="One is.")
    assert "leaves this to you: Which invoices are disputed" in done.first
    assert "judge this: Which invoices are disputed" in done.result and "One is." in chat.texts()

    told = await command(world, chat, "/sops run invoice-total Four")
    assert told.startswith("This output still needs judgement: Which invoices are disputed\n")
    assert told.endswith("Four")

    await make(world, chat, "agent schedule --every 1d --sop invoice-total Five", confirm=False)
    await press(world, chat, "Each such run uses the model", "Confirm")
    world.model.script = [say("None of five is.")]
    await next_run(world)
    assert reports(chat, "None of five is.")
    assert "judge this: Which" in text_of(world.model.requests[-1])


async def test_a_subagent_and_a_jobs_task_answer_with_a_replay(on_telegram):
    world, chat = await on_telegram.start(), on_telegram.chat()
    await save(world, chat)
    done = await do(world, chat, "Go", bash("agent spawn total"), replay("*42*", answer=True))
    assert done.result == "*42*"

    await make(world, chat, "agent schedule --every 1d --task 'Total the invoices'")
    world.model.script = [replay("It is 7.", answer=True)]
    await next_run(world)
    assert reports(chat, "It is 7.")


async def test_ask_gives_a_program_the_output_as_it_was_printed(at_terminal):
    world, script = at_terminal, f"{ECHO}; open('sums.csv', 'w').write('42')"
    world.model.script = [run(script, "1"), remember(), "Done.", replay("*42*", answer=True)]
    world.model.learning = [lesson(sop(script_step=1))]
    await world.cli("ask", "Learn this")

    report = json.loads((await world.cli("ask", "--json", "Total the invoices"))[1])

    assert (report["status"], report["answer"], report["calls"]) == ("done", "*42*", 1)
    assert [path.rpartition("/")[2] for path in report["files"]] == ["sums.csv"]


async def test_an_answer_beside_a_last_note_arrives(either):
    world, chat = await either.start(), either.chat()
    await do(world, chat, "Total?", [say("It is 42."), remember()], answer="Saved.")
    assert "It is 42.\n\nSaved." in chat.texts()


@pytest.mark.parametrize("how", ["held", "named", "tried"])
async def test_a_watchdog_gets_the_secrets_that_were_confirmed_and_no_others(on_telegram, how):
    world, chat = await on_telegram.start(), on_telegram.chat()
    for name in ("API_TOKEN", "OTHER_TOKEN"):
        vault = world.service.workspaces.named("telegram-1001").vault
        vault.put(Secret("shared", name, f"{name}-quartz-heron"))
    script = 'echo "has $API_TOKEN, ${OTHER_TOKEN:-nothing else}"'
    watch = f"agent watch --every 1h --script '{script}'"
    held = {"type": "bash", "secrets": ["API_TOKEN"]}
    steps = {
        "held": [call("code_run", script=watch, **held)],
        "named": [bash(f"{watch} --secret API_TOKEN")],
        "tried": [call("code_run", script=script, **held), bash(watch)],
    }[how]

    done = await do(world, chat, "Watch it", *steps)
    assert "It will not get OTHER_TOKEN" in done.result
    await press(world, chat, "Each run gets these secrets: API_TOKEN.", "Confirm")
    await next_run(world)

    assert reports(chat, "has [secret:API_TOKEN], nothing else")
