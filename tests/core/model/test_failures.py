import asyncio
import email.utils
import socket
import time

import pytest

from core.model.client import BACKOFF, Model, ModelRequest
from core.model.messages import MALFORMED
from core.model.provider import Endpoint
from tests.emulators import anthropic as fault
from tests.emulators.anthropic import error, raw, say
from tests.rig.providers import model_on, serving
from tests.waiting import until

HELLO = ModelRequest("Be brief.", [], [{"role": "user", "content": "Hello"}])


def invalid(message):
    return error(400, "invalid_request_error", message)


def sse(text):
    return raw(text, content_type="text/event-stream")


@pytest.mark.parametrize(
    "passing",
    [
        fault.overloaded(),
        fault.server_error(),
        fault.rate_limited(),
        fault.rate_limited("soon"),
        error(429, "rate_limit_error", "Too many tokens per minute. See your billing page."),
        fault.stream_error(),
        fault.stream_error("api_error", "Internal server error"),
        fault.stream_error("rate_limit_error", "Slow down"),
        fault.loading(),
        fault.cut(),
        fault.early_end(),
        raw("<html>Bad gateway</html>", 502, "text/html"),
        raw("not json"),
        raw([1, 2]),
        raw(b"\xff\xfe"),
        sse("event: error\ndata: broken\n\n"),
        sse('event: content_block_delta\ndata: {"delta": \n\n'),
        sse('data: {"type": "content_block_start"}\n\n'),
    ],
)
async def test_a_passing_fault_is_retried_and_leaves_no_trace(api, model, passing):
    api.script, lines = [passing, say("Whole.")], []
    response = await model.respond(HELLO, on_wait=lines.append)
    assert response.blocks == (say("Whole."),)
    assert len(lines) == 1


LLAMA = {"type": "exceed_context_size_error", "message": "request (5000 tokens) does not fit"}


@pytest.mark.parametrize(
    ("lasting", "kind", "remedy"),
    [
        (fault.bad_key(), "key", "ANTHROPIC_API_KEY"),
        (fault.forbidden(), "key", "ANTHROPIC_API_KEY"),
        (fault.stream_error("authentication_error", "Revoked"), "key", "ANTHROPIC_API_KEY"),
        (fault.payment_required(), "quota", "Add credit"),
        (fault.low_credit(), "quota", "Add credit"),
        (fault.spend_limit(), "quota", "raise the limit"),
        (error(429, "insufficient_quota", "No quota is left."), "quota", "Add credit"),
        (fault.no_model(), "model", "WORKTOP_MODEL"),
        (invalid("first is not a valid model ID"), "model", "WORKTOP_MODEL"),
        (raw("404: Not Found", 404, "text/plain"), "address", "ANTHROPIC_BASE_URL"),
        (fault.overflow(), "overflow", "WORKTOP_CONTEXT_TOKENS"),
        (fault.overflow(17_000, 16_000), "overflow", "WORKTOP_CONTEXT_TOKENS"),
        (fault.too_large(), "overflow", "/new"),
        (raw("<html>Too large</html>", 413, "text/html"), "overflow", "status 413"),
        (raw({"error": LLAMA}, 500), "overflow", "/new"),
        (raw({"error": LLAMA}), "overflow", "/new"),
        (raw({"error": "the input length exceeds the context length"}, 400), "overflow", "/new"),
        (invalid("This model's maximum context length is 8192 tokens."), "overflow", "/new"),
        (invalid("Input is too long for requested model."), "overflow", "/new"),
        (fault.stream_error("invalid_request_error", "prompt is too long"), "overflow", "/new"),
        (invalid("Invalid `signature` in `thinking` block"), "thinking", "/new"),
        (invalid("image exceeds 5 MB maximum"), "image", "smaller"),
        (fault.no_vision(), "image", "WORKTOP_MODEL"),
        (fault.small_window(), "overflow", "larger window"),
        (fault.no_template(), "rejected", "--jinja"),
        (error(500, "server_error", "Jinja Exception: roles must alternate"), "rejected", "roles"),
        (invalid("Something {else}\nentirely."), "rejected", "(Something {else} entirely)"),
    ],
)
async def test_a_lasting_fault_is_explained_at_once(api, model, lasting, kind, remedy):
    api.script = [lasting, say("Never asked for.")]
    failure = await model.respond(HELLO)
    assert (failure.kind, len(api.requests)) == (kind, 1)
    assert remedy in failure.message


async def test_an_echoed_key_stays_out_of_the_message(api, model):
    api.script = [error(401, "authentication_error", f"{api.key} is not a key")]
    assert "([key] is not a key)" in (await model.respond(HELLO)).message


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"api_key": "sk-ant-“pasted”"}, "ANTHROPIC_API_KEY"),
        ({"api_key": "sk-ant-two\nlines"}, "ANTHROPIC_API_KEY"),
        ({"api_key": ""}, "ANTHROPIC_API_KEY"),
        ({"base_url": "127.0.0.1"}, "ANTHROPIC_BASE_URL gives no"),
        ({"base_url": "http://127.0.0.1:port"}, "ANTHROPIC_BASE_URL gives no"),
        ({"base_url": "http://127.0.0.1:99999"}, "ANTHROPIC_BASE_URL gives no"),
    ],
)
async def test_a_bad_setting_is_named_without_waiting(model_with, settings, named):
    lines = []
    failure = await model_with(**settings).respond(HELLO, on_wait=lines.append)
    assert named in failure.message
    assert not lines


async def test_a_proxy_that_cannot_be_used_is_named(model, monkeypatch):
    monkeypatch.setenv("https_proxy", "gopher://me:secret@127.0.0.1")
    message = (await model.respond(HELLO)).message
    assert "HTTPS_PROXY" in message
    assert "secret" not in message


async def test_patience_ends_after_seven_tries(api, model):
    api.script = lambda body: fault.overloaded()
    failure = await model.respond(HELLO)
    assert (failure.kind, len(api.requests)) == ("unavailable", len(BACKOFF) + 1)
    assert "is overloaded" in failure.message


async def test_patience_also_ends_when_the_pauses_add_up(api, model, monkeypatch):
    monkeypatch.setattr("core.model.client.RETRY_SECONDS", 20)
    api.script = [fault.rate_limited(30), say("Too late.")]
    assert (await model.respond(HELLO)).kind == "unavailable"


async def test_a_web_page_in_place_of_the_api_is_soon_given_up(api, model):
    api.script = lambda body: raw("<html>Welcome</html>", content_type="text/html")
    assert "ANTHROPIC_BASE_URL" in (await model.respond(HELLO)).message
    assert len(api.requests) == 3


async def test_a_server_that_is_down_is_reported(model_with):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        model = model_with(base_url=f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert "could not be reached" in (await model.respond(HELLO)).message


async def test_a_silent_stream_is_given_up_but_a_slow_one_is_not(api, model_with):
    api.script = [fault.hang(), fault.delay(0.01), say("Here.")]
    assert (await model_with(silence=0.5).respond(HELLO)).blocks == (say("Here."),)


@pytest.mark.parametrize("silent", [fault.hang(), fault.delay(60)], ids=["midway", "at first"])
async def test_a_slow_server_is_not_called_unreachable(api, model_with, silent):
    api.script = [silent]
    failure = await model_with(silence=0.1, backoff=[]).respond(HELLO)
    assert "took too long to answer." in failure.message


@pytest.mark.parametrize(
    "unread",
    [
        fault.unparsed_call("My credit balance exceeds the context"),
        error(500, "server_error", "Invalid diff: now finding less tool calls!"),
        error(500, "server_error", "The model produced output that does not match the expected"),
    ],
)
async def test_a_call_that_the_server_could_not_parse_is_no_outage(api, model, unread):
    api.script = [unread, say("Never asked for.")]
    response = await model.respond(HELLO)
    assert (response.blocks, response.stop_reason) == ((), MALFORMED)


@pytest.mark.parametrize(
    ("header", "seconds"),
    [(7, 7), (86_400, 60), (email.utils.formatdate(time.time() + 86_400, usegmt=True), 60)],
    ids=["short", "long", "date"],
)
async def test_retry_after_is_obeyed_up_to_a_minute(api, model, header, seconds):
    api.script, lines = [fault.rate_limited(header), say("Too soon.")], []
    waiting = asyncio.create_task(model.respond(HELLO, on_wait=lines.append))
    await until(lambda: lines)
    assert lines == [f"The model's server is limiting our rate. Trying first in {seconds} s."]
    assert len(api.requests) == 1
    assert waiting.cancel()


@pytest.mark.parametrize(
    ("faults", "asked"),
    [
        ([fault.overloaded()], "first first"),
        ([fault.overloaded(), fault.stream_error()], "first first second"),
        ([fault.no_model()], "first second"),
        ([fault.overloaded(), fault.overloaded(), fault.no_model()], "first first second first"),
        ([fault.cut(), fault.cut()], "first first first"),
    ],
)
async def test_the_fallback_serves_when_the_first_is_busy_or_gone(api, model_with, faults, asked):
    api.script = [*faults, say("Hi.")]
    response = await model_with(fallback="second").respond(HELLO)
    assert [body["model"] for body in api.requests] == asked.split()
    assert response.model == asked.split()[-1]


async def test_a_lower_output_limit_is_found_and_remembered(api, model):
    api.script, api.max_output = [say("One."), say("Two.")], 8192
    await model.respond(HELLO)
    await model.respond(HELLO)
    assert [body["max_tokens"] for body in api.requests] == [8192, 8192]
    assert len(api.refusals) == 1


async def test_room_for_the_answer_shrinks_to_fit_a_small_window(api, model):
    def script(body):
        wanted = body["max_tokens"]
        message = f"input length and `max_tokens` exceed context limit: 27000 + {wanted} > 32768"
        return invalid(message) if wanted > room else say("It fits.")

    api.script, room = script, 5768
    assert (await model.respond(HELLO)).blocks == (say("It fits."),)
    assert [body["max_tokens"] for body in api.requests] == [16_000, 8_000, 4_000]
    room = 0
    assert (await model.respond(HELLO)).kind == "overflow"
    assert api.requests[3]["max_tokens"] == 16_000


async def test_check_proves_the_key_and_the_model(api, model_with):
    api.script, api.models = [say("OK")], {"first"}
    assert await model_with(base_url=f"{api.url}/v1/").check() is None
    assert (await model_with(api_key="sk-ant-wrong").check()).kind == "key"
    assert (await model_with(name="typo", fallback="first").check()).kind == "model"


async def test_credentials_in_the_environment_are_not_sent(api, model, monkeypatch):
    for name in ("API_KEY", "AUTH_TOKEN", "PROFILE"):
        monkeypatch.setenv(f"ANTHROPIC_{name}", "theirs")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "authorization: theirs\nx-api-key: theirs")
    api.script = [say("OK")]
    assert await model.check() is None
    assert "theirs" not in str(api.headers)


async def test_a_spent_quota_is_left_to_a_fallback_on_another_server_alone(tmp_path):
    async with serving("messages", tmp_path) as first, serving("openai", tmp_path) as second:
        first.api.script, second.api.script = [fault.low_credit()] * 2, [say("Hi.")]
        models = model_on(first, fallback="second"), model_on(first, second)
        same, other = [await model.respond(HELLO) for model in models]
        await asyncio.gather(*(model.close() for model in models))
        assert (same.kind, other.stop_reason) == ("quota", "end_turn")
        assert len(first.api.requests) == 2


@pytest.mark.parametrize("prefix", ["", "openai", "openai-responses", "bedrock"])
@pytest.mark.parametrize("key", ["sk-lantern\u200bmoth", "sk-lantern\nmoth"])
async def test_a_key_that_was_pasted_badly_is_named_and_never_shown(api, prefix, key):
    endpoint = Endpoint(key, api.url, options={"aws_region": "us-east-1"}, key_variable="THE_KEY")
    model = Model(name=f"{prefix}:first".lstrip(":"), endpoints={prefix: endpoint})
    failure = await model.check()
    await model.close()
    assert failure.kind == "key" and failure.message.startswith("THE_KEY holds a character")
    assert "lantern" not in failure.message and not api.requests
