"""The SOPs that a person sees, on their own page."""

from bot.adapters.overview import MOST_ITEMS, Item, Section
from bot.commands.command import Caller
from bot.commands.finding_sops import visible, visible_names
from bot.messages import Button
from core.context.clipping import one_line
from memory.knowledge.sops.procedure import Listing


def own_sops(caller: Caller) -> Section:
    """First those that they taught last, since one on trial waits for their Keep."""
    taught = caller.workspace.store.sops.latest_by(caller.scope, caller.person.id, MOST_ITEMS)
    every = visible_names(caller)
    names = list(dict.fromkeys([*taught, *every[:MOST_ITEMS]]))[:MOST_ITEMS]
    sops = sorted(visible(caller, names), key=lambda sop: names.index(sop.name))
    if not sops:
        return Section("SOPs", note="None yet. I write one when a task is worth repeating.")
    more = f"{caller.prefix}sops lists all {len(every):,}." if len(every) > len(sops) else ""
    return Section("SOPs", [_item(caller, sop) for sop in sops], more)


def _item(caller: Caller, sop: Listing) -> Item:
    text = f"{sop.name}{' (on trial)' if sop.on_trial else ''}: {one_line(sop.description, 200)}"
    if sop.replayable and sop.usage:
        text += f"\nRun it with {caller.prefix}sops run {sop.name} {one_line(sop.usage)}"
    verbs = {"run": sop.replayable and not sop.usage, "keep": sop.on_trial, "show": True}
    offered = (verb for verb, fits in verbs.items() if fits)
    return Item(text, tuple(Button(verb.title(), f"/sops {verb} #{sop.id}") for verb in offered))
