"""A stop drops what waits to go out, for good, and nothing that comes after it."""

import math
import time

from tests.emulators.anthropic import call, hang, say
from tests.rig.chats import OTHER, OWNER, USER
from tests.waiting import until


def queued(world, words):
    sql = "SELECT count(*) FROM outbox WHERE instr(payload, ?)"
    names = world.service.workspaces.names(world.platform)
    return sum(world.store(name).db.value(sql, [words]) for name in names)


def outage(world):
    world.tg.fail("sendMessage", times=math.inf)
    world.slack.fail("chat.postMessage", "service_unavailable", times=math.inf)


async def recovery(world):
    """A stop cannot recall a request on its way, so the outage lasts until that is refused."""
    outbox = world.service.runtime.outbox
    await until(lambda: outbox._pausing, "a pause between two tries")
    world.tg.heal()
    world.slack.heal()
    outbox.retry_all()
    await world.settled()


async def test_a_stop_drops_answers_that_wait_to_go_out(either):
    either.model.script = [say("Nobody wants this."), say("The next answer.")]
    await either.start()
    chat = either.chat()
    outage(either)
    await chat.say("Go")
    await until(lambda: queued(either, "Nobody wants"))

    await chat.say("/stop")
    await until(lambda: queued(either, "I dropped"))
    await recovery(either)

    await chat.sees("I dropped any answer")
    await chat.asks("Another task", "The next answer.")
    assert not any("Nobody wants" in text for text in chat.texts())


async def test_an_answer_after_a_stop_is_sent_though_the_clock_went_back(either, monkeypatch):
    either.model.script = [call("ask_user", question="Sure?"), say("The new answer.")]
    await either.start()
    chat = either.chat()
    await chat.asks("Go", "Sure?")
    await chat.asks("/stop", "Stopped")

    clock = time.time
    monkeypatch.setattr(time, "time", lambda: clock() - 300)

    await chat.asks("Another task", "The new answer.")


async def test_a_stop_during_a_rate_limit_outlasts_a_restart(either):
    either.model.script = [say("Nobody wants this.")]
    await either.start()
    chat = either.chat()
    either.tg.limit(1001, 600)
    either.slack.limit("chat.postMessage", 600, getattr(chat, "channel", "none"))
    await chat.say("Go")
    await until(lambda: queued(either, "Nobody wants") and either.service.delivery._quiet_until)
    await chat.say("/stop")
    await until(lambda: queued(either, "I dropped"))

    await either.stop()
    either.tg.heal()
    either.slack.heal()
    await either.start()

    await chat.sees("I dropped any answer")
    assert not any("Nobody wants" in text for text in chat.texts())


async def test_a_stop_drops_the_parts_that_remain(on_telegram, monkeypatch):
    on_telegram.model.script = [say("\n\n".join(f"Part {n} {'x' * 3000}" for n in range(4)))]
    await on_telegram.start()
    chat, tg = on_telegram.chat(), on_telegram.tg
    send = tg._api_send_message

    def only_the_first(args):
        if args["text"].startswith("Part 0"):
            outage(on_telegram)
        return send(args)

    monkeypatch.setattr(tg, "_api_send_message", only_the_first)
    await chat.asks("Write a lot", "Part 0")
    await chat.say("/stop")
    await until(lambda: queued(on_telegram, "I dropped"))
    await recovery(on_telegram)

    assert [text[:6] for text in chat.texts() if text.startswith("Part")] == ["Part 0"]


async def test_a_stop_drops_only_ones_own_answer_even_beside_anothers_task(either):
    either.model.script = [say("For the user."), say("For the other."), hang()]
    await either.start()
    chat = either.chat(USER, shared=True)
    outage(either)
    for who, answer in ((USER, "For the user."), (OTHER, "For the other.")):
        await chat.say("Go", who=who)
        await until(lambda answer=answer: queued(either, answer))
    await chat.say("And think", who=OTHER)
    await until(lambda: len(either.model.requests) == 3)

    await chat.say("/stop")

    await until(lambda: queued(either, "Nothing of yours is running"))
    assert (queued(either, "For the user."), queued(either, "For the other.")) == (0, 1)


async def test_only_an_owners_stop_all_drops_other_peoples_answers(on_telegram):
    on_telegram.model.script = [say("For the user.")]
    await on_telegram.start()
    chat = on_telegram.chat(USER, shared=True)
    outage(on_telegram)
    await chat.say("Go")
    await until(lambda: queued(on_telegram, "For the user."))

    await chat.say("/stop all", who=OTHER)
    await chat.say("/stop", who=OWNER)
    await until(lambda: queued(on_telegram, "Nothing is running") == 2)
    assert queued(on_telegram, "For the user.")

    await chat.say("/stop all", who=OWNER)
    await until(lambda: queued(on_telegram, "I dropped any answer that"))
    assert not queued(on_telegram, "For the user.")


async def test_in_slack_a_stop_outside_any_thread_reaches_the_threads(on_slack):
    on_slack.model.script = [say("Nobody wants this.")]
    await on_slack.start()
    outage(on_slack)
    await on_slack.chat().say("Go")
    await until(lambda: queued(on_slack, "Nobody wants"))

    await on_slack.chat().say("/stop")

    await until(lambda: queued(on_slack, "I dropped"))
    assert not queued(on_slack, "Nobody wants")
