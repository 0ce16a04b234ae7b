"""L3: changing SOPs. The caller checks first that the person is the teacher or an owner."""

import itertools
import json
from dataclasses import asdict

from memory.codec import storable
from memory.database.wiping import scrub
from memory.knowledge.changes import KnowledgeError, Saved, now
from memory.knowledge.sops.catalogue import Catalogue
from memory.knowledge.sops.procedure import Author, Evidence, Listing, Procedure, Sop, slug
from memory.knowledge.sops.procedure_rows import file_rows, without_files
from memory.recall.inflections import indexed
from memory.scope import SHARED, Scope

_MOST_USES_MOVED = 1000
"""Sharing moves up to so many uses at once. Past that it moves the SOP's own row instead, or if its
name is taken, leaves the uses for `trim_deleted`."""


class Sops(Catalogue):
    def save(
        self,
        scope: Scope,
        author: Author,
        name: str,
        procedure: Procedure,
        *,
        evidence: Evidence | None = None,
        on_trial: bool = False,
    ) -> Saved[Sop]:
        """Add an SOP, or its next version, in this scope. Without evidence it is unverified.

        A revision of a version that is on trial is on trial too. Where the name is that of an SOP
        on trial with someone else, this one gets a number after it.
        """
        with self._db.transaction():
            old = self.get(scope, author.id, name)
            if not (old and old.procedure == procedure) and self._name_taken(scope, name, old):
                name = self._numbered(scope, author, name, procedure)
                old = self.get(scope, author.id, name)
            if old and old.procedure == procedure:
                return Saved(old, "unchanged")
            on_trial = on_trial or bool(old and old.on_trial)
            new = self._append(scope, author, name, procedure, evidence, bool(evidence), on_trial)
            return Saved(new, "replaced" if old else "added")

    def revert(self, scope: Scope, author: Author, name: str, version: int | None = None) -> Sop:
        """Save an earlier version, by default the one before, as the next, where the SOP lives."""
        with self._db.transaction():
            sop = self.get(scope, author.id, name)
            where = """s.id = :id AND version < :now AND version = coalesce(:wanted, version)
                ORDER BY version DESC LIMIT 1"""
            chosen = sop and self._select(
                scope, author.id, where, id=sop.id, now=sop.version, wanted=version
            )
            if not chosen:
                raise KnowledgeError(
                    f"{slug(name)} has no such earlier version. See its history, or delete it."
                )
            old = self.load(chosen[0])
            home = scope if old.scope == scope.name else Scope(old.scope)
            return self._append(
                home, author, name, old.procedure, old.evidence, old.verified, old.on_trial
            )

    def rename(self, sop: Listing, name: str) -> str:
        """Return the new name as it is stored."""
        name = _valid(name)
        with self._db.transaction():
            if self._id(sop.scope, name) not in (None, sop.id):
                raise KnowledgeError(f"There is already an SOP named {name}. Choose another name.")
            self._db.update("sops", sop.id, name=name)
            self._db.execute(
                """UPDATE sop_words SET name = ?
                WHERE rowid IN (SELECT revision FROM sop_versions WHERE sop = ?)""",
                [indexed(name), sop.id],
            )
        return name

    def disable(self, sop: Listing) -> None:
        self._db.update("sops", sop.id, disabled=True)

    def enable(self, sop: Listing) -> None:
        """This also gives a retired SOP or a demoted script a fresh start."""
        last_use = self._db.value("SELECT max(id) FROM sop_uses") or 0
        self._db.update("sops", sop.id, disabled=False, pardoned=last_use)

    def delete(self, sop: Listing) -> None:
        """Delete it with every version, file, approval and use."""
        self._db.execute("DELETE FROM sops WHERE id = ?", [sop.id])
        scrub(self._db, "sop_words")

    def trim_deleted(self) -> int:
        """Move or delete a batch of the uses that much-used SOPs left behind, and tell how many."""
        sql = """UPDATE sop_uses SET version = 0, sop = (SELECT heir FROM sops WHERE sops.id = sop)
            WHERE id IN (SELECT id FROM sop_uses
                WHERE sop IN (SELECT id FROM sops WHERE heir IS NOT NULL) LIMIT 500)"""
        if moved := self._db.execute(sql).rowcount:
            return moved
        sql = """DELETE FROM sop_uses WHERE id IN (SELECT id FROM sop_uses
            WHERE sop IN (SELECT id FROM sops WHERE scope = '') LIMIT 500)"""
        if not (deleted := self._db.execute(sql).rowcount):
            self._db.execute("DELETE FROM sops WHERE scope = ''")
        return deleted

    def keep(self, sop: Listing) -> None:
        """End this version's trial."""
        sql = "UPDATE sop_versions SET on_trial = FALSE WHERE revision = ?"
        self._db.execute(sql, [sop.revision])

    def share(self, scope: Scope, author: Author, sop: Sop, *, owner: bool = False) -> Sop:
        """Move a private SOP to the shared scope, without its evidence and earlier versions."""
        if sop.scope == SHARED:
            return sop
        if SHARED not in scope.readable:
            raise KnowledgeError("This chat is cut off from shared memory. Share it elsewhere.")
        with self._db.transaction():
            taken = self.get(Scope(), author.id, sop.name)
            if self._name_taken(Scope(), sop.name, taken):
                raise KnowledgeError(
                    f"Someone else has a shared {sop.name} on trial. Rename yours."
                )
            if taken and taken.teacher.id != author.id and not owner:
                raise KnowledgeError(
                    f"Someone else taught the shared {sop.name}. Rename yours, or ask an owner."
                )
            if moves := sop.uses > _MOST_USES_MOVED and not self._id(SHARED, sop.name):
                self._db.execute("DELETE FROM sop_versions WHERE sop = ?", [sop.id])
                self._db.update("sops", sop.id, scope=SHARED, disabled=False)
            new = self._append(
                Scope(), author, sop.name, sop.procedure, None, sop.verified, sop.on_trial
            )
            if moves:
                scrub(self._db, "sop_words")
                return new
            # The uses keep their scope, so only that scope still sees what they cost.
            if sop.uses > _MOST_USES_MOVED:
                self._db.update("sops", sop.id, heir=new.id)
            else:
                sql = "UPDATE sop_uses SET sop = ?, version = 0 WHERE sop = ?"
                self._db.execute(sql, [new.id, sop.id])
            self.delete(sop)
            return new

    def approve(self, scope: Scope, person: str, sop: Listing) -> None:
        sql = "INSERT OR IGNORE INTO sop_approvals VALUES (?, ?, ?)"
        self._db.execute(sql, [sop.revision, scope.name, person])

    def needs_approval(self, scope: Scope, person: str, sop: Listing) -> bool:
        """Whether this is a shared script that the person has yet to allow in a private scope."""
        sql = "SELECT 1 FROM sop_approvals WHERE revision = ? AND scope = ? AND person = ?"
        foreign = sop.usage is not None and sop.scope != scope.name
        return foreign and not self._db.value(sql, [sop.revision, scope.name, person])

    def _id(self, scope: str, name: str) -> int | None:
        row = self._db.row("SELECT id FROM sops WHERE scope = ? AND name = ?", [scope, name])
        return row["id"] if row else None

    def _name_taken(self, scope: Scope, name: str, seen: Listing | None) -> bool:
        """Whether the scope holds another SOP of this name than the one that a person sees."""
        return self._id(scope.name, slug(name)) not in (None, seen and seen.id)

    def _numbered(self, scope: Scope, author: Author, name: str, procedure: Procedure) -> str:
        """The first of name-2, name-3 and so on that is free, or holds this very procedure."""

        def fits(name: str) -> bool:
            seen = self.get(scope, author.id, name)
            return seen.procedure == procedure if seen else not self._id(scope.name, name)

        return next(filter(fits, (slug(f"{slug(name)[:56]}-{n}") for n in itertools.count(2))))

    def _append(
        self,
        scope: Scope,
        author: Author,
        name: str,
        procedure: Procedure,
        evidence: Evidence | None,
        verified: bool,
        on_trial: bool,
    ) -> Sop:
        name, script = _valid(name), procedure.script
        sop_id = self._id(scope.name, name) or self._db.insert("sops", scope=scope.name, name=name)
        sql = "UPDATE sops SET last_version = last_version + 1 WHERE id = ? RETURNING last_version"
        revision = self._db.insert(
            "sop_versions",
            sop=sop_id,
            version=self._db.value(sql, [sop_id]),
            author=author.id,
            author_name=storable(author.name),
            date=now(),
            verified=verified,
            on_trial=on_trial,
            category=slug(procedure.category) or "general",
            description=storable(procedure.description),
            usage=storable(script.usage) if script else None,
            evidence=json.dumps(asdict(evidence or Evidence())),
            procedure=without_files(procedure),
        )
        for row in file_rows(procedure):
            self._db.insert("sop_files", revision=revision, **row)
        self._db.insert("sop_words", rowid=revision, **sop_words(name, procedure))
        return self.load(self._select(scope, author.id, "revision = :new", new=revision)[0])


def sop_words(name: str, procedure: Procedure) -> dict[str, str]:
    """What the index holds of a version."""
    usage = procedure.script.usage if procedure.script else ""
    body = f"{procedure.category} {usage} {procedure.body}"
    return {"name": indexed(name), "summary": indexed(procedure.description), "body": indexed(body)}


def _valid(name: str) -> str:
    if valid := slug(name):
        return valid
    raise KnowledgeError("An SOP's name needs letters or digits. Try one like weekly-report.")
