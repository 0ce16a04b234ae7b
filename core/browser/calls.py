"""The two calls, a scan and a script, within one session."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from playwright.async_api import Error

from core.browser import layout
from core.browser.errors import BrowserError
from core.browser.layout import Line, Mask
from core.browser.script import Script
from core.browser.session import Session
from core.browser.tab import Reading, Tab, source_lines
from core.network.proxy import Egress
from core.sandbox import reach

SCAN_SECONDS = 90
DOWNLOAD_PATIENCE = 30
MOST_SHOWN_BYTES = 2**20


async def scan(
    session: Session,
    egress: Egress,
    *,
    url: str | None,
    tab: int | None,
    text_only: bool,
    keyword: str,
    page: int,
    limit: int,
    mask: Mask,
) -> str:
    current = await session.tab(tab, opens=url is not None)
    session.downloaded.clear()
    loads = current.loads
    try:
        async with asyncio.timeout(SCAN_SECONDS):
            if url:
                await current.go(url)
            await session.settle(current, 0.3 if url else 0.05, thorough=True)
            if trouble := await _trouble(current, egress):
                raise BrowserError(trouble)
            news = await session.news(DOWNLOAD_PATIENCE)
            if url and current.loads == loads and session.downloaded:
                head = "\n".join(news)
                lines = await asyncio.to_thread(_text_of, session, session.downloaded[-1])
            else:
                reading = await current.read_patiently(text_only=text_only, keyword=keyword)
                head, lines = "\n".join([*_head(session, current, reading), *news]), reading.lines
    except (TimeoutError, asyncio.CancelledError) as error:
        session.drop_downloads()
        if not await current.interrupt():
            await current.page.close()
        if isinstance(error, TimeoutError):
            raise BrowserError(
                f"The page was still busy after {SCAN_SECONDS} seconds and was stopped. "
                "Scan again without a url to see what it has."
            ) from None
        raise
    await _release(current)
    return await asyncio.to_thread(
        layout.render, head, lines, keyword=keyword, page=page, limit=limit, mask=mask
    )


async def execute(
    session: Session,
    egress: Egress,
    text: str,
    *,
    tab: int | None,
    args: Sequence[str],
    timeout: float,
    scratch: Path,
    mask: Mask,
) -> tuple[str, str]:
    """The script's value, and what changed."""
    first = await session.tab(tab, opens=not session.tabs)
    script = Script(session, first, list(args), scratch)
    loads, url, before = first.loads, first.url, Reading("", [])
    value, problem, changes = "", None, []
    session.answer = True
    try:
        try:
            async with asyncio.timeout(timeout):
                before = await first.read()
                value = await script.run(text)
        except BrowserError as error:
            problem = str(error)
        except TimeoutError:
            await script.stop()
            problem = f"The script was stopped after {timeout:g} seconds. Do less in one call."
        try:
            async with asyncio.timeout(40):
                if not script.tab.page.is_closed():
                    await session.settle(script.tab, 0.35 if script.acted else 0.1, thorough=True)
                if now := session.tabs.get(session.current):
                    same = now is first and now.loads == loads
                    changes = await _changes(now, egress, before if same else None, url, mask)
        except TimeoutError:
            await script.stop()
            changes = ["The page stopped answering, and its script was interrupted."]
        news = await session.news(DOWNLOAD_PATIENCE)
    except asyncio.CancelledError:
        session.drop_downloads()
        await script.stop()
        raise
    finally:
        session.answer = None
    await _release(first)
    logged = layout.excerpt("Logged:", [script.logged], 2000, mask)
    account = "\n".join([*(layout.shorten(mask(item), 500) for item in news), *logged, *changes])
    if problem:
        raise BrowserError(f"{layout.shorten(mask(problem), 2000)}\n{account}".strip())
    return value, account


async def _changes(
    tab: Tab, egress: Egress, before: Reading | None, url: str, mask: Mask
) -> list[str]:
    if trouble := await _trouble(tab, egress):
        return [] if before else [mask(trouble)]
    after = await tab.read_patiently()
    moved = layout.shorten(mask(f"Now at {tab.url}{_status(tab)} {after.title}".strip()), 500)
    if before is None:
        texts = [line.lean for line in sorted(after.lines, key=lambda line: line.zone) if line.lean]
        return await asyncio.to_thread(layout.excerpt, moved, texts or ["(No text.)"], 1200, mask)
    notes = [moved] if tab.url != url else []
    lasting = " ".join(line.lean for line in (*before.lines, *after.lines))
    brief = [text for text in await (await tab.worlds.top()).call("notices") if text not in lasting]
    notes += layout.excerpt("Shown for a moment:", brief, 300, mask)
    if after.blocked and not before.blocked:
        return [
            *notes,
            *layout.excerpt(
                "A dialog now covers the page:", [line.lean for line in after.lines], 1500, mask
            ),
        ]
    return [*notes, *await asyncio.to_thread(layout.difference, before.lines, after.lines, mask)]


async def _trouble(tab: Tab, egress: Egress) -> str | None:
    # Chromium hides a proxy's answer to an https request, so ask the proxy again.
    return (tab.failed and await egress.refusal(tab.url)) or await tab.trouble()


def _head(session: Session, tab: Tab, reading: Reading) -> list[str]:
    rows = [f"Title: {reading.title}"] if reading.title else []
    rows.append(f"URL: {tab.url}{_status(tab)}")
    if len(session.tabs) > 1:
        rows.append(session.listing())
    if reading.blocked:
        rows.append("A dialog covers the page. Answer or close it to see what lies behind.")
    return rows


def _status(tab: Tab) -> str:
    status = tab.response.status if tab.response else 200
    return f" (status {status})" if status >= 400 else ""


def _text_of(session: Session, name: str) -> list[Line]:
    with suppress(OSError, UnicodeDecodeError), reach.open_file(session.place, f"./{name}") as file:
        data = file.read(MOST_SHOWN_BYTES + 1)
        if len(data) <= MOST_SHOWN_BYTES and b"\0" not in data and not data.startswith(b"%PDF"):
            return source_lines(data.decode("utf-8-sig"))
    return [Line("Read it with file_read.")]


async def _release(tab: Tab) -> None:
    with suppress(Error, TimeoutError):
        async with asyncio.timeout(1):
            await tab.cdp.send("Runtime.releaseObjectGroup", {"objectGroup": "call"})
