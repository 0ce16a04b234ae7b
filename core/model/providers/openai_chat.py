"""`openai:`: Chat Completions, on OpenAI and on every compatible server."""

import re
from functools import partial

from core.model.failures import AttemptError
from core.model.messages import Response
from core.model.openai_formats import chat_request
from core.model.openai_formats.chat_reply import ChatReply
from core.model.openai_formats.common import wants_search
from core.model.provider import Call, Endpoint
from core.model.providers import openai_responses, openai_server

_PATH = "/chat/completions"
# What some servers need and others refuse, with the words in which they ask for it. Going by
# those words also works behind a gateway, where a model may have any name.
_DEMANDS = {
    "max_completion_tokens": r"use 'max_completion_tokens'",
    "thought_signature": r"missing a .?thought.signature",
    "reasoning_content": r"reasoning_content.{0,40}(passed back|is missing)|missing .?reasoning_c",
    "alternating_roles": r"roles must\s+alternate|unexpected role 'user' after role 'tool'",
    "short_ids": r"call ids?\b.{0,120}length (of )?9",
    # OpenAI's newer models reason and call tools only through the Responses API.
    "responses": r"(use|only supported in) /?v1/responses",
}


class Provider:
    def __init__(self, server: openai_server.Server) -> None:
        self._server = server
        self._responses = openai_responses.Provider(server)
        self._needs: dict[str, set[str]] = {}

    async def send(self, call: Call) -> Response | AttemptError:
        origin, searching = self._server.origin(_PATH, call.model), wants_search(call.request)
        if searching and "openrouter" not in str(self._server.client.base_url):
            return await self._search(call)
        needs = self._needs.setdefault(call.model, self._known_needs(call.model))
        while "responses" not in needs:
            met = set(needs)
            body = chat_request.body(call, origin, met)
            outcome = await self._server.post(
                _PATH, body, call, partial(ChatReply, origin, searching)
            )
            if isinstance(outcome, Response) or not (demanded := _demanded(outcome) - met):
                return outcome
            needs |= demanded
        return await self._responses.send(call)

    async def close(self) -> None:
        await self._server.close()

    def _known_needs(self, model: str) -> set[str]:
        if self._server.client.base_url.host.endswith("api.openai.com"):
            return {"max_completion_tokens", "prompt_cache_key"}
        if model.startswith(("anthropic/", "~anthropic/")):  # OpenRouter caches only if asked.
            return {"cache_control"}
        return {"thought_signature"} if "gemini" in model.lower() else set()

    async def _search(self, call: Call) -> Response | AttemptError:
        """Chat Completions has no search tool, but the same server's Responses API may."""
        outcome = await self._responses.send(call)
        if isinstance(outcome, AttemptError) and outcome.status in (200, 404, 405, 500):
            return AttemptError(400, "it offers no web search")
        return outcome


def connect(endpoint: Endpoint, silence: float) -> Provider:
    return Provider(openai_server.connect(endpoint, silence))


def _demanded(error: AttemptError) -> set[str]:
    said = error.said.lower() if error.status >= 400 else ""
    return {need for need, words in _DEMANDS.items() if re.search(words, said)}
