"""The outgoing queue: each conversation's messages, in order, until they are delivered."""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from cachetools import TTLCache

from bot.adapters import PlatformError, TryLaterError, UnreachableError
from bot.lanes import STORAGE_ERRORS, Lanes
from bot.messages import Address, Button, File
from bot.workspaces import workspace_name
from core.workspace import Workspace
from memory.codec import decode, encode, storable
from memory.records.mail import Parcel

if TYPE_CHECKING:
    from bot.service import Service

log = logging.getLogger(__name__)

KEPT_FOR = 7 * 24 * 3600
"""How long a message waits for a chat that cannot be reached."""
_LONGEST_PAUSE = {TryLaterError: 30, UnreachableError: 600}
_TRIES_OF_AN_EDIT, _TRIES_OF_A_FILE = 2, 4
_SLOW_TO_RENDER = 2000


@dataclass(frozen=True)
class Outgoing:
    """A parcel's payload. It is stored by field name: add fields with defaults, and rename none."""

    address: Address
    text: str = ""
    buttons: tuple[Button, ...] = ()
    reply_to: str = ""
    replaces: str = ""
    file_name: str = ""
    picture: bool = False
    requester: str = ""
    """Set on what a task says, which a stop by this person drops."""
    delayed: bool = False
    """A file whose recipient has been told that it is late."""


class Delivery:
    def __init__(self, service: "Service") -> None:
        self._service = service
        self.lanes = Lanes(service.lane_failed)
        self._quiet_until: TTLCache[tuple[str, str], float] = TTLCache(100_000, 24 * 3600)
        self._dropped: TTLCache[tuple[str, str, str], float] = TTLCache(100_000, KEPT_FOR)
        self._shut_out: TTLCache[tuple[str, str], bool] = TTLCache(100_000, KEPT_FOR)
        self._stalled: dict[tuple[str, str], asyncio.Event] = {}

    def post(
        self,
        workspace: Workspace,
        address: Address,
        text: str,
        *,
        buttons: Sequence[Button] = (),
        files: Sequence[File] = (),
        reply_to: str = "",
        replaces: str = "",
        question: int | None = None,
        requester: str = "",
    ) -> None:
        """Queue a message, in the caller's transaction if there is one."""
        outbox, mask = workspace.store.outbox, workspace.vault.mask
        labelled = tuple(replace(button, label=mask(button.label)) for button in buttons)
        message = Outgoing(address, mask(text), labelled, reply_to, replaces, requester=requester)
        with workspace.store.db.transaction():
            outbox.add(address.conversation, encode(message), question=question)
            for file in files:
                upload = Outgoing(
                    address, file_name=file.name, picture=file.picture, requester=requester
                )
                outbox.add(address.conversation, encode(upload), file=file.data)
        self.wake(workspace, address.conversation)

    def wake(self, workspace: Workspace, conversation: str) -> None:
        self.lanes.wake(
            (workspace.name, conversation), partial(self._drain, workspace, conversation)
        )

    def reachable(self, workspace: Workspace, conversation: str) -> None:
        """Someone wrote from there, so whatever blocked the bot may be gone."""
        if stalled := self._stalled.get((workspace.name, conversation)):
            stalled.set()

    def hurry(self) -> None:
        """At a shutdown, give all that waits one more try."""
        for stalled in self._stalled.values():
            stalled.set()

    def alert(self, address: Address, text: str) -> None:
        """Queue a warning. If it cannot be stored, which may be its very subject, send it as is."""

        async def send() -> None:
            while not await self.show(address, text, (), "") and not service.workers.draining:
                await asyncio.sleep(_LONGEST_PAUSE[TryLaterError])

        service = self._service
        try:
            self.post(service.workspaces.named(workspace_name(address)), address, text)
        except Exception:
            self.lanes.wake((workspace_name(address), address, text), send)

    def signal_idle(self, address: Address) -> None:
        if adapter := self._service.adapters.get(address.platform):
            self.lanes.wake(address, partial(adapter.signal, address, "idle"))

    def drop(self, workspace: Workspace, conversation: str, requester: str) -> bool:
        """Send no more of what this person's tasks have queued. Tell whether anything waits."""
        self._dropped[workspace.name, conversation, requester] = time.time()
        self.reachable(workspace, conversation)
        return workspace.store.outbox.next_for(conversation) is not None

    def is_shut_out(self, workspace: Workspace, conversation: str) -> bool:
        """Whether the latest try found the bot blocked there, or gone from it."""
        return (workspace.name, conversation) in self._shut_out

    def quiet_for(self, address: Address) -> float:
        """The seconds for which the platform wants nothing more sent to this chat."""
        until = self._quiet_until.get((address.platform, address.chat), 0)
        return max(until - time.monotonic(), 0)

    async def show(
        self, address: Address, text: str, buttons: Sequence[Button], replaces: str
    ) -> str | None:
        """Send or edit a message that may be dropped. Return its id if it went through."""
        adapter = self._service.adapter(address)
        if not self.quiet_for(address):
            try:
                to, part = self._service.latest(address), adapter.render(storable(text))[0]
                return await adapter.send(to, part, buttons=buttons, replaces=replaces)
            except PlatformError as error:
                self._note(address, error)
        return None

    async def _drain(self, workspace: Workspace, conversation: str) -> None:
        outbox, failures = workspace.store.outbox, 0
        while parcel := outbox.next_for(conversation):
            outgoing = decode(Outgoing, parcel.payload)
            if outgoing.address.platform not in self._service.adapters:
                return  # It waits until its platform is configured again.
            try:
                await self._send(workspace, parcel, outgoing)
                self._shut_out.pop((workspace.name, conversation), None)
                failures = 0
            except (TryLaterError, UnreachableError) as error:
                if isinstance(error, UnreachableError) and self._service.workers.draining:
                    return
                if self._note(outgoing.address, error):
                    continue
                failures += 1
                # Neither an edit nor a file may hold up the answers behind it.
                if outgoing.replaces and failures >= _TRIES_OF_AN_EDIT:
                    failures = 0
                elif time.time() - parcel.created < KEPT_FOR:
                    if outgoing.file_name and failures % _TRIES_OF_A_FILE == 0:
                        self._put_last(workspace, parcel, outgoing)
                    else:
                        await self._wait_out(workspace, outgoing, error, failures)
                    continue
                else:
                    log.warning("Gave up on a message to %s: %s", workspace.name, error)
            except STORAGE_ERRORS:
                raise
            except Exception as error:
                self._give_up(workspace, outgoing, error)
            outbox.finish(parcel.id)

    def _put_last(self, workspace: Workspace, parcel: Parcel, outgoing: Outgoing) -> None:
        with workspace.store.db.transaction():
            if not outgoing.delayed:
                late = f"I could not send {outgoing.file_name} yet. I keep trying."
                self.post(workspace, outgoing.address, late)
            workspace.store.outbox.put_last(parcel.id, encode(replace(outgoing, delayed=True)))

    async def _send(self, workspace: Workspace, parcel: Parcel, outgoing: Outgoing) -> None:
        address, text = outgoing.address, outgoing.text
        adapter = self._service.adapter(address)
        if parcel.file is not None:
            parts: Sequence[object] = [File(outgoing.file_name, parcel.file, outgoing.picture)]
        elif len(text) > _SLOW_TO_RENDER:
            parts = await asyncio.to_thread(adapter.render, text)
        else:
            parts = adapter.render(text)
        for place, part in list(enumerate(parts))[len(parcel.sent) :]:
            await asyncio.to_thread(workspace.store.db.sync)
            while wait := self.quiet_for(address):
                await asyncio.sleep(wait)
            whose = (workspace.name, address.conversation, outgoing.requester)
            if parcel.created <= self._dropped.get(whose, 0):
                return
            message = await adapter.send(
                self._service.latest(address),
                part,
                buttons=outgoing.buttons if place == len(parts) - 1 else (),
                reply_to=outgoing.reply_to if place == 0 else "",
                replaces=outgoing.replaces if place == 0 else "",
            )
            noting = partial(workspace.store.outbox.note_sent, parcel.id, message)
            await self.lanes.persist(workspace.name, noting)

    async def _wait_out(
        self, workspace: Workspace, outgoing: Outgoing, error: PlatformError, failures: int
    ) -> None:
        address = outgoing.address
        key = (workspace.name, address.conversation)
        pause = min(2 ** min(failures - 1, 10), _LONGEST_PAUSE.get(type(error), 30))
        if isinstance(error, UnreachableError) and not outgoing.replaces:
            self._shut_out[key] = True
            self._service.trouble("", f"I cannot write to {workspace.name}. {error}", but=address)
        stalled = self._stalled[key] = asyncio.Event()
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await stalled.wait()
        finally:
            del self._stalled[key]

    def _note(self, address: Address, error: PlatformError) -> bool:
        """Obey a rate limit for the whole chat. Tell whether this was one."""
        after = error.after if isinstance(error, TryLaterError) else None
        if after:
            self._quiet_until[address.platform, address.chat] = time.monotonic() + after
        return bool(after)

    def _give_up(self, workspace: Workspace, outgoing: Outgoing, error: Exception) -> None:
        if not isinstance(error, PlatformError):
            log.error("A message to %s could not be sent", workspace.name, exc_info=error)
        cause = str(error) if isinstance(error, PlatformError) else "The log says why."
        if outgoing.file_name:
            self.post(
                workspace, outgoing.address, f"I could not send {outgoing.file_name}. {cause}"
            )
        elif not outgoing.replaces:
            problem = f"A message to {workspace.name} could not be delivered. {cause}"
            self._service.trouble("", problem, but=outgoing.address)
