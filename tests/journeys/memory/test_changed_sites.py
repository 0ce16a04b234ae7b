"""A replay says so when a reply that its script keeps in memory has another shape."""

import pytest
from aiohttp import web

from tests.journeys.memory.test_changed_shapes import run_on, teach

STOCK = "<table><tr><th>item<th>held<tr><td>Bolt<td>19<tr><td>Nut<td>23</table>"
GET = "import sys, requests; print(len(requests.get(sys.argv[1]).text))"


@pytest.fixture
async def site(on_slack):
    """Each path's page, as a dict that a test changes, with the site's own address under ''."""
    pages = {}

    async def answer(request):
        found = request.path in pages
        page = pages.get(request.path, "Gone")
        return web.Response(text=page, content_type="text/html", status=200 if found else 404)

    runner = web.ServerRunner(web.Server(answer), shutdown_timeout=0.01)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    host = f"127.0.0.1:{runner.addresses[0][1]}"
    pages[""] = f"http://{host}"
    await on_slack.start(allow_hosts=host, only_hosts=host)
    yield pages
    await runner.cleanup()


async def test_a_page_in_memory_is_compared_and_none_of_it_is_stored(on_slack, site):
    async def said(path, page):
        site.update({path: page} if page else {})
        return await run_on(on_slack, None, site[""] + path)

    site["/annual/2026-05"] = STOCK
    await teach(on_slack, GET, [site[""] + "/annual/2026-05"])
    assert "⚠️" not in await said("/annual/2026-06", STOCK.replace("19", "7"))
    assert '"boxes" in place of' in await said("/annual/2026-07", STOCK.replace("held", "boxes"))
    split = await said("/other", STOCK + "<a href='/other/2'>Next page</a>")
    assert 'leads to a next page, which this run did not fetch: "/other/2".' in split
    assert "is an error reply, and was a web page" in await said("/annual/2026-08", None)
    stored = "".join(on_slack.store().shapes._db.column("SELECT inputs FROM sop_shapes"))
    assert "held" in stored and "Bolt" not in stored and "annual" not in stored
