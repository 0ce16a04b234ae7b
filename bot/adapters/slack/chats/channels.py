"""Slack's channels, and who is in them."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bot.adapters.chats import CHANNEL_NAME, Channel, Chats, History, Kind, Profile
from bot.adapters.slack.api import Api, Team
from bot.adapters.slack.chats.history import HistoryReader
from bot.adapters.slack.chats.paging import call_and_retry, pages
from bot.adapters.slack.chats.people import People, names_of, profile_of
from bot.adapters.slack.failures import RefusedError
from bot.adapters.slack.inbound.content import readable
from bot.adapters.slack.inbound.directory import Directory, name_of
from bot.adapters.slack.payloads import PLATFORM, Json, record, records, string
from bot.messages import Address
from memory.scope import Scope

LINK = re.compile(r"https?://[^/\s]+/archives/(\w+)(?:/p(\d+)(\d{6}))?/?(?:\?(\S*))?", re.ASCII)
ID = re.compile(rf"(?:{PLATFORM}:|<?[#@])?([CDGUW](?=\w*\d)[A-Z0-9]{{2,}})(?:\|[^>]*)?>?")


class SlackChats(Chats):
    def __init__(self, api: Api, directory: Directory) -> None:
        self._api, self._people = api, People()
        self._history = HistoryReader(self._people, directory)

    def has_target(self, text: str) -> bool:
        return bool(CHANNEL_NAME.search(text) or LINK.search(text))

    async def find(self, origin: Address, target: str) -> Address | None:
        team, chat, thread = await self._api.team(origin.workspace), "", ""
        if link := LINK.fullmatch(target.strip("<>")):
            root = re.search(r"\bthread_ts=(\d+\.\d+)", link[4] or "")
            chat, thread = link[1], root[1] if root else f"{link[2]}.{link[3]}" if link[2] else ""
        elif target.startswith("@") and (named := await self._named(team, origin, target[1:])):
            chat = await self._direct(team, origin, named)
        elif given := ID.fullmatch(target):
            chat = await self._direct(team, origin, given[1]) if given[1][0] in "UW" else given[1]
        if not (chat or link or target.startswith("@")):
            name = target.removeprefix("#").casefold()
            joined = await self._joined(team, origin)
            chat = next((string(each, "id") for each in joined if each.get("name") == name), "")
        return Address(PLATFORM, origin.workspace, chat, thread) if chat else None

    async def channel(self, address: Address, person: str = "") -> Channel | None:
        team = await self._api.team(address.workspace)
        try:
            answer = await call_and_retry(team.client.conversations_info, channel=address.chat)
        except RefusedError as error:
            if error.code != "channel_not_found":
                raise
            return None
        info, user = record(answer.get("channel")), person.partition(":")[2]
        if not (info.get("is_member") or info.get("is_im")):
            return None
        channel = _channel(address, info)
        if not person:
            return channel
        if channel.kind == "direct":
            other = string(info, "user")
            about = (await self._people.some(team, address.workspace, [other]))[other]
            profile = profile_of(about, team, address.workspace)
            return replace(
                channel,
                name=f"@{name_of(about)}",
                external=channel.external or not (profile.full_member or _is_guest(about)),
                member=other == user,
                writable=not (profile.bot or about.get("deleted")),
            )
        about = (await self._people.some(team, address.workspace, [user]))[user]
        member = user in await self._members(team, address)
        return replace(channel, member=member, writable=_writable(info, about, address.thread))

    async def has_guests(self, channel: Channel) -> bool:
        if channel.external:
            return True
        workspace = channel.address.workspace
        team = await self._api.team(workspace)
        inside = await self._people.some(
            team, workspace, await self._members(team, channel.address)
        )
        profiles = (profile_of(u, team, workspace) for u in inside.values() if not u.get("deleted"))
        return not all(each.full_member or each.bot for each in profiles)

    async def channels(self, origin: Address, person: str) -> Sequence[Channel]:
        team = await self._api.team(origin.workspace)
        theirs = {string(c, "id") for c in await self._joined(team, origin, person)}
        found = (
            _channel(Address(PLATFORM, origin.workspace, string(info, "id")), info)
            for info in await self._joined(team, origin)
        )
        return [replace(each, member=each.address.chat in theirs) for each in found]

    async def profile(self, origin: Address, person: str) -> Profile | None:
        team = await self._api.team(origin.workspace)
        user = await self._people.afresh(team, origin.workspace, person.partition(":")[2])
        gone = not user or user.get("deleted")
        return None if gone else profile_of(user, team, origin.workspace)

    async def people(self, origin: Address, name: str, *, inside: bool) -> Sequence[Profile]:
        team, workspace = await self._api.team(origin.workspace), origin.workspace
        if inside:
            users = await self._people.some(team, workspace, await self._members(team, origin))
        else:
            users = await self._people.everyone(team, workspace)
        given, wanted = ID.fullmatch(name), name.removeprefix("@").casefold()
        return [
            profile_of(user, team, workspace)
            for key, user in users.items()
            if (given and given[1] == key) or any(wanted in each for each in names_of(user))
            if not user.get("deleted")
        ]

    async def history(self, address: Address, since: float, until: float) -> History:
        team = await self._api.team(address.workspace)
        return await self._history.read(team, address, since, until)

    async def _named(self, team: Team, origin: Address, name: str) -> str:
        """Anyone can take another's display name, so a name that two people have is nobody's."""
        everyone = await self._people.everyone(team, origin.workspace)
        found = [
            key
            for key, user in everyone.items()
            if name.casefold() in names_of(user) and not user.get("deleted")
        ]
        return found[0] if len(found) == 1 else ""

    async def _direct(self, team: Team, origin: Address, user: str) -> str:
        profile = await self.profile(origin, f"{PLATFORM}:{user}")
        if profile is None or profile.bot:
            return ""
        opened = await call_and_retry(team.client.conversations_open, users=user)
        return string(opened.get("channel"), "id")

    async def _joined(self, team: Team, origin: Address, person: str = "") -> list[Json]:
        """The bot's channels, or those of a person's that the bot may know of."""
        listing = pages(
            team.client.users_conversations,
            user=person.partition(":")[2] or None,
            team_id=origin.workspace,
            types="public_channel,private_channel",
            exclude_archived=True,
            limit=999,
        )
        return [each async for page in listing for each in records(page.get("channels"))]

    async def _members(self, team: Team, address: Address) -> set[str]:
        listing = pages(team.client.conversations_members, channel=address.chat, limit=1000)
        return {str(user) async for page in listing for user in page.get("members") or ()}


def _channel(address: Address, info: Json) -> Channel:
    external = bool(info.get("is_ext_shared") or info.get("is_pending_ext_shared"))
    closed = info.get("is_private") is not False or info.get("is_mpim") or info.get("is_im")
    # An organisation's token also reaches the channels of its other workspaces.
    teams = [string(info, "context_team_id"), *(info.get("shared_team_ids") or ())]
    ours = address.workspace in teams or not any(teams)
    kind: Kind = "direct" if info.get("is_im") else "private" if closed or not ours else "public"
    if info.get("is_ext_shared"):
        scope = Scope(address.chat, reads_shared=False)
    else:
        scope = Scope(address.chat) if closed else Scope()
    unnamed = "a direct message" if kind == "direct" else "a group message"
    name = unnamed if info.get("is_im") or info.get("is_mpim") else f"#{string(info, 'name')}"
    topic = string(info.get("topic"), "value") or string(info.get("purpose"), "value")
    return Channel(address, name, kind, scope, readable(topic), external)


def _is_guest(user: Json) -> bool:
    return bool(user.get("is_restricted") or user.get("is_ultra_restricted"))


def _writable(info: Json, user: Json, thread: str) -> bool:
    if any(info.get(flag) for flag in ("is_archived", "is_read_only", "is_frozen")):
        return False
    if info.get("is_thread_only") and not thread:
        return False
    setting = "threads_restricted_to" if thread else "posting_restricted_to"
    rule = record(record(info.get("properties")).get(setting))
    ranks, named = rule.get("type") or (), rule.get("user") or ()
    # "ra" stands for everyone, down to restricted accounts.
    own = {"ra": True, "regular": not _is_guest(user)}
    own |= {"admin": bool(user.get("is_admin")), "owner": bool(user.get("is_owner"))}
    return not (ranks or named) or user.get("id") in named or any(map(own.get, ranks))
