"""Which SOPs a caller sees, and which one they mean."""

from bot.commands.command import Caller
from bot.commands.forms import NotFoundError
from bot.commands.paging import number
from bot.layout import line
from bot.workspaces import TERMINAL
from memory.knowledge.procedure import Listing, Sop, slug


def viewers(caller: Caller) -> list[str]:
    """Whose eyes the caller has. The owner at the terminal sees everyone's trials."""
    reviews = caller.owner and caller.person.id.startswith(f"{TERMINAL}:")
    return [caller.person.id, *(caller.workspace.store.sops.authors_on_trial() if reviews else ())]


def visible(caller: Caller) -> list[Listing]:
    sops = caller.workspace.store.sops
    seen = [sop for person in viewers(caller) for sop in sops.list(caller.scope, person)]
    seen.sort(key=lambda sop: (sop.name, sop.scope == caller.scope.name, sop.version))
    return list({sop.name: sop for sop in seen}.values())


def matching(caller: Caller, query: str) -> list[Listing]:
    sops, current = caller.workspace.store.sops, {sop.name: sop for sop in visible(caller)}
    names = [s.name for who in viewers(caller) for s in sops.search(caller.scope, who, query)]
    names += [name for name in current if len(slug(query)) > 2 and slug(query) in name]
    return [current[name] for name in dict.fromkeys(names)][:10]


def find(caller: Caller, name: str) -> Sop:
    """By its name, or by `#ID`, which fits a button whatever the name."""
    sops, by_id = caller.workspace.store.sops, name.startswith("#") and number(name)
    wanted = slug(name)
    for sop in visible(caller):
        if sop.id == by_id if by_id else sop.name == wanted:
            return sops.load(sop)
    close = {n: 0 for who in viewers(caller) for n in sops.suggest(caller.scope, who, name)}
    hint = f"`{caller.prefix}sops` lists them."
    if close and not by_id:
        hint = f"Did you mean {' or '.join(f'`{known}`' for known in close)}?"
    raise NotFoundError(f"There is no SOP {line(name, 80)} here. {hint}", name)
