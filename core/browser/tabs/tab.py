"""One tab: going to an address, knowing when the page has settled, and stopping it."""

import asyncio
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from playwright.async_api import CDPSession, Error, Page, Request, Response

from core.browser.errors import BrowserError, first_line
from core.browser.local import LocalSite
from core.browser.tabs.frames import FrameContext, FrameContexts
from core.network.proxy import Egress

LOAD_SECONDS = 30
FROZEN_SECONDS = 10
_AWAITED_RESOURCES = {"document", "xhr", "fetch", "script", "stylesheet"}
_CAUSES = {
    "ERR_CERT": "its certificate is not valid",
    "ERR_SSL": "it offers no working https; try http://",
    "ERR_TUNNEL": "the host could not be reached",
    "ERR_TOO_MANY_REDIRECTS": "it redirects in a loop",
    "ERR_UNSAFE_REDIRECT": "it redirects to something other than http or https",
    "ERR_UNSAFE_PORT": "Chromium never uses that port",
    "ERR_INVALID_AUTH": "it asks for a login, which goes in as https://user:password@host",
}


@dataclass
class ReferenceCounter:
    """A session's next reference. It counts on across pages, so a stale one matches nothing."""

    next: int = 1


def web_address(url: str) -> str:
    url = url.strip()
    if re.match(r"[\w.-]+(:\d+)?([/?#]|$)", url):
        local = re.match(r"(localhost|[\d.]+|[^/]+:\d+)([/?#]|$)", url)
        url = f"{'http' if local else 'https'}://{url}"
    if not re.match(r"https?://[^/]", url, re.IGNORECASE):
        raise BrowserError(
            "The browser opens only whole http and https addresses, such as "
            "https://example.com/page, and web_scan HTML files. Read other files with file_read."
        )
    return url


def without_login(url: str) -> str:
    return re.sub(r"^(https?://)[^/@]*@", r"\1", url)


def has_failed(request: Request) -> bool:
    """Whether it broke down. One that the page gave up did not."""
    return request.failure is not None and "ERR_ABORTED" not in request.failure


class Tab:
    def __init__(
        self,
        page: Page,
        cdp: CDPSession,
        top_frame: str,
        numbering: ReferenceCounter,
        site: LocalSite | None = None,
    ) -> None:
        self.site = site
        """None for a tab in the scope's own context, which has its logins."""
        self.page, self.cdp, self.references = page, cdp, numbering
        self.frames = FrameContexts(page, cdp, top_frame)
        self.response: Response | None = None
        self.failed: Request | None = None
        self.loads = 0
        self._top_frame = top_frame
        self._loaded_at = self._traffic_at = time.monotonic()
        self._requests: dict[Request, float] = {}
        self._images: dict[Request, float] = {}
        page.on("request", self._on_request)
        page.on("response", self._on_response)
        page.on("requestfinished", self._on_request_end)
        page.on("requestfailed", self._on_request_end)
        cdp.on("Page.frameNavigated", self._on_document)

    @property
    def url(self) -> str:
        url = self.failed.url if self.failed else self.page.url
        return without_login(self.site.as_file_urls(url) if self.site else url)

    @property
    def status(self) -> int:
        return self.response.status if self.response else 200

    @property
    def url_with_status(self) -> str:
        """The address, with the status if that is an error."""
        return f"{self.url} (status {self.status})" if self.status >= 400 else self.url

    async def go(self, url: str) -> None:
        """Open an address. One that turns out to be a download leaves the page as it was."""
        await self.interrupt(grace=2)
        try:
            await self.page.goto(url, wait_until="commit", timeout=LOAD_SECONDS * 1000)
        except Error as error:
            if "Download is starting" in error.message:
                return
            if "Timeout" in error.message:
                await self.interrupt()
                raise BrowserError(
                    f"{url} did not answer within {LOAD_SECONDS} seconds. Try again later."
                ) from None
            if not self.failed and "interrupted by another navigation" not in error.message:
                raise BrowserError(
                    f"{url} gave no page ({first_line(error)}). Check the address."
                ) from None
        self._loaded_at = time.monotonic()

    async def load_error(self, egress: Egress) -> str | None:
        """Why the tab shows an error in place of the page that was asked for."""
        # Chromium hides a proxy's answer to an https request, so ask the proxy again.
        # That looks the name up, which a page with no network must not bring about.
        if self.failed and self.site and self.site.offline_for:
            return f"{self.url} was not opened: this tab has no network. Use web_scan."
        if self.failed and (refusal := await egress.refusal(self.url)):
            return refusal
        if self.failed:
            code = self.failed.failure or ""
            if "RESPONSE_CODE" in code and self.response:
                code = f"it answered with status {self.response.status} and no page"
            cause = next((text for key, text in _CAUSES.items() if key in code), code)
            return f"{self.url} could not be opened: {cause}. Check the address, or try another."
        if self.response and "x-worktop-refused" in self.response.headers:
            with suppress(Error):
                return (await self.response.text()).strip()
        return None

    async def settle(self, quiet: float, *, thorough: bool = False) -> None:
        """Wait until the page and its requests have been still for `quiet` seconds.

        Some pages never are, so the wait for each kind of activity has its own limit.
        With `thorough`, also wait for the page's short timers and for any "Loading…" text.
        """
        start = time.monotonic()
        while not self.page.is_closed():
            now = time.monotonic()
            if self._navigating:
                if now - start > LOAD_SECONDS:
                    await self.interrupt()
                    return
            elif await self._is_settled(quiet, now - max(start, self._loaded_at), thorough):
                if not self._navigating:
                    return
            elif now - start > LOAD_SECONDS:
                return
            await asyncio.sleep(0.02)

    async def _is_settled(self, quiet: float, waited: float, thorough: bool) -> bool:
        just_loaded = thorough and time.monotonic() - self._loaded_at < 6
        if waited < min(quiet, 0.05):
            return False
        try:
            async with asyncio.timeout(FROZEN_SECONDS):
                activity = await (await self.frames.top()).call("activity", thorough)
        except TimeoutError:
            if not self._navigating:  # Chromium holds back its answers during a navigation.
                await self._unfreeze(0.25)
            return False
        except Error as error:
            if "crashed" in error.message:
                raise
            return False
        unfinished = activity["unfinished"] and (just_loaded or waited < 3)
        if unfinished or (activity["parsing"] and waited < 10):
            return False
        # A request may be under way, or have ended too recently for the page to have used it.
        now = time.monotonic()
        in_flight = any(now - sent < 5 for sent in self._requests.values())
        if waited < 5 and (in_flight or (just_loaded and now - self._traffic_at < 0.15)):
            return False
        still = min(waited, activity["quiet"], now - self._traffic_at) >= quiet
        return activity["inert"] or still or waited > (1.5 if thorough else 0.6)

    async def wait_for_images(self) -> None:
        """Wait up to a second for images that are loading, since they shift the layout."""
        deadline = max(self._images.values(), default=0) + 1
        while self._images and time.monotonic() < deadline:
            await asyncio.sleep(0.02)

    async def call_with_counter(self, frame: FrameContext, name: str, *values: Any) -> Any:
        """Call a page function that may assign new references."""
        value, self.references.next = await frame.call(name, self.references.next, *values)
        return value

    async def release(self) -> None:
        """Release the remote objects that a call held in the browser."""
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(1):
                await self.cdp.send("Runtime.releaseObjectGroup", {"objectGroup": "call"})

    async def interrupt_or_close(self) -> None:
        if not await self.interrupt():
            with suppress(Error):
                await self.page.close()

    async def interrupt(self, grace: float = 0.25) -> bool:
        """Stop whatever the tab is doing, and say whether it answers again."""
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(grace + 3):
                if self._navigating:
                    with suppress(Error):
                        await self.cdp.send("Page.stopLoading")
                await self._unfreeze(grace)
                return True
        return False

    async def _unfreeze(self, grace: float) -> None:
        """End any script that keeps the page from answering."""
        probe = asyncio.ensure_future(self.cdp.send("Runtime.evaluate", {"expression": "0"}))
        probe.add_done_callback(lambda done: done.cancelled() or done.exception())
        while not (await asyncio.wait([probe], timeout=grace))[0]:
            await self.cdp.send("Runtime.terminateExecution")

    @property
    def _navigating(self) -> bool:
        """Whether the tab has asked for a page that has not arrived yet."""
        return any(at > self._loaded_at and self._is_page(r) for r, at in self._requests.items())

    def _on_request(self, request: Request) -> None:
        if request.resource_type in _AWAITED_RESOURCES:
            self._requests[request] = time.monotonic()
        elif request.resource_type == "image":
            self._images[request] = time.monotonic()

    def _on_response(self, response: Response) -> None:
        if self._is_page(response.request) and not 300 <= response.status < 400:
            self.response, self.failed = response, None

    def _on_request_end(self, request: Request) -> None:
        self._images.pop(request, None)
        if self._requests.pop(request, None):
            self._traffic_at = time.monotonic()
        if self._is_page(request) and has_failed(request):
            self.failed = request

    def _is_page(self, request: Request) -> bool:
        return request.is_navigation_request() and request.frame == self.page.main_frame

    def _on_document(self, event: dict[str, Any]) -> None:
        if event["frame"]["id"] == self._top_frame:
            self.loads += 1
            self._images.clear()
            self._loaded_at = time.monotonic()
            self._requests = {r: at for r, at in self._requests.items() if self._is_page(r)}
            if self.references.next > 900:
                self.references.next = 1
