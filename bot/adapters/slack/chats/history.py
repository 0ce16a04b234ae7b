"""Reads a channel or a thread, as far as Slack's limits and ours allow, and says what is not."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from cachetools import TTLCache

from bot.adapters import PlatformError, TryLaterError
from bot.adapters.chats import SHORT_THREAD, History, Post
from bot.adapters.slack.api import Team
from bot.adapters.slack.chats.paging import call_and_retry, pages
from bot.adapters.slack.chats.people import People
from bot.adapters.slack.failures import RefusedError
from bot.adapters.slack.inbound import content
from bot.adapters.slack.inbound.directory import MENTION, Directory, name_of, spell_mentions
from bot.adapters.slack.payloads import PLATFORM, Json, records, seconds, string
from bot.messages import Address, Person

MOST_POSTS, MOST_CHARACTERS, MOST_SECONDS = 20_000, 8_000_000, 90
MOST_THREADS = 40
"""Each takes a call. Slack allows about 50 a minute, and new tasks need some for their context."""
_PAGE = 200
_NO_TALK = ("channel_join", "channel_leave", "group_join", "group_leave")


class _FullError(PlatformError):
    """One read takes no more."""


@dataclass
class _Reading:
    team: Team
    address: Address
    site: str
    posts: dict[str, Post] = field(default_factory=dict)
    characters: int = 0
    deadline: float = field(default_factory=lambda: time.monotonic() + MOST_SECONDS)

    def add(self, raw: Json) -> None:
        if raw.get("subtype") not in _NO_TALK and (ts := string(raw, "ts")) not in self.posts:
            archive = f"{self.site}archives/{self.address.chat}"
            self.posts[ts] = post = _post(raw, archive, self.team)
            self.characters += len(post.text)

    def check_room(self) -> None:
        if len(self.posts) >= MOST_POSTS or self.characters >= MOST_CHARACTERS:
            raise _FullError(
                f"A read takes {MOST_POSTS:,} messages or {MOST_CHARACTERS:,} characters."
            )
        if time.monotonic() > self.deadline:
            raise _FullError(f"A read takes {MOST_SECONDS} seconds.")


class HistoryReader:
    def __init__(self, people: People, directory: Directory) -> None:
        self._people, self._directory = people, directory
        self._sites: TTLCache[str, str] = TTLCache(1000, ttl=3600)
        self._quiet_until: TTLCache[tuple[str, str], float] = TTLCache(1000, ttl=3600)

    async def read(self, team: Team, address: Address, since: float, until: float) -> History:
        if (site := self._sites.get(team.id)) is None:
            site = self._sites[team.id] = string(await call_and_retry(team.client.auth_test), "url")
        reading = _Reading(team, address, site)
        span = {"oldest": f"{since:.6f}", "latest": f"{until:.6f}", "inclusive": True}
        if address.thread:
            left_out = await self._thread(reading, span)
        else:
            left_out = await self._channel(reading, span)
        posts = sorted(reading.posts.values(), key=lambda p: (seconds(p.thread or p.id), p.sent_at))
        names = dict[str, str]()
        try:
            await self._look_up(reading, names)
        except PlatformError as error:
            left_out.append(f"People's names. {error}")
        return History(await asyncio.to_thread(_named, posts, names), left_out)

    async def _thread(self, reading: _Reading, span: Json) -> list[str]:
        try:
            await self._replies(reading, reading.address.thread, span)
        except PlatformError as error:
            if isinstance(error, RefusedError) and error.code == "thread_not_found":
                raise PlatformError("That message is gone, or its link is cut short.") from None
            if not reading.posts:
                raise
            return [f"The thread's later replies; --since goes on from the last one. {error}"]
        return []

    async def _channel(self, reading: _Reading, span: Json) -> list[str]:
        left_out, since = list[str](), seconds(span["oldest"])
        threads = dict[str, Json]()

        def note_threads(page: list[Json]) -> None:
            lively = (raw for raw in page if seconds(string(raw, "latest_reply")) > since)
            threads.update({string(raw, "ts"): raw for raw in lively})

        try:
            async for page in self._pages(reading, "conversations_history", **span):
                note_threads(page)
                for raw in page:
                    reading.add(raw)
        except PlatformError as error:
            if not reading.posts:
                raise
            left_out.append(f"Earlier messages; --until goes back from the first one. {error}")
        else:
            # A reply is found only through its thread's first message, which may be older.
            try:
                older = self._pages(reading, "conversations_history", latest=span["oldest"])
                note_threads(await anext(older))
            except PlatformError as error:
                left_out.append(f"Any new replies in threads that began earlier. {error}")
        waiting = sorted(threads, key=lambda ts: seconds(string(threads[ts], "latest_reply")))
        reason = f"A read opens the {MOST_THREADS} with the latest replies."
        try:
            for _ in range(min(len(waiting), MOST_THREADS)):
                short = threads[waiting[-1]].get("reply_count") in range(SHORT_THREAD + 1)
                await self._replies(reading, waiting[-1], span | {"oldest": "0"} if short else span)
                waiting.pop()
        except PlatformError as error:
            reason = str(error)
        if waiting:
            left_out.append(
                f"Replies in {len(waiting)} of the threads; read each by its link. {reason}"
            )
        for ts in waiting:
            reading.add(threads[ts])
        return left_out

    async def _replies(self, reading: _Reading, thread: str, span: Json) -> None:
        async for page in self._pages(reading, "conversations_replies", ts=thread, **span):
            for raw in page:
                reading.add(raw)

    async def _pages(self, reading: _Reading, name: str, **span: Any) -> AsyncIterator[list[Json]]:
        """Once Slack has asked for a long pause, no read of that workspace calls before its end."""
        key, method = (reading.address.workspace, name), getattr(reading.team.client, name)
        if self._quiet_until.get(key, 0) <= time.monotonic():
            reading.check_room()
            try:
                async for page in pages(method, channel=reading.address.chat, limit=_PAGE, **span):
                    yield records(page.get("messages"))
                    if page.get("has_more"):
                        reading.check_room()
                return
            except TryLaterError as error:
                if error.after is None:
                    raise
                self._quiet_until[key] = time.monotonic() + error.after
        wait = math.ceil(self._quiet_until[key] - time.monotonic())
        raise TryLaterError(f"Slack limits how fast I read. Try again in {wait} seconds.", wait)

    async def _look_up(self, reading: _Reading, names: dict[str, str]) -> None:
        team, posts = reading.team, reading.posts.values()
        mentions = {found for post in posts for found in MENTION.findall(post.text)}
        channels = " ".join(f"<#{which}>" for sign, which in mentions if sign == "#")
        names |= await self._directory.names(team, channels)
        users = {post.author.id.partition(":")[2] for post in posts if not post.author.name}
        users |= {which for sign, which in mentions if sign == "@"}
        with suppress(TimeoutError):  # Whoever is not found in time keeps their id.
            async with asyncio.timeout(MOST_SECONDS):
                found = await self._people.some(team, reading.address.workspace, users - {""})
                names |= {user: name_of(about) for user, about in found.items()}


def _post(raw: Json, archive: str, team: Team) -> Post:
    ts, root, user = string(raw, "ts"), string(raw, "thread_ts"), string(raw, "user", "bot_id")
    thread = "" if root == ts else root
    lines = [content.readable(content.body(raw))]
    lines += [f"({quote.source}: {quote.text})" for quote in content.quotes(raw)]
    bot_name = string(raw, "username") or string(raw.get("bot_profile"), "name")
    return Post(
        id=ts,
        sent_at=seconds(ts),
        author=Person(f"{PLATFORM}:{user}", "" if raw.get("user") else bot_name or user),
        text="\n".join(filter(None, lines)),
        link=f"{archive}/p{ts.replace('.', '')}" + (f"?thread_ts={thread}" if thread else ""),
        thread=thread,
        replies=count if isinstance(count := raw.get("reply_count"), int) else 0,
        bot=bool(raw.get("bot_id") or not raw.get("user")),
        files=content.attachments(raw),
        own=user == team.bot_user,
    )


def _named(posts: list[Post], names: dict[str, str]) -> list[Post]:
    def named(post: Post) -> Post:
        user = post.author.id.partition(":")[2]
        author = Person(post.author.id, post.author.name or names.get(user) or user)
        return replace(post, author=author, text=spell_mentions(post.text, names))

    return list(map(named, posts))
