"""The other tests mean something only if the emulator refuses what Telegram refuses."""

import aiohttp
import pytest

from tests.emulators.telegram import rules


def span(kind, offset, length, **more):
    return {"type": kind, "offset": offset, "length": length, **more}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"text": " \n"}, "empty"),
        ({"text": "😀" * 2049}, "too long"),
        ({"chat_id": 5}, "chat not found"),
        ({"message_thread_id": 1}, "thread not found"),
        ({"reply_parameters": {"message_id": 9}}, "replied not found"),
        ({"entities": [span("bold", 1, 2)]}, "bad bold"),
        ({"entities": [span("bold", 2, 9)]}, "bad bold"),
        ({"entities": [span("bold", 2, 1)] * 101}, "TOO_LONG"),
        ({"entities": [span("bold", 0, 4), span("italic", 3, 2)]}, "overlaps"),
        ({"entities": [span("bold", 0, 4), span("code", 2, 1)]}, "overlaps"),
        ({"entities": [span("text_link", 2, 1, url="out.csv")]}, "Wrong HTTP URL"),
        (
            {"reply_markup": {"inline_keyboard": [[{"text": "a", "callback_data": "é" * 33}]]}},
            "DATA",
        ),
    ],
)
async def test_a_bad_message_is_refused(tg, change, reason):
    request = {"chat_id": tg.chat().id, "text": "😀abc"} | change
    async with aiohttp.request(
        "POST", f"{tg.url}/bot{tg.token}/sendMessage", json=request
    ) as reply:
        assert reply.status == 400
        assert reason in (await reply.json())["description"]
    assert not tg.sent()


def test_pings_are_found():
    link = span("text_link", 0, 3, url="tg://user?id=7")
    assert rules.pings("Ann @bob @carol", [link, span("code", 9, 6)]) == ["tg://user?id=7", "@bob"]
