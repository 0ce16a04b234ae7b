"""/allow: who is admitted, and which teams may install."""

from contextlib import suppress
from functools import partial

from bot.adapters.registry import TEAM_RULES, team_of, traits
from bot.commands.command import ChatCaller, CommandError, Reply
from bot.commands.people import person_named


def allow(caller: ChatCaller, words: str) -> Reply:
    if not caller.owner:
        raise CommandError("Only an owner can do that.")
    given = words.replace(",", " ").split()
    options = {"owner", "remove", "everywhere", "team", "teams"} & {word.lower() for word in given}
    names = [word for word in given if word.lower() not in options]
    if options & {"team", "teams"}:
        return _allow_teams(caller, names, "remove" in options)
    # Among many teams, the command acts on the team that it is typed in.
    local = caller.runtime.settings.many_teams or not caller.owns_installation
    team = team_of(caller.workspace.name) if local and "everywhere" not in options else ""
    if not team:
        caller.require_installation_owner()
    teams = caller.runtime.installation.teams()
    people = teams.people(team) if team else caller.runtime.access.people()
    if not names:
        listed = [f"- `{person}`{' (owner)' if owner else ''}" for person, owner in people.items()]
        how = f"`{caller.prefix}allow ID` admits someone{' to this team' if team else ''}"
        return Reply("\n".join([*listed, "", f"{how}; add `owner`, or `remove`."]).strip())
    chosen = [person_named(caller, name) for name in names]
    here = traits(caller.workspace.name)
    for person in chosen:
        if team and traits(person) is not here:
            raise CommandError(f"`{person}` is not in {here.title}. An owner can add `everywhere`.")
        if "remove" in options and not team and person in caller.runtime.access.configured:
            raise CommandError(f"`{person}` is in the settings. Remove them there, and restart.")
        if "remove" in options and person == caller.person.id:
            raise CommandError("You cannot remove yourself. Another owner can.")
        if "owner" in options and any(person == rules.every_member for rules in TEAM_RULES):
            raise CommandError("Name each owner by their own id.")
    admit = partial(teams.admit, team) if team else caller.runtime.installation.admit
    expel = partial(teams.expel, team) if team else caller.runtime.installation.expel
    lines = []
    for person in chosen:
        if "remove" in options:
            expel(person)
            above = team and (
                person in teams.people(team) or person in caller.runtime.access.people()
            )
            outcome = "still admitted, from above this team" if above else "removed"
        else:
            owner = "owner" in options or people.get(person, False)
            admit(person, owner=owner)
            outcome = f"admitted{' to this team' if team else ''}{' as an owner' if owner else ''}"
        caller.audit(f"{outcome}: {person}")
        lines.append(f"`{person}` is {outcome}.")
    return Reply("\n".join(lines))


def _allow_teams(caller: ChatCaller, names: list[str], remove: bool) -> Reply:
    caller.require_installation_owner()
    teams = caller.runtime.installation.teams(caller.runtime.settings.teams_allowed)
    chosen = [_team_id(name.strip("`")) for name in names]
    if remove and (fixed := set(chosen) & set(caller.runtime.settings.teams_allowed)):
        raise CommandError(f"`{min(fixed)}` is in WORKTOP_TEAMS. Remove it there, and restart.")
    for team in chosen:
        (teams.disallow if remove else teams.allow)(team)
        caller.audit(f"{'removed' if remove else 'allowed'} the team {team}")
    states = dict.fromkeys(sorted(teams.allowed()), "may install")
    states |= {each.team: "is installed" for each in teams.installs() if teams.permits(each)}
    listed = [f"- `{team}` {state}" for team, state in states.items()] or ["No team may install."]
    how = f"`{caller.prefix}allow team ID` lets one install; add `remove` to erase its token."
    return Reply("\n".join([*listed, "", how]))


def _team_id(text: str) -> str:
    for rules in TEAM_RULES:
        with suppress(ValueError):
            return rules.parse_id(text)
    raise CommandError(" ".join(rules.id_hint for rules in TEAM_RULES) or "No platform has teams.")
