"""Which SOPs a caller sees, and which one they mean."""

from collections.abc import Sequence

from bot.commands.command import Caller
from bot.commands.forms import NotFoundError
from bot.commands.paging import number
from bot.layout import line
from bot.runtime.workspaces import TERMINAL
from memory.knowledge.sops.procedure import Listing, Sop, slug


def viewers(caller: Caller) -> list[str]:
    """The people as whom the caller reads. The owner at the terminal sees all on trial."""
    reviews = caller.owner and caller.person.id.startswith(f"{TERMINAL}:")
    return [caller.person.id, *(caller.workspace.store.sops.authors_on_trial() if reviews else ())]


def visible_names(caller: Caller) -> Sequence[str]:
    own, *others = (caller.workspace.store.sops.names(caller.scope, who) for who in viewers(caller))
    return sorted(set(own).union(*others)) if others else own


def visible(caller: Caller, names: Sequence[str] | None = None) -> list[Listing]:
    """The SOPs with these names, or else all."""
    sops, names = caller.workspace.store.sops, visible_names(caller) if names is None else names
    seen = [sop for person in viewers(caller) for sop in sops.named(caller.scope, person, names)]
    seen.sort(key=lambda sop: (sop.name, sop.scope == caller.scope.name, sop.version))
    return list({sop.name: sop for sop in seen}.values())


def matching(caller: Caller, query: str) -> list[Listing]:
    sops, part = caller.workspace.store.sops, slug(query)
    names = [s.name for who in viewers(caller) for s in sops.search(caller.scope, who, query)]
    names += [name for name in visible_names(caller) if len(part) > 2 and part in name]
    best = list(dict.fromkeys(names))[:10]
    return sorted(visible(caller, best), key=lambda sop: best.index(sop.name))


def find(caller: Caller, name: str) -> Sop:
    """Find an SOP by its name, or by `#ID`, which fits a button whatever the name."""
    sops, by_id = caller.workspace.store.sops, name.startswith("#") and number(name)
    for sop in visible(caller, [sops.name_of(by_id) if by_id else slug(name)]):
        if not by_id or sop.id == by_id:
            return sops.load(sop)
    close = {n: 0 for who in viewers(caller) for n in sops.suggest(caller.scope, who, name)}
    hint = f"`{caller.prefix}sops` lists them."
    if close and not by_id:
        hint = f"Did you mean {' or '.join(f'`{known}`' for known in close)}?"
    raise NotFoundError(f"There is no SOP {line(name, 80)} here. {hint}", name)
