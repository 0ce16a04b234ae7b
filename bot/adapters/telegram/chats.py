"""A Telegram chat is a workspace of its own, so all that can be looked up lies within it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from bot.adapters.chats import Channel, Chats, Profile
from bot.adapters.telegram.client import Client, Json
from bot.adapters.telegram.content import name_of
from bot.adapters.telegram.incoming import GENERAL, PLATFORM
from bot.messages import Address
from memory.scope import Scope

LINK = re.compile(r"https://t\.me/c/(\d+)(?:/(\d+))?/\d+/?(?:\?\S*)?", re.ASCII)
"""A group's number, in a forum its topic, and a message."""


class TelegramChats(Chats):
    def __init__(self, client: Client) -> None:
        self._client = client

    def has_target(self, text: str) -> bool:
        return bool(LINK.search(text))

    async def find(self, origin: Address, target: str) -> Address | None:
        if link := LINK.fullmatch(target):
            topic = "" if link[2] in (None, str(GENERAL)) else link[2]
            return replace(origin, thread=topic) if f"-100{link[1]}" == origin.chat else None
        chat = await self._ask("getChat", origin)
        names = (origin.chat, name_of(chat).casefold(), str(chat.get("username", "")).casefold())
        wanted = target.lstrip("#@").casefold()
        return origin if wanted and wanted in names else None

    async def channel(self, address: Address, person: str = "") -> Channel | None:
        chat = await self._ask("getChat", address)
        direct, topic = chat.get("type") == "private", str(chat.get("description", ""))
        channel = Channel(address, name_of(chat), "direct" if direct else "private", Scope(), topic)
        if not person:
            return channel
        member = await self._member(address, person)
        admin = member.get("status") in ("creator", "administrator")
        rights = member if member.get("status") == "restricted" else chat.get("permissions", {})
        writable = admin or rights.get("can_send_messages", True)
        return replace(channel, member=bool(member), writable=bool(member) and writable)

    async def has_guests(self, channel: Channel) -> bool:
        """Nobody here has any standing in another chat."""
        return True

    async def channels(self, origin: Address, person: str) -> Sequence[Channel]:
        return ()

    async def profile(self, origin: Address, person: str) -> Profile | None:
        member = await self._member(origin, person)
        return _profile(member) if member else None

    async def people(self, origin: Address, name: str, *, inside: bool) -> Sequence[Profile]:
        """A bot cannot list a group's members, so a name finds only its administrators."""
        if (number := name.removeprefix(f"{PLATFORM}:")).isdecimal():
            found = await self.profile(origin, f"{PLATFORM}:{number}")
            return [found] if found else []
        if not origin.chat.startswith("-"):
            return []
        with self._client.explained():
            admins = await self._client.raw("getChatAdministrators", chat_id=origin.chat)
        wanted = name.removeprefix("@").casefold()
        return [p for p in map(_profile, admins) if wanted in f"{p.name} {p.full_name}".casefold()]

    async def _member(self, address: Address, person: str) -> Json:
        """Empty for someone who is not in the chat."""
        if not (number := person.partition(":")[2]).isdecimal():
            return {}
        member = await self._ask("getChatMember", address, user_id=int(number))
        gone = member.get("status") in (None, "left", "kicked") or member.get("is_member") is False
        return {} if gone else member

    async def _ask(self, method: str, address: Address, **more: Any) -> Json:
        with self._client.explained():
            answer = await self._client.raw(method, chat_id=address.chat, **more)
        return answer if isinstance(answer, dict) else {}


def _profile(member: Json) -> Profile:
    user = member.get("user", {})
    return Profile(
        id=f"{PLATFORM}:{user.get('id')}",
        name=user.get("username") or name_of(user),
        full_name=name_of(user),
        title=member.get("custom_title", ""),
        bot=bool(user.get("is_bot")),
    )
