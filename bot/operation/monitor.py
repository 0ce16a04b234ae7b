"""The health route and the Prometheus metrics."""

import asyncio
import logging
import socket
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from core.workspace import DATABASE
from memory.census import Census

if TYPE_CHECKING:
    from aiohttp import web
    from prometheus_client import Metric

    from bot.service import Service

log = logging.getLogger(__name__)

DEAF_SECONDS = 60
"""An idle Telegram answers a poll every 25 s, so one lost poll is not yet deafness."""
STARTING_SECONDS = 15
_COUNTED = {
    "tasks": ("gauge", "Tasks that are open.", "state", "queued running parked"),
    "tasks_ended": ("counter", "Tasks that have ended.", "outcome", "done failed refused stopped"),
    "queue_depth": ("gauge", "What waits to be dealt with.", "queue", "inbox outbox learning"),
    "model_calls": ("counter", "Model calls that were answered.", "purpose", ""),
    "tokens": ("counter", "Tokens of those calls.", "kind", "input output cache_read cache_write"),
    "workspaces": ("gauge", "Workspaces' databases.", "state", "readable unreadable"),
}
"""Each metric's type, help, label, and the label's values where they are fixed."""


@asynccontextmanager
async def monitoring(service: "Service", host: str, port: int) -> AsyncIterator[None]:
    """Serve /health and /metrics meanwhile."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host.strip("[]"), port), family=family)
    except OSError as error:
        remedy = "Set WORKTOP_MONITOR to a free host:port, or to off."
        log.warning("There is no /health or /metrics: %s. %s", error.strerror, remedy)
        listener = None
    if listener is None:
        yield
        return
    with listener:
        serving = asyncio.create_task(_Monitor(service).serve(listener))
        try:
            yield
        finally:
            serving.cancel()
            await asyncio.wait([serving])


class _Monitor:
    def __init__(self, service: "Service") -> None:
        self._service, self._began = service, time.monotonic()
        self._census, self._counting = Census(), asyncio.Lock()

    async def serve(self, listener: socket.socket) -> None:
        # aiohttp is slow to import, so the first caller waits for that, and no poll does.
        loop, called = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(listener, called.set)
        try:
            await called.wait()
        finally:
            loop.remove_reader(listener)
        await asyncio.to_thread(import_module, "aiohttp.web")
        from aiohttp import web

        app = web.Application()
        app.add_routes([web.get(path, self._health) for path in ("/health", "/healthz")])
        app.add_routes([web.get("/metrics", self._metrics)])
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            await asyncio.Future()
        finally:
            await runner.cleanup()

    def _hearing(self) -> Iterator[tuple[str, float, bool]]:
        """Each platform, the seconds that it has been silent, and whether that is still normal."""
        heard = self._service.last_heard
        for platform in self._service.adapters:
            silence = time.monotonic() - heard.get(platform, self._began)
            allowed = DEAF_SECONDS if platform in heard else STARTING_SECONDS
            yield platform, round(silence, 1), silence < allowed

    async def _health(self, _: "web.Request") -> "web.Response":
        from aiohttp import web

        platforms = {name: {"ok": ok, "silent_seconds": s} for name, s, ok in self._hearing()}
        healthy = all(platform["ok"] for platform in platforms.values())
        body = {"status": "ok" if healthy else "deaf", "platforms": platforms}
        return web.json_response(body, status=200 if healthy else 503)

    async def _metrics(self, _: "web.Request") -> "web.Response":
        from aiohttp import web

        async with self._counting:
            text = await asyncio.to_thread(self._exposition)
        return web.Response(body=text, headers={"Content-Type": "text/plain; version=0.0.4"})

    def _exposition(self) -> bytes:
        from prometheus_client import generate_latest

        return generate_latest(self)

    def collect(self) -> Iterator["Metric"]:
        from prometheus_client import PROCESS_COLLECTOR
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

        counts = self._census.take(self._service.settings.home.glob(f"workspaces/*/{DATABASE}"))
        for name, (kind, about, label, values) in _COUNTED.items():
            family = GaugeMetricFamily if kind == "gauge" else CounterMetricFamily
            metric = family(f"worktop_{name}", about, labels=[label])
            for value in values.split() or [value for of, value in counts if of == name]:
                metric.add_metric([value], counts[name.removesuffix("_ended"), value])
            yield metric
        spend = counts["spend_dollars", ""]
        yield CounterMetricFamily("worktop_spend_dollars", "For models of known price.", spend)
        about = "Seconds since the platform last answered."
        heard = GaugeMetricFamily("worktop_last_heard_seconds", about, labels=["platform"])
        for platform, silence, _ in self._hearing():
            heard.add_metric([platform], silence)
        yield heard
        yield from PROCESS_COLLECTOR.collect()
