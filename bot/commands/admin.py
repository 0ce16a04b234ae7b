"""/usage and /allow."""

import re
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from bot.access import EVERY_MEMBER, team_of
from bot.commands.command import Caller, CommandError, Reply
from bot.config import person_id, team_id
from bot.layout import count
from bot.outbound.notices import price
from core.money import amount, dollars
from memory.installation import EVERYONE
from memory.records.calls import Totals
from memory.teams import Teams

if TYPE_CHECKING:
    from bot.service import Service


def usage(service: "Service", caller: Caller, words: str) -> Reply:
    verb, _, whom = words.partition(" ")
    if verb.lower() == "lift":
        _require_owner(service, caller)
        spender = _spender(service, caller, whom.strip(" `")) if whom else EVERYONE
        service.installation.lift(spender)
        caller.audit(f"lifted today's cap of {spender or 'the installation'}")
        return Reply("Lifted for today. A paused task goes on once its question is answered.")

    store, caps = caller.workspace.store, service.agent.caps
    today = datetime.now().astimezone().replace(hour=0, minute=0, second=0, microsecond=0)
    month, whose = today.replace(day=1), None if caller.owner else caller.person.id
    shown = partial(amount, service.agent)
    saved = store.uses.saved(caller.scope, month)
    spent = service.installation.spent(caller.person.id, since_lift=False)
    lines = [
        _line("Today", store.calls.since(today.timestamp(), whose)),
        _line("This month", store.calls.since(month.timestamp(), whose)),
        f"SOPs saved {count(saved.calls, 'call')}, {saved.tokens:,} tokens and "
        f"{dollars(saved.cost)} this month, against their first runs.",
        f"Your cap: {shown(spent)} of {shown(caps.user_day)} today, and {shown(caps.task)} a task.",
    ]
    if caps.team_day:
        spent = service.installation.spent(caller.workspace.name, since_lift=False)
        lines.append(f"This team's cap: {shown(spent)} of {shown(caps.team_day)} today.")
    if _runs_it(service, caller):
        spent = service.installation.spent(EVERYONE, since_lift=False)
        lines.append(f"The installation's cap: {shown(spent)} of {shown(caps.day)} today.")
    heading = "Usage in this workspace:" if caller.owner else "Your usage here:"
    return Reply("\n".join([heading, "", *(f"- {line}" for line in lines)]))


def allow(service: "Service", platform: str, caller: Caller, words: str) -> Reply:
    if not caller.owner:
        raise CommandError("Only an owner can do that.")
    given = words.replace(",", " ").split()
    options = {"owner", "remove", "everywhere", "team", "teams"} & {word.lower() for word in given}
    names = [word for word in given if word.lower() not in options]
    if options & {"team", "teams"}:
        return _allow_teams(service, caller, names, "remove" in options)
    # Among many teams, the command acts on the team that it is typed in.
    local = service.settings.many_teams or not _runs_it(service, caller)
    team = team_of(caller.workspace.name) if local and "everywhere" not in options else ""
    if not team:
        _require_owner(service, caller)
    teams = Teams(service.installation.db)
    people = teams.people(team) if team else service.access.people()
    if not names:
        listed = [f"- `{person}`{' (owner)' * owner}" for person, owner in people.items()]
        how = f"`{caller.prefix}allow ID` admits someone{' to this team' * bool(team)}"
        return Reply("\n".join([*listed, "", f"{how}; add `owner`, or `remove`."]).strip())
    chosen = [_person(name, platform) for name in names]
    for person in chosen:
        if team and not person.startswith("slack:"):
            raise CommandError(f"`{person}` is not in Slack. An owner can add `everywhere`.")
        if "remove" in options and not team and person in service.access.configured:
            raise CommandError(f"`{person}` is in the settings. Remove them there, and restart.")
        if "remove" in options and person == caller.person.id:
            raise CommandError("You cannot remove yourself. Another owner can.")
        if "owner" in options and person == EVERY_MEMBER:
            raise CommandError("Name each owner by their own id.")
    admit = partial(teams.admit, team) if team else service.installation.admit
    expel = partial(teams.expel, team) if team else service.installation.expel
    lines = []
    for person in chosen:
        if "remove" in options:
            expel(person)
            above = team and (person in teams.people(team) or person in service.access.people())
            deed = "still admitted, from above this team" if above else "removed"
        else:
            owner = "owner" in options or people.get(person, False)
            admit(person, owner=owner)
            deed = f"admitted{' to this team' * bool(team)}{' as an owner' * owner}"
        caller.audit(f"{deed}: {person}")
        lines.append(f"`{person}` is {deed}.")
    return Reply("\n".join(lines))


def _allow_teams(service: "Service", caller: Caller, names: list[str], remove: bool) -> Reply:
    _require_owner(service, caller)
    teams = Teams(service.installation.db, service.settings.teams)
    try:
        chosen = [team_id(name.strip("`")) for name in names]
    except ValueError:
        raise CommandError(
            "Give a team's id such as `T01AB`, or an organisation's `E01AB`."
        ) from None
    if remove and (fixed := set(chosen) & set(service.settings.teams)):
        raise CommandError(f"`{min(fixed)}` is in WORKTOP_TEAMS. Remove it there, and restart.")
    for team in chosen:
        (teams.disallow if remove else teams.allow)(team)
        caller.audit(f"{'removed' if remove else 'allowed'} the team {team}")
    states = dict.fromkeys(sorted(teams.allowed()), "may install")
    states |= {each.team: "is installed" for each in teams.installs() if teams.permits(each)}
    listed = [f"- `{team}` {state}" for team, state in states.items()] or ["No team may install."]
    how = f"`{caller.prefix}allow team ID` lets one install; add `remove` to erase its token."
    return Reply("\n".join([*listed, "", how]))


def _spender(service: "Service", caller: Caller, text: str) -> str:
    for name in service.workspaces.names():
        if text.lower() in (name.lower(), team_of(name).lower()):
            return name
    return _person(text, caller.person.id.partition(":")[0])


def _line(label: str, totals: Totals) -> str:
    hits = totals.usage.cache_read / (totals.usage.prompt or 1)
    cost = "no known price" if totals.unpriced and not totals.cost else price(totals)
    return (
        f"{label}: {cost}, {count(totals.calls, 'call')}, {totals.tokens:,} tokens, "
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


def _runs_it(service: "Service", caller: Caller) -> bool:
    """`caller.owner` holds for a team owner too."""
    return service.access.standing(caller.person, caller.workspace.name) == "owner"


def _require_owner(service: "Service", caller: Caller) -> None:
    if not _runs_it(service, caller):
        whose = " of the whole installation" * caller.owner
        raise CommandError(f"Only an owner{whose} can do that.")
