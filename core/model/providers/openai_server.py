"""A server of OpenAI's API, through the `openai` SDK. Importing it is slow, so use a thread."""

import contextlib
import logging
import re
from collections import defaultdict
from collections.abc import AsyncGenerator, Callable

import httpx2
from openai import APIConnectionError, APIStatusError, AsyncOpenAI, DefaultAsyncHttpxClient
from openai._streaming import SSEDecoder

from core.backoff import retry_after
from core.model import messages
from core.model.failures import AttemptError, classify, quotable
from core.model.messages import REPEATING, Response
from core.model.openai_formats import errors
from core.model.openai_formats.chat_reply import ChatReply
from core.model.openai_formats.common import wants_search
from core.model.openai_formats.responses_reply import ResponsesReply
from core.model.provider import Call, Endpoint
from core.model.providers import connection
from memory.records.events import Block, Usage

log = logging.getLogger(__name__)

_DONE = "[DONE]"
_AZURE = (".openai.azure.com", ".services.ai.azure.com", ".cognitiveservices.azure.com")
# The fields that a request can do without, each with the words in which servers refuse it.
_OPTIONAL = {
    "stream_options": "stream_options",
    "prompt_cache_key": "prompt_cache_key",
    "cache_control": "cache_control",
    "max_tool_calls": "max_tool_calls",
    "include": r"encrypted content is not supported|'include|web_search_call",
}


class Server:
    """`bare_address` is the address as it was given, if we added /v1 to it on a guess."""

    def __init__(self, client: AsyncOpenAI, bare_address: str | None) -> None:
        self.client = client
        self._roots = ["", bare_address] if bare_address else [""]
        self._refused: defaultdict[tuple[str, str, bool], set[str]] = defaultdict(set)

    def origin(self, path: str, model: str) -> str:
        """Names where reasoning came from, and so where alone it may go back."""
        return f"{self.client.base_url.netloc.decode()}{path} {model}"

    async def post(
        self, path: str, body: Block, call: Call, reply: Callable[[], ChatReply | ResponsesReply]
    ) -> Response | AttemptError:
        """One attempt. An optional field that the server refuses is left out from then on."""
        refused = self._refused[path, call.model, wants_search(call.request)]
        while True:
            sent = {field: value for field, value in body.items() if field not in refused}
            outcome = await self._post_at_root(path, sent, call, reply)
            if isinstance(outcome, Response):
                return outcome
            if stop_reason := errors.stop_reason(outcome):
                why = quotable(outcome.said) if stop_reason == "refusal" else ""
                return Response((), stop_reason, Usage(), call.model, why)
            if not (field := _refused_field(outcome, sent)):
                return outcome
            log.warning("The server takes no %s for %s, so it is left out.", field, call.model)
            refused.add(field)

    async def close(self) -> None:
        await self.client.close()

    async def _post_at_root(
        self, path: str, body: Block, call: Call, reply: Callable[[], ChatReply | ResponsesReply]
    ) -> Response | AttemptError:
        """The empty root is the client's own. Whichever answers first is kept."""
        first, *others = self._roots
        root, outcome = first, await self._post(first + path, body, call, reply())
        if others and _is_wrong_address(outcome):
            second = await self._post(others[0] + path, body, call, reply())
            if not _is_wrong_address(second):
                root, outcome = others[0], second
        if isinstance(outcome, Response):
            self._roots = [root]
        return outcome

    async def _post(
        self, path: str, body: Block, call: Call, builder: ChatReply | ResponsesReply
    ) -> Response | AttemptError:
        # Not the typed `create`, which walks a long history anew at every step.
        content = messages.encode(body)
        try:
            reply = await self.client.post(
                path, cast_to=httpx2.Response, content=content, stream=True
            )
            async with contextlib.aclosing(reply):
                return await _read(reply, builder, call)
        except APIStatusError as error:
            wait = retry_after(error.response.headers.get("retry-after", ""))
            exact = retry_after(error.response.headers.get("retry-after-ms", "")) / 1000
            return errors.read(error.body, error.status_code, exact or wait)
        except (APIConnectionError, httpx2.HTTPError) as error:
            return connection.broken(error)


def connect(endpoint: Endpoint, silence: float) -> Server:
    """A client that takes neither key nor address from the environment."""
    url = connection.checked(api_root(endpoint.base_url))
    client = AsyncOpenAI(
        # A server on the local network may want no key, but the SDK insists on one.
        api_key=endpoint.api_key or "none",
        admin_api_key="",
        # Without these two, the SDK strikes their headers.
        organization=endpoint.headers.get("openai-organization"),
        project=endpoint.headers.get("openai-project"),
        base_url=url.copy_with(query=None),
        default_query=dict(url.params),
        default_headers=endpoint.headers,
        **connection.options(DefaultAsyncHttpxClient, endpoint, silence),
    )
    given = httpx2.URL(endpoint.base_url or url).copy_with(query=None)
    is_bare = given.path == "/" and url.path == "/v1"
    return Server(client, str(given).rstrip("/") if is_bare else None)


def api_root(address: str | None) -> httpx2.URL:
    """People paste a server's bare address, or a whole call's, as Azure's portal shows it."""
    url = httpx2.URL(address or "https://api.openai.com")
    if url.host.endswith(_AZURE):
        return url.copy_with(path="/openai/v1", query=None)
    path = url.path.rstrip("/")
    return url.copy_with(path=re.sub(r"/(chat/completions|responses)$", "", path or "/v1"))


def _is_wrong_address(outcome: Response | AttemptError) -> bool:
    if isinstance(outcome, Response):
        return False
    return outcome.status == 200 or classify(outcome) == "address"


def _refused_field(error: AttemptError, body: Block) -> str | None:
    said = error.said.lower()
    if error.status not in (400, 422):
        return None
    named = (field for field, words in _OPTIONAL.items() if re.search(words, said))
    return next((field for field in named if field in body), None)


async def _read(
    reply: httpx2.Response, builder: ChatReply | ResponsesReply, call: Call
) -> Response | AttemptError:
    streamed = "event-stream" in reply.headers.get("content-type", "")
    complete = False
    try:
        async with contextlib.aclosing(_events(reply, streamed)) as events:
            async for data in events:
                if complete := data == _DONE:
                    break
                if (event := messages.decode(data)) is None:
                    return connection.GARBLED
                if error := errors.error_in(event):
                    return errors.read(error)
                builder.read(event)
                if builder.message.get("stop_reason") == REPEATING:
                    break
        builder.end(complete)
        if not builder.message.get("stop_reason"):
            return AttemptError(0, "the answer ended early") if streamed else AttemptError(200)
        return builder.response(call.model, call.request.messages)
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        return AttemptError(200)


async def _events(reply: httpx2.Response, streamed: bool) -> AsyncGenerator[str]:
    """Some gateways answer whole, though a stream was asked for."""
    if not streamed and messages.decode(whole := (await reply.aread()).decode("utf-8-sig")):
        yield whole
        yield _DONE
        return
    async for frame in SSEDecoder().aiter_bytes(reply.aiter_bytes()):
        if frame.data.strip() and frame.event != "ping":
            yield frame.data.strip()
