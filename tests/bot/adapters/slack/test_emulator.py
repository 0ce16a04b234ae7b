"""The other tests mean something only if the emulator refuses and notices what it should."""

import aiohttp
import pytest

from tests.emulators.slack import PUBLIC, rules


def markdown(*texts):
    return {"blocks": [{"type": "markdown", "text": text} for text in texts]}


@pytest.mark.parametrize(
    ("message", "error"),
    [
        ({"text": " "}, "no_text"),
        ({"text": "a", "markdown_text": "a"}, "markdown_text_conflict"),
        (markdown(""), "invalid_blocks"),
        (markdown("a" * 7000, "b" * 7000), "msg_blocks_too_long"),
        (markdown("# a\nb\n" * 26), "invalid_blocks"),
        ({"text": "a", "thread_ts": "1.000001"}, "thread_not_found"),
    ],
)
async def test_refusals(slack, message, error):
    headers = {"Authorization": f"Bearer {slack.bot_token}"}
    async with aiohttp.ClientSession(headers=headers) as http:
        answer = await http.post(slack.url + "chat.postMessage", json={"channel": PUBLIC} | message)
        assert await answer.json() == {"ok": False, "error": error}


async def test_every_wire_format(slack):
    message = {"channel": PUBLIC, "text": "a & b", "token": slack.bot_token}
    async with aiohttp.ClientSession() as http:
        for verb, where in [
            ("POST", "json"),
            ("POST", "data"),
            ("POST", "params"),
            ("GET", "params"),
        ]:
            await http.request(verb, slack.url + "chat.postMessage", **{where: message})
    assert [(sent.text, sent.unfurls) for sent in slack.sent] == [("a & b", True)] * 4


@pytest.mark.parametrize("text", ["<!channel>", "**<@U1>**", "hi @here", "[a](!everyone)"])
def test_pings_are_noticed(text):
    assert rules.pings(markdown(text)) and not rules.pings(markdown(f"`{text}`"))
