"""L1: the short map of memory that is always in front of the model."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from cachetools import LRUCache

from memory.database import Database
from memory.knowledge.facts import OWN_ROOM, Facts
from memory.knowledge.sops.cache import READERS_CACHED, Names, cached_sops
from memory.scope import Scope

MOST_CHARACTERS = 1500
_MOST_NAMED = MOST_CHARACTERS // 3
"""More names than this never fit, however short they are."""
_LIST = "sops:"
_MAP = (
    "Read or search your memory with file_read: memory/facts, memory/sops (procedures, each at "
    "memory/sops/NAME) and memory/history (past work)."
)


@dataclass(frozen=True)
class Index:
    """`entries` names all that L1 stands for, folded or not: "rule:…", "topic:…" and "sop:…".

    Every session stores them, so "sops:DIGEST" stands for a long list of SOPs, stored once.
    """

    text: str
    entries: tuple[str, ...]
    db: Database | None = field(default=None, compare=False, repr=False)

    def has_all(self, known: Collection[str]) -> bool:
        """Whether it still has each entry that a session was told of, given in that order."""
        old, now = self._expanded(known)
        return set(old) <= set(now)

    def news(self, known: Collection[str]) -> str:
        """What to tell a session whose L1 had the `known` entries. Empty if nothing is new."""
        told, now = self._expanded(known)
        old = set(told)
        new = [entry.split(":", 1) for entry in now if entry not in old]
        rules, topics, sops = (
            [text for kind, text in new if kind == wanted] for wanted in ("rule", "topic", "sop")
        )
        lines = [f"New standing rule: {rule}" for rule in rules]
        lines += [_line("New fact topics", topics, 200), _line("New procedures", sops, 300)]
        return "\n".join(filter(None, lines))

    def _expanded(self, known: Collection[str]) -> tuple[Sequence[str], Sequence[str]]:
        """The known entries and its own, with names for digests, unless the lists are the same."""
        # A session starts afresh once it loses an entry, so its latest list has all the names.
        if lists := [entry for entry in known if entry.startswith(_LIST)]:
            known = [entry for entry in known if not entry.startswith(("sop:", _LIST))] + lists[-1:]
            if lists[-1] in self.entries:
                return known, self.entries
        return self._with_names(known), self._with_names(self.entries)

    def _with_names(self, entries: Collection[str]) -> list[str]:
        found = []
        for entry in entries:
            sql, digest = "SELECT names FROM sop_lists WHERE digest = ?", entry.removeprefix(_LIST)
            names = self.db.value(sql, [digest]) if self.db and entry.startswith(_LIST) else None
            found += [f"sop:{name}" for name in names.split()] if names else [entry]
        return found


def build_index(
    db: Database, scope: Scope, person: str, guides: Sequence[str] = (), *, attended: bool = True
) -> Index:
    """Work that nobody attends keeps the person's rules, but sees no SOP on trial."""
    standing = Facts(db).rules(scope, person)
    rules = [rule.text for rule in standing]
    topics, sops = _topics(db, scope), cached_sops(db, scope, person if attended else "")
    names = sops.active.in_order
    many = len(names) > _MOST_NAMED

    lines = [_MAP]
    if lacking := [kind for kind, held in (("facts", topics), ("procedures", names)) if not held]:
        lines.append(f"No {' or '.join(lacking)} yet.")
    if guides:
        lines.append(f"Guides (memory/guide/NAME): {', '.join(guides)}.")
    if rules:
        # Out of its conversation, a sentence may not say what it is about. Its topic does.
        placed = [r.text if r.topic == "general" else f"{r.text} ({r.topic})" for r in standing]
        shown = placed if sum(map(len, placed)) <= OWN_ROOM[1] else rules
        lines += ["The user's standing rules:", *(f"- {rule}" for rule in shown)]
    room = MOST_CHARACTERS - len("\n".join(lines)) - 2
    # Topics are sure of a third of the room, and get whatever the procedures leave.
    sop_room = room - len(_line("Fact topics", topics, room // 3))
    sop_line = "" if many else _line("Procedures", names, 2 * MOST_CHARACTERS)
    if many or len(sop_line) > sop_room:
        sop_line = _line("Procedures by category", sops.categories(), sop_room)
    lines += [_line("Fact topics", topics, room - len(sop_line)), sop_line]

    entries = [f"rule:{rule}" for rule in rules] + [f"topic:{topic}" for topic in topics]
    entries += [_stored(db, sops.active)] if many else [f"sop:{name}" for name in names]
    return Index("\n".join(filter(None, lines)), tuple(entries), db)


def _stored(db: Database, names: Names) -> str:
    if not db.value("SELECT 1 FROM sop_lists WHERE digest = ?", [names.digest]):
        sql = "INSERT OR IGNORE INTO sop_lists VALUES (?, ?)"
        db.execute(sql, [names.digest, " ".join(names.in_order)])
    return _LIST + names.digest


_known_topics = WeakKeyDictionary[Database, LRUCache[Scope, tuple[int, Sequence[str]]]]()


def _topics(db: Database, scope: Scope) -> Sequence[str]:
    """Counted again only once a fact has changed."""
    kept = _known_topics.setdefault(db, LRUCache(READERS_CACHED))
    stamp = db.value("SELECT stamp FROM facts_stamp")
    if scope not in kept or kept[scope][0] != stamp:
        kept[scope] = stamp, Facts(db).topics(scope)
    return kept[scope][1]


def _line(label: str, items: Sequence[str], room: int) -> str:
    """As many of the items as fit, and how many do not."""
    shown, length = list[str](), 0
    for item in (item for item in items if len(item) < room // 2):
        if (length := length + len(item) + 2) > room:
            break
        shown.append(item)
    for count in range(len(shown), -1, -1) if items else ():
        rest = [f"{len(items) - count} more"] if count < len(items) else []
        line = f"{label}: {', '.join([*shown[:count], *rest])}."
        if len(line) <= room:
            return line
    return ""
