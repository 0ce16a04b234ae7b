"""A message that brings the bot down twice is set aside, or it would do so after every restart."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext, suppress

from bot.messages import Incoming
from memory.database import STORAGE_ERRORS
from memory.records.chat.inbox import Inbox, InboxRow

MOST_CRASHES = 2
NOTICE = (
    "Worktop went down twice while reading your message, so I set it aside and told the owners. "
    "Send it in another form: shorter, or without its files."
)


def alert(workspace: str, incoming: Incoming) -> str:
    """What the owners are told. It quotes nothing, since the message may be private."""
    return (
        f"Message {incoming.id} from {incoming.sender.id} in {workspace} brought Worktop down "
        "twice, so I set it aside. Look for the cause in the log, or in the system's."
    )


class Quarantine:
    """A message is marked while it is read, so a mark that outlives its process is a crash."""

    def __init__(self) -> None:
        self._process = secrets.token_hex(4)
        self._one_suspect = asyncio.Lock()

    def holds(self, row: InboxRow) -> bool:
        return len(self._crashes(row)) >= MOST_CRASHES

    @asynccontextmanager
    async def watch(self, inbox: Inbox, row: InboxRow) -> AsyncIterator[None]:
        """Finish the row inside this, which takes its marks off."""
        crashes = self._crashes(row)
        # All that were being read at a crash are suspects. One at a time, only the culprit repeats.
        async with self._one_suspect if crashes else nullcontext():
            inbox.set_tried_by(row.id, [*crashes, self._process])
            try:
                yield
            except BaseException:
                with suppress(*STORAGE_ERRORS):
                    inbox.set_tried_by(row.id, crashes)
                raise

    def _crashes(self, row: InboxRow) -> list[str]:
        return [process for process in row.tried_by.split() if process != self._process]
