"""An owner takes a workspace's mail. A row goes only once the replica holds what came of it."""

import asyncio
import inspect
import logging
import time
from collections.abc import Awaitable
from contextlib import suppress

from cachetools import TTLCache

from bot.cluster.owner.owned import OwnedWorkspace
from bot.runtime import Runtime
from bot.runtime.queues.outbox import KEPT_FOR
from memory.cipher import SecretKeyError
from memory.cluster.mail import Mail, MailRow
from memory.database import STORAGE_ERRORS

log = logging.getLogger(__name__)

TRANSIENT_ERRORS = (*STORAGE_ERRORS, SecretKeyError, OSError)
"""They are no fault of one row, so all the mail waits, and keeps its order."""
_BATCH = 25


class MailTaker:
    def __init__(self, runtime: Runtime, mail: Mail, workspace: OwnedWorkspace) -> None:
        self._runtime, self._mail = runtime, mail
        self._workspace, self._lease = workspace, workspace.lease
        self.taken = -1
        """How much the workspace had been sent when none was left to take."""
        self.started = asyncio.Event()
        """A reply that is given later waits for this: the workspace's work has begun."""
        self._set_aside: TTLCache[int, bool] = TTLCache(10_000, 4 * workspace.lease.seconds)
        self._replying: set[asyncio.Task[None]] = set()

    async def take(self) -> bool:
        """One batch. Tell whether there was any."""
        mail, row, handled = self._mail, self._lease.row, self._workspace.handled_mail
        kinds = self._runtime.mailbox.handlers
        rows = mail.waiting(row.name, kinds, _BATCH, epoch=row.epoch, but=list(self._set_aside))
        if not rows:
            self.taken = row.mail
            return False
        self._lease.check()
        for each in rows:
            if each.id not in handled:  # Its removal may have failed, and a post must not repeat.
                self._handle(each)
        await self._workspace.sync()
        done = [each for each in rows if each.id in handled]
        for each in done:
            if each.wants_reply and (reply := handled[each.id]) is not None:
                mail.reply(each.key, reply)
        mail.remove(done)
        for each in done:
            del handled[each.id]
        return True

    def close(self) -> None:
        for task in self._replying:
            task.cancel()

    def _handle(self, row: MailRow) -> None:
        workspace, handler = self._workspace, self._runtime.mailbox.handlers[row.kind]
        try:
            reply = handler(workspace, self._mail.cipher.decrypt(row.payload))
        except TRANSIENT_ERRORS:
            raise
        except Exception:
            log.exception("Mail of the kind %s to %s could not be taken", row.kind, workspace.name)
            self._note_failure(row)
            return
        if inspect.isawaitable(reply):
            self._replying.add(task := asyncio.create_task(self._reply_later(row, reply)))
            task.add_done_callback(self._replying.discard)
            workspace.handled_mail[row.id] = None
        else:
            workspace.handled_mail[row.id] = reply or ""

    def _note_failure(self, row: MailRow) -> None:
        """It was acknowledged, so it is kept. But it must not hold up all that follows it."""
        if time.time() - row.received > KEPT_FOR:
            self._workspace.handled_mail[row.id] = None
            return
        self._set_aside[row.id] = True
        if row.kind != "post":  # The alert is one itself.
            self._runtime.alerts.tell(
                f"A message to {self._workspace.name} could not be stored. I keep trying for a "
                "week. The log of its node says why."
            )

    async def _reply_later(self, row: MailRow, pending: Awaitable[str]) -> None:
        await self.started.wait()
        with suppress(*STORAGE_ERRORS):
            self._mail.reply(row.key, await pending)
