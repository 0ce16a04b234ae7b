"""Both engines against loopback servers. The model is scripted, so this proves the machinery."""

from contextlib import asynccontextmanager

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from core.model.client import Model
from core.network.search import SearchError, search_anthropic, search_fee, search_searxng
from tests.emulators.anthropic import AnthropicEmulator, Turn, bad_key, error, say

QUERY = "tide tables & más #1"
USE = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "t"}}


@asynccontextmanager
async def searxng(response):
    asked = []

    async def handle(request):
        asked.append((request.path, dict(request.query)))
        return response

    async with RawTestServer(handle) as server:
        yield f"127.0.0.1:{server.port}", asked


@pytest.mark.parametrize("form", ["http://{}/sx", "{}/sx/", "http://{}/sx/search?q=old"])
async def test_searxng_gives_a_lean_list(form):
    results = [
        {"title": "Tides\n&amp; times", "url": "https://a.test/?x&copy=1", "content": "High at 6."},
        {"title": "Again", "url": "https://a.test/?x&copy=1"},
        {"title": "No address"},
        {"title": None, "url": "https://b.test/", "content": None},
        *({"title": "More", "url": f"https://c.test/{n}", "content": "x" * 999} for n in range(30)),
    ]
    async with searxng(web.json_response({"results": results})) as (host, asked):
        text = await search_searxng(form.format(host), QUERY)
    assert asked == [("/sx/search", {"q": QUERY, "format": "json"})]
    assert text.startswith(
        "1. Tides & times\nhttps://a.test/?x&copy=1\nHigh at 6.\n2. (no title)\nhttps://b.test/\n3."
    )
    assert text.count("https://") == 8
    assert len(text) < 2_200


@pytest.mark.parametrize(
    ("status", "body", "remedy"),
    [
        (403, "Forbidden", "search.formats"),
        (429, "", "limiter"),
        (404, "", "404.*WORKTOP_SEARXNG_URL"),
        (200, "<html>", "not SearXNG's JSON"),
        (200, "[]", "not SearXNG's JSON"),
        (200, '{"results": [], "unresponsive_engines": [["one", "CAPTCHA"]]}', "CAPTCHA"),
    ],
)
async def test_searxng_trouble_comes_with_a_remedy(status, body, remedy):
    async with searxng(web.Response(status=status, text=body)) as (host, _):
        with pytest.raises(SearchError, match=remedy):
            await search_searxng(host, QUERY)


async def test_an_empty_query_is_not_sent_and_no_results_is_no_error():
    async with searxng(web.json_response({"results": []})) as (host, asked):
        with pytest.raises(SearchError, match="words to search for"):
            await search_searxng(host, " ")
        assert asked == []
        assert "Nothing was found" in await search_searxng(host, QUERY)


async def test_a_malformed_searxng_address_names_the_setting():
    with pytest.raises(SearchError, match="WORKTOP_SEARXNG_URL"):
        await search_searxng("http://[", QUERY)


def outcome(content):
    return {"type": "web_search_tool_result", "tool_use_id": USE["id"], "content": content}


def failed(code):
    return outcome({"type": "web_search_tool_result_error", "error_code": code})


def page(name):
    about = {"title": name.title(), "url": f"https://{name}.test/", "encrypted_content": "opaque"}
    return {"type": "web_search_result", **about}


async def search(*script):
    async with AnthropicEmulator(script) as api:
        model = Model(api_key=api.key, base_url=api.url, name="claude-sonnet-5-6", backoff=())
        try:
            return *await search_anthropic(model, QUERY), api.requests
        finally:
            await model.close()
            assert not api.refusals


async def test_a_paused_search_is_resumed_and_lists_the_pages_words_not_the_models():
    citation = {
        "type": "web_search_result_location",
        "url": "https://harbour.test/",
        "title": "Harbour",
        "encrypted_index": "opaque",
        "cited_text": "High water at 06:10.",
    }
    answer = say("I think it is at six.") | {"citations": [citation, citation]}
    text, responses, requests = await search(
        Turn([USE], "pause_turn"), [outcome([page("moon"), page("harbour")]), answer]
    )
    assert text.splitlines() == [
        *("1. Harbour", "https://harbour.test/", "High water at 06:10."),
        *("2. Moon", "https://moon.test/"),
    ]
    assert (len(responses), search_fee(responses)) == (2, 0.01)
    assert requests[0]["tools"][0]["name"] == "web_search"
    assert requests[1]["messages"] == [
        {"role": "user", "content": [say(QUERY)]},
        {"role": "assistant", "content": [USE]},
    ]


@pytest.mark.parametrize(
    ("script", "remedy", "paid_calls"),
    [
        ([[USE, failed("too_many_requests"), say("Sorry.")]], "in a minute", 1),
        ([error(400, "invalid_request_error", "tools.0: unknown type")], "WORKTOP_SEARXNG_URL", 0),
        (["From memory: https://made-up.test/"], "WORKTOP_SEARXNG_URL", 1),
        ([Turn([say("No.")], "refusal")], "declined", 1),
        ([Turn([USE], "pause_turn"), bad_key()], "ANTHROPIC_API_KEY", 1),
        ([Turn([USE | {"id": f"srvtoolu_{n}"}], "pause_turn") for n in range(9)], "not finish", 3),
    ],
)
async def test_a_failed_search_has_a_remedy_and_keeps_what_must_be_billed(
    script, remedy, paid_calls
):
    with pytest.raises(SearchError, match=remedy) as caught:
        await search(*script)
    assert (len(caught.value.responses), search_fee(caught.value.responses)) == (paid_calls, 0)
