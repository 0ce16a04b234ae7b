"""Turns what a helper was given (a reference, a label, a selector) into one element."""

import asyncio
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from playwright.async_api import Error

from core.browser.errors import BrowserError
from core.browser.tabs.tab import Tab
from core.browser.tabs.world import World


class NotYet(BrowserError):
    """A fault that a page which is still changing may mend by itself."""


@dataclass(frozen=True)
class Element:
    world: World
    reference: int
    name: str

    async def do(self, operation: str, argument: Any = None) -> Any:
        result = await self.world.call("operate", self.reference, operation, argument)
        if "problem" in result:
            raise NotYet(f"{self.name} {result['problem']}.")
        return result

    async def point(self, at: tuple[float, float] | None = None) -> tuple[float, float]:
        """Scroll to the element, and say where it is in the window."""
        deadline, scrolled, last = time.monotonic() + 1, 0, None
        while True:
            point = (await self.do("aim", {"at": at, "scrolled": scrolled})).get("point")
            # Something that never stops moving is aimed at where it is.
            if point and (point == last or time.monotonic() > deadline):
                break
            scrolled, last = scrolled + (not point), point
            await asyncio.sleep(0.02)
        world = self.world
        while world.holder:
            world, frame = world.holder
            through = await world.call("throughFrame", frame, point)
            if "problem" in through:
                raise NotYet(f"{self.name} {through['problem']}.")
            point = through["point"]
        if self.world.holder:
            await asyncio.sleep(0.05)  # Input is routed to frames by the picture last drawn.
        return point[0], point[1]


async def find(tab: Tab, target: object, purpose: str = "") -> Element:
    if isinstance(target, Element):
        return target
    if isinstance(target, int) and not isinstance(target, bool):
        if element := await _by_reference(tab, target):
            return element
        raise BrowserError(f"Reference {target} is not on this page any more. Scan it again.")
    if not isinstance(target, str) or not target.strip():
        raise BrowserError(
            f"The target is {'empty' if not target else 'of the wrong kind'}. Give a reference "
            "number from the scan, a label, a CSS selector or an element."
        )
    if marked := re.fullmatch(r"[#@\[](\d+)\]?", target):
        return await find(tab, int(marked[1]))
    count, best = await search(tab, target, purpose)
    if target.isdecimal() and (element := await _by_reference(tab, int(target))):
        if not count or best[0].reference == element.reference:
            return element
        raise BrowserError(
            f'"{target}" is both a reference and words on the page. '
            f'Write {target} without quotes for the one, or "text={target}" for the other.'
        )
    if not count:
        raise NotYet(
            f'Nothing on the page matches "{target}" as a label, visible words or a selector. '
            "Scan the page and use a reference."
        )
    if count > 1:
        names = ", ".join(element.name for element in best[:6])
        raise BrowserError(f'"{target}" matches {count} things: {names}. Pick one by its number.')
    return best[0]


async def search(tab: Tab, target: str, purpose: str = "") -> tuple[int, list[Element]]:
    """How many elements in all frames match best, and the first few of them."""
    results: list[tuple[World, Any]] = []
    async for world in tab.worlds.each():
        if found := (await tab.numbered(world, "find", target, purpose))["found"]:
            results.append((world, found))
    rank = min((found["rank"] for _, found in results), default=0)
    best = [(world, found) for world, found in results if found["rank"] == rank]
    elements = [Element(world, *one) for world, found in best for one in found["first"]]
    return sum(found["count"] for _, found in best), elements


async def adopt(tab: Tab, node: int) -> Element:
    """An element that the script itself found."""
    async for world in tab.worlds.each():
        with suppress(Error):
            answer = await tab.numbered(world, "adopt", await world.resolve(node))
            if answer["reference"]:
                return Element(world, answer["reference"], "That element")
    raise BrowserError("That element is not on the page. Look it up again.")


async def _by_reference(tab: Tab, reference: int) -> Element | None:
    async for world in tab.worlds.each():
        if await world.call("holds", reference):
            return Element(world, reference, f"Reference {reference}")
    return None
