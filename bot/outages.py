"""Lets a task's worker see a failed model call first, so that an outage need not end the task."""

import asyncio
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

from core.model.client import Model, Request, Response
from core.model.failures import Failure, Setback, trouble

watchers: WeakKeyDictionary[object, Callable[[Failure], None]] = WeakKeyDictionary()
"""By asyncio task. Calls for a subagent, a search or learning run in others, and fail as ever."""


class OutageError(Exception):
    """A watcher raises it to leave the loop with nothing recorded, and enter it again later."""


class WatchedModel(Model):
    async def respond(self, request: Request, **options: Any) -> Response | Failure:
        outcome = await super().respond(request, **options)
        if isinstance(outcome, Failure) and (watch := watchers.get(asyncio.current_task())):
            watch(outcome)
        return outcome


def passing(failure: Failure) -> bool:
    """An answer that makes no sense mostly means a wrong address, which waiting won't mend."""
    return failure.kind == "unavailable" and trouble(Setback(200)) not in failure.message
