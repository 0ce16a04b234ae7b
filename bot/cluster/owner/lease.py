"""An owner's hold on one placement. It ends when it is taken over, or cannot be renewed in time."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from memory.cluster.placements import Placement, Placements
from memory.database import UnavailableError

RENEWALS = 5
"""How often a lease is renewed within the time that it lasts."""


class DeposedError(UnavailableError):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} no longer runs here.")


class Lease:
    def __init__(self, row: Placement, seconds: float, deadline: asyncio.Timeout) -> None:
        self.row, self.seconds, self._deadline = row, seconds, deadline
        self.ended = False

    def write(self, statement: Callable[[str, int], Placement | None]) -> None:
        """Run a statement that names the placement and this epoch, and so renew the lease."""
        began = time.monotonic()
        self.check()
        if (row := statement(self.row.name, self.row.epoch)) is None:
            self.end()
        self.check()  # This process may have been frozen while Postgres answered.
        assert row
        self.row = row
        self._deadline.reschedule(began + self.seconds)

    def check(self) -> None:
        if self.ended or time.monotonic() >= (self._deadline.when() or 0):
            raise DeposedError(self.row.name)

    def end(self) -> None:
        """Cancel the holder's work."""
        if not self.ended and not self._deadline.expired():
            self._deadline.reschedule(0)
        self.ended = True


@asynccontextmanager
async def leased(placements: Placements, row: Placement, seconds: float) -> AsyncIterator[Lease]:
    """Hold what was just claimed. When that ends, the body is cancelled with a DeposedError."""

    async def keep() -> None:
        while True:
            await asyncio.sleep(seconds / RENEWALS)
            with suppress(UnavailableError):
                lease.write(placements.renew)

    deadline = asyncio.timeout(seconds)
    lease, keeping = Lease(row, seconds, deadline), asyncio.create_task(keep())
    try:
        async with deadline:
            yield lease
    except TimeoutError:
        if deadline.expired():
            raise DeposedError(row.name) from None
        raise
    finally:
        lease.ended = True
        keeping.cancel()


async def uninterrupted(cleaning_up: Awaitable[None]) -> None:
    """Both the lease and Temporal may cancel a holder, and the second must not cut this short."""
    task, cancelled = asyncio.ensure_future(cleaning_up), False
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            cancelled = True
    task.result()
    if cancelled:
        raise asyncio.CancelledError
