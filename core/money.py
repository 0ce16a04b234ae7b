"""What model calls cost, and the caps that pause a task."""

from dataclasses import replace

from core.model.client import Response
from core.model.prices import cost
from core.task import Task
from memory.events import Asked, Usage
from memory.installation import EVERYONE

TOKENS_PER_DOLLAR = 400_000
"""A model without a known price uses up a dollar of each cap with this many tokens."""

_TASK = "task cap"
DAY = "day cap:"
_CHOICES = ("Continue", "Stop")


def bill(task: Task, purpose: str, response: Response, *, weight: int = 0, fee: float = 0) -> None:
    """Record a call. `weight` stands in where the server reports no usage."""
    usage = response.usage if response.usage.prompt else replace(response.usage, input=weight)
    price = cost(response.model, usage)
    charge = fee + (_tokens(usage) / TOKENS_PER_DOLLAR if price is None else price)
    person, priced = task.row.requester, None if price is None else charge
    task.store.calls.add(task.id, person, purpose, response.model, usage, priced, charge)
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
                f"{whose} reached today's spending cap of {_amount(task, cap)} ({setting}), so "
                f"this task is paused. An owner can lift it by answering Continue, or with "
                f"`{command}`. Answer Continue after that, or tomorrow, and I will go on."
            )
            return Asked("cap", text, _CHOICES, key=DAY + spender)
    allowed = caps.task * (1 + task.grants().count(_TASK))
    if not for_the_day and task.store.calls.charged(task.id) >= allowed:
        text = (
            f"This task has reached its spending cap of {_amount(task, allowed)} "
            f"(WORKTOP_TASK_CAP). Shall I continue, for up to {_amount(task, caps.task)} more?"
        )
        return Asked("cap", text, _CHOICES, key=_TASK)
    return None


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.4f}"


def _amount(task: Task, cap: float) -> str:
    priced = cost(task.agent.model.name, Usage()) is not None
    return dollars(cap) if priced else f"{cap * TOKENS_PER_DOLLAR:,.0f} tokens"


def _tokens(usage: Usage) -> int:
    return usage.prompt + usage.output
