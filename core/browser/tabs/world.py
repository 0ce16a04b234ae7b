"""Our own JavaScript world in each frame: it shares the page's DOM, and none of its globals."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from playwright.async_api import CDPSession, Error, Frame, Page

_KIT = "globalThis[Symbol.for('kit')]"
_PARTS = ("sight", "paint", "controls", "read", "rank", "find", "aim", "pulse", "split", "entry")
_PRESSES = {"click", "mousedown", "pointerdown", "dblclick"}
MOST_LISTENERS = 300
FRAME_SECONDS = 3


@dataclass(frozen=True)
class Handle:
    """An object that stays in the browser."""

    id: str


@cache
def javascript(name: str) -> str:
    return (files("core.browser") / f"{name}.js").read_text("utf-8")


def _kit() -> str:
    source = "\n".join(javascript(f"page/{part}") for part in _PARTS)
    return f"void ({_KIT} ??= (() => {{'use strict';\n{source}\n}})())"


def unwrap(reply: dict[str, Any]) -> dict[str, Any]:
    if problem := reply.get("exceptionDetails"):
        raise Error(f"Script: {problem.get('exception', {}).get('description', problem['text'])}")
    return dict(reply["result"])


def arguments(values: tuple[Any, ...]) -> list[dict[str, Any]]:
    return [{"objectId": v.id} if isinstance(v, Handle) else {"value": v} for v in values]


async def describe(cdp: CDPSession, node: Handle) -> dict[str, Any]:
    return dict((await cdp.send("DOM.describeNode", {"objectId": node.id}))["node"])


async def evaluate(cdp: CDPSession, expression: str, **options: Any) -> dict[str, Any]:
    return unwrap(await cdp.send("Runtime.evaluate", {"expression": expression, **options}))


@dataclass(frozen=True)
class World:
    cdp: CDPSession
    context: int
    holder: "tuple[World, Handle] | None" = None
    """The world around this one, and the frame's element there."""

    async def call(self, name: str, *values: Any) -> Any:
        return (await self._invoke(name, values, by_value=True)).get("value")

    async def handle(self, name: str, *values: Any) -> Handle:
        return Handle((await self._invoke(name, values, by_value=False))["objectId"])

    async def resolve(self, node: int) -> Handle:
        where = {"backendNodeId": node, "executionContextId": self.context, "objectGroup": "call"}
        return Handle((await self.cdp.send("DOM.resolveNode", where))["object"]["objectId"])

    async def exposed(self, name: str, *values: Any) -> Handle:
        """Like `handle`, but in the page's own world."""
        node = await describe(self.cdp, await self.handle(name, *values))
        where = {"backendNodeId": node["backendNodeId"]}
        return Handle((await self.cdp.send("DOM.resolveNode", where))["object"]["objectId"])

    async def notice_listeners(self) -> None:
        """Many controls are plain elements with a click handler, which only the debugger sees."""
        # Chromium crashes if it is asked through our world's handle, so take the page's.
        document = await self.exposed("root")
        everywhere = {"objectId": document.id, "depth": -1, "pierce": True}
        found = (await self.cdp.send("DOMDebugger.getEventListeners", everywhere))["listeners"]
        nodes = dict.fromkeys(one["backendNodeId"] for one in found if one["type"] in _PRESSES)
        fresh = await self.call("unseen", list(nodes)[:MOST_LISTENERS])
        handles = await asyncio.gather(*map(self.resolve, fresh), return_exceptions=True)
        if fresh:
            await self.call("listen", *(one for one in handles if isinstance(one, Handle)))

    async def _invoke(self, name: str, values: tuple[Any, ...], by_value: bool) -> dict[str, Any]:
        call = {
            "functionDeclaration": f"(...values) => {_KIT}.{name}(...values)",
            "executionContextId": self.context,
            "arguments": arguments(values),
            "returnByValue": by_value,
            "objectGroup": "call",
        }
        return unwrap(await self.cdp.send("Runtime.callFunctionOn", call))


class Worlds:
    """The way into each frame of one tab."""

    def __init__(self, page: Page, cdp: CDPSession, top_frame: str) -> None:
        self._page, self._cdp, self._top_frame = page, cdp, top_frame
        self._remote: dict[Frame, tuple[str, CDPSession]] = {}

    async def top(self) -> World:
        return await _enter(self._cdp, self._top_frame, None)

    async def each(self, outer: World | None = None) -> AsyncIterator[World]:
        """The top world, then those of the frames in it."""
        outer = outer or await self.top()
        yield outer
        for index in range(await outer.call("frameCount")):
            try:
                inside = await asyncio.wait_for(self.inner(outer, index), FRAME_SECONDS)
            except (Error, TimeoutError):
                continue
            async for world in self.each(inside):
                yield world

    async def inner(self, outer: World, index: int) -> World:
        """The world of a frame that the last walk through `outer` met."""
        element = await outer.handle("frame", index)
        frame_id = (await describe(outer.cdp, element)).get("frameId", "")
        with suppress(Error):
            return await _enter(outer.cdp, frame_id, (outer, element))
        # A frame from another site runs in another process, which needs its own connection.
        self._remote = {f: known for f, known in self._remote.items() if not f.is_detached()}
        for frame in self._page.frames[1:]:
            try:
                if frame not in self._remote:
                    cdp = await self._page.context.new_cdp_session(frame)
                    target = await cdp.send("Target.getTargetInfo")
                    self._remote[frame] = target["targetInfo"]["targetId"], cdp
                if self._remote[frame][0] == frame_id:
                    return await _enter(self._remote[frame][1], frame_id, (outer, element))
            except Error:
                self._remote.pop(frame, None)
        raise Error("Frame: it is still loading")


async def _enter(cdp: CDPSession, frame: str, holder: tuple[World, Handle] | None) -> World:
    made = await cdp.send("Page.createIsolatedWorld", {"frameId": frame, "worldName": "worktop"})
    context = made["executionContextId"]
    if not (await evaluate(cdp, f"!!{_KIT}", contextId=context))["value"]:
        await evaluate(cdp, _kit(), contextId=context)
    return World(cdp, context, holder)
