"""The requests of tasks that may serve as precedents, and the search among them."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from memory.codec import encode
from memory.database import Repository, wiping
from memory.precedents.likeness import ENOUGH, Terms, beginnings, likeness, rarity, terms_of
from memory.precedents.requests import Request
from memory.records.tasks import TaskRow
from memory.scope import Scope

_MOST_ALIKE = 3
"""Of one person's tasks with the very same terms, only the latest stay. A job adds one a run."""
_LATEST_HOLDERS = 100
"""How many tasks each term proposes."""
_CANDIDATES = 20
_MOST_FORMS = 4
"""How many other forms of a word are looked for."""
_AS_GOOD = 0.95
"""A later task wins if its likeness is this near the best."""

_USABLE = """
    SELECT p.task, terms FROM json_each(:proposed) AS proposed
    CROSS JOIN precedents AS p ON p.task = proposed.value CROSS JOIN tasks ON tasks.id = p.task
    LEFT JOIN verdicts ON verdicts.task = p.task
    WHERE NOT forgotten AND coalesce(outcome, 'done') = 'done' AND corrected IS NOT TRUE
        AND (NOT outside OR (:attended AND p.requester = :person))
        AND NOT EXISTS (SELECT 1 FROM sweeps WHERE kind = 'Erasure' AND p.task <= last_task
            AND json_extract(subject, '$.person') = p.requester)
    LIMIT :most"""
"""The first of the proposed tasks that may serve. The joins keep their order."""

_REPEATS = 100
_FRUITLESS = """
    WITH RECURSIVE chain (task) AS (
        SELECT :task UNION SELECT precedent FROM precedents_shown JOIN chain USING (task)
        LIMIT :most
    ), repeats (task) AS (
        SELECT * FROM (SELECT task FROM precedents_shown WHERE precedent IN chain LIMIT :most)
        UNION SELECT id FROM (
            SELECT id, job FROM tasks WHERE :job AND requester = :person
            ORDER BY session DESC LIMIT 10 * :most
        ) WHERE job = :job
    )
    SELECT count(*) FROM repeats CROSS JOIN verdicts USING (task)
    WHERE (outcome = 'done' OR (:job AND outcome = 'partial')) AND NOT EXISTS (
        SELECT 1 FROM lessons JOIN sop_versions ON lesson = lessons.id
        WHERE lessons.task = repeats.task)"""
"""A repeat is a task that was shown one of this task's line of precedents, or a run of its job."""


@dataclass(frozen=True)
class Precedent:
    task: int
    likeness: float


class Precedents(Repository):
    def add(self, task: int, scope: Scope, person: str, request: Request, *, outside: bool) -> None:
        """`outside` is whether the task drew on outside material."""
        if request.follows_up or not any((terms := terms_of(request)).values()):
            return
        given = [scope.name, person, outside, encode(dict(sorted(terms.items()))), task]
        older = """DELETE FROM precedents WHERE task IN (
            SELECT task FROM precedents WHERE scope = ? AND requester = ? AND outside = ?
            AND terms = ? ORDER BY task DESC LIMIT -1 OFFSET ?)"""
        with self._db.transaction():
            sql = """INSERT INTO precedents (scope, requester, outside, terms, task)
                VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"""
            self._db.execute(sql, given)
            self._db.execute(older, [*given[:-1], _MOST_ALIKE])

    def reindex(self, task: int, request: Request) -> None:
        """Work a stored task's terms out anew."""
        sql = "SELECT scope, requester, outside, terms FROM precedents WHERE task = ?"
        for scope, person, outside, terms in self._db.rows(sql, [task]):
            if json.loads(terms) != terms_of(request):
                self._db.execute("DELETE FROM precedents WHERE task = ?", [task])
                self.add(task, Scope(scope), person, request, outside=outside)

    def drop(self, task: int) -> None:
        if self._db.execute("DELETE FROM precedents WHERE task = ?", [task]).rowcount:
            wiping.request(self._db)

    def find(
        self, scope: Scope, person: str, request: Request, *, attended: bool
    ) -> Precedent | None:
        """The task of this very scope that was done for the most like request, if any was."""
        if request.follows_up:
            return None
        terms, others = terms_of(request), self._other_forms(scope, request)
        rarities = self._rarities(scope, set(terms).union(*others.values()))
        proposed = Counter[int]()
        holders = """SELECT task FROM precedent_terms WHERE scope = ? AND term = ?
            ORDER BY task DESC LIMIT ?"""
        for term in filter(terms.get, terms):
            for form in (term, *others.get(term, ())):
                for task in self._db.column(holders, [scope.name, form, _LATEST_HOLDERS]):
                    proposed[task] += round(100 * terms[term] * rarities[form])
        ranked = sorted(proposed, key=lambda task: (proposed[task], task), reverse=True)
        given = {"proposed": encode(ranked), "person": person, "attended": attended}
        rows = self._db.rows(_USABLE, given | {"most": _CANDIDATES}) if ranked else []
        candidates = {task: json.loads(stored) for task, stored in rows}
        rarities |= self._rarities(scope, {term for old in candidates.values() for term in old})
        scores = {
            task: likeness(_worded_like(old, terms, others), old, rarities)
            for task, old in candidates.items()
        }
        least = max([ENOUGH, *(_AS_GOOD * score for score in scores.values())])
        latest = max((task for task, score in scores.items() if score >= least), default=None)
        return Precedent(latest, scores[latest]) if latest else None

    def likeness(self, scope: Scope, request: Request, text: str) -> float:
        """How like a request any text is, on the scale of this scope's precedents."""
        terms, other = terms_of(request), terms_of(Request(text))
        return likeness(terms, other, self._rarities(scope, {*terms, *other}))

    def judge(self, task: int, outcome: str | None) -> None:
        """Keep the learning call's verdict on a task."""
        self._db.put("verdicts", "task", task=task, outcome=outcome)

    def mark_corrected(self, task: int, corrected: bool = True) -> None:
        self._db.put("verdicts", "task", task=task, corrected=corrected)

    def note_shown(self, task: int, precedent: int) -> None:
        sql = """INSERT INTO precedents_shown (task, precedent, outside)
            SELECT ?, task, outside FROM precedents WHERE task = ?"""
        self._db.execute(sql, [task, precedent])

    def shown_to(self, task: int) -> int:
        """The precedent that a task was shown, or 0."""
        return self._db.value("SELECT precedent FROM precedents_shown WHERE task = ?", [task]) or 0

    def note_exchange(self, task: int, earlier: int, *, outside: bool) -> None:
        self._db.insert("exchanges_shown", task=task, earlier=earlier, outside=outside)

    def all_shown_to(self, task: int) -> set[int]:
        """Its precedent, and the tasks whose exchanges it follows up."""
        sql = """SELECT precedent FROM precedents_shown WHERE task = :task
            UNION SELECT earlier FROM exchanges_shown WHERE task = :task"""
        return set(self._db.column(sql, {"task": task}))

    def shown_outside_material(self, task: int) -> bool:
        """Whether a task was shown an earlier one that drew on outside material."""
        sql = """SELECT 1 FROM precedents_shown WHERE task = :task AND outside
            UNION SELECT 1 FROM exchanges_shown WHERE task = :task AND outside"""
        return bool(self._db.value(sql, {"task": task}))

    def successors(self, precedent: int, limit: int) -> list[int]:
        """The latest tasks that were shown this one."""
        sql = "SELECT task FROM precedents_shown WHERE precedent = ? ORDER BY task DESC LIMIT ?"
        return self._db.column(sql, [precedent, limit])

    def fruitless(self, task: TaskRow) -> int:
        """How many of this job's latest repeats had a learning call that taught no SOP."""
        given = {"task": task.id, "job": task.job, "person": task.requester, "most": _REPEATS}
        return int(self._db.value(_FRUITLESS, given))

    def _other_forms(self, scope: Scope, request: Request) -> dict[str, list[str]]:
        """The scope's terms that may be other forms of the request's."""
        sql = """SELECT DISTINCT term FROM json_each(:starts) CROSS JOIN precedent_counts
            WHERE scope = :scope AND term != :term AND term BETWEEN value
                AND iif(length(value) > 3, value || char(0x10ffff), value)
            ORDER BY length(value) DESC, tasks DESC LIMIT :most"""
        given = {"scope": scope.name, "most": _MOST_FORMS}
        return {
            term: self._db.column(sql, given | {"term": term, "starts": encode(sorted(starts))})
            for term, starts in beginnings(request).items()
        }

    def _rarities(self, scope: Scope, terms: Iterable[str]) -> dict[str, float]:
        sql = """SELECT value, coalesce(tasks, 0) FROM json_each(?)
            LEFT JOIN precedent_counts ON scope = ? AND term = value"""
        counts = dict(self._db.rows(sql, [encode(["", *terms]), scope.name]))
        tasks = counts.pop("")
        return {term: rarity(holders, tasks) for term, holders in counts.items()}


def _worded_like(old: Terms, new: Terms, others: Mapping[str, list[str]]) -> Terms:
    """The new terms, each in the form that the old request has it in."""
    return {
        next((form for form in (term, *others.get(term, ())) if form in old), term): worth
        for term, worth in new.items()
    }
