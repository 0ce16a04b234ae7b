"""Stopping and steering. The model is scripted: this proves the machinery."""

import asyncio
import uuid
from contextlib import suppress
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from tests.emulators.anthropic import call, hang, say
from tests.rig.chats import OTHER, OWNER, USER
from tests.rig.world import last_result, text_of
from tests.waiting import until


class Held:
    """A script whose first turn waits until the test lets it go."""

    def __init__(self, *turns):
        self.turns, self.go = list(turns), asyncio.Event()

    async def __call__(self, request):
        await self.go.wait()
        return self.turns.pop(0)


def running(marker):
    found = 0
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            found += path.read_bytes().startswith(marker.encode())
    return found


async def thinking(world, chat, request="Think hard"):
    message = await chat.say(request)
    await until(lambda: world.model.requests and world.model.in_flight)
    return message


async def progress(chat, words=""):
    def shown():
        return next((s for s in chat.sent() if "Stop" in s.buttons and words in s.text), None)

    return await until(shown)


async def still_works(world, chat):
    world.model.script = [say("Here again.")]
    await chat.asks("Are you there?", "Here again.")
    return text_of(world.model.requests[-1])


@pytest.mark.parametrize("command", ["/stop", "!stop"])
async def test_a_stop_cancels_the_model_call(either, command):
    either.model.script = [hang()]
    await either.start()
    chat = either.chat(shared=True)
    await thinking(either, chat)

    await chat.asks(command, "Stopped before anything was done.")

    await until(lambda: not either.model.in_flight)
    assert "The user stopped that task" in await still_works(either, chat)


async def test_slacks_own_button_stops_and_other_exclamations_are_text(on_slack):
    on_slack.model.script = [hang()]
    await on_slack.start()
    chat = on_slack.chat()
    await thinking(on_slack, chat, "!great work, go on")

    await on_slack.slack.stop(chat.root)
    await chat.sees("Stopped")
    await on_slack.settled()

    assert on_slack.slack.statuses[-1][2] == "active"
    assert "!great work" in await still_works(on_slack, chat)


async def test_the_button_ends_a_script_with_its_children_and_says_what_was_done(either):
    marker = f"child-{uuid.uuid4().hex}"
    child = f"bash -c 'trap \"\" TERM; exec -a {marker} sleep 600'"
    either.model.script = [
        call("file_read", path="absent.txt", note="Look for notes"),
        [
            call("code_run", type="bash", script=f"setsid {child} & {child}", note="Crunch"),
            call("file_write", path="after.txt", content="x"),
        ],
    ]
    await either.start()
    chat = either.chat(USER, shared=True)
    await chat.say("Crunch the numbers")
    await until(lambda: running(marker) == 2)
    shown = await progress(chat)

    assert "Crunch" in (await chat.asks("/status", "Running for")).text.partition("at step")[2]
    await chat.press(shown, "Stop", who=OTHER)
    await chat.sees("Only the person who asked")
    assert running(marker) == 2
    await chat.press(shown, "Stop")
    account = await chat.sees("Stopped after 2 steps")
    await until(lambda: not running(marker))
    await either.settled()

    assert "Look for notes (failed)" in account.text and "Crunch (not finished)" in account.text
    assert shown.text.startswith("Stopped · 2 steps") and not shown.buttons
    assert not list(either.home.glob("**/after.txt"))
    assert "may be half done" in await still_works(either, chat)


async def test_a_stop_ends_the_browsers_action(on_telegram):
    beats = []

    async def page(request):
        beats.append(request.path)
        return web.Response(text="<title>Clock</title>Ticking", content_type="text/html")

    async with RawTestServer(page) as site:
        host = f"127.0.0.1:{site.port}"
        script = "for (;;) { await fetch('/beat'); await new Promise(r => setTimeout(r, 50)); }"
        on_telegram.model.script = [
            call("web_scan", url=f"http://{host}/"),
            call("web_execute_js", script=script),
        ]
        await on_telegram.start(allow_hosts=host, only_hosts="127.0.0.1")
        chat = on_telegram.chat()
        await chat.say("Watch the clock")
        await until(lambda: "/beat" in beats)

        await chat.asks("/stop", "(not finished)")
        await on_telegram.settled()

        async with asyncio.timeout(10):
            while beats:
                beats.clear()
                await asyncio.sleep(0.5)  # Ten beats' time.
        await still_works(on_telegram, chat)


async def test_a_stop_ends_a_download(either):
    await either.start()
    chat = either.chat()
    either.tg.delay("download")
    either.slack.fail("download", hang=True)
    await chat.say("Read this", files={"slow.csv": b"a,b"})
    await until(lambda: either.tg.calls["download"] or either.slack.calls_to("download"))

    await chat.asks("/stop", "Stopped before anything was done.")

    assert "Read this" not in await still_works(either, chat)


async def test_a_stop_closes_a_parked_question(either):
    either.model.script = [call("ask_user", question="Delete it?", candidates=["Yes", "No"])]
    await either.start()
    chat = either.chat()
    question = await chat.asks("Tidy up", "Delete it?")
    await chat.asks("/status", "Tidy up: Waiting for an answer to “Delete it?”")

    await chat.asks("/stop", "Stopped after 1 step")
    assert not question.buttons
    await chat.asks("/status", "Nothing is running or waiting")
    await chat.asks("/stop", "Nothing is running here.")

    await still_works(either, chat)
    assert last_result(either.model.requests[-1]) == "The task was stopped before anyone answered."


async def test_a_stop_spares_other_peoples_requests(on_telegram):
    on_telegram.model.script = [hang(), say("Yours is done.")]
    await on_telegram.start()
    chat = on_telegram.chat(USER, shared=True)
    await thinking(on_telegram, chat)
    await chat.say("And mine", who=OTHER)

    status = await chat.asks("/status", "): Queued", who=OWNER)
    await chat.asks("/stop", "Stopped")
    await chat.sees("Yours is done.")

    assert "Think hard (User1002): Running" in status.text
    assert "And mine (User1003): Queued" in status.text


async def test_a_message_steers_the_next_step(either):
    script = either.model.script = Held(call("file_read", path="."), say("In euros."))
    await either.start()
    chat = either.chat(shared=True)
    await thinking(either, chat)

    await chat.say("Use euros", files={"rates.csv": b"1.1"})
    await progress(chat, "Got your message")
    script.go.set()
    await chat.sees("In euros.")
    await either.settled()

    _, steered = map(text_of, either.model.requests)
    assert "Use euros" in steered.partition("while you were working")[2]
    assert "rates.csv" in steered


async def test_a_message_too_late_to_steer_is_the_next_request(either):
    script = either.model.script = Held(say("In dollars."), say("In euros."))
    await either.start()
    chat = either.chat(shared=True)
    await thinking(either, chat)

    await chat.say("Nice", who=OTHER, mention=False)
    await chat.say("Use euros", mention=either.platform == "telegram")
    await progress(chat, "Got your message")
    script.go.set()

    await chat.sees("In dollars.")
    await chat.sees("In euros.")
    assert "Use euros" in text_of(either.model.requests[1])


async def test_steering_that_a_stop_overtakes_starts_nothing_and_is_owned_up_to(on_telegram):
    on_telegram.model.script = [hang()]
    await on_telegram.start()
    chat = on_telegram.chat()
    await thinking(on_telegram, chat)

    await chat.say("Use euros " * 300)  # So long that more of it is waited for.
    await chat.asks("/stop", "I had not read your last message yet")
    await on_telegram.settled()

    assert len(on_telegram.model.requests) == 1


async def test_steering_outlives_a_kill(on_telegram):
    on_telegram.model.script = [hang(), say("In euros.")]
    await on_telegram.launch()
    chat = on_telegram.chat()
    await thinking(on_telegram, chat)
    await chat.say("Use euros")
    await progress(chat, "Got your message")

    await on_telegram.kill()
    await on_telegram.start()
    await chat.sees("In euros.")

    assert text_of(on_telegram.model.requests[-1]).count("Use euros") == 1


async def test_an_edit_steers_a_running_task_and_restarts_no_finished_one(either):
    async def edit(message, text):
        if either.platform == "slack":
            await either.slack.edit(message, text)
        else:
            either.tg.edit(message, text)

    script = either.model.script = Held(call("file_read", path="."), say("For June."))
    await either.start()
    chat = either.chat()
    message = await thinking(either, chat, "Report on May")

    await edit(message, "Report on June")
    await progress(chat, "Got your message")
    script.go.set()
    await chat.sees("For June.")
    await edit(message, "Report on July")
    await chat.sees("its edit changes nothing")

    _, steered = map(text_of, either.model.requests)
    assert "Report on June" in steered and "edited an earlier message" in steered
