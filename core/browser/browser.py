"""The agent's browser. Playwright is imported, and Chromium started, on first use."""

import asyncio
import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from core.browser import process
from core.browser.errors import BrowserError
from core.browser.layout import Mask
from core.network.proxy import Egress
from core.sandbox.place import Place

if TYPE_CHECKING:
    from core.browser.pool import Pool

__all__ = ["Browser", "BrowserError", "Outcome"]

LEAST_LIMIT = 1000


@dataclass(frozen=True)
class Outcome:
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
        self._pool: Pool | None = None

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
    ) -> str:
        """The page as text, in at most `limit` characters."""
        pool = await self._loaded()
        from core.browser import calls
        from core.browser.tab import web_address

        address = web_address(url) if url and url.strip() else None
        async with pool.use(place) as session:
            text = await calls.scan(
                session,
                self._egress,
                url=address,
                tab=tab or None,
                text_only=text_only,
                keyword=(keyword or "").strip(),
                page=max(page, 1),
                limit=max(limit, LEAST_LIMIT),
                mask=mask,
            )
        return _well_formed(text)

    async def execute(
        self,
        place: Place,
        script: str,
        *,
        tab: int | None = None,
        args: Sequence[str] = (),
        timeout: float = 60,
        mask: Mask = str,
    ) -> Outcome:
        """Run JavaScript in the page. If it throws, the error also says what changed.

        `mask` applies to the changes and errors, which are cut short. The value is left whole.
        """
        pool = await self._loaded()
        from core.browser import calls

        async with pool.use(place) as session:
            value, changes = await calls.execute(
                session,
                self._egress,
                script,
                tab=tab or None,
                args=args,
                timeout=timeout,
                scratch=pool.scratch,
                mask=mask,
            )
        return Outcome(_well_formed(value), _well_formed(changes))

    def reap(self) -> None:
        """End any Chromium that a dead process left behind."""
        process.reap(self._records)

    async def check(self) -> str | None:
        """What is wrong with the browser and how to mend it, if anything is."""
        try:
            chromium = await (await self._loaded()).start()
        except BrowserError as error:
            return str(error)
        if chromium.sandboxed:
            return None
        return (
            "Chromium works, but without its own sandbox. To turn that on, allow unprivileged "
            "user namespaces or install the chromium-sandbox package."
        )

    async def close(self) -> None:
        if self._pool:
            await self._pool.close()

    async def _loaded(self) -> "Pool":
        if not self._pool:
            # Playwright takes a while to import, which must not hold up the event loop.
            await asyncio.to_thread(importlib.import_module, "core.browser.calls")
        from core.browser.pool import Pool

        self._pool = self._pool or Pool(self._records, self._egress, *self._settings)
        return self._pool


def _well_formed(text: str) -> str:
    """JavaScript can cut a character in half, and such a string cannot be saved or sent."""
    return text.encode(errors="replace").decode()
