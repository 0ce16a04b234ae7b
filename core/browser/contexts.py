"""Gives each scope a browser context in the shared Chromium, and closes the idle ones."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from playwright.async_api import BrowserContext, Error

from core.browser.chromium import Chromium, new_context
from core.browser.errors import BrowserError, breakdown
from core.browser.logins import Logins
from core.browser.tabs.session import BrowserSession
from core.network.proxy import Egress
from core.sandbox.place import Place

MOST_SESSIONS = 12
SAVE_SECONDS = 2.0

log = logging.getLogger(__name__)


@dataclass
class ScopeContext:
    context: BrowserContext
    logins: Logins
    proxy: AsyncExitStack
    refusals: deque[str]
    """The latest refusals by this scope's proxy."""
    sessions: dict[str, BrowserSession] = field(default_factory=dict)

    @property
    def busy(self) -> bool:
        return any(session.calls for session in self.sessions.values())

    async def save(self) -> None:
        try:
            await asyncio.wait_for(self.logins.save(self.context), 10)
        except (Error, TimeoutError):
            pass  # Chromium is gone, and the last save stands.
        except OSError as error:
            log.warning("The browser's logins could not be saved: %s", error)

    async def close(self) -> None:
        await self.save()
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(5):
                for session in self.sessions.values():
                    await session.close()
                await self.context.close()
        await self.proxy.aclose()


@dataclass
class ContextPool:
    records: Path
    egress: Egress
    executable: str | None
    most_contexts: int
    idle_seconds: float
    start_seconds: float
    chromium: Chromium | None = None
    _scopes: dict[Path, ScopeContext] = field(default_factory=dict)
    _lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    _freed: asyncio.Event = field(default_factory=asyncio.Event)
    _maintenance: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def use(self, place: Place) -> AsyncIterator[BrowserSession]:
        """Hold the place's session. Its calls run one at a time."""
        try:
            while not (found := await self._acquire(place)):
                await self._freed.wait()
            scope, session = found
            try:
                async with session.lock:
                    yield session
            finally:
                session.calls -= 1
                session.used_at = time.monotonic()
                self._freed.set()
                await scope.save()
        except Error as error:
            raise BrowserError(breakdown(error)) from None

    async def start(self) -> Chromium:
        async with self._lock:
            return await self._running()

    def roots_in(self, folder: Path) -> list[Path]:
        return [root for root in self._scopes if root.is_relative_to(folder)]

    async def close_in(self, folder: Path) -> None:
        async with self._lock:
            await asyncio.gather(
                *(self._scopes.pop(root).close() for root in self.roots_in(folder))
            )
            self._freed.set()

    async def close(self) -> None:
        async with self._lock:
            if self._maintenance:
                self._maintenance.cancel()
                self._maintenance = None
            await self._shut_down()

    async def _acquire(self, place: Place) -> tuple[ScopeContext, BrowserSession] | None:
        """Find or open the place's context and session. Return None if every context is busy."""
        async with self._lock:
            chromium = await self._running()
            if place.root not in self._scopes:
                if len(self._scopes) >= self.most_contexts:
                    idle = next((root for root, s in self._scopes.items() if not s.busy), None)
                    if idle is None:
                        self._freed.clear()
                        return None
                    await asyncio.shield(self._scopes.pop(idle).close())
                # Shielded, so that a cancelled call leaves no untracked context open.
                await asyncio.shield(self._open(chromium, place.root))
            scope = self._scopes[place.root] = self._scopes.pop(place.root)
            if place.session not in scope.sessions:
                unused = [name for name, session in scope.sessions.items() if not session.calls]
                if unused and len(scope.sessions) >= MOST_SESSIONS:
                    oldest = min(unused, key=lambda name: scope.sessions[name].used_at)
                    await scope.sessions.pop(oldest).close()
                scope.sessions[place.session] = BrowserSession(
                    place, scope.context, scope.logins, scope.refusals, chromium.folder
                )
            session = scope.sessions[place.session]
            session.place = place
            session.calls += 1
            return scope, session

    async def _running(self) -> Chromium:
        if self.chromium and not await self.chromium.is_responsive():
            await self._shut_down()
        if not self.chromium:
            chromium = Chromium(self.records, self.executable)
            await chromium.start(self.start_seconds)
            self.chromium = chromium
            self._maintenance = self._maintenance or asyncio.create_task(self._maintain())
        return self.chromium

    async def _open(self, chromium: Chromium, root: Path) -> None:
        async with AsyncExitStack() as exits:
            refusals: deque[str] = deque(maxlen=500)
            proxy = await exits.enter_async_context(self.egress.listen(on_refusal=refusals.append))
            logins = Logins(root / "browser")
            context = await new_context(chromium.browser, proxy)
            await logins.restore(context)
            if root in self._scopes:  # A cancelled call's opening got there first.
                await context.close()
            else:
                self._scopes[root] = ScopeContext(context, logins, exits.pop_all(), refusals)

    async def _maintain(self) -> None:
        """Save logins that change between calls, and close what is idle. Ends with Chromium."""
        while self.chromium:
            await asyncio.sleep(min(SAVE_SECONDS, self.idle_seconds))
            async with self._lock:
                for root, scope in list(self._scopes.items()):
                    await scope.save()
                    for name, session in list(scope.sessions.items()):
                        idle = time.monotonic() - session.used_at > self.idle_seconds
                        if idle and not session.calls:
                            await scope.sessions.pop(name).close()
                    if not scope.sessions:
                        await self._scopes.pop(root).close()
                if not (self._scopes and self.chromium and await self.chromium.is_responsive()):
                    await self._shut_down()
        self._maintenance = None

    async def _shut_down(self) -> None:
        scopes, self._scopes = self._scopes, {}
        chromium, self.chromium = self.chromium, None
        try:
            await asyncio.gather(*(scope.close() for scope in scopes.values()))
        finally:
            self._freed.set()
            if chromium:
                await chromium.stop()
