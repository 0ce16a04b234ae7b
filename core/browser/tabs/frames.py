"""Calls the scripts of page/ in each frame of a tab.

They run in what Chromium calls an isolated world, which has the page's DOM but not its globals.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from playwright.async_api import CDPSession, Error, Frame, Page

_API = "globalThis[Symbol.for('worktop')]"
# Joined into one function, in this order. Each file uses only those before it.
_PARTS = """visibility layers meaning/marks controls meaning/math meaning/lists meaning/media
    meaning/notes closed read zones find input activity split entry"""
_CLICK_EVENTS = {"click", "mousedown", "pointerdown", "dblclick"}
MOST_LISTENERS = 300
FRAME_SECONDS = 3


@dataclass(frozen=True)
class Handle:
    """A reference to a JavaScript object in the browser."""

    id: str


@cache
def javascript(name: str) -> str:
    return (files("core.browser") / f"{name}.js").read_text("utf-8")


def unwrap(reply: dict[str, Any]) -> dict[str, Any]:
    """The result in a debugger's reply. Raises the exception that the script threw, if any."""
    if problem := reply.get("exceptionDetails"):
        raise Error(f"Script: {problem.get('exception', {}).get('description', problem['text'])}")
    return dict(reply["result"])


def arguments(values: tuple[Any, ...]) -> list[dict[str, Any]]:
    return [{"objectId": v.id} if isinstance(v, Handle) else {"value": v} for v in values]


async def call_function(cdp: CDPSession, source: str, *values: Any, **options: Any) -> Any:
    """Return the function's value with `returnByValue`, and otherwise a `Handle` to it."""
    call = {"functionDeclaration": source, "arguments": arguments(values), **options}
    result = unwrap(await cdp.send("Runtime.callFunctionOn", call))
    return result.get("value") if options["returnByValue"] else Handle(result["objectId"])


async def describe(cdp: CDPSession, node: Handle) -> dict[str, Any]:
    return dict((await cdp.send("DOM.describeNode", {"objectId": node.id}))["node"])


async def evaluate(cdp: CDPSession, expression: str, **options: Any) -> dict[str, Any]:
    return unwrap(await cdp.send("Runtime.evaluate", {"expression": expression, **options}))


@dataclass(frozen=True)
class FrameContext:
    cdp: CDPSession
    context: int
    parent: "tuple[FrameContext, Handle] | None" = None
    """The parent frame, and this frame's element in it."""

    async def call(self, name: str, *values: Any, by_value: bool = True) -> Any:
        source = f"(...values) => {_API}.{name}(...values)"
        where = {"executionContextId": self.context, "objectGroup": "call"}
        return await call_function(self.cdp, source, *values, returnByValue=by_value, **where)

    async def resolve(self, node: int) -> Handle:
        return await _resolve(self.cdp, node, executionContextId=self.context, objectGroup="call")

    async def page_handle(self, name: str, *values: Any) -> Handle:
        """Return a handle to an element that the page's own scripts can use."""
        node = await describe(self.cdp, await self.call(name, *values, by_value=False))
        return await _resolve(self.cdp, node["backendNodeId"])

    async def mark_click_handlers(self) -> None:
        """Many controls are plain elements with a click handler, which only the debugger sees."""
        # Chromium crashes if asked through a handle of the isolated world, so take the page's.
        document = await self.page_handle("root")
        everywhere = {"objectId": document.id, "depth": -1, "pierce": True}
        found = (await self.cdp.send("DOMDebugger.getEventListeners", everywhere))["listeners"]
        nodes = dict.fromkeys(one["backendNodeId"] for one in found if one["type"] in _CLICK_EVENTS)
        fresh = await self.call("unseen", list(nodes)[:MOST_LISTENERS])
        handles = await asyncio.gather(*map(self.resolve, fresh), return_exceptions=True)
        if fresh:
            await self.call("markClickable", *(one for one in handles if isinstance(one, Handle)))


class FrameContexts:
    """Opens a `FrameContext` for any frame of one tab."""

    def __init__(self, page: Page, cdp: CDPSession, top_frame: str) -> None:
        self._page, self._cdp, self._top_frame = page, cdp, top_frame
        self._remote: dict[Frame, tuple[str, CDPSession]] = {}

    async def top(self) -> FrameContext:
        return await _enter(self._cdp, self._top_frame, None)

    async def each(self, outer: FrameContext | None = None) -> AsyncIterator[FrameContext]:
        """Yield the top frame, then the frames inside it."""
        outer = outer or await self.top()
        yield outer
        for index in range(await outer.call("frameCount")):
            try:
                inside = await asyncio.wait_for(self.inner(outer, index), FRAME_SECONDS)
            except (Error, TimeoutError):
                continue
            async for frame in self.each(inside):
                yield frame

    async def inner(self, outer: FrameContext, index: int) -> FrameContext:
        """Open a child frame, by its index in the last read of `outer`."""
        element = await outer.call("frame", index, by_value=False)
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


async def _resolve(cdp: CDPSession, node: int, **where: Any) -> Handle:
    found = await cdp.send("DOM.resolveNode", {"backendNodeId": node, **where})
    return Handle(found["object"]["objectId"])


async def _enter(
    cdp: CDPSession, frame: str, parent: tuple[FrameContext, Handle] | None
) -> FrameContext:
    made = await cdp.send("Page.createIsolatedWorld", {"frameId": frame, "worldName": "worktop"})
    context = made["executionContextId"]
    if not (await evaluate(cdp, f"!!{_API}", contextId=context))["value"]:
        source = "\n".join(javascript(f"page/{part}") for part in _PARTS.split())
        install = f"void ({_API} ??= (() => {{'use strict';\n{source}\n}})())"
        await evaluate(cdp, install, contextId=context)
    return FrameContext(cdp, context, parent)
