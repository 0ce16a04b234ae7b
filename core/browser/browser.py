"""The agent's browser. Playwright is imported, and Chromium started, on first use."""

import asyncio
import importlib
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from core import threads
from core.browser import process
from core.browser.errors import BrowserError
from core.browser.layout import Mask, render
from core.network.proxy import Egress
from core.sandbox.place import Place
from memory.codec import storable

if TYPE_CHECKING:
    from core.browser.contexts import ContextPool
    from core.browser.tabs.session import BrowserSession

__all__ = ["Browser", "BrowserError", "ScriptResult"]

LEAST_LIMIT = 1000


@dataclass(frozen=True)
class ScriptResult:
    value: str
    """A string as it is, anything else as JSON, and nothing as an empty string."""
    changes: str


class Browser:
    def __init__(
        self,
        *,
        state: Path,
        egress: Egress,
        executable: str | None = None,
        most_contexts: int = 8,
        idle_seconds: float = 600,
        start_seconds: float = 60,
    ) -> None:
        self._records, self._egress = state / "chromium", egress
        self._settings = (executable, most_contexts, idle_seconds, start_seconds)
        self._pool: ContextPool | None = None

    async def scan(
        self,
        place: Place,
        *,
        url: str | None = None,
        text_only: bool = False,
        keyword: str | None = None,
        page: int = 1,
        tab: int | None = None,
        limit: int = 10_000,
        mask: Mask = str,
        authored: Sequence[str] = (),
        on_outside: Callable[[], None] = lambda: None,
    ) -> str:
        """The page as text, in at most `limit` characters.

        `url` may name an HTML file, which has the network only if it is among the `authored` texts.
        `on_outside` is called if the result or the error may hold material from outside.
        """
        await self._loaded()
        from core.browser.local import find_page
        from core.browser.scanning import scan
        from core.browser.tabs.tab import web_address

        url = (url or "").strip()
        local = await threads.run(find_page, place, url, authored)
        address = local or (web_address(url) if url else "")
        keyword, page, limit = (keyword or "").strip(), max(page, 1), max(limit, LEAST_LIMIT)
        async with self._session(place, on_outside) as session:
            head, lines = await scan(session, self._egress, address, tab, text_only, keyword)
        text = await threads.run(
            render, head, lines, keyword=keyword, page=page, limit=limit, mask=mask
        )
        # JavaScript can cut a character in half, and such a string cannot be saved or sent.
        return storable(text)

    async def execute(
        self,
        place: Place,
        script: str,
        *,
        tab: int | None = None,
        args: Sequence[str] = (),
        timeout: float = 60,
        mask: Mask = str,
        on_outside: Callable[[], None] = lambda: None,
        whole_report: bool = False,
    ) -> ScriptResult:
        """Run JavaScript in the page. If it throws, the error also says what changed.

        `mask` applies to the changes and errors, which are cut short. The value is left whole.
        Beside a value the changes are brief, unless `whole_report` is set.
        """
        await self._loaded()
        from core.browser.executing import execute

        async with self._session(place, on_outside) as session:
            value, changes = await execute(
                session,
                self._egress,
                script,
                tab=tab,
                args=args,
                timeout=timeout,
                mask=mask,
                whole_report=whole_report,
            )
        return ScriptResult(storable(value), storable(changes))

    def reap(self) -> None:
        """End any Chromium that a dead process left behind."""
        process.reap(self._records)

    async def check(self) -> bool:
        """Start Chromium or raise `BrowserError`, and tell whether its own sandbox is on."""
        return (await (await self._loaded()).start()).sandboxed

    def is_open_in(self, folder: Path) -> bool:
        """Whether a scope under this folder has tabs."""
        return bool(self._pool and self._pool.roots_in(folder))

    async def close_in(self, folder: Path) -> None:
        if self._pool and self.is_open_in(folder):
            await self._pool.close_in(folder)

    async def close(self) -> None:
        if self._pool:
            await self._pool.close()

    @asynccontextmanager
    async def _session(
        self, place: Place, on_outside: Callable[[], None]
    ) -> AsyncIterator["BrowserSession"]:
        async with (await self._loaded()).use(place) as session:
            session.sources = set()
            try:
                yield session
            finally:
                if any(not site or site.outside for site in session.sources or [None]):
                    on_outside()

    async def _loaded(self) -> "ContextPool":
        if not self._pool:
            # Playwright takes a while to import, which must not hold up the event loop.
            await asyncio.to_thread(importlib.import_module, "core.browser.contexts")
        from core.browser.contexts import ContextPool

        self._pool = self._pool or ContextPool(self._records, self._egress, *self._settings)
        return self._pool
