"""One call to the model, with retries and a fallback model. A provider makes each attempt."""

import asyncio
import importlib
import logging
import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from core.backoff import jittered
from core.fairness import WORKTOP, Asker, FairPool
from core.importing import uncollected
from core.model import messages
from core.model.failures import (
    AttemptError,
    Failure,
    classify,
    describe_outage,
    explain,
    is_unparsed_call,
    refuses_effort,
    smaller_output,
)
from core.model.messages import Response as Response
from core.model.names import Service, service_of, split_name
from core.model.prices import CacheRates, Price, Prices
from core.model.provider import Call, Endpoint, Provider
from core.model.provider import ModelRequest as ModelRequest
from memory.records.events import Replied, Usage

log = logging.getLogger(__name__)

BACKOFF = (0.5, 2, 6, 15, 35, 60)
LONGEST_WAIT = 60
RETRY_SECONDS = 150
"""No try starts later than this many seconds after the first one failed."""


class Model:
    """`backoff` holds the pauses between tries; a stream may be quiet for `silence` seconds.

    `endpoints` are by prefix. Without one for the Messages API, `api_key` and `base_url` give it.
    """

    def __init__(
        self,
        *,
        api_key: str = "",
        base_url: str | None = None,
        name: str,
        fallback: str | None = None,
        most_at_once: int = 64,
        backoff: Sequence[float] = BACKOFF,
        silence: float | None = None,
        endpoints: Mapping[str, Endpoint] | None = None,
        effort: str | None = None,
        prices: Mapping[str, Price] | None = None,
    ) -> None:
        self.name = name
        self._endpoints = {"": Endpoint(api_key.strip(), base_url), **(endpoints or {})}
        self.prices = Prices(prices or {}, {p: e.base_url for p, e in self._endpoints.items()})
        self._served: dict[str, str] = {}
        self._effort = effort
        self._refused_efforts: set[tuple[str, str | None]] = set()
        self._fallback = fallback
        self._backoff = backoff
        self._silence = silence
        self._pool = FairPool(most_at_once)
        self._output_limits: dict[str, int] = {}
        self._connecting: dict[str, asyncio.Task[Provider | Failure]] = {}

    @property
    def served(self) -> str:
        """The name that it last answered under. llama-server gives its own, whatever is asked."""
        return self._served_for(self.name)

    async def warm_up(self) -> None:
        """Import the SDK in a thread, ahead of the first call."""
        await self._provider(self.name)

    async def respond(
        self,
        request: ModelRequest,
        *,
        asker: Asker = WORKTOP,
        name: str | None = None,
        max_tokens: int = 16_000,
        cache: bool = True,
        on_wait: Callable[[str], None] | None = None,
        on_discard: Callable[[Response], None] | None = None,
    ) -> Response | Failure:
        """Ask the model, or the one that `name` gives. `on_wait` is told of each retry.

        With `on_discard`, which must pay for it, a refusal or a reply of nothing but thinking is
        given one more try.
        """
        names = list(dict.fromkeys([name or self.name, self._fallback or name or self.name]))
        tell = on_wait or (lambda line: None)
        call = Call("", request, max_tokens, cache, self._effort)
        first = await self._with_retries(call, names, asker, tell)
        if isinstance(first, Failure) or not on_discard:
            return first
        if first.stop_reason == "refusal" and len(names) > 1:
            tell(f"The model {names.pop(0)} declined, so {names[0]} takes over.")
        elif _only_thought(first):
            tell("The model used all its output for thinking, so it gets another try.")
            call = self._with_room_to_answer(call, names[0])
        else:
            return first
        second = await self._with_retries(call, names, asker, tell)
        if isinstance(second, Failure) and first.stop_reason == "refusal":
            tell(second.message)
            return first
        on_discard(first)
        if isinstance(second, Response) and _only_thought(first) and _only_thought(second):
            return replace(second, stop_reason=messages.ONLY_THINKING)
        return second

    async def once(self, request: ModelRequest, name: str, max_tokens: int) -> Response | Failure:
        """One call, without retry or fallback."""
        if isinstance(provider := await self._provider(name), Failure):
            return provider
        call = Call("", request, max_tokens, cache=False, effort=self._effort)
        outcome = await self._attempt_within_limits(provider, call, name)
        return outcome if isinstance(outcome, Response) else self._explain(outcome, name)

    async def check(self) -> Failure | None:
        """Test the key and the model with one tiny call."""
        request = ModelRequest("", [], [{"role": "user", "content": "Say OK."}])
        outcome = await self.once(request, self.name, 16)
        return outcome if isinstance(outcome, Failure) else None

    def cost(self, name: str, usage: Usage) -> float | None:
        """Dollars, or None if the price is unknown."""
        return self.prices.cost(name, self._served_for(name), usage)

    def cache_rates(self, name: str) -> CacheRates:
        return self.prices.cache_rates(name, self._served_for(name))

    def endpoint(self, name: str) -> Endpoint:
        return self._endpoints.get(split_name(name)[0], Endpoint())

    async def close(self) -> None:
        while self._connecting:
            _, connecting = self._connecting.popitem()
            if not isinstance(provider := await connecting, Failure):
                await provider.close()

    async def _with_retries(
        self, call: Call, names: list[str], asker: Asker, tell: Callable[[str], None]
    ) -> Response | Failure:
        """`names` is changed, so that its first is the model that had the last word."""
        failed, deadline = 0, math.inf
        while True:
            if isinstance(provider := await self._provider(names[0]), Failure):
                return provider
            async with self._pool.place(asker):
                outcome = await self._attempt_within_limits(provider, call, names[0])
            if isinstance(outcome, Response):
                return outcome
            failure = self._explain(outcome, names[0])
            if failure.kind in ("model", "address") and len(names) > 1:
                tell(f"The model {names.pop(0)} is not on offer, so {names[0]} takes over.")
                continue
            elsewhere = self.endpoint(names[0]) is not self.endpoint(names[-1])
            if failure.kind == "quota" and elsewhere:
                tell(f"The quota for {names.pop(0)} is spent, so {names[0]} takes over.")
                continue
            # An unreadable answer usually means a wrong address, which waiting will not fix.
            pauses = self._backoff[:2] if outcome.status == 200 else self._backoff
            if failure.kind != "unavailable" or failed >= len(pauses):
                return failure
            pause = max(jittered(pauses[failed]), outcome.retry_after)
            failed += 1
            # Where the server cannot be reached, only a model on another server can help.
            if len(names) > 1 and (outcome.status > 200 or elsewhere) and failed % 2 == 0:
                names.reverse()
                pause = pause if failed > 2 else 0
            pause = min(pause, LONGEST_WAIT)
            deadline = min(deadline, time.monotonic() + RETRY_SECONDS)
            if time.monotonic() + pause > deadline:
                return failure
            when = f"in {math.ceil(pause)} s" if pause else "now"
            tell(f"The model's server {describe_outage(outcome)}. Trying {names[0]} {when}.")
            await asyncio.sleep(pause)

    def _with_room_to_answer(self, call: Call, name: str) -> Call:
        """More output tokens, or less effort where the server allows no more of them."""
        if self._output_limits.get(name, math.inf) >= 2 * call.max_tokens:
            return replace(call, max_tokens=4 * call.max_tokens)
        return replace(call, effort=call.effort if call.effort in ("none", "minimal") else "low")

    def _served_for(self, name: str) -> str:
        return self._served.get(name) or split_name(name)[1]

    def _service(self, name: str) -> Service:
        """The model's service, with the names of the settings that were really used."""
        endpoint, usual = self.endpoint(name), service_of(name)
        return replace(
            usual,
            key_variable=endpoint.key_variable or usual.key_variable,
            url_variable=endpoint.url_variable or usual.url_variable,
        )

    def _explain(self, error: AttemptError, name: str) -> Failure:
        return explain(error, name, self.endpoint(name).api_key, self._service(name))

    async def _provider(self, name: str) -> Provider | Failure:
        """The provider of the model `name`, connected at its first use."""
        prefix, _ = split_name(name)
        if prefix not in self._connecting:
            self._connecting[prefix] = asyncio.create_task(asyncio.to_thread(self._connect, name))
        return await asyncio.shield(self._connecting[prefix])

    def _connect(self, name: str) -> Provider | Failure:
        endpoint, service = self.endpoint(name), self._service(name)
        with uncollected():
            from core.model.providers.connection import set_up

            module = importlib.import_module(f"core.model.providers.{service.module}")
            if split_name(name)[0]:
                importlib.import_module("genai_prices.data")  # Here, so as not to hold up the loop.
        # A local server says nothing until it has read the whole prompt, which may take long.
        silence = self._silence or (900 if endpoint.base_url else 300)
        return set_up(module.connect, endpoint, silence, service)

    async def _attempt_within_limits(
        self, provider: Provider, call: Call, name: str
    ) -> Response | AttemptError:
        """One attempt, repeated while the server refuses the effort or the `max_tokens`."""
        asked = min(call.max_tokens, self._output_limits.get(name, call.max_tokens))
        effort = None if (name, call.effort) in self._refused_efforts else call.effort
        limits: dict[str, int] = {}
        while True:
            sent = replace(call, model=split_name(name)[1], max_tokens=asked, effort=effort)
            if isinstance(outcome := await self._attempt(provider, sent, name), Response):
                self._output_limits |= limits
                if effort != call.effort and (name, call.effort) not in self._refused_efforts:
                    log.warning("%s has no effort %s, so it uses its default.", name, call.effort)
                    self._refused_efforts.add((name, call.effort))
                return outcome
            if effort and refuses_effort(outcome):
                effort = None
                continue
            if not (lower := smaller_output(outcome, asked)):
                return outcome
            asked = lower
            if classify(outcome) != "overflow":  # Then the limit holds for every request.
                limits[name] = lower

    async def _attempt(self, provider: Provider, call: Call, name: str) -> Response | AttemptError:
        outcome = await provider.send(call)
        if isinstance(outcome, Response):
            self._served[name] = outcome.model
            return replace(outcome, asked=name)
        if is_unparsed_call(outcome):
            return Response((), messages.MALFORMED, Usage(), self._served_for(name), asked=name)
        return outcome


def _only_thought(response: Response) -> bool:
    reply = Replied(response.blocks, response.stop_reason)
    return reply.stop_reason == "max_tokens" and not (reply.text.strip() or reply.calls)
