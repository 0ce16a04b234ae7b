"""A session's numbered tabs, and the events in them that the model is told of."""

import asyncio
import re
import shutil
import time
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import (
    BrowserContext,
    Dialog,
    Download,
    Error,
    Frame,
    Page,
    Request,
    Response,
)

from core import threads
from core.browser.errors import BrowserError
from core.browser.local import LocalPage, LocalSite
from core.browser.logins import Logins
from core.browser.tabs.requests import RequestLog
from core.browser.tabs.tab import ReferenceCounter, Tab
from core.browser.tabs.transfers import copy_for_upload, keep_download
from core.network.policy import parse_url
from core.network.proxy import Egress
from core.sandbox.place import Place

MOST_TABS = 8
MOST_EVENTS = 12
MOST_REFUSALS = 3
DOWNLOAD_SECONDS = 600
DOWNLOAD_WAIT_SECONDS = 30
_STILL_DOWNLOADING = "A download is still running; a later call will say where it was saved."
_SCHEMES = ("http:", "https:", "about:", "blob:", "data:", "chrome-error:")


class BrowserSession:
    def __init__(
        self,
        place: Place,
        context: BrowserContext,
        logins: Logins,
        refusals: Sequence[str],
        scratch: Path,
    ) -> None:
        """`refusals` holds the proxy's latest refusals. `scratch` is a folder Chromium can read."""
        self.place, self._context, self._logins = place, context, logins
        self._refusals, self._scratch = refusals, scratch
        self.tabs: dict[int, Tab] = {}
        self.current = 0
        self.lock = asyncio.Lock()
        self.calls = 0
        self.used_at = time.monotonic()
        self.answer: bool | str | None = None
        """How to answer a confirm or a prompt. None while no script runs, which declines."""
        self.requests: RequestLog | None = None
        """None while no script runs."""
        self.downloaded: list[str] = []
        self.sources: set[LocalSite | None] = set()
        """Whose content the call under way may show. None stands for the web."""
        self._event_sources: set[LocalSite | None] = set()
        self._sites: set[LocalSite] = set()
        self._uploads: list[Path] = []
        self._references = ReferenceCounter()
        self._opened = 0
        self._popup_expected = False
        self._events: list[str] = []
        self._requested_hosts: list[str] = []
        self._popups: set[asyncio.Task[None]] = set()
        self._background: set[asyncio.Task[None]] = set()
        self._downloads: set[asyncio.Task[None]] = set()

    async def tab(self, number: int | None, *, opens: bool) -> Tab:
        """Make a tab the current one. With `opens`, a number that is not in use is a new tab."""
        number = number or self.current
        if number not in self.tabs:
            if opens:
                number = await self._add_tab(await self._context.new_page(), number)
            elif self.tabs:
                raise BrowserError(f"There is no tab {number}. {self.tab_list()}")
            else:
                raise BrowserError(
                    "No page is open: idle tabs are closed, though logins are kept. "
                    "Open one by scanning its url."
                )
        self.current = number
        # The order of the tabs is the order of their use.
        self.tabs[number] = self.tabs.pop(number)
        self.sources.add(self.tabs[number].site)
        return self.tabs[number]

    async def web_tab(self, number: int | None) -> Tab:
        """A tab to open a web address in. One that shows a file has no logins, and is replaced."""
        number = number or self.current
        if number in self.tabs and self.tabs[number].site:
            await self._add_tab(await self._context.new_page(), number)
        return await self.tab(number, opens=True)

    async def local_tab(self, number: int | None, page: LocalPage, egress: Egress) -> Tab:
        """A tab in a new context for this page, in place of any that has the number."""
        assert self._context.browser is not None
        self._sites.add(site := LocalSite(self.place, page))
        await site.open(self._context.browser, egress)
        number = await self._add_tab(await site.context.new_page(), number or self.current, site)
        return await self.tab(number, opens=False)

    def tab_list(self) -> str:
        tabs = (
            f"{number} (this one)"
            if number == self.current
            else f"{number} {urlsplit(tab.url).hostname or ('file' if tab.site else 'blank')}"
            for number, tab in sorted(self.tabs.items())
        )
        return f"Tabs: {', '.join(tabs)}"

    def report(self, event: str) -> None:
        if event not in self._events:
            self._events = [*self._events[-MOST_EVENTS + 1 :], event]

    async def settle(self, tab: Tab, quiet: float, *, thorough: bool = False) -> None:
        """Wait until a tab, and any tab that it opened, has stopped changing."""
        await tab.settle(quiet, thorough=thorough)
        # A new window is announced at once, but can be used only when its server has answered.
        deadline = time.monotonic() + 5
        while (self._popup_expected or self._popups) and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
        self._popup_expected = False
        if (current := self.tabs.get(self.current, tab)) is not tab:
            await current.settle(quiet, thorough=thorough)

    async def take_events(self) -> list[str]:
        """What happened since the last call, once downloads have had time to end."""
        if self._downloads:
            _, running = await asyncio.wait(self._downloads, timeout=DOWNLOAD_WAIT_SECONDS)
            if running:
                self.report(_STILL_DOWNLOADING)
        # A scope's sessions share a proxy, so report only the hosts that this one requested.
        # A refusal's first clause ends with its host, as in "Worktop refused a.corp:443, …".
        refused = {re.split("[,;] ", text)[0].split()[-1]: text for text in self._refusals}
        for host in [host for host in self._requested_hosts if host in refused][-MOST_REFUSALS:]:
            self.report(refused[host])
        self._requested_hosts = []
        events, self._events = self._events, []
        if events:
            self.sources |= self._event_sources
        self._event_sources = {tab.site for tab in self.tabs.values()}
        return events + [line for site in self.sources if site for line in site.take_problems()]

    async def stage_upload(self, path: str) -> str:
        """Copy one of the agent's files to where Chromium can read it until the session ends."""
        copy = await threads.run(copy_for_upload, self.place, path, self._scratch)
        self._uploads.append(copy.parent)
        return str(copy)

    def cancel_downloads(self) -> None:
        for task in self._downloads:
            task.cancel()

    async def close(self) -> None:
        for task in self._popups | self._background | self._downloads:
            task.cancel()
        for tab in list(self.tabs.values()):
            with suppress(Error, TimeoutError):
                await asyncio.wait_for(tab.page.close(), 5)
        for site in list(self._sites):
            with suppress(Error):
                await site.close()
        for folder in self._uploads:
            await threads.run(shutil.rmtree, folder, ignore_errors=True)

    async def _add_tab(self, page: Page, number: int = 0, site: LocalSite | None = None) -> int:
        self._event_sources.add(site)
        page.on("dialog", lambda dialog: _spawn(self._background, self._on_dialog(dialog)))
        page.on("download", lambda file: _spawn(self._downloads, self._on_download(file)))
        page.on("popup", lambda popup: _spawn(self._popups, self._on_popup(popup, site)))
        page.on("framenavigated", self._on_navigation)
        page.on("request", lambda request: self._on_request(request, site))
        page.on("websocket", lambda socket: self._note_host(socket.url))
        page.on("response", self._on_response)
        page.on("crash", self._on_crash)
        try:
            cdp = await page.context.new_cdp_session(page)
            top_frame = (await cdp.send("Target.getTargetInfo"))["targetInfo"]["targetId"]
            tab = Tab(page, cdp, top_frame, self._references, site)
            cdp.on("Page.windowOpen", self._on_window_open)
            logins = [] if site else [self._logins.follow(cdp)]
            await asyncio.gather(cdp.send("Page.enable"), *logins)
        except BaseException:
            _spawn(self._background, page.close())
            raise
        number = number if number > 0 else self._opened + 1
        self._opened = max(self._opened, number)
        replaced, self.tabs[number] = self.tabs.get(number), tab
        page.on("close", lambda _: self._on_close(number, tab))
        if replaced:
            await replaced.page.close()
        if len(self.tabs) > MOST_TABS:
            await self.tabs[next(n for n in self.tabs if n != self.current)].page.close()
        return number

    def _on_window_open(self, event: object) -> None:
        self._popup_expected = True
        if self.requests:
            self.requests.opened_tab = True

    async def _on_popup(self, page: Page, site: LocalSite | None) -> None:
        self._popup_expected = False
        number = await self._add_tab(page, site=site)
        # A window that opens by itself, between calls, must not become the current tab.
        if self.requests:
            self.current = number
        current = " and is now the current one" if self.current == number else ""
        self.report(f"Tab {number} opened{current}.")
        if page.url.startswith("http") and not site:
            await self._logins.read_storage(self.tabs[number].cdp, await page.evaluate("origin"))

    def _on_close(self, number: int, tab: Tab) -> None:
        if self.tabs.get(number) is tab:
            del self.tabs[number]
            self.report(f"Tab {number} closed.")
            if self.current == number:
                self.current = next(reversed(self.tabs), 0)
        if tab.site and all(other.site is not tab.site for other in self.tabs.values()):
            _spawn(self._background, self._close_site(tab.site))

    async def _close_site(self, site: LocalSite) -> None:
        await site.close()
        self._sites.discard(site)

    def _on_crash(self, page: Page) -> None:
        self.report("A page crashed, perhaps for lack of memory.")
        _spawn(self._background, page.close())

    def _on_navigation(self, frame: Frame) -> None:
        # Chromium already keeps web pages from its own pages and from files. This is a backstop.
        if not frame.parent_frame and frame.url and not frame.url.startswith(_SCHEMES):
            _spawn(self._background, frame.page.close())

    def _on_request(self, request: Request, site: LocalSite | None) -> None:
        if self.requests and site in self.sources:
            self.requests.on_request(request)
        if request.resource_type in ("fetch", "xhr", "eventsource"):
            self._note_host(request.url)

    def _note_host(self, url: str) -> None:
        with suppress(ValueError):
            host = str(parse_url(re.sub("^ws", "http", url))[0])
            others = [other for other in self._requested_hosts[-100:] if other != host]
            self._requested_hosts = [*others, host]

    def _on_response(self, response: Response) -> None:
        if self.requests:
            self.requests.on_response(response)

    async def _on_dialog(self, dialog: Dialog) -> None:
        if dialog.type in ("alert", "beforeunload"):
            if dialog.type == "alert":
                self.report(f"The page showed an alert: {dialog.message}")
            await dialog.accept()
        elif self.answer in (None, False):
            self.report(f"The page asked, and was told Cancel: {dialog.message}")
            await dialog.dismiss()
        else:
            unanswered = dialog.type == "prompt" and self.answer is True
            hint = " (call answer(text) first to type a reply)" if unanswered else ""
            self.report(f"The page asked, and was told OK{hint}: {dialog.message}")
            reply = self.answer if isinstance(self.answer, str) else dialog.default_value
            await dialog.accept(reply)

    async def _on_download(self, download: Download) -> None:
        self._popup_expected = False
        try:
            async with asyncio.timeout(DOWNLOAD_SECONDS):
                file = await download.path()
            suggested = download.suggested_filename
            saved, size = await threads.run(keep_download, self.place, file, suggested)
            self.downloaded.append(saved.name)
            told = f"Downloaded {saved.name} ({size:,} bytes) to the working folder."
            self.report(f"{told} {saved.remark}".strip())
        except (Error, OSError) as error:
            reason = getattr(error, "strerror", None) or "it broke off or took too long"
            self.report(f"The download of {download.suggested_filename} failed: {reason}.")
        finally:
            await download.cancel()
            await download.delete()


def _spawn(group: set[asyncio.Task[None]], work: Coroutine[Any, Any, None]) -> None:
    """Handle an event in the background. Its page may be gone at any moment, which is no error."""

    def finished(task: asyncio.Task[None]) -> None:
        group.discard(task)
        if not task.cancelled() and not isinstance(task.exception(), Error):
            task.result()

    task = asyncio.create_task(work)
    group.add(task)
    task.add_done_callback(finished)
