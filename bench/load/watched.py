"""`worktop run` on an event loop that logs its lateness, its idle time and what memory holds."""

import _sqlite3
import asyncio
import ctypes
import selectors
import sys
import time

from bot.cli import main

TICK = 0.05
_SQLITE = ctypes.CDLL(getattr(_sqlite3, "__file__", None))


class Selector(selectors.DefaultSelector):
    idle = 0.0

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        began = time.monotonic()
        events = super().select(timeout)
        self.idle += time.monotonic() - began
        return events


class Policy(asyncio.DefaultEventLoopPolicy):
    def new_event_loop(self) -> asyncio.AbstractEventLoop:
        loop = asyncio.SelectorEventLoop(selector := Selector())

        def tick(due: float) -> None:
            held = _SQLITE.sqlite3_memory_used(), sys.getallocatedblocks()
            print(now := loop.time(), now - due, selector.idle, *held, file=ticks, flush=True)
            loop.call_at(now + TICK, tick, now + TICK)

        loop.call_soon(tick, loop.time())
        return loop


if __name__ == "__main__":
    with open(sys.argv.pop(), "w") as ticks:
        asyncio.set_event_loop_policy(Policy())
        sys.argv[1:] = ["run"]
        sys.exit(main())
