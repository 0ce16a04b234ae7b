"""The shapes of the inputs on which each saved script is known to work."""

import hashlib
import json
from collections.abc import Sequence

from memory.codec import encode, from_row
from memory.database import Repository
from memory.knowledge.sops.procedure import Sop
from memory.records.shapes import Input
from memory.scope import READABLE, Scope, reader

MOST_PROOFS = 5
"""A script remembers its first proof in a scope, and so many later ones."""


class ProvenShapes(Repository):
    def of(self, scope: Scope, sop: Sop) -> list[Input]:
        """The latest first. A task that was corrected or undone proves nothing."""
        sql = f"""SELECT inputs FROM sop_shapes AS proof
            WHERE sop = :sop AND script = :script AND scope {READABLE}
            AND NOT EXISTS (SELECT 1 FROM lessons WHERE task = proof.task AND undone)
            AND NOT EXISTS (SELECT 1 FROM sop_uses INDEXED BY sop_uses_of_task
                WHERE task = proof.task AND sop = :sop AND settled = 'withdrawn')
            ORDER BY id DESC"""
        proofs = self._db.column(sql, reader(scope, sop=sop.id, script=_hash(sop)))
        return [from_row(Input, each) for proof in proofs for each in json.loads(proof)]

    def add(self, scope: Scope, sop: Sop, task: int, inputs: Sequence[Input]) -> None:
        key = {"sop": sop.id, "script": _hash(sop), "scope": scope.name}
        with self._db.transaction():
            # The SOP may have been deleted while its script ran.
            if inputs and self._db.value("SELECT 1 FROM sops WHERE id = ?", [sop.id]):
                self._db.insert("sop_shapes", task=task, inputs=encode(inputs), **key)
                sql = """SELECT id FROM sop_shapes
                    WHERE sop = :sop AND script = :script AND scope = :scope ORDER BY id"""
                for old in self._db.column(sql, key)[1:-MOST_PROOFS]:
                    self._db.execute("DELETE FROM sop_shapes WHERE id = ?", [old])


def _hash(sop: Sop) -> str:
    script = sop.procedure.script
    assert script is not None
    digest = hashlib.sha256(script.text.encode(errors="replace"))
    for helper in script.helpers:
        digest.update(helper.data)
    return digest.hexdigest()
