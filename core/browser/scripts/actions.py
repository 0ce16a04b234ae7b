"""The helpers that a script can call. Each public method of `ScriptHelpers` is one of them."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import urljoin

from playwright.async_api import Error

from core import threads
from core.backoff import doubling
from core.browser.errors import BrowserError
from core.browser.scripts.targets import Element, NotReady, find, search
from core.browser.tabs.frames import Handle
from core.browser.tabs.session import BrowserSession
from core.browser.tabs.tab import Tab, web_address
from core.sandbox import filesystem

T = TypeVar("T")

TARGET_WAIT_SECONDS = 3.0
MOST_KEYSTROKES = 200
USAGE = {
    "click": "click(target), or click(target, {count: 2, button: 'right', x, y})",
    "hover": "hover(target)",
    "type": "type(target, text), or type(text) to add to the focused field",
    "select": "select(target, option, ...)",
    "check": "check(target), or check(target, false)",
    "press": "press('Enter'), or press(target, 'Control+A')",
    "drag": "drag(target, onto), or drag(target, {x, y}) to move it by so many pixels",
    "scroll": "scroll(), scroll(pixels) or scroll(target)",
    "upload": "upload(target, path, ...)",
    "screenshot": "screenshot(), or screenshot('name.png', {full: true})",
    "wait": "wait(milliseconds), or wait(target, seconds)",
    "goto": "goto(url)",
    "answer": "answer(false), or answer(text), before the step that opens a confirm or a prompt",
    "element": "element(target)",
}
_KEYS = {"ctrl": "Control", "cmd": "Control", "meta": "Control", "esc": "Escape", "del": "Delete"}
_KEYS |= {"return": "Enter", "pageup": "PageUp", "pagedown": "PageDown"}
_KEYS |= {way: f"Arrow{way.title()}" for way in ("up", "down", "left", "right")}
_KEYS |= {key.lower(): key for key in _KEYS.values() if key.startswith("Arrow")}


class ScriptHelpers:
    def __init__(self, session: BrowserSession, tab: Tab) -> None:
        self._session, self._tab, self._page = session, tab, tab.page
        self._mouse, self._keyboard = tab.page.mouse, tab.page.keyboard

    async def click(self, target: object, options: dict[str, Any] | None = None) -> None:
        options = options or {}
        at = (float(options["x"]), float(options["y"])) if "x" in options else None

        async def move_to(element: Element) -> tuple[float, float]:
            # Hovering can move or redraw the element, so find its position again.
            await self._mouse.move(*await element.point(at))
            await asyncio.sleep(0.03)
            await self._tab.wait_for_images()
            return await element.point(at)

        await self._mouse.click(
            *await self._use(target, "click", move_to),
            button="right" if options.get("button") == "right" else "left",
            click_count=min(int(options.get("count", 1)), 3),
        )

    async def hover(self, target: object) -> None:
        await self._mouse.move(*await self._use(target, "click", Element.point), steps=2)
        await asyncio.sleep(0.35)  # Menus and tips commonly open after 300 ms.

    async def type(self, target: object, text: object = ...) -> None:
        if text is ...:
            return await self._write(_text(target))
        element, properties = await self._inspect(target, "type")
        if properties["list"]:
            return await self.select(element, text)
        if properties["readOnly"]:
            raise BrowserError(f"{element.name} is read-only. Click it, and use what it opens.")
        if properties["picker"]:
            await element.do("set", _text(text))
            return None
        if not properties["editable"]:
            raise BrowserError(f"{element.name} takes no text. Name a field, or use click.")
        words = _text(text) if properties["multiline"] else _text(text).strip("\r\n")
        await self.click(element)
        await element.do("focus")
        await self._keyboard.press("Control+a")
        return await (self._write(words) if words else self._keyboard.press("Delete"))

    async def select(self, target: object, first: object, *more: object) -> None:
        options = _texts(first, more)
        element, properties = await self._inspect(target, "select")
        if properties["list"]:
            await self._use(element, "select", lambda found: found.do("choose", options))
            return
        await self.click(element)
        for option in options:
            await self._tab.settle(0.05)
            await self._mouse.click(*await self._use(f"text={option}", "option", Element.point))

    async def check(self, target: object, on: object = True) -> None:
        element, properties = await self._inspect(target, "check")
        if properties["checked"] != (on not in (False, None, "", "false")):
            await self.click(element)

    async def press(self, first: object, second: object = None) -> None:
        if second is not None:
            await self._use(first, "type", lambda element: element.do("focus"))
        given = _text(first if second is None else second)
        keys = [_key(name) for name in re.split(r"(?<=.)\+(?=.)", given)]
        control = any(key.startswith("Control") for key in keys)  # Such as ControlLeft, too.
        if control and len(keys[-1]) == 1:
            keys[-1] = keys[-1].lower()
        # All of Chromium has one clipboard, so what it holds may come from another scope.
        if {"Insert", "Paste", *(("v", "V", "KeyV") if control else ())}.intersection(keys):
            raise BrowserError("Pasting is switched off. Use type(text).")
        try:
            await self._keyboard.press("+".join(keys))
        except Error as error:
            if "Unknown key" not in error.message:
                raise
            for key in keys:  # Those before the unknown one are still held down.
                with suppress(Error):
                    await self._keyboard.up(key)
            raise BrowserError("That is no key. Name one like Enter, Tab or Control+A.") from None

    async def drag(self, target: object, onto: object) -> None:
        goal = None if isinstance(onto, dict) else (await self._inspect(onto, "click"))[0]
        x, y = await self._use(target, "click", Element.point)
        middle = await goal.do("middle") if goal else {}
        await self._mouse.move(x, y)
        await self._mouse.down()
        try:
            if goal:
                end_x, end_y = middle["point"]
                if goal.frame.parent or not middle["inWindow"]:
                    await self._mouse.move(x + 5, y + 5)
                    end_x, end_y = await goal.point()
                # Sortable lists swap two items only once the pointer is past the middle.
                end_x += max(-3, min(3, end_x - x))
                end_y += max(-3, min(3, end_y - y))
            else:
                assert isinstance(onto, dict)
                end_x, end_y = x + float(onto.get("x", 0)), y + float(onto.get("y", 0))
            await self._mouse.move(end_x, end_y, steps=20)
        finally:
            with suppress(TimeoutError):  # A frozen page must not hold up a cancelled call.
                await asyncio.wait_for(self._mouse.up(), 0.5)

    async def scroll(self, target: object = None) -> None:
        if target is None or isinstance(target, int | float):
            await (await self._tab.frames.top()).call("scroll", target)
        else:
            await self._use(target, "click", lambda element: element.do("reveal"))
        await self._tab.settle(0.2)

    async def upload(self, target: object, first: object, *more: object) -> None:
        paths = _texts(first, more)
        element, properties = await self._inspect(target, "upload")
        if properties["file"] and len(paths) > 1 and not properties["multiple"]:
            raise BrowserError(f"{element.name} takes one file. Name just one.")
        copies = [await self._session.stage_upload(path) for path in paths]
        if properties["file"]:
            field = await element.frame.call("element", element.reference, by_value=False)
            files = {"objectId": field.id, "files": copies}
            await element.frame.cdp.send("DOM.setFileInputFiles", files)
            return
        try:
            async with self._page.expect_file_chooser(timeout=TARGET_WAIT_SECONDS * 1000) as asked:
                await self.click(element)
            await (await asked.value).set_files(copies)
        except Error:
            raise BrowserError(
                f"{element.name} did not ask for these files. Try the selector input[type=file]."
            ) from None

    async def screenshot(self, name: object = None, options: dict[str, Any] | None = None) -> str:
        if isinstance(name, dict):
            name, options = None, name
        full = any((options or {}).get(key) for key in ("full", "fullPage"))
        clip: Any = {"x": 0, "y": 0, "width": 4000, "height": 16000} if full else None
        file = re.sub(r"(\.png|\.jpe?g)?$", ".png", _text(name or "screenshot"), count=1)
        picture = await self._page.screenshot(full_page=full, clip=clip, caret="initial")
        file = await threads.run(filesystem.add_file, self._session.place, file, picture)
        self._session.report(f"Saved {file} in the working folder.")
        return file

    async def wait(self, target: object = 1000, seconds: float = 10) -> None:
        if isinstance(target, int | float):
            return await asyncio.sleep(target / 1000)

        async def appears() -> None:
            if not (await search(self._tab, _text(target), "wait"))[0]:
                raise NotReady(f'"{target}" did not appear. Scan the page to see what did.')

        return await _retry(appears, float(seconds))

    async def goto(self, url: object) -> None:
        address = _text(url)
        relative = address.startswith(("/", "?", "#", "."))
        if site := self._tab.site:
            served = urljoin(self._tab.page.url, address.replace("file://", site.origin, 1))
            address, relative = served, False
        await self._tab.go(web_address(urljoin(self._tab.url, address) if relative else address))

    async def answer(self, reply: object) -> None:
        self._session.answer = reply if isinstance(reply, bool) else _text(reply)

    async def element(self, target: object) -> Handle:
        found, _ = await self._inspect(target, "")
        if found.frame.parent:
            raise BrowserError(f"{found.name} is in a frame. Use the other helpers, or scan it.")
        return await found.frame.page_handle("element", found.reference)

    async def _use(self, target: object, purpose: str, act: Callable[[Element], Awaitable[T]]) -> T:
        """Find the target and act on it. Both are tried again while it is not ready."""

        async def attempt() -> T:
            return await act(await find(self._tab, target, purpose))

        return await _retry(attempt, TARGET_WAIT_SECONDS)

    async def _inspect(self, target: object, purpose: str) -> tuple[Element, dict[str, bool]]:
        async def read(element: Element) -> tuple[Element, dict[str, bool]]:
            return element, await element.do("properties")

        return await self._use(target, purpose, read)

    async def _write(self, text: str) -> None:
        # A line break or a tab is inserted, never pressed: as a key it could send a form.
        if len(text) > MOST_KEYSTROKES or re.search(r"[\r\n\t]", text):
            await self._keyboard.insert_text(text)
        else:
            for character in text:  # One at a time, so that a cancelled script stops typing.
                await self._keyboard.type(character)


async def _retry(attempt: Callable[[], Awaitable[T]], seconds: float) -> T:
    """Try until the time is up, since the page may still be changing."""
    deadline, pauses = time.monotonic() + seconds, doubling(0.05, 0.2)
    while time.monotonic() < deadline:
        with suppress(NotReady, Error):
            return await attempt()
        await asyncio.sleep(next(pauses))
    return await attempt()


def _text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise TypeError
    return str(value)


def _texts(first: object, more: tuple[object, ...]) -> list[str]:
    """Accept strings as one list or as separate arguments."""
    return [_text(one) for one in (*(first if isinstance(first, list) else [first]), *more)]


def _key(name: str) -> str:
    if len(name) == 1:
        return name
    return _KEYS.get(name.lower(), name.capitalize() if name.islower() or name.isupper() else name)
