"""The turns that FTS5 proposes for a query, with bounded work however long the history is.

Ranking costs time for each turn that matches. So in a long history the rarest phrases are ranked
over all of it, and the most common ones, which tell least, propose their latest turns.
"""

from collections.abc import Sequence
from itertools import accumulate

from memory.database import Database
from memory.scope import READABLE, Scope, reader

MOST_RANKED = 60_000
MOST_COUNTED = 4000
_LATEST = 1000

_RANKED = f"""SELECT id FROM turn_words CROSS JOIN turns ON id = turn_words.rowid
    WHERE turn_words MATCH :query AND scope {READABLE}
    ORDER BY bm25(turn_words), id DESC LIMIT :most"""
_LATEST_MATCHES = f"""SELECT id FROM (
        SELECT rowid AS found FROM turn_words WHERE turn_words MATCH :query
        ORDER BY rowid DESC LIMIT {MOST_COUNTED})
    CROSS JOIN turns ON id = found WHERE scope {READABLE} ORDER BY id DESC LIMIT :most"""
# Otherwise a busy job in one scope would hide the turns of all others that share its words.
_AMONG_LATEST_TURNS = f"""SELECT rowid FROM turn_words WHERE turn_words MATCH :query AND rowid IN (
    SELECT id FROM turns WHERE scope = :name ORDER BY id DESC LIMIT {_LATEST})
    ORDER BY rowid DESC LIMIT :most"""


def frequency(db: Database, match: str) -> float:
    """The share of turns that match. For a common phrase, it is that among the latest turns."""
    total = _total(db)
    most = MOST_COUNTED if total > MOST_RANKED else total + 1
    sql = """SELECT count(*), min(rowid) FROM (
        SELECT rowid FROM turn_words WHERE turn_words MATCH ? ORDER BY rowid DESC LIMIT ?)"""
    [(count, earliest)] = db.rows(sql, [match, most])
    return float(count and count / (total if count < most else total - earliest + 1))


def seeds(db: Database, scope: Scope, sought: Sequence[str], limit: int) -> list[int]:
    """The ids of readable turns. Each of `sought` is an FTS5 query for one phrase."""
    total, common = _total(db), list[str]()
    if total > MOST_RANKED:
        counts = {match: total * frequency(db, match) for match in sought}
        rarest = sorted(counts, key=counts.__getitem__)
        so_far = accumulate(counts[match] for match in rarest)
        common = [match for match, n in zip(rarest, so_far, strict=True) if n > MOST_RANKED]

    def select(sql: str, query: str, most: int, name: str = "") -> list[int]:
        return db.column(sql, reader(scope, query=query, most=most, name=name)) if query else []

    rare = " OR ".join(match for match in sought if match not in common)
    found, some = select(_RANKED, rare, limit), " OR ".join(common[:3])
    together = [" AND ".join(common[:count]) for count in (6, 3, 2) if common]
    for query in dict.fromkeys(together + ([some] if len(found) < limit else [])):
        found += select(_LATEST_MATCHES, query, limit // 3)
    for name in scope.readable if len(found) < limit else ():
        found += select(_AMONG_LATEST_TURNS, some, limit // 3, name)
    return found


def _total(db: Database) -> int:
    return db.value("SELECT max(id) FROM turns") or 0
