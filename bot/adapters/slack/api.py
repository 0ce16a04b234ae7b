"""Calls to Slack's Web API, as the bot of a team."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import aiohttp
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse
from yarl import URL

from bot.adapters import TryLaterError, UnreachableError
from bot.adapters.slack.failures import (
    NO_SOCKET,
    AccessDeniedError,
    NotInstalledError,
    RefusedError,
    failure,
)
from bot.adapters.slack.payloads import Json, next_cursor, record, records, string
from bot.messages import Address
from memory.installation.teams import Teams

T = TypeVar("T")

# Below this level, Slack's libraries log whole messages.
sdk_log = logging.getLogger("slack_sdk.worktop")
sdk_log.setLevel(logging.ERROR)

CALL_SECONDS, TRANSFER_SECONDS = 20.0, 180.0


@dataclass(frozen=True)
class Team:
    """The client for a team, and who the bot is there."""

    client: AsyncWebClient
    id: str
    name: str
    enterprise: str
    bot_user: str
    bot_name: str
    scopes: frozenset[str] | None
    """None where Slack did not list them."""


class Api:
    def __init__(self, bot_token: str, url: str, teams: Teams | None = None) -> None:
        self.url = URL(url.rstrip("/") + "/")
        self.bot_token, self.teams = bot_token, teams
        self._team: Team | None = None
        self.refused = False
        """The only bot token was refused, so an open socket no longer shows that Slack works."""

    @cached_property
    def http(self) -> aiohttp.ClientSession:
        # Each call sets its own deadline.
        return aiohttp.ClientSession(
            timeout=aiohttp.ClientTimeout(), cookie_jar=aiohttp.DummyCookieJar()
        )

    def client(self, token: str | None = None) -> AsyncWebClient:
        # No retries here: repeating a post whose answer was lost is the queue's decision.
        client = AsyncWebClient(
            token, str(self.url), session=self.http, retry_handlers=[], logger=sdk_log
        )
        if self.url.host in ("localhost", "127.0.0.1", "::1"):
            client.proxy = None
        return client

    async def team(self, workspace: str = "") -> Team:
        """The client and identity for a workspace."""
        if self.teams is None:
            return await self._own_team()
        if found := self.teams.serving(workspace):
            client = self.client(found.token)
            return Team(client, found.team, "", found.enterprise, found.bot_user, "", None)
        if self.bot_token:
            own = await self._own_team()
            if not workspace or own.id in (workspace, self.teams.organisation(workspace)):
                return own
        raise NotInstalledError(workspace)

    @asynccontextmanager
    async def acting_in(self, workspace: str) -> AsyncIterator[Team]:
        """The event of an uninstall can be missed, so a team's revoked token counts as one."""
        team = await self.team(workspace)
        try:
            yield team
        except AccessDeniedError as error:
            self.refused |= error.bad_token and not self.teams
            if not (self.teams and error.bad_token) or team.client.token == self.bot_token:
                raise
            if error.code == "team_access_not_granted":
                raise NotInstalledError(workspace) from None
            refusal = f"Slack refused the token of {team.id} ({error.code})."
            if error.code not in ("token_revoked", "account_inactive"):
                raise UnreachableError(f"{refusal} Install again at /slack/install.") from None
            if (found := self.teams.serving(workspace)) and found.token == team.client.token:
                self.teams.uninstall(found.team)
            # The next try finds a newer token, or none.
            raise TryLaterError(refusal) from None

    async def check_token(self) -> None:
        if self.refused:
            self._team, self.refused = None, False
        await self.team()

    async def _own_team(self) -> Team:
        """The team of SLACK_BOT_TOKEN, which serves every workspace that it is installed in."""
        if self._team is None:
            client = self.client(self.bot_token)
            response = await attempt(client.auth_test())
            who, scopes = record(response.data), response.headers.get("x-oauth-scopes")
            if not string(who, "user_id"):  # No mention could be recognised.
                raise TryLaterError("The server did not say who the bot is. Check SLACK_API_URL.")
            self._team = Team(
                client,
                id=string(who, "team_id"),
                name=string(who, "team"),
                enterprise=string(who, "enterprise_id"),
                bot_user=string(who, "user_id"),
                bot_name=string(who, "user"),
                scopes=frozenset(map(str.strip, scopes.split(","))) if scopes else None,
            )
        return self._team

    async def socket_url(self, app_token: str) -> str:
        opening = self.client().apps_connections_open(app_token=app_token)
        try:
            return string(await call(opening), "url")
        except RefusedError as error:
            if error.code not in NO_SOCKET:
                raise
            raise UnreachableError(
                f"Slack refused SLACK_APP_TOKEN ({error.code}). Switch on Socket Mode, and make an "
                "app-level token with the connections:write scope under Basic Information."
            ) from None

    async def history(
        self, address: Address, cursor: str | None = None, **span: Any
    ) -> tuple[list[Json], str]:
        """A page of a thread, or of a chat's top level, and the cursor of the next, if any."""
        client = (await self.team(address.workspace)).client
        span |= {"channel": address.chat, "cursor": cursor, "limit": 200}
        page = await call(
            client.conversations_replies(ts=address.thread, **span)
            if address.thread
            else client.conversations_history(**span)
        )
        following = next_cursor(page)
        return records(page.get("messages")), "" if following == cursor else following

    async def close(self) -> None:
        self._team = None
        if self.teams:
            self.teams.close()
        if http := self.__dict__.pop("http", None):
            await http.close()


async def call(request: Awaitable[AsyncSlackResponse], seconds: float = CALL_SECONDS) -> Json:
    return record((await attempt(request, seconds)).data)


async def attempt(request: Awaitable[T], seconds: float = CALL_SECONDS) -> T:
    try:
        async with asyncio.timeout(seconds):
            return await request
    except SlackApiError as error:
        # For a body that is not JSON, the SDK attaches aiohttp's response, which has no data.
        answer = record(getattr(error.response, "data", None))
        raise failure(answer, error.response.headers) from None
    except (aiohttp.ClientError, OSError, SlackClientError, AttributeError, TypeError) as error:
        # The last two are how the SDK reports an answer of an unexpected shape.
        reason = f"Slack did not answer properly ({type(error).__name__}). Try again shortly."
        raise TryLaterError(reason) from None
