"""What a task hands to the agent, and what its checks get to see afterwards."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random

from aiohttp.web import Response

from core.sandbox.place import Place
from core.sandbox.run import Sandbox

Fields = Mapping[str, str]

SITE = "{site}"
"""Stands in a request for the address at which its pages are served."""


@dataclass(frozen=True)
class Visit:
    method: str
    path: str
    fields: Fields
    cookies: Fields = field(default_factory=dict)


@dataclass(frozen=True)
class Endpoint:
    """A page that makes its whole response, with status and headers, and keeps its own state."""

    respond: Callable[[Visit], Response]


Page = str | Callable[[Fields], str] | Endpoint
"""HTML, a function from the fields that were sent to HTML, or an endpoint."""


@dataclass(frozen=True)
class Outcome:
    place: Place
    sandbox: Sandbox
    visits: Sequence[Visit]
    asked: bool
    said: str = ""
    """The agent's questions and answers."""


class CheckError(Exception):
    """Says how an outcome differs from what was asked for."""


Check = Callable[[Outcome], Awaitable[None]]


@dataclass(frozen=True)
class Case:
    request: str
    checks: Sequence[Check] = ()
    files: Mapping[str, bytes] = field(default_factory=dict)
    pages: Mapping[str, Page] = field(default_factory=dict)
    clarification: str = ""
    """What only the user knows, and tells when asked. Without a question, the task fails."""
    interruption: str = ""
    """What the user writes while the agent works, as soon as the site gets its first POST."""
    allowance: int = 1
    """How many times a trial's usual money and time it may take."""
    context_tokens: int | None = None
    """Its own context budget, in place of the user's."""
    subagents: bool = True
    """Whether `agent spawn` is offered."""

    async def fault(self, outcome: Outcome) -> str:
        """The first thing that is wrong, if anything is."""
        if self.clarification and not outcome.asked:
            return "It did not ask for what only the user knew."
        try:
            for check in self.checks:
                await check(outcome)
        except CheckError as error:
            return str(error)
        return ""


MakeCase = Callable[[Random], Case]
"""A task: each seed gives the same kind of request, with fresh data."""
MakeRound = Callable[[Random, int], Case]
"""A job: the number of the round also picks its period and the wording of its request."""
