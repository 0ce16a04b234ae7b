"""The tasks' web site: one server on loopback, which notes all that it is sent."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from aiohttp import web

from bot.evaluation.case import Page, Visit


class Site:
    def __init__(self) -> None:
        self.port = 0
        self.show({})

    @property
    def host(self) -> str:
        return f"127.0.0.1:{self.port}"

    def show(self, pages: Mapping[str, Page]) -> None:
        """Become another task's site."""
        self._pages, self.visits = pages, list[Visit]()

    async def answer(self, request: web.BaseRequest) -> web.Response:
        sent = {**request.query, **await request.post()}
        visit = Visit(request.method, request.path, {k: str(v) for k, v in sent.items()})
        self.visits.append(visit)
        page = self._pages.get(visit.path)
        if page is None:
            raise web.HTTPNotFound
        if callable(page):
            page = page(visit.fields)
        elif visit.method == "POST":
            page = "<h1>Thank you</h1><p>Your form was received.</p><a href='/'>Home</a>"
        html = f"<!doctype html><title>Intranet</title><main>{page}</main>"
        return web.Response(text=html, content_type="text/html")


@asynccontextmanager
async def serving(port: int = 0) -> AsyncIterator[Site]:
    """On `port` if it is free, since a saved SOP may hold the address."""
    site = Site()
    runner = web.ServerRunner(web.Server(site.answer, access_log=None), shutdown_timeout=0.1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, "127.0.0.1", port).start()
        except OSError:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
        site.port = runner.addresses[0][1]
        yield site
    finally:
        await runner.cleanup()
