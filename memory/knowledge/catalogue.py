"""Reading SOPs: which version a scope and a person see, and how it stands with them."""

import difflib
import json
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from memory.database import Database
from memory.knowledge.procedure import Author, Evidence, File, Listing, Procedure, Script, Sop, slug
from memory.recall.sql import READABLE, reader
from memory.recall.words import any_of, phrases
from memory.scope import Scope

_SEEN = "(NOT on_trial OR author = :person)"
_CURRENT = f"""v.version = (SELECT max(version) FROM sop_versions WHERE sop = s.id AND {_SEEN})
    AND (s.scope = :own OR NOT EXISTS (
        SELECT 1 FROM sops JOIN sop_versions ON sop = id
        WHERE name = s.name AND scope = :own AND {_SEEN}))"""
# Standing is derived from the uses that the reader may see. So a task that is judged again needs
# no repair, and what happens in a private scope shows nowhere else.
_USES = f"sop_uses WHERE sop = s.id AND scope {READABLE}"
_JUDGED = f"{_USES} AND id > s.pardoned AND outcome != 'pending'"
# A new text around the same script does not wipe that script's record.
_SAME_SCRIPT = """(version = v.version OR version IN (SELECT version FROM sop_versions
    WHERE sop = s.id AND revision < v.revision
    AND json_extract(procedure, '$.script') = json_extract(v.procedure, '$.script')
    AND json_extract(v.evidence, '$.task') IS NOT NULL))"""
_LISTING = f"""SELECT s.id, s.scope, s.name, disabled, version, revision, description, category,
    usage, author, author_name, date, on_trial,
    (SELECT json_array(author, author_name) FROM sop_versions WHERE sop = s.id AND {_SEEN}
        ORDER BY on_trial, version LIMIT 1) AS teacher,
    (SELECT count(*) FROM {_USES}) AS uses,
    verified OR EXISTS (SELECT 1 FROM {_USES} AND version = v.version AND outcome = 'done')
        AS verified,
    (SELECT total(outcome = 'failed') = 2 FROM (
        SELECT outcome FROM {_JUDGED} AND kind = 'replay' AND {_SAME_SCRIPT}
        ORDER BY id DESC LIMIT 2)) AS demoted,
    (SELECT total(failed) = 3 FROM (
        SELECT min(coalesce(settled, recorded) = 'failed') AS failed
        FROM {_JUDGED} AND version = v.version
        GROUP BY coalesce(task, -id) ORDER BY max(id) DESC LIMIT 3)) AS retired
    FROM sop_versions v JOIN sops s ON s.id = v.sop WHERE s.scope {READABLE} AND {_SEEN}"""


@dataclass(frozen=True)
class Words:
    revision: int
    name: str
    summary: str
    body: str


class Catalogue:
    """For work that nobody attends, pass "" as the person: nothing on trial is seen then."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, scope: Scope, person: str, name: str) -> Sop | None:
        """The current version, even of a disabled or retired SOP: see `active`."""
        found = self._select(scope, person, f"name = :name AND {_CURRENT}", name=slug(name))
        return self.load(found[0]) if found else None

    def list(self, scope: Scope, person: str) -> Sequence[Listing]:
        return self._select(scope, person, f"{_CURRENT} ORDER BY name")

    def names(self, scope: Scope, person: str) -> Sequence[str]:
        sql = f"""SELECT DISTINCT name FROM sops JOIN sop_versions ON sop = id
            WHERE scope {READABLE} AND {_SEEN} ORDER BY name"""
        return [row["name"] for row in self._db.rows(sql, reader(scope, person))]

    def authors_on_trial(self) -> Sequence[str]:
        sql = "SELECT DISTINCT author FROM sop_versions WHERE on_trial"
        return [row["author"] for row in self._db.rows(sql)]

    def search(self, scope: Scope, person: str, query: str, limit: int = 10) -> Sequence[Listing]:
        found = self.matching(scope, person, any_of(phrases(query)[:200]), limit)
        return self.listings(scope, person, [words.revision for words in found])

    def matching(self, scope: Scope, person: str, match: str, limit: int) -> Sequence[Words]:
        """The indexed words of the best SOPs for an FTS5 query, disabled ones last."""
        sql = f"""SELECT revision FROM sop_words
            JOIN sop_versions v ON revision = sop_words.rowid JOIN sops s ON s.id = v.sop
            WHERE sop_words MATCH :query AND s.scope {READABLE} AND {_CURRENT}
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
        close = difflib.get_close_matches(typed, names)
        close += [known for known in names if typed and typed in known]
        return tuple(dict.fromkeys(close))[:3]

    def versions(self, scope: Scope, person: str, name: str) -> Sequence[Sop]:
        """The oldest first."""
        sop = self.get(scope, person, name)
        found = self._select(scope, person, "s.id = :id ORDER BY version", id=sop and sop.id)
        return [self.load(version) for version in found]

    def of_lesson(self, scope: Scope, person: str, lesson: int) -> Sequence[Listing]:
        return self._select(scope, person, "lesson = :lesson ORDER BY revision", lesson=lesson)

    def load(self, listing: Listing) -> Sop:
        """Add the content to a listing that was just read."""
        key = [listing.revision]
        [row] = self._db.rows("SELECT * FROM sop_versions WHERE revision = ?", key)
        stored = self._db.rows("SELECT * FROM sop_files WHERE revision = ? ORDER BY rowid", key)

        def files(helper: bool) -> tuple[File, ...]:
            wanted = [file for file in stored if file["helper"] == helper]
            return tuple(File(f["path"], f["data"], bool(f["executable"])) for f in wanted)

        content, evidence = json.loads(row["procedure"]), json.loads(row["evidence"])
        if script := content["script"]:
            lists = {name: tuple(script[name]) for name in ("packages", "secrets")}
            content["script"] = Script(**script | lists | {"helpers": files(True)})
        return Sop(
            **vars(listing),
            procedure=replace(Procedure(**content), files=files(False)),
            evidence=Evidence(evidence["task"], tuple(map(tuple, evidence["steps"]))),
        )

    def _select(self, scope: Scope, person: str, where: str, **more: object) -> Sequence[Listing]:
        rows = self._db.rows(f"{_LISTING} AND {where}", reader(scope, person, **more))
        return [_listing(row) for row in rows]


def _listing(row: sqlite3.Row) -> Listing:
    values: dict[str, Any] = dict(row)
    for flag in ("verified", "on_trial", "disabled", "retired", "demoted"):
        values[flag] = bool(values[flag])
    values["author"] = Author(values["author"], values.pop("author_name"))
    values["teacher"] = Author(*json.loads(values["teacher"]))
    values["date"] = datetime.fromisoformat(values["date"])
    return Listing(**values)
