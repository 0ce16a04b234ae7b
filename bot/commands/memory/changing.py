"""The forms of `/memory` that add, share, forget and erase."""

import re

from bot.commands.command import Caller, CommandError, Reply, Shown
from bot.commands.forms import refuse_credentials, require_sharer, require_teacher
from bot.commands.memory.recalling import choices, find, overlap, row
from bot.commands.paging import number
from bot.layout import count, line
from bot.messages import Button
from memory import forgetting
from memory.knowledge.facts import Claim, RulesFullError
from memory.scope import SHARED

MOST_CHARACTERS = 10_000


def add(caller: Caller, text: str, *, topic: str = "", as_rule: bool = False) -> Shown:
    if len(text) > MOST_CHARACTERS:
        raise CommandError(f"A fact holds up to {MOST_CHARACTERS:,} characters. Split it up.")
    refuse_credentials(caller, f"{topic}\n{text}")
    source = f"added by {caller.person.name or caller.person.id}"
    claim = Claim(topic=topic, text=text, teacher=caller.person.id, source=source, rule=as_rule)
    try:
        saved = caller.workspace.store.facts.add(caller.scope, claim)
    except RulesFullError as full:
        return _no_room(caller, full)
    if saved.change == "added":
        caller.audit(f"memory add #{saved.entry.id}")
    lead = "Saved:" if saved.change == "added" else "I know that already:"
    return Shown(f"{lead}\n{row(saved.entry)}", data=vars(saved.entry))


def rule(caller: Caller, text: str) -> Shown:
    return add(caller, text, as_rule=True)


def forget(caller: Caller, words: str) -> Reply:
    """Only an id, or words that all stand in exactly one fact, delete anything."""
    facts, fact_id = caller.workspace.store.facts, number(words)
    if fact_id is not None and (words.startswith("#") or facts.get(caller.scope, fact_id)):
        fact = find(caller, words)
    else:
        near = facts.search(caller.scope, words)
        every = facts.list(caller.scope)
        exact = [fact for fact in every if overlap(words, f"{fact.topic} {fact.text}") == 1]
        if not (exact or near):
            raise CommandError(f"No fact here matches. `{caller.prefix}memory` lists them.")
        if len(exact) != 1 or fact_id is not None:
            lead = f"Which one? Nothing is forgotten until `{caller.prefix}memory forget ID`."
            return choices(lead, (exact or near)[:10])
        [fact] = exact
    require_teacher(caller, fact.teacher, "have a fact forgotten")
    forgetting.forget(caller.workspace.store, caller.scope, fact.id)
    caller.audit(f"memory forget #{fact.id}")
    return Reply(f"Forgot #{fact.id}. It has left my memory, searches and open conversations.")


def share(caller: Caller, fact_id: str) -> Reply:
    fact = find(caller, fact_id)
    binds = fact.rule and caller.owner
    if fact.scope != SHARED:
        require_sharer(caller, fact.teacher)
    elif fact.binds_everyone or not binds:
        more = " Only an owner can make it bind everyone." * (fact.rule and not fact.binds_everyone)
        return Reply(f"Fact #{fact.id} is shared already.{more}")
    try:
        shared = caller.workspace.store.facts.share(caller.scope, fact.id, binds_everyone=binds)
    except RulesFullError as full:
        return _no_room(caller, full)
    caller.audit(f"memory share #{shared.id}")
    return Reply(f"Shared with this workspace:\n{row(shared)}")


def erase(caller: Caller, words: str) -> Reply:
    if not caller.owner:
        raise CommandError("Only an owner can erase a person's history. Ask one.")
    who = re.sub(r"(?i)\s+confirm$", "", words)
    person = one_person(who, forgetting.people(caller.workspace.store))
    if who != words:
        return erase_now(caller, person)
    command = f"memory erase {person} confirm"
    button = Button("Erase for good", f"/{command}")
    text = f"{erase_warning(person)} To go on, send {line(caller.prefix + command)}"
    return Reply(text, (button,) if len(button.data.encode()) <= 64 else ())


def erase_now(caller: Caller, person: str) -> Reply:
    tasks = forgetting.erase(caller.workspace.store, person)
    caller.audit(f"memory erase {person}")
    where = line(caller.workspace.name)
    text = f"Erased the history of {line(person)} in {where}, with {count(tasks, 'task')}."
    return Reply(text, in_place=True)


def erase_warning(person: str) -> str:
    return (
        f"This deletes the history of {line(person)} for good, and ends their open tasks. "
        "Their files, the facts and SOPs that they taught, and what others quoted of them stay."
    )


def one_person(who: str, people: dict[str, str]) -> str:
    """The id that an id, a platform's own id, a mention or a name stands for."""
    typed = re.sub(r"^<@(\w+).*>$|^@", r"\1", who).casefold()
    found = [who] if who in people else []
    found = found or [
        person
        for person, name in people.items()
        if typed and typed in map(str.casefold, (person, person.partition(":")[2], name))
    ]
    if len(found) == 1:
        return found[0]
    known = [f"{person} ({people[person]})".removesuffix(" ()") for person in found or people]
    problem = "Several people go by" if found else "There is no history of"
    hint = f" Use one of these ids: {line(', '.join(known), 600)}." if known else ""
    raise CommandError(f"{problem} {line(who, 80)} here, so nothing was erased.{hint}")


def _no_room(caller: Caller, full: RulesFullError) -> Shown:
    how = f" `{caller.prefix}memory forget ID` drops one; then try again." if full.rules else ""
    return choices(f"{full}{how}", full.rules)
