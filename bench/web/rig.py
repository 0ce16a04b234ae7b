"""A browser that can reach one loopback server, and nothing else."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web

from core.browser.browser import Browser
from core.network.policy import Policy
from core.network.proxy import Egress
from core.sandbox.place import Place


@asynccontextmanager
async def rig(app: web.Application) -> AsyncIterator[tuple[Browser, Place, str]]:
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    host = f"127.0.0.1:{runner.addresses[0][1]}"
    with tempfile.TemporaryDirectory() as folder:
        browser = Browser(state=Path(folder), egress=Egress(Policy(allow=[host], only=[host])))
        try:
            yield browser, Place(Path(folder, "scope"), "bench"), f"http://{host}"
        finally:
            await browser.close()
            await runner.cleanup()
