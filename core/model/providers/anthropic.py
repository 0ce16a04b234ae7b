"""The Messages API, through the `anthropic` SDK. Importing it takes seconds, so use a thread."""

import contextlib
import re
from dataclasses import dataclass
from typing import Any

import httpx2
from anthropic import (
    APIConnectionError,
    APIStatusError,
    AsyncAnthropic,
    AsyncStream,
    DefaultAsyncHttpxClient,
    Omit,
)
from anthropic._base_client import AsyncAPIClient

from core.backoff import retry_after
from core.model import messages
from core.model.failures import AttemptError, read_error
from core.model.messages import REPEATING, Response
from core.model.provider import Call, Endpoint
from core.model.providers import connection
from memory.records.events import Block


@dataclass(frozen=True)
class Provider:
    """The clouds' providers extend it, with a `post` of their own."""

    client: AsyncAPIClient

    async def send(self, call: Call) -> Response | AttemptError:
        """Make one attempt, with no retry."""
        request = call.request
        body: Block = {"model": call.model, "max_tokens": call.max_tokens}
        body |= messages.prompt(request.system, request.tools, request.messages, call.cache)
        if call.effort:
            body["output_config"] = {"effort": call.effort}
        try:
            async with contextlib.aclosing(await self.post(body | {"stream": True})) as reply:
                return await _read(reply, call.model, body["messages"])
        except APIStatusError as error:
            wait = retry_after(error.response.headers.get("retry-after", ""))
            return read_error(error.body, error.status_code, wait)
        except (APIConnectionError, httpx2.HTTPError) as error:
            return connection.broken(error)

    async def post(self, body: Block) -> httpx2.Response:
        # Not `messages.create`, which reorders the body and takes over twice the CPU on a long
        # history, nor `messages.stream`, which also raises at a model's broken tool arguments.
        return await self.client.post(
            "/v1/messages", cast_to=httpx2.Response, content=messages.encode(body), stream=True
        )

    async def close(self) -> None:
        await self.client.close()


def connect(endpoint: Endpoint, silence: float) -> Provider:
    """A client that takes neither key nor address from the environment."""
    # People often paste the address with the part that the SDK adds.
    root = (endpoint.base_url or "https://api.anthropic.com").strip().rstrip("/")
    root = re.sub(r"/v1(/messages)?$", "", root)
    # A server on the local network may want no key, but the SDK insists on one.
    key = endpoint.api_key or "none"
    headers: dict[str, Any] = {"authorization": f"Bearer {key}", "x-api-key": Omit()}
    client = AsyncAnthropic(
        api_key=key,
        base_url=connection.checked(httpx2.URL(root)),
        default_headers=headers | dict(endpoint.headers),
        open_telemetry=False,
        **connection.options(DefaultAsyncHttpxClient, endpoint, silence),
    )
    return Provider(client)


async def _read(reply: httpx2.Response, name: str, history: list[Block]) -> Response | AttemptError:
    """Reads raw events, since the SDK's typed stream drops those that a gateway leaves unnamed."""
    builder = messages.MessageBuilder()
    streamed = "event-stream" in reply.headers.get("content-type", "")
    try:
        if not streamed and (whole := messages.decode((await reply.aread()).decode("utf-8-sig"))):
            if whole.get("error"):
                return read_error(whole)
            builder.add("message", whole)
        async for frame in AsyncStream.raw_events(reply):
            event = messages.decode(frame.data)
            if frame.event == "error" or (event and event.get("error")):
                return read_error(event or frame.data)
            if event:
                builder.add(event.get("type") or frame.event, event)
            elif frame.event == "content_block_delta":
                return connection.GARBLED
            if builder.message.get("stop_reason") == REPEATING:
                break
        if not builder.message.get("stop_reason"):
            return AttemptError(0, "the answer ended early") if streamed else AttemptError(200)
        return builder.response(name, history)
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        return AttemptError(200)
