"""The calls, tokens, money and time that SOPs saved. Only changed SOPs are counted again."""

import json
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta

from memory.database import Database
from memory.knowledge.sops.cache import UNREAD, changes_since
from memory.scope import READABLE, Scope, reader

_CHANGED = "sop IN (SELECT value FROM json_each(:sops))"
# Whole days come from their totals. A first success among them saves nothing, and nor does an SOP
# with no scope, which was deleted.
_SAVED = f"""
    WITH repeats AS (
        SELECT sop, uses, calls, tokens, cost, seconds FROM sop_use_totals
        WHERE {{whole}} AND scope {READABLE} AND day >= :whole_days
        UNION ALL SELECT sop, 1, calls, tokens, cost, seconds
        FROM sop_uses INDEXED BY sop_uses_counted
        WHERE :since < :whole_days AND {{part}} AND scope {READABLE} AND counts
            AND date >= :since AND date < :whole_days),
    spent AS (
        SELECT sop, sum(uses) AS uses, sum(calls) AS calls, sum(tokens) AS tokens,
            sum(cost) AS cost, sum(seconds) AS seconds
        FROM repeats WHERE sop NOT IN (SELECT id FROM sops WHERE scope = '') GROUP BY sop)
    SELECT spent.sop, uses * first.calls - spent.calls, uses * first.tokens - spent.tokens,
        uses * first.cost - spent.cost, uses * first.seconds - spent.seconds
    FROM spent CROSS JOIN sop_uses first ON first.id = (
        SELECT min(id) FROM sop_uses INDEXED BY sop_uses_done
        WHERE sop = spent.sop AND scope {READABLE} AND outcome = 'done')"""
_SAVED_BY_ALL = _SAVED.format(whole="TRUE", part="sop IN (SELECT id FROM sops)")
_SAVED_BY_CHANGED = _SAVED.format(whole=_CHANGED, part=_CHANGED)


class Savings:
    def __init__(self, db: Database, scope: Scope, since: datetime | None) -> None:
        start = since.astimezone(UTC).replace(microsecond=0) if since else None
        day = (start - timedelta(seconds=1)).date() + timedelta(days=1) if start else date.min
        self._given = reader(scope, since=start and start.isoformat(), whole_days=day.isoformat())
        self._db, self._position = db, UNREAD
        self._by_sop: dict[int, Sequence[float]] = {}
        self._total = [0.0] * 4

    def total(self) -> Sequence[float]:
        """Calls, tokens, dollars and seconds."""
        position, changed = changes_since(self._db, self._position)
        sql = _SAVED_BY_ALL if changed is None else _SAVED_BY_CHANGED
        rows = self._db.rows(sql, self._given | {"sops": json.dumps(list(changed or ()))})
        if changed is None:
            self._by_sop, self._total = {}, [0.0] * 4
        old = [self._by_sop.pop(sop) for sop in changed or () if sop in self._by_sop]
        new = {row[0]: row[1:] for row in rows}
        for column in range(4):
            gained, lost = (sum(each[column] for each in sops) for sops in (new.values(), old))
            self._total[column] += gained - lost
        self._by_sop |= new
        self._position = position
        return self._total
