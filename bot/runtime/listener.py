"""The HTTP listener. Those who ask for the same address share it, each with their own routes."""

import asyncio
import errno
import os
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from functools import partial
from importlib import import_module
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from aiohttp import web

MOST_BYTES = 10 << 20
"""The largest body that a request may have."""
shares_ports = ContextVar("shares_ports", default=False)
"""Whether others who say so too may listen on the same port, and get some of its callers."""


class Route(NamedTuple):
    method: str
    path: str
    """Its `{variables}` reach the handler as keyword arguments, after the request."""
    handler: Callable[..., Awaitable["web.StreamResponse"]]


class _Listener:
    def __init__(self, host: str, port: int) -> None:
        self.sockets = _bound(host.strip("[]"), port)
        self.routes: dict[tuple[str, str], Route] = {}
        self.serving = asyncio.create_task(self._serve())

    async def _serve(self) -> None:
        # aiohttp's server is slow to import, so the first caller waits for that, and no poll does.
        loop, called = asyncio.get_running_loop(), asyncio.Event()
        for each in self.sockets:
            loop.add_reader(each, called.set)
        try:
            await called.wait()
        finally:
            for each in self.sockets:
                loop.remove_reader(each)
        await asyncio.to_thread(import_module, "aiohttp.web")
        from aiohttp import web

        app = web.Application(client_max_size=MOST_BYTES)
        app.router.add_route("*", "/{path:.*}", self._dispatch)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            for each in self.sockets:
                await web.SockSite(runner, each).start()
            await asyncio.Future()
        finally:
            await runner.cleanup()

    async def _dispatch(self, request: "web.Request") -> "web.StreamResponse":
        """Routes come and go, and an application's own are fixed once it runs."""
        from aiohttp import web

        router = web.UrlDispatcher()
        router.add_routes(web.route(*route) for route in self.routes.values())
        found = await router.resolve(request)
        return await found.handler(request, **found)


def _bound(host: str, port: int) -> list[socket.socket]:
    """A name such as localhost may have an address in each family, of which one must work."""
    found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    (address, family), *others = sorted({(each[4], each[0]) for each in found}, key=itemgetter(1))
    bind = partial(socket.create_server, reuse_port=shares_ports.get())
    sockets = [bind(address, family=family)]
    for address, family in others:
        with suppress(OSError):
            sockets.append(bind(address, family=family))
    return sockets


_listeners: dict[tuple[str, int], _Listener] = {}


@asynccontextmanager
async def serving(address: tuple[str, int], routes: Sequence[Route]) -> AsyncIterator[None]:
    """Serve these routes meanwhile. Raises OSError if the address or one of them is taken."""
    listener = _listeners[address] = _listeners.get(address) or _Listener(*address)
    added = {(route.method, route.path): route for route in routes}
    if added.keys() & listener.routes.keys():
        raise OSError(errno.EADDRINUSE, os.strerror(errno.EADDRINUSE))
    listener.routes |= added
    try:
        yield
    finally:
        listener.routes = {key: each for key, each in listener.routes.items() if key not in added}
        if not listener.routes:
            del _listeners[address]
            listener.serving.cancel()
            try:
                await asyncio.wait([listener.serving])
            finally:
                for each in listener.sockets:
                    each.close()
