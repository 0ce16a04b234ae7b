"""L1: the short map of memory that is always in front of the model."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from memory.database import Database
from memory.knowledge.catalogue import Catalogue
from memory.knowledge.facts import OWN_ROOM, Facts
from memory.scope import Scope

MOST_CHARACTERS = 1500
_MAP = (
    "Read your memory with file_read, and search it with keyword. "
    "Facts are in memory/facts. Procedures are listed in memory/sops; read one at "
    "memory/sops/NAME. Past work is in memory/history, and one step at memory/history/TASK/STEP."
)


@dataclass(frozen=True)
class Index:
    """`entries` names all that L1 stands for, folded or not: "rule:…", "topic:…" and "sop:…"."""

    text: str
    entries: tuple[str, ...]

    def news(self, known: Collection[str]) -> str:
        """What to tell a session whose L1 had the `known` entries. Empty if nothing is new."""
        old = set(known)
        new = [entry.split(":", 1) for entry in self.entries if entry not in old]
        rules, topics, sops = (
            [text for kind, text in new if kind == wanted] for wanted in ("rule", "topic", "sop")
        )
        lines = [f"New standing rule: {rule}" for rule in rules]
        lines += [_line("New fact topics", topics, 200), _line("New procedures", sops, 300)]
        return "\n".join(filter(None, lines))


def build_index(
    db: Database, scope: Scope, person: str, guides: Sequence[str] = (), *, attended: bool = True
) -> Index:
    """Work that nobody attends keeps the person's rules, but sees no SOP on trial."""
    standing = Facts(db).rules(scope, person)
    rules = [rule.text for rule in standing]
    topics = Facts(db).topics(scope)
    sops = [sop for sop in Catalogue(db).list(scope, person if attended else "") if sop.active]
    names = [sop.name for sop in sops]

    lines = [_MAP]
    if guides:
        lines.append(f"Guides are at memory/guide/NAME: {', '.join(guides)}.")
    if rules:
        # Out of its conversation, a sentence may not say what it is about. Its topic does.
        placed = [f"{r.text}{f' ({r.topic})' * (r.topic != 'general')}" for r in standing]
        shown = placed if sum(map(len, placed)) <= OWN_ROOM[1] else rules
        lines += ["The user's standing rules:", *(f"- {rule}" for rule in shown)]
    room = MOST_CHARACTERS - len("\n".join(lines)) - 2
    # Topics are sure of a third of the room, and get whatever the procedures leave.
    sop_room = room - len(_line("Fact topics", topics, room // 3))
    sop_line = _line("Procedures", names, 2 * MOST_CHARACTERS)
    if len(sop_line) > sop_room:
        sizes = Counter(sop.category for sop in sops)
        uses: Counter[str] = Counter()
        for sop in sops:
            uses[sop.category] += sop.uses
        order = sorted(sizes, key=lambda category: (-uses[category], -sizes[category], category))
        folded = [f"{category} ({sizes[category]})" for category in order]
        sop_line = _line("Procedures by category", folded, sop_room)
    lines += [_line("Fact topics", topics, room - len(sop_line)), sop_line]

    kinds = {"rule": rules, "topic": topics, "sop": names}
    entries = tuple(f"{kind}:{text}" for kind, texts in kinds.items() for text in texts)
    return Index("\n".join(filter(None, lines)), entries)


def _line(label: str, items: Sequence[str], room: int) -> str:
    """As many of the items as fit, and how many do not."""
    shown = [item for item in items if len(item) < room // 2][: max(0, room // 3)]
    for count in range(len(shown), -1, -1) if items else ():
        rest = [f"{len(items) - count} more"] if count < len(items) else []
        line = f"{label}: {', '.join([*shown[:count], *rest])}."
        if len(line) <= room:
            return line
    return ""
