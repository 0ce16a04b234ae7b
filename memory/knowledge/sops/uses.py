"""Each use of an SOP: how it ended, what it cost, and what that saved."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Literal

from cachetools import LRUCache

from memory.codec import from_row
from memory.database import Database, Repository
from memory.knowledge.changes import now
from memory.knowledge.sops.cache import READERS_CACHED
from memory.knowledge.sops.procedure import Listing
from memory.knowledge.sops.savings import Savings
from memory.knowledge.sops.status import EACH_SCOPE
from memory.scope import READABLE, Scope, reader

Kind = Literal["text", "replay"]
Outcome = Literal["pending", "done", "partial", "failed", "withdrawn"]


@dataclass(frozen=True)
class Spent:
    calls: int = 0
    tokens: int = 0
    cost: float = 0.0
    seconds: float = 0.0


@dataclass(frozen=True)
class Use:
    sop: int
    version: int
    task: int | None
    kind: Kind
    outcome: Outcome
    date: datetime
    spent: Spent


class Uses(Repository):
    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self._savings: LRUCache[tuple[Scope, datetime | None], Savings] = LRUCache(READERS_CACHED)

    def record(
        self,
        scope: Scope,
        sop: Listing,
        task: int | None,
        kind: Kind,
        outcome: Outcome = "pending",
        spent: Spent | None = None,
    ) -> None:
        """Record each replay, and the task that taught an SOP as its first use."""
        with self._db.transaction():
            # The SOP may have been deleted or undone while it ran. Exploration is no use: it would
            # raise its own scores, and demote a script that only lacks its secrets there.
            sql = """SELECT 1 FROM sops WHERE id = ?
                AND NOT EXISTS (SELECT 1 FROM tasks WHERE id = ? AND origin = 'exploration')"""
            if self._db.value(sql, [sop.id, task]):
                self._db.insert(
                    "sop_uses",
                    sop=sop.id,
                    version=sop.version,
                    scope=scope.name,
                    task=task,
                    kind=kind,
                    date=now(),
                    recorded=outcome,
                    **asdict(spent or Spent()),
                )

    def settle(self, task: int, outcome: Outcome | None, spent: Spent | None = None) -> None:
        """Give a task's uses its outcome, its cost or both. A failed replay stays failed."""
        with self._db.transaction():
            for row in self._db.rows("SELECT id, settled FROM sop_uses WHERE task = ?", [task]):
                # A learning call that ends after the user's correction must not overrule it.
                final = row["settled"] == "withdrawn" and outcome == "done"
                settled = row["settled"] if final or outcome is None else outcome
                costs = asdict(spent) if spent else {}
                self._db.update("sop_uses", row["id"], settled=settled, **costs)

    def withdraw(self, task: int) -> None:
        """The user corrected the task, so it counts as neither a success nor a failure."""
        sql = "UPDATE sop_uses SET settled = 'withdrawn' WHERE task = ? AND settled IS NOT 'failed'"
        self._db.execute(sql, [task])

    def any_in(self, task: int) -> bool:
        """Whether the task taught, followed or replayed an SOP."""
        return self._db.row("SELECT 1 FROM sop_uses WHERE task = ? LIMIT 1", [task]) is not None

    def of(self, scope: Scope, sop: Listing) -> Sequence[Use]:
        """From the first use that this scope may see to the latest."""
        return self._select(scope, "sop = :key", sop.id)

    def first_and_latest(self, scope: Scope, sop: Listing) -> Sequence[Use]:
        """The two ends of the uses that this scope may see. A single use is given once."""
        ends = (
            f"""(SELECT {end}((SELECT {end}(id) FROM sop_uses INDEXED BY sop_uses_in_scope
                WHERE sop = :key AND scope = readable)) FROM {EACH_SCOPE})"""
            for end in ("min", "max")
        )
        return self._select(scope, f"id IN ({', '.join(ends)})", sop.id)

    def saved(self, scope: Scope, since: datetime | None = None) -> Spent:
        """What successful repeats spent less than their SOP's first success. It can be negative."""
        savings = self._savings.setdefault((scope, since), Savings(self._db, scope, since))
        calls, tokens, cost, seconds = savings.total()
        return Spent(round(calls), round(tokens), round(cost, 9), round(seconds, 6))

    def _select(self, scope: Scope, where: str, key: object) -> Sequence[Use]:
        sql = f"SELECT * FROM sop_uses WHERE {where} AND scope {READABLE} ORDER BY id"
        rows = self._db.rows(sql, reader(scope, key=key))
        return [from_row(Use, row, spent=dict(row)) for row in rows]
