"""The context, as the model's server sees it. The model is scripted: this proves the machinery."""

import asyncio
import itertools
import json
import re
import time

from tests.core.context.harness import page
from tests.emulators.anthropic import call, hang, overflow, say, small_window, think
from tests.rig.world import extends, last_result, size_of, text_of
from tests.waiting import until

REQUEST = "Copy the ledger, page by page, and never round a figure."


def writing(number, characters=6000):
    return call("file_write", path=f"{number}.txt", content=page(number, characters))


async def test_150_steps_with_signed_thinking_need_no_pause_and_draw_no_refusal(on_telegram):
    def steps():
        yield call("update_working_checkpoint", key_info="Rate: 7%")
        for number in range(75):
            yield from (writing(number, 3000), call("file_read", path=f"{number}.txt"))
        yield say("All copied.")

    model, chat = on_telegram.model, on_telegram.chat()
    model.script = [[think(f"Thought {n}. " * 20), step] for n, step in enumerate(steps())]
    await on_telegram.start()

    await chat.asks(REQUEST, "All copied.")
    await on_telegram.settled()

    requests = model.requests
    assert len(requests) == 152 and not model.refusals
    assert all(REQUEST in text_of(r) and "Rate: 7%" in text_of(r) for r in requests[1:])
    # A signature is as long as a real one, and the service counts no tokens for it.
    unsigned = (re.sub(r'"signature": "[^"]*"', '"signature": ""', json.dumps(r)) for r in requests)
    assert max(size_of(json.loads(request)) for request in unsigned) <= 90_000
    for number, (earlier, request) in enumerate(itertools.pairwise(requests)):
        assert extends(request, earlier) == (f"Thought {number}. " in text_of(request))
    assert 140 <= sum(map(extends, requests[1:], requests)) < 151
    assert size_of(model.learning_requests[0]) <= 20_000

    model.script = [say("You are welcome.")]
    await chat.asks("Thanks", "You are welcome.")
    assert size_of(requests[-1]) <= 30_000 and "All copied." in text_of(requests[-1])


async def test_hello_is_one_short_call_that_explains_every_argument(on_telegram):
    on_telegram.model.script = [say("Hi there.")]
    await on_telegram.start()

    await on_telegram.chat().asks("Hello", "Hi there.")
    await on_telegram.settled()

    [request] = on_telegram.model.requests
    assert size_of(request) <= 5100 and not on_telegram.model.learning_requests
    for tool in request["tools"]:
        words = re.findall(r"\w+", tool["description"])
        assert set(tool["input_schema"]["properties"]) - {"note"} <= set(words), tool["name"]
    for mention in ("`note`", "memory/facts", "memory/sops/NAME", "memory/history"):
        assert mention in text_of(request)
    assert "memory/history/TASK/STEP" in request["tools"][0]["description"]


async def test_the_clock_does_not_break_the_cache_and_idleness_is_free(on_telegram, monkeypatch):
    model, chat, loop = on_telegram.model, on_telegram.chat(), asyncio.get_running_loop()
    model.script = [say("First."), say("Second.")]
    await on_telegram.start()
    await chat.asks("One", "First.")
    await on_telegram.settled()

    # Any timer set for the next two days comes due.
    with monkeypatch.context() as patch:
        for hours in (1, 48):
            polls = on_telegram.tg.calls["getUpdates"]
            patch.setattr(loop, "time", lambda hours=hours: time.monotonic() + hours * 3600)
            await until(lambda polls=polls: on_telegram.tg.calls["getUpdates"] > polls, "a poll")
        await on_telegram.settled()
        assert len(model.requests) == 1 and not model.learning_requests
        await on_telegram.stop()

    await on_telegram.start()
    await chat.asks("Two", "Second.")
    first, second = model.requests
    assert extends(second, first) and not re.search(r"\d", str(first["system"]))
    assert re.search(r"Task 2\. It is \w+ \d{4}-", str(second["messages"][-1]))
    cached = model.usages[0]["cache_creation_input_tokens"]
    assert on_telegram.store().calls.of_task(2).usage.cache_read == cached > 0


async def test_a_300_kb_line_is_cut_to_its_ends_and_recovered_as_the_result_says(on_telegram):
    def reader(request):
        match len(on_telegram.model.requests):
            case 1:
                return call("code_run", script="print(f'HEAD{0:0150000}NEEDLE{0:0150000}TAIL')")
            case 2:
                path = re.search(
                    r"(\S+); use file_read with start or keyword", last_result(request)
                )
                return call("file_read", path=path[1], keyword="needle")
            case 3:
                return call("code_run", script="print('HEAD' + 'x' * 9_000_000 + 'TAIL')")
        return say("Found it.")

    on_telegram.model.script = reader
    await on_telegram.start()

    await on_telegram.chat().asks("Print it", "Found it.")

    cut, found, flood = map(last_result, on_telegram.model.requests[1:])
    for result in (cut, flood):
        assert result.startswith("HEAD") and result.endswith("TAIL") and len(result) <= 10_000
    assert "0NEEDLE0" in found
    small, large = sorted(file.stat().st_size for file in on_telegram.home.rglob(".output/*"))
    assert small == 300_014 and large < 2_300_000


async def test_a_kill_at_a_compaction_loses_no_history(on_telegram):
    model, chat = on_telegram.model, on_telegram.chat()
    prints = [call("code_run", script=f"print('needle{n} ' + 'hay ' * 1500)") for n in range(9)]

    def until_compacted(request):
        earlier = model.requests[-2:][0]
        return prints.pop(0) if extends(request, earlier) else hang()

    model.script = until_compacted
    await on_telegram.launch(context_tokens=8000)
    await chat.say(REQUEST)
    await until(lambda: model.requests and "left your view" in text_of(model.requests[-1]))
    await on_telegram.kill()

    compacted = model.requests[-1]
    model.script = [call("file_read", path="memory/history", keyword="needle0"), say("Found it.")]
    await on_telegram.start()
    await chat.sees("Found it.")

    assert model.requests[-2] == compacted and REQUEST in text_of(compacted)
    assert "memory/history/1/1" in last_result(model.requests[-1])


async def test_a_window_far_below_the_budget_is_reached_by_halving(on_telegram):
    model = on_telegram.model

    def script(request):
        if len(model.requests) == 1:
            return [call("code_run", script=f"print('{n}' * 9900)") for n in range(4)]
        return small_window() if size_of(request) > 7500 else say("It fitted.")

    model.script = script
    await on_telegram.start()

    await on_telegram.chat().asks(REQUEST, "It fitted.")

    assert len(model.requests) > 3 and REQUEST in text_of(model.requests[-1])


async def test_an_overflow_ends_the_task_once_nothing_more_can_go(on_telegram):
    model, chat, request = on_telegram.model, on_telegram.chat(), page("request", 4000)
    model.script = [*map(writing, range(4)), overflow(), say("It fitted.")]
    await on_telegram.start()

    await chat.asks(request, "It fitted.")

    refused, retried = model.requests[-2:]
    assert size_of(retried) < 0.7 * size_of(refused) and request in text_of(retried)

    model.script = [overflow(), overflow(), say("Back again.")]
    await chat.asks("Once more", "WORKTOP_CONTEXT_TOKENS")
    assert len(model.script) == 1
    await chat.asks("Hello", "Back again.")
