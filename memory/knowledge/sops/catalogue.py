"""Reading SOPs: which version a scope and a person see, and its status for them."""

import asyncio
import difflib
import heapq
import json
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from memory.codec import from_row
from memory.database import Repository
from memory.knowledge.sops.cache import Skill, cached_sops
from memory.knowledge.sops.procedure import Author, File, Listing, Sop, slug
from memory.knowledge.sops.procedure_rows import with_files
from memory.knowledge.sops.status import CURRENT, DEMOTED, RETIRED, SEEN, USES, VERIFIED
from memory.recall.inflections import any_form_of
from memory.scope import READABLE, Scope, reader

_LISTING = f"""SELECT s.id, s.scope, s.name, disabled, version, revision, description, category,
    usage, author, author_name, date, on_trial,
    (SELECT json_array(author, author_name) FROM sop_versions WHERE sop = s.id AND {SEEN}
        ORDER BY on_trial, version LIMIT 1) AS teacher,
    {USES} AS uses, {VERIFIED} AS verified, {DEMOTED} AS demoted, {RETIRED} AS retired
    FROM sop_versions v JOIN sops s ON s.id = v.sop WHERE +s.scope {READABLE} AND {SEEN}"""
_MOST_COMPARED = 300
"""Names that a mistyped one is compared with letter by letter, which is slow."""
_BATCH = 100


@dataclass(frozen=True)
class Words:
    revision: int
    name: str
    summary: str
    body: str


class Catalogue(Repository):
    """For work that nobody attends, pass "" as the person: nothing on trial is seen then."""

    def get(self, scope: Scope, person: str, name: str) -> Sop | None:
        """The current version, even of a disabled or retired SOP: see `active`."""
        found = self._select(scope, person, f"name = :name AND {CURRENT}", name=slug(name))
        return self.load(found[0]) if found else None

    def list(self, scope: Scope, person: str) -> Sequence[Listing]:
        return self._select(scope, person, f"{CURRENT} ORDER BY name")

    async def list_in_batches(self, scope: Scope, person: str) -> Sequence[Listing]:
        """Like `list`, but other work runs between batches."""
        names, found = self.names(scope, person), list[Listing]()
        for start in range(0, len(names), _BATCH):
            found += self.named(scope, person, names[start : start + _BATCH])
            await asyncio.sleep(0)
        return found

    def named(self, scope: Scope, person: str, names: Sequence[str]) -> Sequence[Listing]:
        where = f"name IN (SELECT value FROM json_each(:names)) AND {CURRENT} ORDER BY name"
        return self._select(scope, person, where, names=json.dumps(names))

    def name_of(self, sop: int) -> str:
        """No scope is checked. Empty if there is no such SOP."""
        return self._db.value("SELECT name FROM sops WHERE id = ?", [sop]) or ""

    def names(self, scope: Scope, person: str) -> Sequence[str]:
        return cached_sops(self._db, scope, person).every.in_order

    def skills(self, scope: Scope, person: str) -> Sequence[Skill]:
        return cached_sops(self._db, scope, person).skills()

    def authors_on_trial(self) -> Sequence[str]:
        sql = "SELECT DISTINCT author FROM sop_versions WHERE on_trial"
        return self._db.column(sql)

    def latest_by(self, scope: Scope, person: str, limit: int) -> Sequence[str]:
        """The names of those that this person wrote a version of, with any on trial first."""
        sql = f"""SELECT name FROM sop_versions v JOIN sops s ON s.id = v.sop
            WHERE author = :person AND s.scope {READABLE}
            GROUP BY name ORDER BY max(on_trial) DESC, max(revision) DESC LIMIT :most"""
        return self._db.column(sql, reader(scope, person, most=limit))

    def search(self, scope: Scope, person: str, query: str, limit: int = 10) -> Sequence[Listing]:
        found = self.matching(scope, person, any_form_of(query), limit)
        return self.listings(scope, person, [words.revision for words in found])

    def matching(self, scope: Scope, person: str, match: str, limit: int) -> Sequence[Words]:
        """The indexed words of the best SOPs for an FTS5 query, disabled ones last."""
        sql = f"""SELECT revision FROM sop_words
            CROSS JOIN sop_versions v ON revision = sop_words.rowid
            CROSS JOIN sops s ON s.id = v.sop
            WHERE sop_words MATCH :query AND s.scope {READABLE} AND {CURRENT}
            ORDER BY disabled, bm25(sop_words, 8, 4, 1), s.name LIMIT :most"""
        return [
            Words(*row)
            for best in self._db.rows(sql, reader(scope, person, query=match, most=limit))
            for row in self._db.rows("SELECT rowid, * FROM sop_words WHERE rowid = ?", [*best])
        ]

    def listings(self, scope: Scope, person: str, revisions: Sequence[int]) -> Sequence[Listing]:
        where = "revision IN (SELECT value FROM json_each(:wanted))"
        found = self._select(scope, person, where, wanted=json.dumps(revisions))
        return sorted(found, key=lambda sop: revisions.index(sop.revision))

    def suggest(self, scope: Scope, person: str, name: str) -> Sequence[str]:
        """Up to three names that a mistyped one may have meant."""
        typed, names = slug(name), self.names(scope, person)
        pieces = [typed[start : start + 3] for start in range(len(typed))][:: 1 + len(typed) // 16]
        likely = heapq.nlargest(_MOST_COMPARED, names, lambda n: sum(map(n.__contains__, pieces)))
        close = difflib.get_close_matches(typed, likely)
        close += [known for known in names if typed and typed in known]
        return tuple(dict.fromkeys(close))[:3]

    def versions(self, scope: Scope, person: str, name: str, most: int = -1) -> Sequence[Sop]:
        """All, or the latest so many, the oldest first."""
        sop = self.get(scope, person, name)
        where = "s.id = :id ORDER BY version DESC LIMIT :most"
        found = self._select(scope, person, where, id=sop and sop.id, most=most)
        return [self.load(version) for version in reversed(found)]

    def first_kept(self, sop: Listing, file: File) -> datetime | None:
        """The date of the first version, up to this one, that held this very file."""
        sql = """SELECT min(date) FROM sop_versions JOIN sop_files USING (revision)
            WHERE sop = ? AND revision <= ? AND path = ? AND data = ?"""
        date = self._db.value(sql, [sop.id, sop.revision, file.path, file.data])
        return datetime.fromisoformat(date) if date else None

    def of_lesson(self, scope: Scope, person: str, lesson: int) -> Sequence[Listing]:
        return self._select(scope, person, "lesson = :lesson ORDER BY revision", lesson=lesson)

    def load(self, listing: Listing) -> Sop:
        """Add the content to a listing that was just read."""
        key = [listing.revision]
        [row] = self._db.rows("SELECT * FROM sop_versions WHERE revision = ?", key)
        stored = self._db.rows("SELECT * FROM sop_files WHERE revision = ? ORDER BY rowid", key)
        content = with_files(row["procedure"], stored)
        return from_row(Sop, vars(listing), procedure=content, evidence=json.loads(row["evidence"]))

    def _select(self, scope: Scope, person: str, where: str, **more: object) -> Sequence[Listing]:
        rows = self._db.rows(f"{_LISTING} AND {where}", reader(scope, person, **more))
        return [_listing(row) for row in rows]


def _listing(row: sqlite3.Row) -> Listing:
    author, teacher = Author(row["author"], row["author_name"]), Author(*json.loads(row["teacher"]))
    return from_row(Listing, row, author=author, teacher=teacher)
