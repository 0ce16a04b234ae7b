"""Changes to an SOP that wait for its teacher. The caller checks who may see and decide one."""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from memory.codec import decode, encode, from_row, storable
from memory.database import Repository
from memory.knowledge.changes import KnowledgeError, Saved, now
from memory.knowledge.sops.catalogue import Catalogue
from memory.knowledge.sops.procedure import Author, Evidence, Listing, Procedure, Sop
from memory.knowledge.sops.procedure_rows import file_rows, with_files, without_files
from memory.scope import READABLE, Scope, reader

MOST_A_DAY = 5
"""How many proposals one person may send to one teacher."""
_WAITING = """SELECT p.id, base, teacher, proposer, proposer_name, address, p.date, task, outside,
    s.scope, s.name FROM proposals p JOIN sop_versions ON revision = base JOIN sops s ON s.id = sop
    WHERE p.procedure IS NOT NULL"""


@dataclass(frozen=True)
class Proposal:
    id: int
    scope: str
    name: str
    """These two are the SOP's."""
    base: int
    """The revision that it was made against."""
    teacher: str
    proposer: Author
    address: str
    """Where the proposer hears the decision, in the bot's own encoding."""
    date: datetime
    task: int | None
    outside: bool
    """It drew on the web or on someone else's file."""

    @property
    def home(self) -> Scope:
        return Scope(self.scope, reads_shared=False)


class Proposals(Repository):
    def add(
        self,
        sop: Listing,
        proposer: Author,
        procedure: Procedure,
        *,
        address: str = "",
        task: int | None = None,
        evidence: Evidence | None = None,
        outside: bool = False,
    ) -> Saved[Proposal]:
        """It takes the place of this person's earlier one for the SOP, under a new number."""
        with self._db.transaction():
            earlier = self._where("sop = :sop AND proposer = :who", sop=sop.id, who=proposer.id)
            for old in earlier:
                if old.base == sop.revision and self.content(old)[0] == procedure:
                    return Saved(old, "unchanged")
            self._check_rate(proposer, sop.teacher)
            for old in earlier:
                self.close(old)
            # Nobody is shown a proposal against a version that only its author sees.
            seen = Catalogue(self._db).get(Scope(sop.scope, reads_shared=False), "", sop.name)
            number = self._db.insert(
                "proposals",
                base=(seen or sop).revision,
                teacher=sop.teacher.id,
                proposer=proposer.id,
                proposer_name=storable(proposer.name),
                address=address,
                date=now(),
                task=task,
                outside=outside or sop.on_trial,
                evidence=evidence and encode(evidence),
                procedure=without_files(procedure),
            )
            for row in file_rows(procedure):
                self._db.insert("proposal_files", proposal=number, **row)
            [new] = self._where("p.id = :id", id=number)
            return Saved(new, "replaced" if earlier else "added")

    def get(self, scope: Scope, number: int) -> Proposal | None:
        where = f"p.id = :id AND s.scope {READABLE}"
        return next(iter(self._where(where, **reader(scope, id=number))), None)

    def waiting(self, scope: Scope) -> list[Proposal]:
        return self._where(f"s.scope {READABLE}", **reader(scope))

    def of_task(self, task: int | None) -> list[Proposal]:
        return self._where("task = :task", task=task)

    def content(self, proposal: Proposal) -> tuple[Procedure, Evidence | None]:
        key = [proposal.id]
        [(text, proof)] = self._db.rows(
            "SELECT procedure, evidence FROM proposals WHERE id = ?", key
        )
        files = self._db.rows("SELECT * FROM proposal_files WHERE proposal = ? ORDER BY rowid", key)
        return with_files(text, files), decode(Evidence, proof) if proof else None

    def applied_to(self, proposal: Proposal, current: Sop) -> Procedure:
        """The current version, with only those parts replaced that the proposal changed."""
        catalogue = Catalogue(self._db)
        [base] = catalogue.listings(proposal.home, proposal.proposer.id, [proposal.base])
        old, new = vars(catalogue.load(base).procedure), vars(self.content(proposal)[0])
        return replace(current.procedure, **{k: v for k, v in new.items() if v != old[k]})

    def close(self, proposal: Proposal) -> None:
        self._db.update("proposals", proposal.id, procedure=None, evidence=None, address="")

    def close_of_task(self, task: int | None) -> list[str]:
        """Name the SOPs that they were for."""
        for proposal in (found := self.of_task(task)):
            self.close(proposal)
        return [proposal.name for proposal in found]

    def close_holding(self, scope: Scope, holds: Callable[[Proposal, str], bool]) -> None:
        """Close those in whose text `holds` finds something."""
        for proposal in self.waiting(scope):
            text = self._db.value("SELECT procedure FROM proposals WHERE id = ?", [proposal.id])
            each = with_files(text, ())
            script = (each.script.usage, each.script.text) if each.script else ()
            if holds(proposal, "\n".join([each.description, each.body, each.judge, *script])):
                self.close(proposal)

    def _check_rate(self, proposer: Author, teacher: Author) -> None:
        since = (datetime.now(UTC) - timedelta(days=1)).isoformat(timespec="seconds")
        sql = "SELECT count(*) FROM proposals WHERE proposer = ? AND teacher = ? AND date > ?"
        if self._db.value(sql, [proposer.id, teacher.id, since]) >= MOST_A_DAY:
            raise KnowledgeError(
                f"You have sent its teacher {MOST_A_DAY} proposals in a day, which is the limit. "
                "Try again tomorrow, or ask them yourself."
            )

    def _where(self, condition: str, **values: object) -> list[Proposal]:
        rows = self._db.rows(f"{_WAITING} AND {condition} ORDER BY p.id", values)
        return list(map(_proposal, rows))


def _proposal(row: sqlite3.Row) -> Proposal:
    return from_row(Proposal, row, proposer=Author(row["proposer"], row["proposer_name"]))
