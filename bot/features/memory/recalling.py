"""The forms of `/memory` that change nothing."""

from collections.abc import Sequence
from dataclasses import asdict

from bot.commands import sop_rows
from bot.commands.command import SHELL, Caller, ChatCaller, Shown
from bot.commands.finding_sops import matching
from bot.commands.forms import NotFoundError
from bot.commands.paging import number, paged
from bot.layout import as_json, count, line, paragraphs
from bot.messages import Button, File
from core.context.clipping import fenced
from memory.knowledge.facts import Fact
from memory.knowledge.sops.procedure import Listing
from memory.recall.history import Hit
from memory.recall.inflections import forms, indexed
from memory.recall.words import keywords
from memory.scope import SHARED

_HITS = 10
MOST_EXPORTED = 2000
"""The most facts in one exported file, in chat."""


def listing(caller: Caller, page: str = "") -> Shown:
    store = caller.workspace.store
    every = store.facts.ids(caller.scope)
    if not every:
        return Shown(f"I hold no facts yet. `{caller.prefix}memory add TEXT` saves one.", data=[])
    ids, place, buttons = paged(caller, every[::-1], page, "memory list")
    facts = [fact for each in ids if (fact := store.facts.get(caller.scope, each))]
    hint = f"`{caller.prefix}memory show ID` tells where one came from. {place}".strip()
    lines = "\n".join(row(fact, None if caller.prefix == SHELL else 250) for fact in facts)
    text = paragraphs(f"**{count(len(every), 'fact')}**", lines, hint)
    return Shown(text, buttons, in_place=True, data=list(map(asdict, facts)))


def search(caller: Caller, query: str) -> Shown:
    """The ten best hits. A fact or an SOP leads only if it has half of the query's words."""
    store = caller.workspace.store
    known = [
        (f"{fact.topic} {fact.text}", row(fact), {"kind": "fact", **asdict(fact)})
        for fact in store.facts.search(caller.scope, query, _HITS)
    ] + [(f"{s.name} {s.description}", sop_rows.row(s), _sop(s)) for s in matching(caller, query)]
    leading = [hit for hit in known if overlap(query, hit[0]) >= 0.5][: _HITS // 2]
    found = store.history.search(caller.scope, query, _HITS)
    if isinstance(caller, ChatCaller):
        chat = caller.incoming.address.chat
        found = [hit for hit in found if not store.tasks.read_for_another(hit.turn.task, chat)]
    turns = list(map(_turn, found))
    hits = [*leading, *turns, *(hit for hit in known if hit not in leading)][:_HITS]
    text = "\n".join(hit[1] for hit in hits) or "Nothing in memory matches. Try other words."
    return Shown(text, data=[hit[2] for hit in hits])


def show(caller: Caller, fact_id: str) -> Shown:
    fact = find(caller, fact_id)
    step = f", step {fact.step}" if fact.step is not None else ""
    origin = [line(fact.source), f"task {fact.task}{step}" if fact.task is not None else ""]
    text = paragraphs(
        f"**#{fact.id}** ({_labels(fact)}): {line(fact.text)}",
        f"Taught by {line(fact.teacher)}, {fact.date:%Y-%m-%d}. "
        f"Source: {', '.join(filter(None, origin)) or 'not kept'}.",
        fenced(fact.quote) if fact.quote else "",
    )
    return Shown(text, (Button("Forget", f"/memory forget #{fact.id}"),), data=asdict(fact))


def export(caller: Caller, page: str = "") -> Shown:
    store = caller.workspace.store
    every = store.facts.ids(caller.scope)
    ids, place, buttons = paged(caller, every, page, "memory export", MOST_EXPORTED)
    facts = list(map(vars, store.facts.between(caller.scope, ids[0], ids[-1]))) if ids else []
    file = File("memory.json", as_json(facts, indent=2).encode() + b"\n")
    text = f"Exported {count(len(facts), 'fact')}. {place}".strip()
    return Shown(text, buttons, files=(file,), data=facts)


def find(caller: Caller, fact_id: str) -> Fact:
    if fact := caller.workspace.store.facts.get(caller.scope, number(fact_id) or 0):
        return fact
    raise NotFoundError(
        f"There is no fact {line(fact_id, 80)} here. `{caller.prefix}memory` lists their ids, "
        f"and `{caller.prefix}memory search WORDS` finds one.",
        fact_id,
    )


def overlap(query: str, text: str) -> float:
    """The share of the query's keywords that the text holds, in any form."""
    held, wanted = f" {indexed(text)} ", forms(query, keywords(query)).values()
    return sum(any(f" {way} " in held for way in ways) for ways in wanted) / max(len(wanted), 1)


def row(fact: Fact, most: int | None = 250) -> str:
    return f"- `#{fact.id}` {line(fact.text, most)} ({_labels(fact)})"


def choices(lead: str, facts: Sequence[Fact]) -> Shown:
    """Facts to pick from, each with a button that forgets it."""
    buttons = tuple(Button(f"Forget #{f.id}", f"/memory forget #{f.id}") for f in facts)
    text = paragraphs(lead, "\n".join(map(row, facts)))
    return Shown(text, buttons, data=list(map(asdict, facts)), ok=False)


def _labels(fact: Fact) -> str:
    rule = "rule for everyone" if fact.binds_everyone else "rule"
    kind = rule if fact.rule else line(fact.topic, 40)
    return kind if fact.scope == SHARED else f"{kind}, private"


def _sop(sop: Listing) -> dict[str, object]:
    return {"kind": "sop", **sop_rows.summary(sop), "id": sop.name}


def _turn(hit: Hit) -> tuple[str, str, dict[str, object]]:
    turn = hit.turn
    data: dict[str, object] = {"kind": "history", "id": turn.imported_id, "excerpt": hit.excerpt}
    data |= {n: getattr(turn, n) for n in ("session", "time", "speaker", "text", "task", "step")}
    shown = f"- {turn.time:%Y-%m-%d}, {line(turn.speaker, 40)}: {line(hit.excerpt, 250)}"
    return turn.text, shown, data
