"""The searchable text of L4: what people, the agent and its tools said."""

import hashlib
import json
import re
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from memory.codec import from_row, storable
from memory.database import Repository, wiping
from memory.database.batches import in_batches
from memory.recall.inflections import Forms, forms, indexed, inflected_in
from memory.recall.ranking import best_turns
from memory.recall.wording import Wording
from memory.recall.words import excerpt, keywords, terms
from memory.records.sweeps import Erasure, Forgetting, Sweeps
from memory.scope import READABLE, Scope, reader

AGENT = "Worktop"
"""The speaker of answers."""


@dataclass(frozen=True, kw_only=True)
class Turn:
    """A message or a step's result. `author` is the person whose task it belongs to."""

    scope: str
    session: str
    speaker: str
    text: str
    time: datetime
    task: int | None = None
    step: int | None = None
    author: str = ""
    imported_id: str | int | None = None


@dataclass(frozen=True)
class Hit:
    turn: Turn
    excerpt: str


class History(Repository):
    def add(self, turn: Turn) -> None:
        with self._db.transaction():
            self._insert(turn, None)

    def import_turns(self, turns: Iterable[Turn]) -> int:
        """Add the turns that are not here yet, given in any order, and return how many."""
        added, sessions = 0, set[tuple[str, str]]()

        def add(turn: Turn) -> None:
            nonlocal added
            known = [turn.scope, turn.session, turn.imported_id, turn.speaker, turn.text]
            mark = hashlib.sha256(json.dumps([*known, _moment(turn.time)]).encode()).digest()
            # Known turns count too: the import that added them may have been cut off.
            sessions.add((turn.scope, storable(turn.session)))
            if not self._db.value("SELECT 1 FROM turns WHERE fingerprint = ?", [mark]):
                self._insert(turn, mark)
                added += 1

        in_batches(self._db, turns, add)
        moves = [move for scope, session in sessions for move in self._misplaced(scope, session)]
        in_batches(self._db, moves, lambda m: self._db.update("turns", m[0], position=m[1]))
        return added

    def search(self, scope: Scope, query: str, limit: int = 10) -> list[Hit]:
        """The best turns first. Any text is a valid query."""
        wanted = forms(query)
        sql = f"SELECT * FROM turns WHERE id = :id AND scope {READABLE}"
        rows = [
            row
            for found in best_turns(self._db, scope, query, limit)
            for row in self._db.rows(sql, reader(scope, id=found))
        ]
        return [_hit(turn, wanted) for turn in self._without_swept(map(_turn, rows))]

    def recent(self, scope: Scope, limit: int = 10) -> list[Hit]:
        """The turns added last, the newest first."""
        latest = "SELECT id FROM turns WHERE scope = :{} ORDER BY id DESC LIMIT :most"
        sql = f"""SELECT * FROM turns WHERE id IN ({latest.format("own")})
            OR id IN ({latest.format("shared")}) ORDER BY id DESC LIMIT :most"""
        rows = self._db.rows(sql, reader(scope, most=limit))
        turns = self._without_swept(map(_turn, rows))
        return [Hit(turn, excerpt(turn.text[:1000], [])) for turn in turns]

    def hide(self, task: int, step: int | None, quote: str) -> None:
        """Take a step, and every turn of its task that repeats the quote, out of recall."""
        with self._db.transaction():
            steps = {step}
            for row in self._db.rows("SELECT id, step, text FROM turns WHERE task = ?", [task]):
                if (step is not None and row["step"] == step) or _repeats(row["text"], quote):
                    self._db.execute("DELETE FROM turns WHERE id = ?", [row["id"]])
                    steps.add(row["step"])
            for hidden in steps:
                self._db.insert("hidden_steps", task=task, step=hidden)
        wiping.scrub(self._db, "turn_words")

    def reword_answer(self, task: int, text: str) -> None:
        sql = "SELECT max(id) FROM turns WHERE task = ? AND step IS NULL AND speaker = ?"
        if turn := self._db.value(sql, [task, AGENT]):
            self._reword(turn, text)

    def reword_step(self, task: int, step: int, old: str, new: str) -> None:
        sql = "SELECT id, text FROM turns WHERE task = ? AND step = ? AND instr(text, ?)"
        for turn, text in self._db.rows(sql, [task, step, old]):
            self._reword(turn, text.replace(old, new))

    def is_hidden(self, task: int, step: int | None) -> bool:
        """With no step: whether one of the task's messages is hidden."""
        sql = "SELECT 1 FROM hidden_steps WHERE task = ? AND step IS ?"
        return bool(self._db.value(sql, [task, step]))

    def erase(self, author: str) -> int:
        """Delete the turns of a person's tasks for good, in every scope, and return how many."""
        erased = self._db.execute("DELETE FROM turns WHERE author = ?", [storable(author)]).rowcount
        wiping.scrub(self._db, "turn_words")
        return erased

    def _reword(self, turn: int, text: str) -> None:
        self._db.update("turns", turn, text=text, length=len(text))
        self._db.execute("UPDATE turn_words SET text = ? WHERE rowid = ?", [indexed(text), turn])
        wiping.request(self._db, "turn_words")

    def _without_swept(self, turns: Iterable[Turn]) -> list[Turn]:
        """Leave out the turns that a sweep which is under way may be about to take."""
        kept = list(turns)
        spoke = """SELECT 1 FROM events WHERE task = ? AND kind = 'Said'
            AND json_extract(data, '$.person') = ? AND json_extract(data, '$.typed') = ?"""
        for sweep in Sweeps(self._db).pending():
            old = [turn for turn in kept if (turn.task or 0) <= sweep.last_task]
            match sweep.subject:
                case Erasure(person):
                    leaving = [
                        turn
                        for turn in old
                        if turn.author == person
                        or self._db.value(spoke, [turn.task, person, turn.text])
                    ]
                case Forgetting(sources=sources) as fact:
                    wording = Wording(fact.texts)
                    leaving = [
                        turn
                        for turn in old
                        if turn.task in sources
                        or (turn.speaker == AGENT and wording.redact(turn.text) != turn.text)
                    ]
                case _:
                    continue
            kept = [turn for turn in kept if turn not in leaving]
        return kept

    def _insert(self, turn: Turn, fingerprint: bytes | None) -> None:
        session = storable(turn.session)
        sql = "SELECT max(position) FROM turns WHERE scope = ? AND session = ?"
        row_id = self._db.insert(
            "turns",
            scope=turn.scope,
            session=session,
            position=(self._db.value(sql, [turn.scope, session]) or 0) + 1,
            time=turn.time.isoformat(),
            speaker=storable(turn.speaker),
            length=len(turn.text),
            task=turn.task,
            step=turn.step,
            author=storable(turn.author),
            imported_id=json.dumps(turn.imported_id),
            fingerprint=fingerprint,
            text=storable(turn.text),
        )
        self._db.insert(
            "turn_words",
            rowid=row_id,
            **turn_words(turn.speaker, turn.text),
            date=terms(f"{turn.time.day} {turn.time:%B} {turn.time.day} {turn.time.date()}"),
        )

    def _misplaced(self, scope: str, session: str) -> list[tuple[int, int]]:
        """The turns that are out of order, each with its right position.

        By time; then by id where the ids count up, as D1:9 and D1:10 do; else as they came.
        """
        sql = """SELECT id, position, time, imported_id FROM turns
            WHERE scope = ? AND session = ? ORDER BY id"""
        rows = self._db.rows(sql, [scope, session])
        counted = len({re.sub(r"\d+", "0", row["imported_id"]) for row in rows}) == 1

        def order(row: sqlite3.Row) -> tuple[float, list[int]]:
            numbers = re.findall(r"\d{1,30}", row["imported_id"]) if counted else []
            return _moment(datetime.fromisoformat(row["time"])), [int(n) for n in numbers]

        ordered = enumerate(sorted(rows, key=order), 1)
        return [(row["id"], position) for position, row in ordered if row["position"] != position]


def turn_words(speaker: str, text: str) -> dict[str, str]:
    """What the index holds of a turn, but for its date."""
    return {"speaker": terms(speaker), "text": indexed(text)}


def _moment(time: datetime) -> float:
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def _repeats(text: str, quote: str) -> bool:
    """Whether a text holds the quote, half of its keywords, or one of its longer numbers."""
    held, wanted = f" {terms(text)} ", keywords(quote)
    found = [word for word in wanted if f" {word} " in held]
    if any(len(word) > 2 and re.search(r"\d", word) for word in found):
        return True
    return 2 * len(found) >= len(wanted) if wanted else bool(quote) and quote in text


def _hit(turn: Turn, wanted: Forms) -> Hit:
    """An imported turn has no address at which to read the rest, so more of it is shown."""
    width = 300 if turn.imported_id is None else 1000
    inflected = inflected_in(turn.text, wanted) if len(turn.text) > width else []
    return Hit(turn, excerpt(turn.text, list(dict.fromkeys([*wanted, *inflected])), width))


def _turn(row: sqlite3.Row) -> Turn:
    time = datetime.fromisoformat(row["time"])
    return from_row(Turn, row, time=time, imported_id=json.loads(row["imported_id"]))
