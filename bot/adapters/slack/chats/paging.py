"""Follows Slack's cursors, and waits out its short rate limits."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from slack_sdk.web.async_slack_response import AsyncSlackResponse

from bot.adapters import TryLaterError
from bot.adapters.slack.api import call
from bot.adapters.slack.payloads import Json, next_cursor

Method = Callable[..., Awaitable[AsyncSlackResponse]]

LONGEST_WAIT = 10
"""The seconds that one call may spend on the waits that Slack asks for."""


async def call_and_retry(method: Method, **arguments: Any) -> Json:
    waited = 0.0
    while True:
        try:
            return await call(method(**arguments))
        except TryLaterError as error:
            if error.after is None or (waited := waited + max(error.after, 1)) > LONGEST_WAIT:
                raise
            await asyncio.sleep(error.after)


async def pages(method: Method, **arguments: Any) -> AsyncIterator[Json]:
    cursor = None
    while cursor != "":
        yield (page := await call_and_retry(method, cursor=cursor, **arguments))
        following = next_cursor(page)
        if following == cursor:
            raise TryLaterError("Slack sent the same page twice. Try again shortly.")
        cursor = following
