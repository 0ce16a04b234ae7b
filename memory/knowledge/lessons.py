"""What one learning call changed. A lesson only marks revisions, and holds no copy of them."""

import json
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from datetime import datetime

from memory.codec import from_row
from memory.database import Repository
from memory.knowledge.changes import KnowledgeError, Saved, now
from memory.knowledge.facts import Fact, Facts
from memory.knowledge.sops import Sops
from memory.knowledge.sops.procedure import Listing
from memory.knowledge.sops.proposals import Proposal, Proposals
from memory.scope import READABLE, Scope, reader


@dataclass(frozen=True)
class Refusal:
    proposal: str
    reason: str


@dataclass(frozen=True)
class Lesson:
    """`facts` and `sops` leave out what has been forgotten, deleted or undone since."""

    id: int
    task: int | None
    teacher: str
    date: datetime
    facts: tuple[Fact, ...]
    sops: tuple[Listing, ...]
    refused: tuple[Refusal, ...]
    undone: bool
    proposals: tuple[Proposal, ...] = ()
    """Its changes to other people's SOPs, while they wait."""

    @property
    def on_trial(self) -> bool:
        return any(fact.on_trial for fact in self.facts) or any(sop.on_trial for sop in self.sops)


class Lessons(Repository):
    def record(
        self,
        scope: Scope,
        teacher: str,
        task: int | None,
        saved: Iterable[Saved[Fact | Listing]],
        refused: Iterable[Refusal] = (),
    ) -> Lesson:
        """Call this in the transaction that saved the changes."""
        reasons = json.dumps([astuple(refusal) for refusal in refused])
        with self._db.transaction():
            lesson = self._db.insert(
                "lessons", scope=scope.name, task=task, teacher=teacher, date=now(), refused=reasons
            )
            for entry in (each.entry for each in saved if each.change != "unchanged"):
                table = "facts" if isinstance(entry, Fact) else "sop_versions"
                sql = f"UPDATE {table} SET lesson = ? WHERE revision = ?"
                self._db.execute(sql, [lesson, entry.revision])
            return self._require(scope, lesson)

    def get(self, scope: Scope, lesson_id: int) -> Lesson | None:
        """The lesson as its teacher sees it, with versions that are on trial."""
        sql = f"SELECT * FROM lessons WHERE id = :id AND scope {READABLE}"
        row = self._db.row(sql, reader(scope, id=lesson_id)) if 0 < lesson_id < 2**63 else None
        if row is None:
            return None
        facts = tuple(Facts(self._db).of_lesson(scope, lesson_id))
        sops = tuple(Sops(self._db).of_lesson(scope, row["teacher"], lesson_id))
        refused = [Refusal(*pair) for pair in json.loads(row["refused"])]
        proposals = Proposals(self._db).of_task(row["task"])
        return from_row(Lesson, row, facts=facts, sops=sops, refused=refused, proposals=proposals)

    def with_refusals(self, scope: Scope, limit: int) -> list[Lesson]:
        """The latest lessons in which the gate refused something, the newest first."""
        sql = f"""SELECT id FROM lessons WHERE refused != '[]' AND scope {READABLE}
            ORDER BY id DESC LIMIT :most"""
        return [self._require(scope, *row) for row in self._db.rows(sql, reader(scope, most=limit))]

    def undo(self, scope: Scope, lesson_id: int) -> Lesson:
        """Drop the lesson's revisions, and return them. Later corrections and versions stay."""
        with self._db.transaction():
            lesson = self._require(scope, lesson_id)
            if lesson.undone:
                raise KnowledgeError("This lesson was already undone, so nothing changed.")
            self._db.execute("DELETE FROM facts WHERE lesson = ? AND NOT echo", [lesson.id])
            echoes = """DELETE FROM facts WHERE id = :id
                AND NOT EXISTS (SELECT 1 FROM facts WHERE id = :id AND NOT echo)"""
            for fact in lesson.facts:
                self._db.execute(echoes, {"id": fact.id})
            self._db.execute("DELETE FROM sop_versions WHERE lesson = ?", [lesson.id])
            self._db.execute("DELETE FROM sops WHERE id NOT IN (SELECT sop FROM sop_versions)")
            Proposals(self._db).close_of_task(lesson.task)
            self._db.update("lessons", lesson.id, undone=True)
            if any(fact.rule for fact in lesson.facts):
                # The rule that comes back may be longer than the one that replaced it.
                Facts(self._db).check_room(scope, lesson.teacher)
            return lesson

    def sops_taught_by(self, task: int) -> list[str]:
        sql = """SELECT DISTINCT name FROM sops JOIN sop_versions ON sop = sops.id
            WHERE lesson IN (SELECT id FROM lessons WHERE task = ?)"""
        return self._db.column(sql, [task])

    def withdraw_sops(self, task: int) -> list[str]:
        """Drop the SOP versions that a task taught, since it was wrong, and name those SOPs.

        One that a job runs stays: the correction may be of the job's time alone.
        """
        wrong = """lesson IN (SELECT id FROM lessons WHERE task = ?) AND NOT EXISTS (
            SELECT 1 FROM jobs WHERE json_extract(work, '$.revision') = revision)"""
        with self._db.transaction():
            sql = f"SELECT DISTINCT name FROM sops JOIN sop_versions ON sop = sops.id WHERE {wrong}"
            names: list[str] = self._db.column(sql, [task])
            self._db.execute(f"DELETE FROM sop_versions WHERE {wrong}", [task])
            self._db.execute("DELETE FROM sops WHERE id NOT IN (SELECT sop FROM sop_versions)")
        return names

    def keep(self, scope: Scope, lesson_id: int) -> Lesson:
        """End the trial of the lesson's facts and SOP versions."""
        with self._db.transaction():
            lesson = self._require(scope, lesson_id)
            if lesson.undone:
                raise KnowledgeError("This lesson was undone. Do the task again to teach it anew.")
            self._db.execute("UPDATE facts SET on_trial = FALSE WHERE lesson = ?", [lesson.id])
            for sop in lesson.sops:
                Sops(self._db).keep(sop)
            return self._require(scope, lesson_id)

    def erase_refusals(self, teacher: str) -> None:
        """Part of erasing a person's history, since refused proposals quote it."""
        sql = "UPDATE lessons SET refused = '[]' WHERE teacher = ? AND refused != '[]'"
        self._db.execute(sql, [teacher])

    def _require(self, scope: Scope, lesson_id: int) -> Lesson:
        if lesson := self.get(scope, lesson_id):
            return lesson
        raise KnowledgeError(f"There is no lesson {lesson_id} here. Use the chat that taught it.")
