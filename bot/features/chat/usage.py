"""/usage: what was spent, and the caps."""

from datetime import datetime
from functools import partial

from bot.adapters.registry import team_of
from bot.commands.command import ChatCaller, Reply
from bot.commands.people import person_named
from bot.features.chat.cost_breakdown import CostBreakdown
from bot.layout import count, paragraphs
from bot.notices import price
from core.money import amount, dollars
from memory.installation import EVERYONE
from memory.records.calls import Totals


def usage(caller: ChatCaller, words: str) -> Reply:
    verb, _, whom = words.partition(" ")
    if verb.lower() == "lift":
        caller.require_installation_owner()
        spender = _spender(caller, whom.strip(" `")) if whom else EVERYONE
        caller.runtime.installation.lift(spender)
        caller.audit(f"lifted today's cap of {spender or 'the installation'}")
        return Reply("Lifted for today. A paused task goes on once its question is answered.")

    store, caps = caller.workspace.store, caller.runtime.agent.caps
    today = datetime.now().astimezone().replace(hour=0, minute=0, second=0, microsecond=0)
    month, whose = today.replace(day=1), None if caller.owner else caller.person.id
    shown = partial(amount, caller.runtime.agent)
    saved = store.uses.saved(caller.scope, month)
    spent = caller.runtime.installation.spent(caller.person.id, since_lift=False)
    lines = [
        _line("Today", store.calls.since(today.timestamp(), whose)),
        _line("This month", store.calls.since(month.timestamp(), whose)),
        f"SOPs saved {count(saved.calls, 'call')}, {saved.tokens:,} tokens and "
        f"{dollars(saved.cost)} this month, against their first runs.",
        f"Your cap: {shown(spent)} of {shown(caps.user_day)} today, and {shown(caps.task)} a task.",
    ]
    if caps.team_day:
        spent = caller.runtime.installation.spent(caller.workspace.name, since_lift=False)
        lines.append(f"This team's cap: {shown(spent)} of {shown(caps.team_day)} today.")
    if caller.owns_installation:
        spent = caller.runtime.installation.spent(EVERYONE, since_lift=False)
        lines.append(f"The installation's cap: {shown(spent)} of {shown(caps.day)} today.")
    heading = "Usage in this workspace:" if caller.owner else "Your usage here:"
    totals = "\n".join([heading, "", *(f"- {line}" for line in lines)])
    costs, asked = CostBreakdown(caller, month), caller.incoming
    if not (costs.other_chats and caller.runtime.adapters.chats(asked.address)):
        return Reply(paragraphs(totals, costs.text({})))

    async def with_names() -> None:
        text = paragraphs(totals, costs.text(await costs.readable_names()))
        caller.runtime.outbox.post(caller.workspace, asked.address, text, reply_to=asked.id)

    caller.answer_later((asked.sender.id, asked.address), with_names)
    return Reply("")


def _spender(caller: ChatCaller, text: str) -> str:
    for name in caller.runtime.workspaces.names():
        if text.lower() in (name.lower(), team_of(name).lower()):
            return name
    return person_named(caller, text)


def _line(label: str, totals: Totals) -> str:
    hits = totals.usage.cache_read / (totals.usage.prompt or 1)
    cost = "no known price" if totals.unpriced and not totals.cost else price(totals)
    return (
        f"{label}: {cost}, {count(totals.calls, 'call')}, {totals.tokens:,} tokens, "
        f"cache hit rate {hits:.0%}."
    )
