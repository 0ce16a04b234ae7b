"""Which SOPs a reader sees, kept in memory, so that a message need not read them all.

Triggers log each change in `sop_changes`, whichever process makes it. A cache reads again only the
SOPs that the log names.
"""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

from cachetools import LRUCache

from memory.database import Database
from memory.knowledge.sops.status import CURRENT, RETIRED, USES
from memory.recall.words import terms
from memory.scope import READABLE, SHARED, Scope, reader

LogPosition = tuple[int, int]
"""A row of the log: its id and its stamp."""
UNREAD: LogPosition = (0, 0)
READERS_CACHED = 16
"""How many readers' results each workspace keeps in memory."""

_STATUS = f"""SELECT name, iif(disabled OR {RETIRED}, NULL, category), {USES}
    FROM sops s CROSS JOIN sop_versions v ON v.sop = s.id
    WHERE +s.scope {READABLE} AND {CURRENT}"""
_UNLIKE_SHARED = f"""SELECT name FROM sops WHERE id IN (
    SELECT id FROM sops WHERE scope = nullif(:own, '{SHARED}')
    UNION ALL SELECT sop FROM sop_use_counts WHERE scope = nullif(:own, '{SHARED}')
    UNION ALL SELECT sop FROM sop_versions WHERE on_trial AND author = :person)"""


def changes_since(db: Database, position: LogPosition) -> tuple[LogPosition, set[int] | None]:
    """The end of the log, and the SOPs that changed on the way. None means that any may have."""
    rows = db.rows("SELECT id, stamp, sop FROM sop_changes WHERE id >= ? ORDER BY id", position[:1])
    if rows and rows[0][:2] == position:
        return rows[-1][:2], {row["sop"] for row in rows[1:]}
    return db.rows("SELECT id, stamp FROM sop_changes ORDER BY id DESC LIMIT 1")[0][:2], None


class Skill(NamedTuple):
    name: str
    category: str
    uses: int
    active: bool = True


class Names:
    """Names in order, and what is worked out from them only once."""

    def __init__(self, names: Collection[str]) -> None:
        self.in_order: Sequence[str] = sorted(names)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(" ".join(self.in_order).encode()).hexdigest()[:32]

    @cached_property
    def by_term(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in self.in_order:
            for term in set(terms(name).split()):
                found[term].append(name)
        return found


class SopCache:
    def __init__(self, like: "SopCache | None" = None) -> None:
        self.position: LogPosition = like.position if like else UNREAD
        self._sops: dict[str, tuple[str | None, int]] = dict(like._sops) if like else {}
        """Each one's category, or None if it is not active, and its uses."""
        self._sizes: Counter[str | None] = Counter(like._sizes if like else ())
        self._uses: Counter[str | None] = Counter(like._uses if like else ())
        self.every: Names = like.every if like else Names(())
        self.active: Names = like.active if like else Names(())
        self._categories: Sequence[str] | None = like._categories if like else None

    def categories(self) -> Sequence[str]:
        """The categories of the active SOPs with their sizes, the most used first."""
        if self._categories is None:
            order = sorted((-self._uses[c], -n, c) for c, n in self._sizes.items() if c and n)
            self._categories = [f"{category} ({-size})" for _, size, category in order]
        return self._categories

    def skills(self) -> list[Skill]:
        """The active SOPs, by name."""
        sops = ((name, *self._sops[name]) for name in self.every.in_order)
        return [Skill(name, category, uses) for name, category, uses in sops if category]

    def read(self, db: Database, given: dict[str, object], names: Collection[str] | None) -> None:
        """Read these SOPs again. With None, fill an empty cache."""
        only = "" if names is None else "AND name IN (SELECT value FROM json_each(:names))"
        rows = db.rows(f"{_STATUS} {only}", given | {"names": json.dumps(list(names or ()))})
        old = {name: self._sops.pop(name) for name in names or () if name in self._sops}
        new = {name: (category, uses) for name, category, uses in rows}
        self._sops |= new
        for sign, sops in ((-1, old), (1, new)):
            for category, uses in sops.values():
                self._sizes[category] += sign
                self._uses[category] += sign * uses
        self._categories = None
        if old.keys() != new.keys() or any(bool(old[n][0]) != bool(new[n][0]) for n in new):
            self.every = Names(self._sops)
            self.active = Names([name for name in self.every.in_order if self._sops[name][0]])


_caches = WeakKeyDictionary[Database, LRUCache[tuple[Scope, str], SopCache]]()


def cached_sops(db: Database, scope: Scope, person: str) -> SopCache:
    given = reader(scope, person)
    if not db.value("SELECT 1 FROM sop_versions WHERE on_trial AND author = :person", given):
        person = ""  # They see what anyone there sees.
    kept = _caches.setdefault(db, LRUCache(READERS_CACHED))
    found = kept.get((scope, person)) or SopCache()
    position, changed = changes_since(db, found.position)
    if changed is None and SHARED in scope.readable and (scope.private or person):
        # Most of it is as the shared scope sees it.
        found = SopCache(like=cached_sops(db, Scope(), ""))
        if names := set(db.column(_UNLIKE_SHARED, given)):
            found.read(db, given, names)
    elif changed is None:
        found = SopCache()
        found.read(db, given, None)
    elif changed:
        sql = "SELECT name FROM sops WHERE id IN (SELECT value FROM json_each(?))"
        found.read(db, given, set(db.column(sql, [json.dumps(list(changed))])))
    found.position, kept[scope, person] = position, found
    return found
