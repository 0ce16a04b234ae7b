"""What a new task is told of its chat: its name and topic, or in a direct one who asks."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from cachetools import TTLCache

from bot.adapters import PlatformError
from bot.messages import Address, Message
from bot.runtime.adapters import Adapters
from core.context.clipping import one_line
from core.prompts import note

LOOKUP_SECONDS = 1.0
_LONGEST_NAME, _LONGEST_TOPIC = 17, 250


class ChatDescriptions:
    def __init__(self) -> None:
        self._notes: TTLCache[Address, str] = TTLCache(1000, ttl=60)

    async def of(self, adapters: Adapters, request: Message) -> str:
        """Empty if the platform does not tell in time: no task waits for this."""
        if (chats := adapters.chats(request.address)) is None:
            return ""
        if request.direct:  # In a shared chat, each message starts with its sender's name.
            name = one_line(request.sender.name, _LONGEST_NAME)
            return name and note("direct chat", name=name)
        address = replace(adapters.latest(request.address), thread="", via="")
        if (text := self._notes.get(address)) is not None:
            return text
        channel = None
        with suppress(PlatformError, TimeoutError):
            async with asyncio.timeout(LOOKUP_SECONDS):
                channel = await chats.channel(address)
        text = ""
        if channel:
            kind = "shared with another organisation" if channel.external else channel.kind
            about = [one_line(channel.name, 90), one_line(channel.topic, _LONGEST_TOPIC)]
            text = f"{note('shared chat', kind=kind)}\n> {': '.join(filter(None, about))}"
        self._notes[address] = text
        return text
