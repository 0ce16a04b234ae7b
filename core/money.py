"""What model calls cost, and the caps that pause a task."""

import time
from itertools import pairwise

from core.agent import Agent
from core.consent import consents
from core.context.tokens import estimate_json
from core.model.client import Response
from core.task import Task
from memory.installation import EVERYONE
from memory.records.events import Asked, Replied, Said, Usage

TOKENS_PER_DOLLAR = 400_000
"""A model without a known price uses up a dollar of each cap with this many tokens."""

LONGEST_HOURS = 4
"""How long a task may work on without a word from a person."""

_TASK = "task cap:"
DAY = "day cap:"
_CHOICES = ("Continue", "Stop")


def bill(task: Task, purpose: str, response: Response, *, weight: int = 0, fee: float = 0) -> None:
    """Record a call. `weight` stands in where the server reports no usage."""
    usage = response.usage
    if not usage.prompt:
        usage = Usage(weight, usage.output or estimate_json(response.blocks))
    price = task.agent.model.prices.cost(response.asked, response.model, usage)
    charge = fee + ((usage.prompt + usage.output) / TOKENS_PER_DOLLAR if price is None else price)
    person, priced = task.row.requester, None if price is None else charge
    task.store.calls.add(task.root.id, person, purpose, response.model, usage, priced, charge)
    task.agent.installation.charge((person, task.workspace.name, EVERYONE), charge)


def over_cap(task: Task, *, for_the_day: bool = False) -> Asked | None:
    """The question to ask before spending any more."""
    caps, installation, person = task.agent.caps, task.agent.installation, task.row.requester
    team = task.workspace.name
    for spender, cap, whose, setting, command in (
        (EVERYONE, caps.day, "This installation has", "WORKTOP_DAY_CAP", "/usage lift"),
        (team, caps.team_day, "This team has", "WORKTOP_TEAM_DAY_CAP", f"/usage lift {team}"),
        (person, caps.user_day, "You have", "WORKTOP_USER_DAY_CAP", f"/usage lift {person}"),
    ):
        if cap and installation.spent(spender) >= cap:
            text = (
                f"{whose} reached today's spending cap of {amount(task.agent, cap)} ({setting}), "
                f"so this task is paused. An owner can lift it by answering Continue, or with "
                f"`{command}`. Answer Continue after that, or tomorrow, and I will go on."
            )
            return Asked("cap", text, _CHOICES, key=DAY + spender)
    return None if for_the_day else _over_task_cap(task.root) or _overtime(task)


def _over_task_cap(task: Task) -> Asked | None:
    cap, spent = task.agent.caps.task, task.store.calls.charged(task.id)
    if spent < cap:
        return None
    # A yes counts from what was spent by then, so it buys work however far one call overshot.
    granted = (float(key.removeprefix(_TASK)) for key in task.grants() if key.startswith(_TASK))
    if spent >= (allowed := max(granted, default=0) + cap):
        reached, more = (amount(task.agent, each, task.model_name) for each in (allowed, cap))
        text = (
            f"This task has reached its spending cap of {reached} (WORKTOP_TASK_CAP). "
            f"Shall I continue, for up to {more} more?"
        )
        return Asked("cap", text, _CHOICES, key=f"{_TASK}{spent}")
    return None


def _overtime(task: Task) -> Asked | None:
    since, cutoff = 0.0, time.time() - LONGEST_HOURS * 3600
    if next((e.at for e in task.events if isinstance(e, Replied) and e.at), cutoff) >= cutoff:
        return None
    for before, event in pairwise(task.events):
        if isinstance(event, Replied):
            since = since or event.at
        elif isinstance(event, Said):
            at_this_cap = isinstance(before, Asked) and before.pause == "cap" and not before.key
            if not (at_this_cap and event.role == "answer") or consents(event.typed):
                since = 0
    if 0 < since < cutoff:
        text = f"This task has gone on for over {LONGEST_HOURS} hours. Shall I continue?"
        return Asked("cap", text, _CHOICES)
    return None


def dollars(value: float) -> str:
    return f"${value:,.2f}" if value >= 0.1 or not value else f"${value:.4f}"


def amount(agent: Agent, cap: float, model: str | None = None) -> str:
    """A cap as it applies: in tokens, where the model has no known price."""
    priced = agent.model.cost(model or agent.model.name, Usage()) is not None
    return dollars(cap) if priced else f"{cap * TOKENS_PER_DOLLAR:,.0f} tokens"
