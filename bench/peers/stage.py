"""The test suite's emulators, with a clock, and with room for what only nanobot sends."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tests.emulators.anthropic import AnthropicEmulator, rules, say
from tests.emulators.anthropic.prompt import compact
from tests.emulators.telegram import TelegramEmulator

Json = dict[str, Any]
rules.PARAMETERS.add("temperature")

ANSWER = "All done."
_SUMMARY_PROMPT = "replacement checkpoint"
# Short words among the long, as in prose, since nanobot compacts by its own count of tokens.
_WORDS = (
    "the of and to in is it on a as at by we or for was not but river stone cloud table window "
    "paper forest market bridge letter field road lamp boat hill"
)


def _page(seed: object) -> str:
    """An expression for 6,000 characters of plain words, different for each seed."""
    return f"' '.join(random.Random({seed}).choices('{_WORDS}'.split(), k=1600))[:5999] + '.'"


def printer(step: int) -> str:
    return f"import random; print({_page(step)})"


def writer(files: int) -> str:
    lines = f"({_page('n')}).replace(' hill ', ' hill' + chr(10))"
    return f"import random; [open(f'{{n}}.txt', 'w').write({lines}) for n in range({files})]"


@dataclass
class Exchange:
    body: Json
    arrived: float
    answered: float = 0
    step: int = 0
    """The step that the reply called for, if any."""


class Model(AnthropicEmulator):
    """Makes the `calls`, one to a reply, and then answers."""

    def __init__(self) -> None:
        super().__init__(self._turn)
        self.exchanges: list[Exchange] = []
        self.calls: Sequence[Json] = ()
        self.step = 0

    async def _messages(self, request: Any) -> Any:
        arrived, before = time.perf_counter(), self.step
        response = await super()._messages(request)
        step = self.step if self.step > before else 0
        answered = time.perf_counter()
        self.exchanges.append(Exchange(await request.json(), arrived, answered, step))
        return response

    def _turn(self, body: Json) -> Json:
        if _SUMMARY_PROMPT in compact(body["messages"][-1]):
            return say(f"- The task is to print words. {self.step} steps are done.")
        if self.step == len(self.calls):
            return say(ANSWER)
        self.step += 1
        return self.calls[self.step - 1]


class Telegram(TelegramEmulator):
    def __init__(self) -> None:
        super().__init__()
        self.first_poll = 0.0
        self.answers: list[float] = []

    async def _api_get_updates(self, args: Json) -> Any:
        self.first_poll = self.first_poll or time.perf_counter()
        return await super()._api_get_updates(args)

    def _api_set_message_reaction(self, args: Json) -> bool:
        return True

    def _api_send_message(self, args: Json) -> Any:
        if ANSWER in args["text"]:
            self.answers.append(time.perf_counter())
        args.pop("parse_mode", None)
        return super()._api_send_message(args)
