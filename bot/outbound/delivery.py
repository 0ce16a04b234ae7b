"""Sends each conversation's messages, in order, until they are delivered.

A large file, and a file or an edit that is rate limited, steps aside for the messages behind it.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from bot import shortening
from bot.adapters import Mentioning, PlatformError, TryLaterError, UnreachableError
from bot.adapters.private_input import Deleting
from bot.layout import line
from bot.messages import Address, Button, File
from bot.outbound import rate_limits
from bot.runtime.adapters import Adapters
from bot.runtime.alerts import Alerts
from bot.runtime.hooks import Hooks
from bot.runtime.ownership import Ownership
from bot.runtime.queues.copies import remove_orphans
from bot.runtime.queues.outbox import KEPT_FOR, Outbox, Outgoing
from bot.runtime.workspaces import TERMINAL
from core import backoff, threads
from core.workspace import Workspace
from memory.codec import decode, encode, storable
from memory.database import STORAGE_ERRORS, UnavailableError
from memory.records.chat.outbox import OutboxRow

log = logging.getLogger(__name__)

_LONGEST_PAUSE = {TryLaterError: 30, UnreachableError: 600}
_TRIES_OF_AN_EDIT, _TRIES_OF_A_FILE = 2, 4
_SLOW_TO_RENDER, _SLOW_TO_UPLOAD = 2000, 1_000_000


class Delivery(Hooks):
    def __init__(
        self, outbox: Outbox, adapters: Adapters, alerts: Alerts, ownership: Ownership
    ) -> None:
        self._outbox, self._adapters, self._alerts = outbox, adapters, alerts
        self._ownership, self._workers = ownership, outbox.queue.workers
        self._quiet_until = rate_limits.RateLimits()
        outbox.queue.drain = self._drain

    def on_resume(self, workspace: Workspace, mine: Callable[[str], bool]) -> None:
        for conversation in filter(mine, workspace.store.outbox.conversations_waiting()):
            self._outbox.queue.wake(workspace, conversation)

    def on_start(self, workspace: Workspace) -> None:
        """Remove the copies of files that a crash left behind."""
        if workspace.store.outbox.folder.exists():
            self._workers.wake((workspace.name, remove_orphans), partial(remove_orphans, workspace))

    def on_stop(self, workspace: Workspace) -> None:
        """By the time it runs here again, its chats may have let the bot back in."""
        for key in [key for key in self._outbox.blocked if key[0] == workspace.name]:
            self._outbox.blocked.pop(key, None)

    def on_close(self) -> None:
        self._outbox.retry_all()

    def quiet_for(self, address: Address, replaces: str = "") -> float:
        """The seconds for which a message or an edit that may be dropped must not be sent."""
        method = rate_limits.method_for(address, replaces)
        return self._quiet_until.wait(address, method, yielding=True)

    async def show(
        self, address: Address, text: str, buttons: Sequence[Button], replaces: str
    ) -> str | None:
        """Send or edit a message that may be dropped. Return its id if it went through."""
        adapter = self._adapters.of(address)
        if not self.quiet_for(address, replaces):
            try:
                to, part = self._adapters.latest(address), adapter.render(storable(text))[0]
                return await adapter.send(to, part, buttons=buttons, replaces=replaces)
            except PlatformError as error:
                self._quiet_until.note(address, rate_limits.method_for(address, replaces), error)
            except UnavailableError:
                pass
        return None

    async def _drain(self, workspace: Workspace, queue: str) -> None:
        outbox, failures = workspace.store.outbox, 0
        while row := outbox.next_for(queue):
            outgoing = decode(Outgoing, row.payload)
            conversation = outgoing.address.conversation
            if outgoing.address.platform not in self._adapters:
                return  # It waits until its platform is configured again.
            if queue == conversation and (aside := self._side_queue(workspace, row, outgoing)):
                outbox.move(row.id, aside)
                self._outbox.queue.wake(workspace, aside)
                continue
            if wait := self._quiet_until.wait(outgoing.address, _method(outgoing)):
                await asyncio.sleep(wait)
                continue
            try:
                if not await self._send(workspace, row, outgoing):
                    continue
                self._outbox.blocked.pop((workspace.name, conversation), None)
                failures = 0
            except (TryLaterError, UnreachableError) as error:
                if isinstance(error, UnreachableError) and self._ownership.draining:
                    return
                limited = self._quiet_until.note(outgoing.address, _method(outgoing), error)
                if limited or not outbox.waits(row.id):
                    continue
                failures += 1
                # Neither an edit nor a file may hold up the answers behind it.
                if outgoing.replaces and failures >= _TRIES_OF_AN_EDIT:
                    failures = 0
                elif time.time() - row.created < KEPT_FOR:
                    if outgoing.file_name and failures % _TRIES_OF_A_FILE == 0:
                        self._put_last(workspace, row, outgoing)
                    else:
                        await self._wait_out(workspace, outgoing, error, failures)
                    continue
                else:
                    log.warning("Gave up on a message to %s: %s", workspace.name, error)
            except STORAGE_ERRORS:
                raise
            except Exception as error:
                if outbox.waits(row.id):
                    self._give_up(workspace, outgoing, error)
            outbox.finish(row.id)
            self._outbox.release(workspace, [row.copy])

    def _side_queue(self, workspace: Workspace, row: OutboxRow, outgoing: Outgoing) -> str | None:
        """Where a file or an edit goes on, if it would hold up others or overtake its like."""
        address, outbox = outgoing.address, workspace.store.outbox
        if not (outgoing.file_name or outgoing.replaces) or address.platform == TERMINAL:
            return None
        name = f"files for {outgoing.requester}" if outgoing.file_name else "edits"
        queue = outbox.side_queue(address.conversation, name)
        large = (outgoing.size or len(row.file or b"")) > _SLOW_TO_UPLOAD
        limited = self._quiet_until.wait(address, _method(outgoing))
        return queue if large or limited or outbox.next_for(queue) else None

    def _put_last(self, workspace: Workspace, row: OutboxRow, outgoing: Outgoing) -> None:
        with workspace.store.db.transaction():
            if not outgoing.delayed:
                late = f"I could not send {line(outgoing.file_name)} yet. I keep trying."
                self._outbox.post(workspace, outgoing.address, late)
            workspace.store.outbox.put_last(row.id, encode(replace(outgoing, delayed=True)))

    async def _send(self, workspace: Workspace, row: OutboxRow, outgoing: Outgoing) -> bool:
        """False if it was dropped or rate limited before its last part."""
        address, text = outgoing.address, outgoing.text
        adapter = self._adapters.of(address)
        deleting = adapter if outgoing.deletes and isinstance(adapter, Deleting) else None
        if deleting and await deleting.delete(self._adapters.latest(address), outgoing.deletes):
            return True
        render: Callable[[str], Sequence[object]] = adapter.render
        if outgoing.mention and isinstance(adapter, Mentioning):
            render = partial(adapter.render_mentioning, person=outgoing.mention)
        if outgoing.file_name:
            parts: Sequence[object] = [_file(row, outgoing)]
        elif len(text) > _SLOW_TO_RENDER:
            # Not on the person's own share, or their searches would hold up the whole conversation.
            share = (workspace.name, f"sending to {outgoing.requester or address.conversation}")
            parts = await threads.run_for(
                share, shortening.messages, render, text, bool(outgoing.buttons)
            )
        else:
            parts = shortening.messages(render, text, bool(outgoing.buttons))
        # An earlier version may have sent more parts than there are now. The last is the file.
        done = len(row.sent) if len(row.sent) <= len(parts) else len(parts) - 1
        for place, part in list(enumerate(parts))[done:]:
            await workspace.sync()
            limited = self._quiet_until.wait(address, _method(outgoing))
            if limited or not workspace.store.outbox.waits(row.id):
                return False
            message = await adapter.send(
                self._adapters.latest(address),
                part,
                buttons=outgoing.buttons if place == len(parts) - 1 else (),
                reply_to=outgoing.reply_to if place == 0 else "",
                replaces=outgoing.replaces if place == 0 else "",
            )
            noting = partial(workspace.store.outbox.note_sent, row.id, message)
            await self._workers.persist(workspace.name, noting)
        return True

    async def _wait_out(
        self, workspace: Workspace, outgoing: Outgoing, error: PlatformError, failures: int
    ) -> None:
        address = outgoing.address
        pause = backoff.pause_after(failures, 1, _LONGEST_PAUSE.get(type(error), 30))
        if isinstance(error, UnreachableError) and not outgoing.replaces:
            self._outbox.blocked[workspace.name, address.conversation] = True
            self._alerts.tell(f"I cannot write to {workspace.name}. {error}", but=address)
        await self._outbox.pause(workspace, address.conversation, pause)

    def _give_up(self, workspace: Workspace, outgoing: Outgoing, error: Exception) -> None:
        if not isinstance(error, PlatformError):
            log.error("A message to %s could not be sent", workspace.name, exc_info=error)
        cause = str(error) if isinstance(error, PlatformError) else "The log says why."
        if outgoing.file_name:
            failed = f"I could not send {line(outgoing.file_name)}. {line(cause)}"
            self._outbox.post(workspace, outgoing.address, failed)
        elif not outgoing.replaces:
            problem = f"A message to {workspace.name} could not be delivered. {cause}"
            self._alerts.tell(problem, but=outgoing.address)


def _method(outgoing: Outgoing) -> rate_limits.Method:
    if outgoing.file_name:
        return "upload"
    return rate_limits.method_for(outgoing.address, outgoing.replaces)


def _file(row: OutboxRow, outgoing: Outgoing) -> File:
    file = File(outgoing.file_name, row.file or b"", outgoing.picture, row.copy)
    # As after a power cut, or in a backup that was made just as the file was queued.
    if row.copy and not (row.copy.exists() and file.size == outgoing.size):
        raise PlatformError("My copy of it was lost. Ask for it again.")
    return file
