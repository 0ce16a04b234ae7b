"""`worktop run` on an event loop that logs how late it is, and how long it has been idle."""

import asyncio
import selectors
import sys
import time

from bot.cli import main

TICK = 0.05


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
            print(now := loop.time(), now - due, selector.idle, file=ticks, flush=True)
            loop.call_at(now + TICK, tick, now + TICK)

        loop.call_soon(tick, loop.time())
        return loop


if __name__ == "__main__":
    with open(sys.argv.pop(), "w") as ticks:
        asyncio.set_event_loop_policy(Policy())
        sys.argv[1:] = ["run"]
        sys.exit(main())
