"""Other tests are only as strict as the emulator, so it is tested too."""

import base64
import io

import aiohttp
import PIL.Image
import pytest

from tests.emulators.anthropic import AnthropicEmulator, call, overloaded, problems, say, think

MARKER = {"cache_control": {"type": "ephemeral"}}
CALL = call("look")
RESULT = {"type": "tool_result", "tool_use_id": CALL["id"], "content": "seen"}


def body(*contents, **fields):
    roles = ["user", "assistant"] * len(contents)
    messages = [{"role": r, "content": c} for r, c in zip(roles, contents, strict=False)]
    return {"model": "m", "max_tokens": 9, "messages": messages, **fields}


def tool(name="look", **schema):
    return {"name": name, "input_schema": {"type": "object", **schema}}


def image(width, height=1, media_type="image/png"):
    PIL.Image.new("1", (width, height)).save(file := io.BytesIO(), "PNG")
    data = base64.b64encode(file.getvalue()).decode()
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}


async def post(api, body):
    headers = {"x-api-key": api.key, "anthropic-version": "2023-06-01"}
    async with aiohttp.request("POST", f"{api.url}/v1/messages", json=body, headers=headers) as got:
        return await got.json()


def test_a_proper_request_has_no_problems():
    last = [RESULT | {"content": [image(8000)]}, say("And now?") | MARKER]
    assert problems(body("Hi", [say("Looking."), CALL], last, tools=[tool()], system="Be.")) == []


@pytest.mark.parametrize(
    ("request_body", "reason"),
    [
        (body("Hi", [CALL], "No result"), "without `tool_result`"),
        (body("Hi", "No call", [RESULT]), "unexpected `tool_use_id`"),
        (body("Hi", [CALL], [RESULT, RESULT]), "single result"),
        (body("Hi", [CALL], [RESULT], [CALL], [RESULT]), "must be unique"),
        (body("Hi", [CALL], [say("First"), RESULT]), "must come first"),
        (body("Hi", [CALL | {"input": "{}"}], [RESULT]), "valid dictionary"),
        (body("Hi", [CALL], [RESULT | {"content": [say("")]}]), "non-whitespace"),
        (body("Hi", [CALL], [RESULT | {"content": "", "is_error": True}]), "cannot be empty"),
        (body(" \n"), "non-whitespace"),
        (body([]), "non-empty content"),
        (body(), "at least one message"),
        (body("\ud800"), "surrogate"),
        (body([say("Hi") | {"parsed_output": None}]), "Extra inputs"),
        (body([say("Hi") | {"citations": [{}]}]), "citations"),
        (body("Hi", [{"type": "document", "source": {}}], "Hi"), "not permitted in assistant"),
        (body("Hi", "Sure, "), "prefill"),
        (body("Hi", tool_choice={"type": "any"}), "forced"),
        (body("Hi", thinking={"type": "disabled"}), "thinking.type"),
        (body("Hi", temperature=0), "temperature"),
        (body([say("Hi") | MARKER] * 5), "maximum of 4"),
        (body([image(8001)]), "8000 pixels"),
        (body([image(2001)] * 21), "2000 pixels"),
        (body([image(1)] * 601), "too many images"),
        (body([image(1, media_type="image/jpeg")]), "Could not process"),
        (body("Hi", tools=[tool(), tool()]), "must be unique"),
        (body("Hi", tools=[tool("two words")]), "pattern"),
        (body("Hi", tools=[tool(anyOf=[])]), "top level"),
        (body("Hi", tools=[tool(properties={"a": {"type": "str"}})]), "schema is invalid"),
        (body([None]), "wrong type"),
    ],
)
def test_what_the_service_refuses_is_refused(request_body, reason):
    (found,) = problems(request_body)
    assert reason in found


async def test_a_thinking_block_is_bound_to_all_before_it(api):
    api.script = [[think("Hm."), say("One.")], [think(), say("Two.")]]
    one = (await post(api, body("Hi")))["content"]
    two = (await post(api, body("Hi", one, "More")))["content"]

    assert not problems(body([say("Hi") | MARKER], one, "More", two, "End"))
    assert not problems(body("Changed", one[1:], "More", two[1:], "End"))
    for changed in [
        body("Changed", one, "End"),
        body("Hi", one, "End", system="New."),
        body("Hi", one, "End", tools=[tool()]),
        body("Hi", [one[0] | {"thinking": "Edited."}, one[1]], "End"),
        body("Hi", one[::-1], "End"),
        body("Hi", one[1:], "More", two, "End"),
    ]:
        assert "different conversation" in (await post(api, changed))["error"]["message"]
    assert (len(api.requests), len(api.refusals)) == (2, 6)


async def test_the_cache_is_found_only_twenty_blocks_back(api):
    api.script = lambda body: say("Hi.")
    long = say("x" * 3000)

    written = (await post(api, body([long | MARKER])))["usage"]["cache_creation_input_tokens"]
    near = await post(api, body([long, *[say("a")] * 18, say("a") | MARKER]))
    far = await post(api, body([long, *[say("b")] * 19, say("b") | MARKER]))

    assert written == pytest.approx(1000, abs=25)
    assert near["usage"]["cache_read_input_tokens"] == written
    assert far["usage"]["cache_read_input_tokens"] == 0


async def test_the_window_counts_text_and_the_area_of_images(api):
    api.script, api.window = lambda body: say("Hi."), 1000
    assert "content" in await post(api, body([say("x" * 2000), image(300, 300)]))
    await post(api, body([image(1000, 1000)]))
    api.count = len
    await post(api, body("x" * 2000))
    assert [reason.split(":")[0] for reason in api.refusals] == ["prompt is too long"] * 2


async def test_faults_and_learning_leave_the_script_alone(api):
    api.script, api.faults = [say("Hi.")], [overloaded()]

    assert (await post(api, body("Hi")))["error"]["type"] == "overloaded_error"
    learned = await post(api, body("Digest", tools=[tool("commit_memory")]))
    assert (await post(api, body("Hi")))["content"] == [say("Hi.")]
    await post(api, body("One too many"))

    assert learned["content"][0]["input"] == {"outcome": "done", "facts": [], "sops": []}
    assert len(api.learning_requests) == 1
    assert api.refusals == ["the script has no turn for this request"]


async def test_an_error_in_a_script_fails_the_test():
    with pytest.raises(KeyError):
        async with AnthropicEmulator(lambda body: body["missing"]) as api:
            await post(api, body("Hi"))
