"""Telling the owners what is wrong, and how to mend it."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass, field, replace

from cachetools import TTLCache

from bot.adapters import PlatformError
from bot.messages import Address, Incoming
from bot.runtime.access import Access
from bot.runtime.adapters import Adapters
from bot.runtime.queues.outbox import Outbox
from bot.runtime.workspaces import TERMINAL
from memory.cipher import SecretKeyError
from memory.codec import decode, encode, storable
from memory.database import STORAGE_ERRORS, UnavailableError, is_locked
from memory.database.schema import NewerDatabaseError
from memory.installation import Installation

log = logging.getLogger(__name__)

_REPEAT_AFTER = 6 * 3600
_PAUSE = 30
"""Between tries to send an alert that could not be stored."""


@dataclass(eq=False)
class Alerts:
    installation: Installation
    access: Access
    adapters: Adapters
    outbox: Outbox
    _sent: TTLCache[str, bool] = field(default_factory=lambda: TTLCache(1000, _REPEAT_AFTER))
    _owners: list[Address] = field(default_factory=list)
    _sending: set[asyncio.Task[None]] = field(default_factory=set)

    def note_owner(self, incoming: Incoming) -> None:
        """An owner's alerts go to where they last wrote directly."""
        if incoming.direct and incoming.address.platform != TERMINAL:
            chat = replace(incoming.address, thread="", via="")
            self.installation.note_owner_chat(incoming.sender.id, encode(chat))
            if chat not in self._owners:
                self.owners()  # The store may be down by the time that they must be told.

    def tell(self, problem: str, *, but: Address | None = None) -> None:
        """`but` is a chat that is told in another way, or that cannot be. Repeats are dropped."""
        if self.is_repeat(problem):
            return
        log.warning("%s", problem)
        for address in self.owners():
            if not but or (but.platform, but.chat) != (address.platform, address.chat):
                self._post(address, f"⚠️ {problem}")

    def tell_directly(self, text: str) -> None:
        """Past the outbox, which may be what is broken."""
        log.warning("%s", text)
        for address in self.owners():
            self._post_directly(address, text)

    def is_repeat(self, problem: str) -> bool:
        """Whether it came up lately. From now on it has."""
        if not (known := problem in self._sent):
            self._sent[problem] = True
        return known

    def owners(self) -> list[Address]:
        """The owners' chats. While they cannot be read, those that were read last."""
        with suppress(*STORAGE_ERRORS):
            people, chats = self.access.people(), self.installation.owner_chats()
            found = [decode(Address, chat) for owner, chat in chats.items() if people.get(owner)]
            self._owners = [each for each in found if each.platform in self.adapters]
        return self._owners

    async def close(self) -> None:
        for task in self._sending:
            task.cancel()
        await asyncio.gather(*self._sending, return_exceptions=True)

    def work_failed(self, workspace: str, error: Exception) -> None:
        if isinstance(error, NewerDatabaseError | SecretKeyError):
            self.tell(str(error))
        elif isinstance(error, UnavailableError):  # The cluster tells of its servers itself.
            log.warning("Work in %s waits: %s", workspace, error)
        elif isinstance(error, (*STORAGE_ERRORS, OSError)):
            remedy = "Check the disk's free space, or restore a damaged file from a backup."
            remedy = "Close the program that holds it." if is_locked(error) else remedy
            remedy += " I keep trying."
            self.tell(f"The database of {workspace} cannot be used: {error}. {remedy}")
        else:
            log.error("Work in %s failed, and will be tried again", workspace, exc_info=error)

    def _post(self, address: Address, text: str) -> None:
        try:
            self.outbox.post_anywhere(address, text)
        except Exception:  # That nothing can be stored may be its very subject.
            self._post_directly(address, text)

    def _post_directly(self, address: Address, text: str) -> None:
        self._sending.add(task := asyncio.create_task(self._send_directly(address, text)))
        task.add_done_callback(self._sending.discard)

    async def _send_directly(self, address: Address, text: str) -> None:
        adapter = self.adapters.of(address)
        with suppress(*STORAGE_ERRORS):
            address = self.adapters.latest(address)
        while True:
            with suppress(PlatformError, UnavailableError):  # A team's token is stored too.
                await adapter.send(address, adapter.render(storable(text))[0])
                return
            await asyncio.sleep(_PAUSE)
