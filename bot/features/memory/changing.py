"""The forms of `/memory` that add, share, forget and erase."""

import hashlib
import re

from bot.commands.command import Caller, CommandError, Reply, Shown
from bot.commands.forms import refuse_credentials, require_sharer, require_teacher
from bot.commands.paging import number
from bot.commands.sweeps import start_sweeps
from bot.features.memory.recalling import choices, find, row
from bot.layout import count, line, paragraphs
from bot.messages import Button
from memory.forgetting import erasing, withdrawing
from memory.knowledge.facts import Claim, Fact, RulesFullError
from memory.scope import SHARED

MOST_CHARACTERS = 10_000
_CONFIRMED = re.compile(
    r"(?P<fact>#?\d{1,18}) +confirm +(?P<tasks>\d{1,9})(?: (?P<asked>[0-9a-f]{12}))?", re.IGNORECASE
)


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
    store, person = caller.workspace.store, caller.person.id
    confirmed, fact_id = _CONFIRMED.fullmatch(words), number(words)
    if confirmed:
        fact = find(caller, confirmed["fact"])
        if confirmed["asked"] not in (None, _hashed(person)):
            raise CommandError("That button is for the person who asked, so nothing was forgotten.")
    elif fact_id is not None and (words.startswith("#") or store.facts.get(caller.scope, fact_id)):
        fact = find(caller, words)
    else:
        exact = store.facts.containing(caller.scope, words)
        if not (near := exact or store.facts.search(caller.scope, words)):
            raise CommandError(f"No fact here matches. `{caller.prefix}memory` lists them.")
        if len(exact) != 1 or fact_id is not None:
            lead = f"Which one? Nothing is forgotten until `{caller.prefix}memory forget ID`."
            return choices(lead, near)
        [fact] = exact
    require_teacher(caller, fact.teacher, "have a fact forgotten")
    tasks = sum(not t.forgotten for t in withdrawing.sources(store, caller.scope, fact, person))
    # Consent covers the number that was told. If there are more by now, it is asked for again.
    if tasks > (int(confirmed["tasks"]) if confirmed else 1):
        return _ask_first(caller, fact, tasks)
    withdrawing.begin_forget(store, caller.scope, fact.id, person)
    start_sweeps(caller)
    caller.audit(f"memory forget #{fact.id}")
    text = f"Forgot #{fact.id}. It has left my memory, searches and open conversations."
    if tasks:
        text += f" I hid the {count(tasks, 'task')} that taught it: `{caller.prefix}memory hidden`."
    return Reply(text, in_place=bool(confirmed))


def _ask_first(caller: Caller, fact: Fact, tasks: int) -> Shown:
    command = f"memory forget {fact.id} confirm {tasks}"
    button = Button(f"Forget, and hide {tasks:,} tasks", f"/{command} {_hashed(caller.person.id)}")
    text = paragraphs(
        f"Forgetting this also hides the {tasks:,} tasks that taught it.",
        row(fact),
        f"Nothing has changed yet. To go on, send `{caller.prefix}{command}`",
    )
    data = {"id": fact.id, "tasks": tasks, "confirm": command}
    return Shown(text, (button,), data=data, ok=False)


def _hashed(person: str) -> str:
    """Stands for a person in a button, whose 64 bytes may not hold their id."""
    return hashlib.sha256(person.encode()).hexdigest()[:12]


def share(caller: Caller, fact_id: str) -> Reply:
    fact = find(caller, fact_id)
    binds = fact.rule and caller.owner
    if fact.scope != SHARED:
        require_sharer(caller, fact.teacher)
    elif fact.binds_everyone or not binds:
        personal = fact.rule and not fact.binds_everyone
        more = " Only an owner can make it bind everyone." if personal else ""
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
    who = re.sub(r"(?i)\sconfirm$", "", words).rstrip()
    person = one_person(who, erasing.people(caller.workspace.store))
    if who != words:
        return erase_now(caller, person)
    command = f"memory erase {person} confirm"
    button = Button("Erase for good", f"/{command}")
    warning = erase_warning(person, erasing.count_tasks(caller.workspace.store, person))
    text = f"{warning} To go on, send {line(caller.prefix + command)}"
    return Reply(text, (button,) if len(button.data.encode()) <= 64 else ())


def erase_now(caller: Caller, person: str) -> Reply:
    tasks = erasing.begin_erase(caller.workspace.store, person)
    start_sweeps(caller)
    caller.workspace.erase_mail(person)
    caller.audit(f"memory erase {person}")
    where = line(caller.workspace.name)
    text = f"Erased the history of {line(person)} in {where}, with {count(tasks, 'task')}."
    return Reply(text, in_place=True)


def erase_warning(person: str, tasks: int | None = None) -> str:
    extent = "" if tasks is None else f" ({count(tasks, 'task')}, private chats included)"
    return (
        f"This deletes the history of {line(person)}{extent} for good, and ends their open tasks. "
        "Their files, the facts and SOPs that they taught, and what others quoted of them stay."
    )


def one_person(who: str, people: dict[str, str]) -> str:
    """The id that an id, a platform's own id, a mention or a name stands for."""
    typed = re.sub(r"^<@(\w++).*>$|^@", r"\1", who).casefold()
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
