"""Looks up what an event leaves out: people, the channel, files, and the thread so far."""

import asyncio
import logging
import re
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from cachetools import TTLCache

from bot.adapters import PlatformError, Received
from bot.adapters.slack.api import Api, Team, call
from bot.adapters.slack.inbound import content, files
from bot.adapters.slack.inbound.channels import Channels
from bot.adapters.slack.payloads import Json, record, seconds, string
from bot.messages import Attachment, Incoming, Message, Person, Quote
from memory.scope import Scope

log = logging.getLogger(__name__)
T = TypeVar("T")
Extras = tuple[tuple[Quote, ...], tuple[Attachment, ...]]

LOOKUP_SECONDS, TWIN_SECONDS = 2.0, 0.3
MOST_REPLIES, MOST_FILES, MOST_NAMES = 30, 10, 50
MENTION = re.compile(r"<([@#])(\w+)>")
OUTSIDERS = ("is_restricted", "is_ultra_restricted", "is_stranger", "is_bot", "deleted")
THREAD_CUT = Quote("about this thread", "Its latest replies are missing: Slack did not send them.")


async def _optional(lookup: Awaitable[T], otherwise: T) -> T:
    try:
        async with asyncio.timeout(LOOKUP_SECONDS):
            return await lookup
    except (PlatformError, TimeoutError) as error:
        log.info("Going on without an answer from Slack: %r", error)
        return otherwise


class Directory:
    def __init__(self, api: Api) -> None:
        self._api = api
        self.channels = Channels()
        self._users: TTLCache[tuple[str, str], Json] = TTLCache(2000, ttl=300)
        self._channel_names: TTLCache[tuple[str, str], str] = TTLCache(2000, ttl=3600)
        self._twins: TTLCache[str, asyncio.Future[Extras]] = TTLCache(2000, ttl=600)

    def note_twin(self, message: Message, *, whole: bool) -> None:
        """A mention comes as two events, its twins: `message` and `app_mention`.

        The inbox keeps the first, and `app_mention` may come without the files.
        """
        if message.addressed and not message.direct:
            self.expect_twin(message.key, (message.quotes, message.attachments) if whole else None)

    def expect_twin(self, key: str, extras: Extras | None) -> None:
        """`extras` are what the `message` twin carries, once that is known."""
        twin = self._twins.setdefault(key, asyncio.get_running_loop().create_future())
        if extras is not None and not twin.done():
            twin.set_result(extras)

    async def describe(self, incoming: Received, context: bool) -> Received:
        team = await _optional(self._api.team(incoming.address.workspace), None)
        if team is None:
            return incoming
        user, scope, filled = await asyncio.gather(
            self._user(team, incoming.sender.id.partition(":")[2]),
            self._scope(team, incoming),
            self._fill(team, incoming, context),
        )
        member = full_member(user, team, incoming.address.workspace, scope)
        sender = Person(incoming.sender.id, name_of(user), member, string(user, "tz"))
        # A slash command also comes from a DM between two people, of which Slack tells us nothing.
        unseen = incoming.address.via and self.channels.scope(incoming.address.chat) is None
        return replace(filled, sender=sender, scope=scope, direct=incoming.direct and not unseen)

    async def with_names(self, team: Team, text: str) -> str:
        return spell_mentions(text, await self.names(team, text))

    async def is_person(self, team: Team, user: str) -> bool:
        """False for a bot, and for anyone whom Slack does not describe."""
        return (await self._user(team, user)).get("is_bot") is False

    async def _user(self, team: Team, user: str) -> Json:
        if (known := self._users.get((team.id, user))) is not None:
            return known
        answer = await _optional(call(team.client.users_info(user=user)), {})
        if found := record(answer.get("user")):
            self._users[team.id, user] = found
        return found

    async def _channel(self, team: Team, channel: str) -> Json:
        answer = await _optional(call(team.client.conversations_info(channel=channel)), {})
        return record(answer.get("channel"))

    async def _scope(self, team: Team, incoming: Incoming) -> Scope:
        channel = incoming.address.chat
        if twin := self._twins.get(incoming.key):
            await asyncio.wait([twin], timeout=TWIN_SECONDS)
        if self.channels.scope(channel) is None:
            self.channels.note_info(channel, await self._channel(team, channel))
        return self.channels.scope(channel) or incoming.scope

    async def _fill(self, team: Team, incoming: Received, context: bool) -> Received:
        given: Incoming = incoming
        if not isinstance(given, Message):
            return incoming
        message, (earlier, whole) = await asyncio.gather(
            self._whole(given), self._earlier(given, context)
        )
        quotes = [quote for raw in earlier for quote in _quoted(raw, team)]
        quotes += [*([] if whole else [THREAD_CUT]), *message.quotes]
        shown = [file for raw in earlier for file in content.attachments(raw)][-MOST_FILES:]
        attached = dict.fromkeys([*message.attachments, *shown])
        words = " ".join([message.text, *(f"{quote.source} {quote.text}" for quote in quotes)])
        names, attachments = await asyncio.gather(
            self.names(team, words),
            asyncio.gather(*(_optional(files.resolve(team, file), file) for file in attached)),
        )

        named = partial(spell_mentions, names=names)
        return replace(  # type: ignore[return-value]
            message,
            text=named(message.text),
            mentions=tuple(replace(each, name=named(each.name)) for each in message.mentions),
            quotes=tuple(Quote(named(q.source, at=""), named(q.text), q.message) for q in quotes),
            attachments=tuple(attachments),
        )

    async def _whole(self, message: Message) -> Message:
        """Add what only the `message` twin carries, asking Slack if that twin does not come."""
        if message.direct or not (message.addressed and message.id) or message.attachments:
            return message
        if twin := self._twins.get(message.key):
            await asyncio.wait([twin], timeout=TWIN_SECONDS)
            if twin.done():
                quotes, attachments = twin.result()
                return replace(message, quotes=quotes or message.quotes, attachments=attachments)
        span = {"oldest": message.id, "latest": message.id, "inclusive": True}
        page, _ = await _optional(self._api.history(message.address, None, **span), ([], ""))
        raw = next((raw for raw in page if raw.get("ts") == message.id), {})
        quotes = message.quotes or content.quotes(raw)
        return replace(message, quotes=quotes, attachments=content.attachments(raw))

    async def _earlier(self, message: Message, wanted: bool) -> tuple[list[Json], bool]:
        """The thread's root and the last replies before this message, and whether all came."""
        if not wanted or message.address.thread in ("", message.id):
            return [], True
        found: dict[float, Json] = {}
        cursor = None
        with suppress(PlatformError, TimeoutError):
            async with asyncio.timeout(2 * LOOKUP_SECONDS):
                while cursor != "":
                    page, cursor = await self._api.history(
                        message.address, cursor, latest=message.id
                    )
                    found |= {seconds(string(raw, "ts")): raw for raw in page}
        before = [found[moment] for moment in sorted(found) if moment < seconds(message.id)]
        return before[:1] + before[1:][-MOST_REPLIES:], cursor == ""

    async def names(self, team: Team, words: str) -> dict[str, str]:
        async def look_up(sign: str, which: str) -> tuple[str, str]:
            if sign == "@":
                return which, name_of(await self._user(team, which))
            known = (team.id, which) in self._channel_names
            if not known and (info := await self._channel(team, which)):
                # The bot may be in a private channel whose name these readers may not see.
                name = "" if info.get("is_private") else string(info, "name")
                self._channel_names[team.id, which] = name
            return which, self._channel_names.get((team.id, which), "")

        mentions = list(dict.fromkeys(MENTION.findall(words)))[:MOST_NAMES]
        return dict(await asyncio.gather(*(look_up(*mention) for mention in mentions)))


def _quoted(raw: Json, team: Team) -> list[Quote]:
    user = string(raw, "user")
    if user == team.bot_user:
        speaker = "you"
    elif raw.get("bot_id") or not user:
        speaker = f"{string(raw, 'username') or string(raw.get('bot_profile'), 'name')} (a bot)"
    else:
        speaker = f"<@{user}>"
    source = f"earlier in the thread, {speaker.strip()}"
    lines = [content.readable(content.body(raw))]
    lines += [f"(file: {file.name})" for file in content.attachments(raw)]
    quotes = [Quote(source, "\n".join(filter(None, lines)), string(raw, "ts"))]
    quotes += [Quote(f"{source}, {quote.source}", quote.text) for quote in content.quotes(raw)]
    return [quote for quote in quotes if quote.text]


def spell_mentions(text: str, names: dict[str, str], at: str = "@") -> str:
    """Each mention as its name, or else its id. `at` goes before a person's."""
    return MENTION.sub(lambda m: m[1].replace("@", at) + (names.get(m[2]) or m[2]), text)


def name_of(user: Json) -> str:
    profile = user.get("profile")
    return string(profile, "display_name", "real_name") or string(user, "real_name", "name")


def full_member(user: Json, team: Team, workspace: str, scope: Scope) -> bool:
    if not string(user, "id") or any(user.get(flag) for flag in OUTSIDERS):
        return False
    if not (home := string(user, "team_id")):
        return scope.reads_shared and user.get("is_restricted") is False
    organisation = string(user.get("enterprise_user"), "enterprise_id")
    on_grid = bool(team.enterprise) and (home == workspace or organisation == team.enterprise)
    return home == team.id or on_grid
