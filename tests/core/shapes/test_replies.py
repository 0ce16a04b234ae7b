"""What the sandbox sees of a script's requests. Real clients fetch from a loopback server."""

import asyncio
import base64
import gzip
import io
import json
import ssl
import subprocess
from textwrap import dedent

import pytest
from aiohttp import web

from core.files.outline import REPLIES, SCAN, UNREAD
from core.files.parsers.outline.formats import outline
from core.files.parsers.outline.source import Source
from core.sandbox.inside.replies import key_of
from core.sandbox.place import Place
from core.sandbox.run import Sandbox, Script
from core.shapes.differences import differences
from core.shapes.web import WebReads
from memory.records.shapes import UNEXAMINED, Shape

TABLE = "<table><tr><th>item<th>held<tr><td>Bolt<td>19</table>"
GET = "import requests\nfor path in {!r}: requests.get('http://site.test' + path)"


@pytest.fixture
async def fetch(tmp_path):
    """Runs a script, and gives its output and the shape under each key."""
    pages, key, certificate = {}, tmp_path / "key.pem", tmp_path / "site.pem"

    async def answer(request):
        page = pages[request.rel_url.raw_path_qs]
        if callable(page):
            return await page(request)
        if isinstance(page, str):
            return web.Response(text=page, content_type="text/html")
        return web.json_response(page)

    runner = web.ServerRunner(web.Server(answer), shutdown_timeout=0.01)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()

    async def pipe(reader, writer):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
        writer.close()

    async def proxy(reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        tunnel = head.startswith(b"CONNECT")
        theirs, ours = await asyncio.open_connection(*runner.addresses[tunnel])
        (writer if tunnel else ours).write(b"HTTP/1.1 200 OK\r\n\r\n" if tunnel else head)
        try:
            await asyncio.gather(pipe(reader, ours), pipe(theirs, writer))
        finally:
            ours.close()

    async def fetch(text, served, tls=False):
        pages.update(served)
        reads, place, env = WebReads(), Place(tmp_path / "scope", "first"), {}
        if tls:
            make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
            names = "-subj /CN=site.test -addext subjectAltName=DNS:site.test"
            command = [*f"{make} {names}".split(), "-keyout", key, "-out", certificate]
            await asyncio.to_thread(subprocess.run, command, check=True, capture_output=True)
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            context.load_cert_chain(certificate, key)
            await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=context).start()
            text = f"open('/tmp/ca.pem', 'w').write({certificate.read_text()!r})\n{text}"
            env = dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"), "/tmp/ca.pem")

        async def agent(argv, stdin):
            reads.add(argv[1:])
            return 0, ""

        script = Script(dedent(text))
        ran = await Sandbox().run(place, script, timeout=60, env=env, proxy=proxy, agent=agent)
        assert ran.ok, ran.output
        return ran.output, {key: shape(REPLIES, data, text) for key, data in reads.replies()}

    yield fetch
    await runner.cleanup()


def shape(name, text, script=""):
    return outline(Source(name, io.BytesIO(text.encode()), 1e18, script)).shape


async def packed(request):
    headers = {"Content-Encoding": "gzip", "Content-Type": "text/csv"}
    await (response := web.StreamResponse(headers=headers)).prepare(request)
    await response.write(gzip.compress(b"item,held\nBolt,19\n"))
    return response


async def test_each_client_is_seen_over_https(fetch):
    script = """import asyncio, httpx, pandas, requests, urllib.request
print(urllib.request.urlopen("https://site.test/urllib").read().decode()[:7])
print(requests.get("https://site.test/requests").text.split()[1])
print(httpx.get("https://site.test/httpx").text.split()[1])
print(asyncio.run(httpx.AsyncClient().get("https://site.test/async")).text[:7])
print(pandas.read_csv("https://site.test/pandas").held.sum())
requests.post("https://site.test/posted")"""
    served = dict.fromkeys(["/requests", "/httpx", "/pandas", "/posted"], packed)
    output, shapes = await fetch(script, served | {"/urllib": TABLE, "/async": TABLE}, tls=True)
    assert output.split() == ["<table>", "Bolt,19", "Bolt,19", "<table>", "19"]
    assert {key: [c.name for c in each.tables[0].columns] for key, each in shapes.items()} == {
        f"site.test/{client}?": ["item", "held"]
        for client in ("urllib", "requests", "httpx", "async", "pandas")
    }


async def test_a_stream_is_not_waited_for_and_a_large_reply_arrives_whole(fetch):
    async def endless(request):
        await (response := web.StreamResponse()).prepare(request)
        await response.write(b"first\n")
        await asyncio.Future()

    script = """import urllib.request as u
print(u.urlopen("http://site.test/endless").readline(), len(u.urlopen("http://site.test/big").read()))"""
    output, shapes = await fetch(script, {"/endless": endless, "/big": ["x" * 6_000_000]})
    assert output == "b'first\\n' 6000004\n"
    assert [each.kind for each in shapes.values()] == [UNREAD, UNEXAMINED]


async def test_a_run_that_fetches_nothing_loads_none_of_it(fetch):
    script = "import sys; print({'_worktop_replies', 'http.client'} & set(sys.modules))"
    assert await fetch(script, {}) == ("set()\n", {})


async def test_what_pip_fetches_is_no_input(fetch):
    script = """import subprocess
subprocess.run("pip index versions bolt -i http://site.test --trusted-host site.test".split())"""
    output, shapes = await fetch(script, {"/bolt/": "<a href='bolt-7-py3-none-any.whl'></a>"})
    assert "bolt (7)" in output and not shapes


async def test_a_next_page_counts_only_if_the_run_did_not_go_there(fetch):
    async def linked(request):
        return web.json_response([{"id": 1}], headers={"Link": '</header?page=2>; rel="next"'})

    left = {
        "/words": TABLE + "<a href='/words/2'><b>Next</b> ›</a>",
        "/rel": "<head><link rel=next href='?page=2'></head><ul><li>Bolt</ul>",
        "/numbers": TABLE + "<a href='?page=1'>1</a> <a href='?page=2'>2</a>",
        "/address": {"items": [1], "links": {"next": "/address?page=2"}},
        "/cursor": {"items": [1], "nextPageToken": "abc"},
        "/header": linked,
    }
    done = {
        "/plain": TABLE + "<a href='#'>Next</a> <a href='/news'>Next steps</a><a href='/i/2'>2</a>",
        "/records": [{"next": "Tuesday"}],
        "/turned": TABLE + "<a href='?page=2'>Next</a>",
        "/turned?size=50&page=2": TABLE + "<a href='?page=1'>1</a>",
        **{f"/long?from={n}": {"items": [n], "has_more": n < 29} for n in range(30)},
    }
    _, shapes = await fetch(GET.format([*left, *done]), left | done)
    assert len(shapes) == 10
    assert [key for key in shapes if shapes[key].more] == [f"site.test{path}?" for path in left]


async def test_records_that_are_fetched_one_by_one_make_one_shape(fetch):
    async def shape_of(*records):
        served = {f"/order/{n}": record for n, record in enumerate(records)}
        script = GET.format(list(served)) + "\nkeys = 'total', 'gift'"
        return (await fetch(script, served))[1]["site.test/order/*?"]

    old = await shape_of({"total": 1, "gift": True}, {"total": 2})
    assert differences("It", old, await shape_of({"total": 3}, {"total": 4})) == []
    assert differences("It", old, await shape_of({"sum": 3})) == ['It lacks the key ".total".']


@pytest.mark.parametrize(
    ("name", "link"), [(SCAN, "[4: Next page](/2)"), ("a.html", "<p><a href=/2>Next page</a>")]
)
def test_a_scanned_or_saved_page_leads_on_unless_the_script_speaks_of_that(name, link):
    assert shape(name, link, "next(rows)").more and not shape(name, link, "click('Next')").more
    assert outline(Source(name, io.BytesIO(link.encode()), 1e18, "")).next_page == "/2"


@pytest.mark.parametrize(
    ("head", "body", "quoted"),
    [
        ("Content-Type: text/html", "<p><a href='?page=2&amp;n=5'>Next</a>", "?page=2&n=5"),
        ('Link: </b?page=2>; rel="next"', "[1]", "/b?page=2"),
        ("Server: any", '{"items": [1], "links": {"next": "/c/2"}}', "/c/2"),
        ("Server: any", '{"items": [1], "nextPageToken": "abc"}', 'nextPageToken: "abc"'),
    ],
)
def test_the_way_to_a_next_page_is_told_but_is_no_part_of_the_shape(head, body, quoted):
    reply = base64.b64encode(f"HTTP/1.1 200 OK\r\n{head}\r\n\r\n{body}".encode()).decode()
    text = "[]\n" + json.dumps(["http://site.test/a", reply, False, True])
    found = outline(Source(REPLIES, io.BytesIO(text.encode()), 1e18, ""))
    assert found.next_page == quoted and quoted not in repr(found.shape)


def test_a_key_leaves_out_what_varies():
    key = key_of("https://ann:pw@shop.test:8443/sales/2026-05/?view=net&token=a1b2&page=3#top")
    assert key == "shop.test/sales/*?view=net"


def test_a_script_cannot_make_the_bot_hold_more_than_the_bound():
    reads = WebReads()
    for n in range(100):
        reads.add([json.dumps(["x" * 100_000]), f"key {n % 30}", "x" * 300_000])
    texts = [text for _, text in reads.replies()]
    assert len(texts) == 20 and sum(text.count("\n") for text in texts) < 40


@pytest.mark.parametrize(
    ("link", "quoted"),
    [
        ("/posts?page=2&api_key=0123456789abcdef", "/posts?page=2&api_key=…"),
        ("/posts?sig=ab/cd+ef==&page=2", "/posts?sig=…&page=2"),
        ("https://ann:hunter2@api.test/2", "https://…@api.test/2"),
        ("/s/EAAGm0PX4ZCpsBAmadeUpToken/2", "/s/…/2"),
        ('nextPageToken: "abc"', "nextPageToken: …"),
        ("has_more: true", "has_more: true"),
        ("/reports/quarterly-sales-2026/2", "/reports/quarterly-sales-2026/2"),
    ],
)
def test_what_may_be_a_token_in_the_link_to_a_next_page_is_not_quoted(link, quoted):
    [warning] = differences("The reply", Shape("JSON"), Shape("JSON", more=True), link)
    assert warning.endswith(f': "{quoted}".')
