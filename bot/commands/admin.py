"""/usage and /allow."""

import re
from datetime import datetime
from typing import TYPE_CHECKING

from bot.access import EVERY_MEMBER
from bot.commands.command import Caller, CommandError, Reply
from bot.config import person_id
from bot.outbound.notices import counted, price
from core.money import dollars
from memory.calls import Totals
from memory.installation import EVERYONE

if TYPE_CHECKING:
    from bot.service import Service


def usage(service: "Service", caller: Caller, words: str) -> Reply:
    verb, _, whom = words.partition(" ")
    if verb.lower() == "lift":
        _require_owner(caller)
        spender = _person(whom, caller.person.id.partition(":")[0]) if whom else EVERYONE
        service.installation.lift(spender)
        caller.audit(f"lifted today's cap of {spender or 'the installation'}")
        return Reply("Lifted for today. A paused task goes on once its question is answered.")

    store, caps = caller.workspace.store, service.agent.caps
    today = datetime.now().astimezone().replace(hour=0, minute=0, second=0, microsecond=0)
    month, whose = today.replace(day=1), None if caller.owner else caller.person.id
    saved = store.uses.saved(caller.scope, month)
    spent = service.installation.spent(caller.person.id, since_lift=False)
    lines = [
        _line("Today", store.calls.since(today.timestamp(), whose)),
        _line("This month", store.calls.since(month.timestamp(), whose)),
        f"SOPs saved {counted(saved.calls, 'call')}, {saved.tokens:,} tokens and "
        f"{dollars(saved.cost)} this month, against their first runs.",
        f"Your cap: {dollars(spent)} of {dollars(caps.user_day)} today, and "
        f"{dollars(caps.task)} a task.",
    ]
    if caller.owner:
        spent = service.installation.spent(EVERYONE, since_lift=False)
        lines.append(f"The installation's cap: {dollars(spent)} of {dollars(caps.day)} today.")
    heading = "Usage in this workspace:" if caller.owner else "Your usage here:"
    return Reply("\n".join([heading, "", *(f"- {line}" for line in lines)]))


def allow(service: "Service", platform: str, caller: Caller, words: str) -> Reply:
    _require_owner(caller)
    options = {"owner", "remove"} & set(words.lower().split())
    names = [word for word in words.replace(",", " ").split() if word.lower() not in options]
    if not names:
        people = service.access.people()
        listed = [f"- `{person}`{' (owner)' * owner}" for person, owner in people.items()]
        how = f"`{caller.prefix}allow ID` admits someone; add `owner`, or `remove`."
        return Reply("\n".join([*listed, "", how]).strip())
    lines = []
    for person in [_person(name, platform) for name in names]:
        if "remove" in options:
            if person in service.access.configured:
                raise CommandError(
                    f"`{person}` is in the settings. Remove them there, and restart."
                )
            if person == caller.person.id:
                raise CommandError("You cannot remove yourself. Another owner can.")
            service.installation.expel(person)
            deed = "removed"
        else:
            owner = "owner" in options or service.access.people().get(person, False)
            if owner and person == EVERY_MEMBER:
                raise CommandError("Name each owner by their own id.")
            service.installation.admit(person, owner=owner)
            deed = "admitted as an owner" if owner else "admitted"
        caller.audit(f"{deed}: {person}")
        lines.append(f"`{person}` is {deed}.")
    return Reply("\n".join(lines))


def _line(label: str, totals: Totals) -> str:
    hits = totals.usage.cache_read / (totals.usage.prompt or 1)
    cost = "no known price" if totals.unpriced and not totals.cost else price(totals)
    return (
        f"{label}: {cost}, {counted(totals.calls, 'call')}, {totals.tokens:,} tokens, "
        f"cache hit rate {hits:.0%}."
    )


def _person(text: str, platform: str) -> str:
    bare = re.sub(r"\|.*|[<>@`]", "", text.strip())
    try:
        return person_id(bare if ":" in bare else f"{platform}:{bare}")
    except ValueError:
        raise CommandError(
            "Give an id such as `telegram:1001` or `slack:U01AB`. I tell people theirs when they "
            "write to me directly."
        ) from None


def _require_owner(caller: Caller) -> None:
    if not caller.owner:
        raise CommandError("Only an owner can do that.")
