"""Waiting with a limit: for an event, or for the event loop to have time to spare."""

import asyncio
import time
from contextlib import suppress

_MOMENT, _MOST_MOMENTS = 0.002, 25


async def wait_at_most(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


async def spare_time() -> None:
    """Let messages go first, where much work wants to start at the same moment."""
    for _ in range(_MOST_MOMENTS):
        worked = time.thread_time()
        await asyncio.sleep(_MOMENT)
        if time.thread_time() - worked < _MOMENT / 2:
            return
