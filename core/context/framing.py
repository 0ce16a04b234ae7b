"""When to start a new view, and what its system prompt says."""

import time
from collections.abc import Iterator
from dataclasses import replace

from core.context import guidance
from core.context.compaction import (
    DEEP,
    NEW_TASK,
    PERIODIC,
    Shares,
    compact,
    exchanges,
    is_worth_compacting,
)
from core.context.recaps import TaskHistory
from core.context.render import messages
from core.context.tokens import Budget, calibration, estimate_events, estimate_json, expected_tokens
from core.prompts import note, prompt
from core.task import Task
from core.tools import definitions
from core.turns.steps import key_info
from memory.forgetting.sweeping import catch_up
from memory.forgetting.withdrawing import LIVE_TASKS
from memory.records.events import Finished, Framed, Noted, Replied

_CACHE_SECONDS = 300
_LEAST_ROOM = 600
"""If the system prompt alone fills the budget, we exceed it rather than drop the request."""
_TURNS_AHEAD = 2


def keep_within_budget(task: Task) -> None:
    """Compact if the next request needs it, or if that is cheaper."""
    catch_up(task.store, task.row)
    ceiling = Budget(task.agent.context_tokens).ceiling
    framed = bool(task.view) and isinstance(task.view[0], Framed)
    if not framed or task.store.sessions.get(task.session.id).stale or guidance.is_outdated(task):
        reframe(task, NEW_TASK)
    elif expected_tokens(task.view, task.estimated_tokens) > ceiling:
        reframe(task, DEEP if any(isinstance(e, Replied) for e in task.events) else NEW_TASK)
    elif is_worth_compacting(
        task.view,
        task.estimated_tokens,
        task.budget.total,
        cache_is_cold=_cache_is_cold(task),
        rates=task.agent.model.cache_rates(task.model_name),
    ):
        reframe(task, PERIODIC)
    elif _lacks_checkpoint(task) and _compaction_is_near(task, ceiling):
        task.record(Noted(note("compaction is near")))


def _lacks_checkpoint(task: Task) -> bool:
    """Whether it is under way with no checkpoint, and was neither compacted nor warned yet."""
    first = next((event for event in task.events if isinstance(event, Replied)), None)
    if first not in task.view:  # Asked first, so that a long task is not walked at every turn.
        return False
    _, turns = exchanges(task.events)
    if len(turns) < 2 or not isinstance(task.events[-1], Finished) or key_info(task.events):
        return False
    return Noted(note("compaction is near")) not in task.events


def _compaction_is_near(task: Task, ceiling: int) -> bool:
    """Whether a turn or two more would bring one that takes some of this task's steps.

    One large result, such as a document, is seldom followed by more, so the smaller of the last
    two turns stands for those to come.
    """
    turns, rates = exchanges(task.events)[1], task.agent.model.cache_rates(task.model_name)
    last = min(turns[-2:], key=estimate_events)
    if sum(map(estimate_events, [*turns, *[last] * _TURNS_AHEAD])) < ceiling * DEEP.whole:
        return False
    for ahead in range(1, _TURNS_AHEAD + 1):
        view = [*task.view, *last * ahead]
        tokens = task.estimated_tokens + ahead * estimate_events(last)
        if expected_tokens(task.view, tokens) > ceiling or is_worth_compacting(
            view, tokens, task.budget.total, cache_is_cold=False, rates=rates
        ):
            return True
    return False


def reframe(task: Task, shape: Shares = DEEP, *, ceiling: int | None = None) -> None:
    """Start a new view: a fresh system prompt, and the session's history compacted to fit."""
    store, images = task.store, Noted(note("images refused")) not in task.events
    with store.db.transaction():
        catch_up(store, task.row)
        if store.sessions.get(task.session.id).stale:
            task.events = store.journal.of_task(task.id)  # Text may have been redacted meanwhile.
        index, standing = task.index(), guidance.in_force(task)
        system = "\n\n".join([prompt("system"), index.text, *standing.values()])
        tools = definitions()
        fixed = estimate_json([system, tools]) + 50
        current = TaskHistory(store.tasks.get(task.id), task.events)
        room = max((ceiling or task.budget.ceiling) - fixed, _LEAST_ROOM)
        events = compact(current, _earlier_tasks(task), room, shape, images=images)
        tokens, scale = fixed + estimate_events(events), calibration(task.view)[0]
        frame = Framed(system, tools, tuple(messages(events)), tokens, scale, index.entries)
        task.record(replace(frame, guidance=tuple(standing)))
        store.sessions.mark_stale(task.session.id, False)


def _earlier_tasks(task: Task) -> Iterator[TaskHistory]:
    for row in task.store.tasks.latest_in(task.session.id, LIVE_TASKS):
        if row.id != task.id:
            yield TaskHistory(row, task.store.journal.of_task(row.id))


def _cache_is_cold(task: Task) -> bool:
    times = (event.at for event in reversed(task.view) if isinstance(event, Replied) and event.at)
    return time.time() - next(times, time.time()) > _CACHE_SECONDS
