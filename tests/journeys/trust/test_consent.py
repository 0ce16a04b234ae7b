"""Only the button or a plain yes lifts anything, and only once it has been asked for."""

import asyncio
import time

import pytest

from bot.runtime.workspaces import LOBBY
from tests.emulators.anthropic import call, say
from tests.rig.chats import USER
from tests.rig.world import last_result, text_of
from tests.waiting import until

WRITE = call("file_write", path="a.txt", content="x")
DAILY = "agent schedule --every 1d --say Stretch"


def move_clock(monkeypatch, seconds, clock=time.time):
    monkeypatch.setattr(time, "time", lambda: clock() + seconds)


def held(*turns):
    """A model's script that begins only once the returned event is set."""
    gate, left = asyncio.Event(), list(turns)

    async def script(request):
        await gate.wait()
        return left.pop(0)

    return script, gate


@pytest.mark.parametrize(
    ("cap", "question"),
    [
        ("task_cap", "Shall I continue"),
        ("user_day_cap", "Answer Continue"),
        ("day_cap", "Answer Continue"),
    ],
)
async def test_a_yes_with_more_words_lifts_no_cap(either, cap, question):
    model, chat = either.model, either.chat()
    model.script = [WRITE, say("Finished.")]
    await either.start(**{cap: 0.0001})

    # The owner's alert names the cap too, and a yes that overtakes its question answers nothing.
    await chat.asks("Write a file", question)
    for words in ("Ok, stop", "yes, that is far too much"):
        await chat.asks(words, question)
    assert len(model.requests) == 1

    await chat.asks("ok", "Finished.")
    assert "that is far too much" in text_of(model.requests[-1])


async def test_a_yes_with_more_words_does_not_lift_the_four_hours(on_telegram, monkeypatch):
    model, chat = on_telegram.model, on_telegram.chat()

    def slow(request):
        move_clock(monkeypatch, 5 * 3600 * (len(model.requests) > 1))
        return WRITE if len(model.requests) < 3 else say("Finished.")

    model.script = slow
    await on_telegram.start()

    await chat.asks("Take your time", "over 4 hours")
    await chat.asks("Ok, stop", "over 4 hours")
    assert len(model.requests) == 2
    await chat.asks("yes", "Finished.")


async def test_a_yes_with_more_words_approves_no_run(on_telegram):
    model, chat = on_telegram.model, on_telegram.chat()
    model.script = [call("code_run", script="open('ran', 'w')"), say("Left it.")]
    await on_telegram.start(sandbox="ask")

    await chat.asks("Run it", "An owner must approve")
    await chat.asks("ok, not that one", "Left it.")

    assert "did not approve" in last_result(model.requests[-1])
    assert not list(on_telegram.home.rglob("ran"))


async def test_a_yes_with_more_words_confirms_no_job(on_telegram):
    model, chat = on_telegram.model, on_telegram.chat(USER)
    model.script = [
        call("code_run", script=DAILY, type="bash"),
        say("Proposed."),
        say("Understood."),
    ]
    await on_telegram.start()

    await chat.asks("Remind me daily", "Proposed.")
    await chat.asks("ok, never mind", "Understood.")

    assert [job.state for job in on_telegram.store("telegram-1002").jobs.all()] == ["unconfirmed"]


async def test_a_yes_from_before_a_proposal_does_not_confirm_it(on_telegram):
    model, chat = on_telegram.model, on_telegram.chat()
    script = f"touch ~/began; until [ -e ~/go ]; do sleep 0.02; done; {DAILY}"
    model.script = [call("code_run", script=script, type="bash"), say("Proposed."), say("Well?")]
    await on_telegram.start()
    await chat.say("Remind me daily")
    began = await until(lambda: next(on_telegram.home.rglob("began"), None))

    # Its conversation is held up, as by a slow look-up, until the job has been proposed.
    adapter, gate = on_telegram.service.adapters["telegram"], asyncio.Event()

    async def describe(incoming, context=False):
        await gate.wait()
        return incoming

    adapter.describe = describe
    await chat.say("ok")
    await until(lambda: on_telegram.store().inbox.has_news("1001/"))
    began.with_name("go").touch()
    await chat.sees("Proposed.")
    gate.set()
    await on_telegram.settled()

    assert [job.state for job in on_telegram.store().jobs.all()] == ["unconfirmed"]


async def test_a_yes_that_waited_in_the_lobby_answers_no_later_question(on_telegram):
    model, chat = on_telegram.model, on_telegram.chat()
    model.script, gate = held(call("code_run", script="open('ran', 'w')"), say("Left it."))
    await on_telegram.start(sandbox="ask")
    await chat.say("Run it")
    await until(lambda: model.requests)

    reception, moved = on_telegram.service.reception, asyncio.Event()
    forward = reception.forward

    async def slow_forward(lobby, letter):
        await moved.wait()
        return await forward(lobby, letter)

    reception._in_lobby, reception.forward = lambda address: True, slow_forward
    await chat.say("yes")
    await until(lambda: on_telegram.store(LOBBY).inbox.has_news("1001/"))
    gate.set()
    await chat.sees("An owner must approve")
    moved.set()

    await chat.sees("Left it.")
    assert not list(on_telegram.home.rglob("ran"))


async def test_an_answer_counts_after_the_clock_has_gone_back(either, monkeypatch):
    model, chat = either.model, either.chat()
    model.script = [call("code_run", script="print('it ran')"), say("Done.")]
    await either.start(sandbox="ask")
    await chat.asks("Run it", "An owner must approve")

    move_clock(monkeypatch, -300)

    await chat.asks("yes", "Done.")
    assert last_result(model.requests[-1]) == "it ran"


async def test_steering_stays_steering_after_the_clock_has_gone_back(on_telegram, monkeypatch):
    model, chat = on_telegram.model, on_telegram.chat()
    model.script, gate = held(WRITE, say("In blue."))
    await on_telegram.start()
    await chat.say("Draw it")
    await until(lambda: model.requests)

    move_clock(monkeypatch, -300)
    await chat.say("in blue")
    await until(lambda: on_telegram.store().inbox.waiting_for(1))
    gate.set()

    await chat.sees("In blue.")
    assert "while you were working:\nin blue" in text_of(model.requests[-1])


async def test_a_long_paste_does_not_wait_for_a_clock_that_went_back(on_telegram, monkeypatch):
    on_telegram.model.script, chat = [say("Read it.")], on_telegram.chat()
    await on_telegram.start()
    await chat.say("word " * 800)
    await until(lambda: not on_telegram.tg.pending)

    move_clock(monkeypatch, -3600)

    await chat.sees("Read it.")
