"""Runs a script in a tab and reports what it changed."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter

from playwright.async_api import Error

from core import threads
from core.browser import layout
from core.browser.errors import BrowserError, breakdown
from core.browser.layout import Mask
from core.browser.scripts.runner import ScriptRunner
from core.browser.tabs.reading import PageContent, read, read_when_loaded
from core.browser.tabs.requests import RequestLog
from core.browser.tabs.session import BrowserSession
from core.browser.tabs.tab import Tab
from core.files.text.lines import mask_whole
from core.network.proxy import Egress

NOTICE_ROOM = 300


async def execute(
    session: BrowserSession,
    egress: Egress,
    text: str,
    *,
    tab: int | None,
    args: Sequence[str],
    timeout: float,
    mask: Mask,
    whole_report: bool = False,
) -> tuple[str, str]:
    """Return the script's value and a report of what changed."""
    first = await session.tab(tab, opens=not session.tabs)
    script = ScriptRunner(session, first, list(args))
    loads, url, before = first.loads, first.url, PageContent("", [])
    value, problem, changes, events = "", "", [], []
    session.answer = True
    session.requests = requests = RequestLog()
    try:
        try:
            async with asyncio.timeout(timeout):
                before = await read(first)
                value = await script.run(text)
        except BrowserError as error:
            problem = str(error) or "The script threw an empty error."
        except TimeoutError:
            await script.stop()
            problem = f"The script was stopped after {timeout:g} seconds. Do less in one call."
            problem += script.stopping_place()
        try:
            async with asyncio.timeout(40):
                if not script.tab.page.is_closed():
                    await session.settle(script.tab, 0.35 if script.acted else 0.1, thorough=True)
                if now := session.tabs.get(session.current):
                    same = now is first and now.loads == loads
                    found = "" if whole_report else _read_from_page(value, text)
                    earlier = before if same else None
                    changes = await _changes(now, egress, earlier, url, found, mask)
        except TimeoutError:
            await script.stop()
            changes = ["The page stopped answering, and its script was interrupted."]
        events = await session.take_events()
    except Error as error:
        problem = f"{problem}\n{breakdown(error)}".lstrip()
    except asyncio.CancelledError:
        session.cancel_downloads()
        await script.stop()
        raise
    finally:
        session.answer = session.requests = None
    await first.release()
    logged = await threads.run(layout.excerpt, "Logged:", [script.logged], 2000, mask)
    half_done = bool(problem) and script.started
    sent = await threads.run(requests.report, script.tab.page.url, half_done, mask)
    events = [layout.shorten(mask(event), 500) for event in events]
    report = "\n".join([*sent, *events, *logged, *changes])
    if problem:
        problem = await threads.run(mask_whole, problem, mask)
        raise BrowserError(f"{layout.shorten(problem, 2000)}\n{report}".strip())
    return value, report


def _read_from_page(value: str, script: str) -> str:
    """The start of the value, or nothing if it says as little as 'done' or an empty list does."""
    return "" if value in script or value in ("true", "null", "[]", "{}") else value[:100_000]


async def _changes(
    tab: Tab, egress: Egress, before: PageContent | None, url: str, found: str, mask: Mask
) -> list[str]:
    """`before` is None after a navigation. `found` is what the script read from the page."""
    if failure := await tab.load_error(egress):
        return [] if before else [mask(failure)]
    after = await read_when_loaded(tab)
    moved = layout.shorten(mask(f"Now at {tab.url_with_status} {after.title}".strip()), 500)
    if before is None and (not found or tab.status >= 400):
        return await threads.run(_new_page_excerpt, moved, after, mask)
    notices, errors = list[str](), list[str]()
    with suppress(Error):  # The page may be leaving again, which must not cost the script's value.
        top = await tab.frames.top()
        notices = await top.call("notices")
        errors = await top.call("errorMessages") if found else []
    notes = [moved] if before is None or tab.url != url else []
    return notes + await threads.run(_compared, before, after, notices, errors, found, mask)


def _new_page_excerpt(title: str, page: PageContent, mask: Mask) -> list[str]:
    texts = layout.short_texts(sorted(page.lines, key=attrgetter("zone")))
    return layout.excerpt(title, texts or ["(No text.)"], 1200, mask, layout.IN_A_SCAN)


def _compared(
    before: PageContent | None,
    after: PageContent,
    notices: list[str],
    errors: list[str],
    found: str,
    mask: Mask,
) -> list[str]:
    earlier = before or PageContent("", [])
    old, new = layout.short_texts(earlier.lines), layout.short_texts(after.lines)
    old_text, new_text = " ".join(old), " ".join(new)
    passing = [text for text in notices if text not in old_text and text not in new_text]
    notes = layout.excerpt("Shown for a moment:", passing, NOTICE_ROOM, mask)
    if after.blocked and not earlier.blocked:
        return notes + layout.excerpt("A dialog now covers the page:", new, 1500, mask)
    if not found:
        return notes + layout.difference(earlier.lines, after.lines, mask)
    # The model has what it came for. A small change may still be a refusal that no markup names.
    known = {*old, *map(str.strip, found.splitlines())}
    came = [text for text in threads.paced(new) if text not in known] if before else []
    if came and sum(map(len, came)) <= NOTICE_ROOM:
        return notes + layout.excerpt("New or changed:", came, NOTICE_ROOM, mask)
    fresh = [
        text for text in threads.paced(dict.fromkeys(errors + notices)) if text not in old_text
    ]
    lasting = [text for text in fresh if text not in passing]
    notes += layout.excerpt("The page says:", lasting, NOTICE_ROOM, mask)
    return [*notes, "The page's text changed; web_scan shows it."] if came else notes
