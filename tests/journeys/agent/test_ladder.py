"""A model that keeps failing, or going round, ends up in front of a person."""

from tests.emulators.anthropic import call, say
from tests.rig.world import last_result, text_of


async def test_a_futile_loop_parks_and_a_hint_resumes_it_after_a_restart(on_telegram):
    def stubborn(request):
        if "Use the mirror" in text_of(request):
            return say("The mirror worked.")
        return call("code_run", script="raise OSError('the host is down')")

    model, chat = on_telegram.model, on_telegram.chat()
    model.script = stubborn
    await on_telegram.start()

    question = await chat.asks("Fetch the prices", "I am stuck")

    assert "the host is down" in question.text and len(model.requests) == 6
    assert "the host is down" in last_result(model.requests[1])
    demands = [text_of(request).count("change your strategy") for request in model.requests]
    assert demands == [0, 0, 1, 2, 3, 4]

    await on_telegram.start()
    await on_telegram.settled()
    assert len(model.requests) == 6
    await chat.asks("Use the mirror", "The mirror worked.")


async def test_a_loop_of_successes_parks_again_until_it_is_stopped(on_telegram):
    model, chat = on_telegram.model, on_telegram.chat()
    model.script = lambda request: call("file_read", path="memory/sops", note="Look again")
    await on_telegram.start()

    question = await chat.asks("Find the procedure", "I keep repeating: Look again")
    await chat.press(question, "Try another way")
    await chat.press(await chat.sees("I keep repeating"), "Stop")
    await chat.sees("Stopped.")

    await on_telegram.settled()
    assert len(model.requests) == 16
