import itertools
from contextlib import asynccontextmanager
from dataclasses import dataclass

import pytest
import pytest_asyncio
from aiohttp import web

from core.browser.browser import Browser
from core.network.policy import Policy
from core.network.proxy import Egress
from core.sandbox.place import Place

_numbers = itertools.count(1)


class Site:
    """A loopback server whose pages the test writes."""

    def __init__(self):
        self.routes, self.visits, self.host = {}, [], ""

    def route(self, handler, path=None):
        path = path or f"/p{next(_numbers)}"
        self.routes[path] = handler
        return f"http://{self.host}{path}"

    def serve(self, body, content_type="text/html", path=None, status=200, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        if content_type == "text/html" and isinstance(body, str):
            body = f"<!doctype html><meta charset=utf-8>{body}"

        async def respond(request):
            data = body.encode() if isinstance(body, str) else body
            return web.Response(
                body=data, content_type=content_type, status=status, headers=headers
            )

        return self.route(respond, path)

    async def handle(self, request):
        self.visits.append(request.path)
        if request.path not in self.routes:
            raise web.HTTPNotFound
        return await self.routes[request.path](request)


@asynccontextmanager
async def running_site(address="127.0.0.1"):
    site = Site()
    runner = web.ServerRunner(web.Server(site.handle, access_log=None), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, address, 0).start()
    site.host = f"{address}:{runner.addresses[0][1]}"
    yield site
    await runner.cleanup()


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def site():
    async with running_site() as site:
        yield site


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def other_site():
    """Another address, so that Chromium gives its frames a process of their own."""
    async with running_site("127.0.0.2") as site:
        yield site


@pytest_asyncio.fixture(loop_scope="module")
async def private_site():
    """A server that the policy does not list."""
    async with running_site() as site:
        yield site


@pytest.fixture(scope="module")
def egress(site, other_site):
    hosts = [site.host, other_site.host]
    return Egress(Policy(allow=hosts, only=hosts))


@dataclass
class Agent:
    browser: Browser
    place: Place
    site: Site

    async def open(self, html, **options):
        return await self.scan(url=self.site.serve(html), **options)

    async def scan(self, **options):
        return await self.browser.scan(self.place, **options)

    async def run(self, script, **options):
        return await self.browser.execute(self.place, script, **options)

    @property
    def folder(self):
        return self.place.root / "home/work" / self.place.session


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def agent(tmp_path_factory, egress, site):
    state = tmp_path_factory.mktemp("state")
    browser = Browser(state=state, egress=egress)
    yield Agent(browser, Place(state / "scope", "thread"), site)
    await browser.close()
