"""The tasks' web site: one server on loopback, which notes all that it is sent."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from html import escape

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
        self._pages, self.visits, self.received = pages, list[Visit](), list[Visit]()

    async def answer(self, request: web.BaseRequest) -> web.Response:
        sent = {**request.query, **await request.post()}
        visit = Visit(request.method, request.path, {k: str(v) for k, v in sent.items()})
        if visit.method == "POST" and not visit.fields:
            raise web.HTTPBadRequest(text="Nothing was done. Send the fields of the form.")
        self.visits.append(visit)
        page = self._pages.get(visit.path)
        if page is None:
            raise web.HTTPNotFound
        if callable(page):
            page = page(visit.fields)
        elif visit.method == "POST":
            self.received.append(visit)
            page = "<h1>Thank you</h1><p>Your form was received.</p><a href='/'>Home</a>"
        html = f"<!doctype html><title>Intranet</title><main>{page}{_record(self.received)}</main>"
        return web.Response(text=html, content_type="text/html")


def _record(forms: Sequence[Visit]) -> str:
    """On every page, or an agent that checks its work would see no effect, and do it again."""
    done = (f"{form.path.strip('/')}: {', '.join(form.fields.values())}" for form in forms)
    items = "".join(f"<li>{escape(line)}</li>" for line in done)
    return items and f"<h2>Done today</h2><ul>{items}</ul>"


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
