"""Keeps events coming, by Socket Mode or over HTTP."""

import asyncio
import logging
import time
from contextlib import suppress

import aiohttp
from slack_bolt.request.async_request import AsyncBoltRequest
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.async_client import AsyncBaseSocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.socket_mode.response import SocketModeResponse

from bot.adapters import Intake, PlatformError, TryLaterError, UnreachableError
from bot.adapters.slack.api import Api, sdk_log
from bot.adapters.slack.payloads import PLATFORM
from bot.adapters.slack.transport.receiver import Receiver
from core.backoff import doubling

log = logging.getLogger(__name__)

PING_SECONDS = 5.0
QUIET_SECONDS = 600.0
"""Events can stop while pings are still answered, so this long without one is suspect."""
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 30.0


class _Socket(SocketModeClient):
    """A client for one connection only.

    Left to reconnect by itself, the SDK retries a spent URL for ever and hides a revoked token.
    """

    finished = False

    async def connect_to_new_endpoint(self, force: bool = False) -> None:
        self.finished = True

    async def discard(self) -> None:
        # A silent peer never answers the closing handshake.
        with suppress(OSError, aiohttp.ClientError):
            async with asyncio.timeout(PING_SECONDS / 5):
                await self.disconnect()  # type: ignore[no-untyped-call]
        self.current_session = None
        await self.close()  # type: ignore[no-untyped-call]


async def stay_connected(api: Api, app_token: str, receiver: Receiver, intake: Intake) -> None:
    """Runs until cancelled, or until Slack refuses a token."""
    pauses = doubling(FIRST_PAUSE, LONGEST_PAUSE)
    while True:
        began, asked = time.monotonic(), 0.0
        try:
            # Learning who the bot is now means that no event has to wait for a call.
            if api.bot_token:
                await api.check_token()
            await receiver.gaps.note_when_possible()
            await _serve(api, app_token, receiver, intake)
            if time.monotonic() - began > PING_SECONDS:
                pauses = doubling(FIRST_PAUSE, LONGEST_PAUSE)
        except UnreachableError:
            raise
        except (PlatformError, OSError, aiohttp.ClientError) as error:
            log.warning("Not connected to Slack, and trying again: %r", error)
            asked = getattr(error, "after", None) or 0
        await asyncio.sleep(max(next(pauses), asked))


async def stay_open(api: Api, receiver: Receiver, intake: Intake) -> None:
    """Slack sends no pings over HTTP, so an open port counts as connected while the token works."""

    async def catch_up() -> None:
        while True:
            await receiver.gaps.fill()
            await asyncio.sleep(QUIET_SECONDS)
            if receiver.quiet_for() >= QUIET_SECONDS:
                receiver.gaps.note()

    catching_up = asyncio.create_task(catch_up())
    try:
        while True:
            intake.heard(PLATFORM)
            with suppress(TryLaterError):
                if api.bot_token:
                    await api.check_token()
            await asyncio.sleep(PING_SECONDS)
    finally:
        catching_up.cancel()


async def _serve(api: Api, app_token: str, receiver: Receiver, intake: Intake) -> None:
    async def dispatch(client: AsyncBaseSocketModeClient, request: SocketModeRequest) -> None:
        intake.heard(PLATFORM)
        event = AsyncBoltRequest(mode="socket_mode", body=request.payload)
        if (await receiver.app.async_dispatch(event)).status == 200:
            await client.send_socket_mode_response(SocketModeResponse(request.envelope_id))

    url, web = await api.socket_url(app_token), api.client()
    if not url:
        raise PlatformError("Slack named no socket to connect to.")
    socket = _Socket(app_token, sdk_log, web, ping_interval=PING_SECONDS)
    socket.wss_uri, socket.proxy = url, web.proxy
    socket.socket_mode_request_listeners.append(dispatch)
    try:
        async with asyncio.timeout(PING_SECONDS):
            await socket.connect()  # type: ignore[no-untyped-call]
        async with asyncio.TaskGroup() as group:
            catching_up = group.create_task(receiver.gaps.fill())
            await _watch(api, socket, receiver, catching_up, intake)
            catching_up.cancel()
    finally:
        await socket.discard()


async def _watch(
    api: Api, socket: _Socket, receiver: Receiver, catching_up: asyncio.Task[None], intake: Intake
) -> None:
    """Returns once the socket is cut, silent, long without events, or closed by Slack."""
    quiet_from = time.monotonic() + QUIET_SECONDS
    # Left empty, the SDK would fill this in without any pong.
    last_pong = socket.last_ping_pong_time = time.time()
    while not (socket.finished or api.refused) and await socket.is_connected():
        if socket.last_ping_pong_time != last_pong:
            last_pong = socket.last_ping_pong_time
            intake.heard(PLATFORM)
        quiet = time.monotonic() > quiet_from and receiver.quiet_for() > QUIET_SECONDS
        if quiet and catching_up.done():
            return
        await asyncio.sleep(PING_SECONDS / 25)
