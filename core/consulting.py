"""One turn of the model: keep within the caps and the budget, ask, and record what came."""

import time
from dataclasses import replace

from core.acting import finish
from core.context.compaction import NEW_TASK
from core.context.framing import keep_within_budget, reframe
from core.context.render import render
from core.model.client import Response
from core.model.failures import Failure
from core.money import bill, over_cap
from core.task import Task
from memory.events import Ended, Replied

_TOO_LARGE = (
    "The request does not fit the model's context, even compacted. "
    "An owner can lower WORKTOP_CONTEXT_TOKENS, or choose a model with a larger window."
)


async def consult(task: Task) -> None:
    if pause := over_cap(task):
        task.record(pause)
        return
    keep_within_budget(task)
    mended: set[str] = set()
    while isinstance(response := await _respond(task), Failure):
        if response.kind in mended or not _mend(task, response):
            if response.kind == "rejected":
                # Whatever the server objects to must not poison the next task too.
                task.store.tasks.update(task.id, veiled=len(task.events))
            await finish(task, Ended("failed", response.message))
            return
        mended.add(response.kind)
    # A thinking block's signature covers its exact text.
    blocks = tuple(b if "thinking" in b["type"] else task.mask.deep(b) for b in response.blocks)
    reply = Replied(blocks, response.stop_reason, response.model or task.agent.model.name)
    with task.store.db.transaction():
        bill(task, "work", response, weight=task.weight)
        task.record(replace(reply, usage=response.usage, weight=task.weight, at=time.time()))


async def _respond(task: Task) -> Response | Failure:
    response = await task.agent.model.respond(render(task.view), on_wait=task.report)
    if isinstance(response, Response) and response.stop_reason == "model_context_window_exceeded":
        bill(task, "work", response, weight=task.weight)
        return Failure("overflow", _TOO_LARGE)
    return response


def _mend(task: Task, failure: Failure) -> bool:
    """Rebuild the view without what the server refused, where that can help."""
    match failure.kind:
        case "overflow":
            reframe(task, ceiling=min(task.budget.ceiling, max(task.weight * 3 // 5, 3000)))
        case "thinking":
            reframe(task, NEW_TASK)
        case "image":
            reframe(task, NEW_TASK, images=False)
        case _:
            return False
    return True
