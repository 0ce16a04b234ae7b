"""Every call is billed, and a cap pauses the work and asks."""

import itertools
import time

import pytest

from memory import installation
from tests.emulators.anthropic import call, no_model, overloaded, say
from tests.rig.chats import OTHER, USER
from tests.rig.world import last_result, text_of

CHEAP = "claude-haiku-4-5"


def writes(count):
    return [call("file_write", path=f"{n}.txt", content="x") for n in range(count)]


def dollars(usages):
    """At the default model's list prices."""
    prices = {"input": 2, "output": 10, "cache_read_input": 0.1, "cache_creation_input": 2.5}
    return sum(u[f"{kind}_tokens"] * price for u in usages for kind, price in prices.items()) / 1e6


async def test_the_task_cap_asks_and_each_yes_buys_more_work_also_after_a_restart(on_telegram):
    model, chat = on_telegram.model, on_telegram.chat(USER)
    model.script = [*writes(2), say("Finished.")]
    await on_telegram.start(task_cap=0.0001)

    await chat.asks("Write two files", "This task has reached its spending cap")
    question = await chat.asks("no, that's too much", "This task has reached its spending cap")
    assert len(model.requests) == 1
    await chat.press(question, "Continue")
    await chat.sees("This task has reached its spending cap")
    assert len(model.requests) == 2

    await on_telegram.start()
    await on_telegram.settled()
    assert len(model.requests) == 2
    await chat.asks("yes", "Finished.")
    assert "1.txt" in last_result(model.requests[-1])


async def test_no_at_a_cap_stops_the_task_and_the_next_has_a_cap_of_its_own(on_telegram):
    model, chat = on_telegram.model, on_telegram.chat()
    model.script = [*writes(1), say("Hi.")]
    await on_telegram.start(task_cap=0.0001)

    await chat.asks("Write a file", "spending cap")
    await chat.asks("no", "Stopped.")

    assert len(model.requests) == 1
    await chat.asks("Hello", "Hi.")


async def test_one_persons_day_cap_holds_across_chats_until_an_owner_lifts_it(on_telegram):
    model, user = on_telegram.model, on_telegram.chat(USER)
    model.script = lambda request: say("Answered.")
    await on_telegram.start(user_day_cap=0.0001)
    await on_telegram.chat(USER, shared=True).asks("One", "Answered.")

    await user.asks("Two", "You have reached today's spending cap")
    await on_telegram.chat(OTHER).asks("Mine", "Answered.")
    await on_telegram.start()
    await user.asks("Continue", "You have reached today's spending cap")
    await user.asks(f"/usage lift {user.id_of(USER)}", "Only an owner")
    assert len(model.requests) == 2

    await on_telegram.chat().asks(f"/usage lift {user.id_of(USER)}", "Lifted")
    await user.asks("Continue", "Answered.")
    assert "Two" in text_of(model.requests[-1])


async def test_the_installations_cap_pauses_everyone_until_lifted_or_tomorrow(
    on_telegram, monkeypatch
):
    model, owner, user = on_telegram.model, on_telegram.chat(), on_telegram.chat(USER)
    model.script = lambda request: say("Answered.")
    await on_telegram.start(day_cap=0.0001)
    await on_telegram.chat(OTHER).asks("One", "Answered.")

    await user.asks("Two", "This installation has reached")
    await on_telegram.start()
    await owner.asks("Three", "This installation has reached")
    assert len(model.requests) == 1

    await owner.asks("Continue", "Answered.")
    await user.asks("Continue", "This installation has reached")
    monkeypatch.setattr(installation, "_today", lambda: "2999-01-01")
    await user.asks("Continue", "Answered.")


async def test_a_task_asks_after_four_hours_alone(on_telegram, monkeypatch):
    model, chat, clock = on_telegram.model, on_telegram.chat(), time.time
    turns, hours = [*writes(6), say("Finished.")], itertools.count(1.1, 1.1)

    def slow(request):
        ahead = next(hours) * 3600
        monkeypatch.setattr(time, "time", lambda: clock() + ahead)
        return turns.pop(0)

    model.script = slow
    await on_telegram.start()

    question = await chat.asks("Take your time", "over 4 hours")
    assert len(model.requests) == 5
    await chat.press(question, "Continue")
    await chat.sees("Finished.")


@pytest.mark.parametrize("reports", [True, False])
async def test_an_unknown_model_is_capped_in_tokens(on_telegram, reports):
    model, chat = on_telegram.model, on_telegram.chat()
    model.script = [*writes(4), say("Finished.")]
    model.count = lambda text: len(text) / 3 * reports
    model.served = "qwen3.gguf"  # As llama-server answers, whichever model is asked for.
    await on_telegram.start(task_cap=0.0115)

    await chat.asks("Write four files", "spending cap of 4,600 tokens")

    assert len(model.requests) == 3
    await chat.asks("/usage", "Today: no known price, 3 calls")
    await chat.asks("Continue", "Finished.")


async def test_usage_shows_what_the_server_reported(on_telegram):
    model, group = on_telegram.model, on_telegram.chat(shared=True)
    model.script = [*writes(2), say("Finished.")]
    await on_telegram.start()
    await group.asks("Write two files", "Finished.")

    shown = (await group.asks("/usage", "This month")).text

    tokens = sum(sum(usage.values()) for usage in model.usages)
    sent = tokens - sum(usage["output_tokens"] for usage in model.usages)
    hits = sum(usage["cache_read_input_tokens"] for usage in model.usages) / sent
    figures = f"${dollars(model.usages):.4f}, 3 calls, {tokens:,} tokens, cache hit rate {hits:.0%}"
    assert hits > 0.5 and f"Today: {figures}" in shown and f"This month: {figures}" in shown
    assert "Today: $0.00, 0 calls" in (await group.asks("/usage", "Your usage", who=USER)).text
    assert len(model.requests) == 3


async def test_learning_uses_the_cheaper_model_and_usage_shows_what_its_sop_saved(on_telegram):
    model, chat = on_telegram.model, on_telegram.chat()
    sop = {"name": "tally", "description": "Tally the votes", "category": "votes", "body": "Run."}
    sop |= {"steps": [5], "script_step": 5, "usage": "no arguments", "read_only": True}
    model.learning = [call("commit_memory", outcome="done", facts=[], sops=[sop])]
    model.script = [*writes(4), call("code_run", script="print(6 * 7)"), say("It is 42.")]
    model.script += [call("code_run", sop="tally"), say("Still 42.")]
    await on_telegram.start(learning_model=CHEAP)

    await chat.asks("Tally the votes", "Learned the SOP tally")
    await chat.asks("Tally the votes again", "Still 42.")
    await on_telegram.settled()

    assert [request["model"] for request in model.learning_requests] == [CHEAP]
    assert CHEAP not in {request["model"] for request in model.requests}
    assert "9 calls" in (await chat.asks("/usage", "SOPs saved 4 calls")).text


@pytest.mark.parametrize("trouble", [overloaded, no_model])
async def test_the_fallback_takes_over_and_is_billed_at_its_own_price(on_telegram, trouble):
    model = on_telegram.model
    model.script = lambda request: say("Covered.") if request["model"] == CHEAP else trouble()
    await on_telegram.start(fallback_model=CHEAP)

    await on_telegram.chat().asks("Hello", "Covered.")

    assert on_telegram.store().calls.of_task(1).cost == pytest.approx(dollars(model.usages) / 2)
