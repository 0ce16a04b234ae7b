"""The real service in the stand-in chat, and what people and other programs can do to it."""

import re
import socket
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Literal

from aiohttp import ClientSession

from bot.adapters.registry import register
from bot.adapters.watching import ChatEvent
from bot.config import Settings
from bot.evaluation.case import CheckError
from bot.evaluation.team.adapter import TRAITS, StandInAdapter
from bot.evaluation.team.chats import BOTS, GENERAL, USER, WORKTOP, Entry, StandInChats
from bot.evaluation.team.checks import HEADING
from bot.features.jobs.scheduler import Scheduler
from bot.messages import Address, Button, Message, Person, Press
from bot.runtime.listener import serving
from bot.runtime.workspaces import workspace_name
from bot.service import Service
from bot.startup import build_service
from core.model.client import Model
from memory.records.jobs import Job

_LOOPBACK = "127.0.0.1"


class Office:
    """Each action waits until the bot has nothing left to do. An event returns the jobs' posts."""

    def __init__(self, service: Service, chats: StandInChats) -> None:
        self.service, self.chats = service, chats
        self.workspace = service.runtime.workspaces.named(workspace_name(GENERAL.address()))
        self._asked_in: Address | None = None

    def said(self, after: int = 0) -> list[Entry]:
        """The bot's messages, without those among the chat's first so many."""
        return [e for e in list(self.chats.entries.values())[after:] if e.author == WORKTOP]

    async def ask(self, entry: Entry) -> None:
        """Hand the bot a message that is addressed to it."""
        message = Message(
            entry.id,
            entry.address,
            entry.author,
            entry.id,
            entry.sent_at,
            entry.text,
            scope=entry.room.scope,
            direct=entry.room.kind == "direct",
            addressed=True,
        )
        self.service.reception.accept(message)
        self._asked_in = entry.address
        await self.service.settled()

    async def press(self, entry: Entry, button: Button) -> None:
        key, room = f"{entry.id} {button.data}", entry.room
        direct = room.kind == "direct"
        press = Press(key, entry.address, USER, entry.id, button.data, room.scope, direct)
        self.service.reception.accept(press)
        await self.service.settled()

    async def post(self, entry: Entry) -> list[Entry]:
        """Make a new message known to the jobs that watch its channel."""
        return await self._observe("message", entry, entry.author)

    async def react(self, entry: Entry, person: Person, emoji: str) -> list[Entry]:
        return await self._observe("reaction", entry, person, emoji)

    async def come_due(self, job: Job) -> list[Entry]:
        """Its due time is moved to now, since a run reads the chat by the real clock."""
        scheduler, now = self.service.runtime.hooks_of(Scheduler), time.time()
        self.workspace.store.jobs.update(job.id, due=now)
        scheduler.note(self.workspace)
        scheduler.tick(now)
        return await self._news(len(self.chats.entries))

    async def deliver(self, body: Mapping[str, str], key: str) -> list[Entry]:
        """POST to the address that the user alone was shown."""
        private = " ".join(entry.text for entry in self.said() if entry.only_for == USER.id)
        base = re.escape(str(self.service.runtime.settings.public_url))
        if not (address := re.search(rf"{base}/\S+", private)):
            raise CheckError("The user was shown no webhook's address.")
        before, headers = len(self.chats.entries), {"Idempotency-Key": key}
        async with (
            ClientSession() as http,
            http.post(address[0], json=body, headers=headers) as got,
        ):
            if not got.ok:
                raise CheckError(f"The webhook answered {got.status}: {(await got.text()).strip()}")
        return await self._news(before)

    async def _observe(
        self, kind: Literal["message", "reaction"], entry: Entry, sender: Person, emoji: str = ""
    ) -> list[Entry]:
        event = ChatEvent(
            kind,
            entry.address,
            entry.id,
            sender,
            time.time(),
            bot=sender in BOTS,
            emoji=emoji,
            text=entry.text,
            link=entry.link,
        )
        if self.service.reception.watches(event.address):
            self.service.reception.observe(event)
        return await self._news(len(self.chats.entries))

    async def _news(self, after: int) -> list[Entry]:
        """The bot's new posts, less its notices to the job's creator, which have no heading."""
        await self.service.settled()
        return [e for e in self.said(after) if e.address != self._asked_in or HEADING.match(e.text)]


@asynccontextmanager
async def open_office(settings: Settings, model: Model) -> AsyncIterator[Office]:
    """The user is its owner, and its webhooks are served on loopback."""
    register(TRAITS)
    with socket.create_server((_LOOPBACK, 0)) as free:
        port = free.getsockname()[1]
    listen, url = (_LOOPBACK, port), f"http://{_LOOPBACK}:{port}"
    own = settings.model_copy(update={"owners": (USER.id,), "listen": listen, "public_url": url})
    service = build_service(own, [adapter := StandInAdapter()], "text", model)
    try:
        async with serving(listen, service.routes):
            office = Office(service, adapter.chats)
            service.resume(office.workspace)
            yield office
    finally:
        await service.runtime.close()
