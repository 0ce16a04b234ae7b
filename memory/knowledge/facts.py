"""L2: facts and standing rules. A correction is a new revision, so that Undo can drop it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from memory.codec import storable
from memory.database import Repository
from memory.database.wiping import scrub
from memory.knowledge.changes import KnowledgeError, Saved, now
from memory.recall.history import History
from memory.recall.inflections import any_form_of, indexed
from memory.recall.words import any_of, keywords, normalized
from memory.scope import READABLE, SHARED, Scope, reader

OWN_ROOM = (12, 600)
"""How many rules, and how many characters of them, one person may have in L1."""
COMMON_ROOM = (5, 300)
"""The room for rules that bind everyone. It is separate, so neither kind crowds out the other."""

_FILLER = {"a", "an", "the", "is", "are", "our", "please", "also", "currently", "located"}
_NEGATIONS = {"no", "not", "never", "longer", "without", "except", "cannot", "only", "formerly"}
_CURRENT = f"""f.scope {READABLE} AND f.revision = (
    SELECT revision FROM facts WHERE lineage = f.lineage AND scope {READABLE}
    AND NOT echo AND NOT on_trial ORDER BY scope = :own DESC, revision DESC LIMIT 1)"""
_BINDS = "rule AND (teacher = :person OR binds_everyone)"


@dataclass(frozen=True, kw_only=True)
class Claim:
    """What is to be remembered, and where it came from. Without a step, a person said it."""

    topic: str
    text: str
    teacher: str
    quote: str = ""
    source: str = ""
    task: int | None = None
    step: int | None = None
    rule: bool = False
    on_trial: bool = False
    """Nobody sees it, and it replaces nothing, until its lesson is kept."""


@dataclass(frozen=True, kw_only=True)
class Fact(Claim):
    """Its id survives corrections within its scope, and is never given to another fact."""

    id: int
    revision: int
    scope: str
    date: datetime
    binds_everyone: bool


class RulesFullError(KnowledgeError):
    """`rules` are those to choose from: the ones in that room which the asking scope may see."""

    def __init__(self, rules: Sequence[Fact], elsewhere: bool) -> None:
        where = " Rules that you gave in another chat take up room too." if elsewhere else ""
        super().__init__(f"There is no room for this rule. Forget one, or shorten it.{where}")
        self.rules = tuple(rules)


class Facts(Repository):
    def add(self, scope: Scope, claim: Claim) -> Saved[Fact]:
        """Keep a claim, unless the scope knows it already. May raise `RulesFullError`."""
        with self._db.transaction():
            return self._merged(scope, claim) or Saved(self._insert(scope, claim), "added")

    def replace(self, scope: Scope, fact_id: int, claim: Claim) -> Saved[Fact]:
        """Correct a fact. In a private scope, a shared fact is shadowed and stays as it is."""
        with self._db.transaction():
            old = self.require(scope, fact_id)
            if old.rule and (old.binds_everyone or not claim.rule or old.teacher != claim.teacher):
                raise KnowledgeError(
                    f"Only a new rule from the same person replaces rule {old.id}, and only if it "
                    "binds nobody else. Forget it first."
                )
            if _gist(old) == _gist(claim) and (same := self._merged(scope, claim)):
                return same
            return Saved(self._insert(scope, claim, old), "replaced")

    def get(self, scope: Scope, fact_id: int) -> Fact | None:
        found = self._select(scope, "id = :id", id=fact_id) if 0 < fact_id < 2**63 else []
        return next(iter(found), None)

    def list(self, scope: Scope) -> Sequence[Fact]:
        """Every fact and rule that the scope sees, the oldest first."""
        return self._select(scope, "TRUE")

    def ids(self, scope: Scope) -> Sequence[int]:
        """The ids of all that `list` gives."""
        sql = f"SELECT id FROM facts f WHERE {_CURRENT} ORDER BY id"
        return self._db.column(sql, reader(scope))

    def between(self, scope: Scope, first: int, last: int) -> Sequence[Fact]:
        """The facts with ids from first to last."""
        return self._select(scope, "id BETWEEN :first AND :last", first=first, last=last)

    def rules(self, scope: Scope, person: str) -> Sequence[Fact]:
        """The standing rules that bind this person's tasks."""
        return self._select(scope, _BINDS, person)

    def topics(self, scope: Scope) -> Sequence[str]:
        """The topics of facts other than rules, the fullest first."""
        sql = f"""SELECT topic FROM facts f WHERE NOT rule AND {_CURRENT}
            GROUP BY topic ORDER BY count(*) DESC, topic"""
        return self._db.column(sql, reader(scope))

    def search(self, scope: Scope, query: str, limit: int = 10) -> Sequence[Fact]:
        return self._matching(scope, any_form_of(query), "bm25(fact_words), revision DESC", limit)

    def of_lesson(self, scope: Scope, lesson: int) -> Sequence[Fact]:
        """The revisions that a lesson made, even if they were corrected since."""
        sql = f"SELECT * FROM facts WHERE lesson = :lesson AND scope {READABLE} AND NOT echo"
        return self._db.records(Fact, sql, reader(scope, lesson=lesson))

    def containing(self, scope: Scope, words: str, limit: int = 10) -> Sequence[Fact]:
        """The facts that have every keyword of these words, in their topic or text."""
        query = " AND ".join(any_of([word]) for word in keywords(words)[:200]) or any_of([])
        return self._matching(scope, query, "fact_words.rowid", limit)

    def revisions(self, fact: Fact) -> Sequence[Fact]:
        """Each wording that the fact has had and each time that it was taught, in any scope."""
        return self._db.records(Fact, "SELECT * FROM facts WHERE id = ?", [fact.id])

    def forget(self, scope: Scope, fact_id: int) -> Fact:
        """Delete a fact with its revisions. The sources that the scope sees leave recall."""
        with self._db.transaction():
            fact = self.require(scope, fact_id)
            for each in self.revisions(fact):
                if each.task is not None and each.scope in scope.readable:
                    History(self._db).hide(each.task, each.step, each.quote or each.text)
            self.delete(scope, fact)
        scrub(self._db, "fact_words")
        return fact

    def delete(self, scope: Scope, fact: Fact) -> None:
        """Delete only its rows. `memory.forgetting` also takes it out of sessions and recall."""
        # A refused proposal from the same task may say the same thing.
        sql = f"""UPDATE lessons SET refused = '[]'
            WHERE task IN (SELECT task FROM facts WHERE id = :id) AND scope {READABLE}"""
        self._db.execute(sql, reader(scope, id=fact.id))
        self._db.execute("DELETE FROM facts WHERE id = ?", [fact.id])

    def share(self, scope: Scope, fact_id: int, *, binds_everyone: bool = False) -> Fact:
        """Move a fact to the shared scope. Only an owner may make a rule bind everyone."""
        with self._db.transaction():
            fact = self.require(scope, fact_id)
            if SHARED not in scope.readable:
                raise KnowledgeError("This chat is cut off from shared memory. Share it elsewhere.")
            if fact.scope != SHARED:
                # Only the text is shared: its quote and source may tell more.
                claim = Claim(
                    topic=fact.topic, text=fact.text, teacher=fact.teacher, rule=fact.rule
                )
                lineage = self._db.value("SELECT lineage FROM facts WHERE id = ?", [fact.id])
                self._db.execute("UPDATE facts SET echo = TRUE WHERE id = ?", [fact.id])
                if self.get(Scope(), lineage):
                    shared = self.replace(Scope(), lineage, claim).entry
                else:
                    shared = self.add(Scope(), claim).entry
                self._db.execute("UPDATE facts SET id = ? WHERE id = ?", [shared.id, fact.id])
                fact = shared
            if binds_everyone and fact.rule:
                sql = "UPDATE facts SET binds_everyone = TRUE WHERE revision = ?"
                self._db.execute(sql, [fact.revision])
                self.check_room(scope, fact.teacher, fact.id)
            return self.require(Scope(), fact.id)

    def check_room(self, scope: Scope, person: str, newcomer: int | None = None) -> None:
        """Raise unless the person's rules fit L1 here and in each scope that reads this one."""
        sql = "SELECT DISTINCT scope FROM facts WHERE rule AND teacher = ? AND scope != ?"
        others = [] if scope.private else self._db.column(sql, [person, SHARED])
        for view in [scope, *map(Scope, others)]:
            for common, (count, characters) in ((False, OWN_ROOM), (True, COMMON_ROOM)):
                rules = [r for r in self.rules(view, person) if r.binds_everyone == common]
                if len(rules) > count or sum(len(rule.text) for rule in rules) > characters:
                    choices = [r for r in rules if r.scope in scope.readable and r.id != newcomer]
                    raise RulesFullError(choices, elsewhere=view != scope)

    def _merged(self, scope: Scope, claim: Claim) -> Saved[Fact] | None:
        seen = _BINDS if claim.rule else f"(NOT rule OR {_BINDS})"
        where = f"(gist = :gist OR quote = nullif(:quote, '')) AND {seen}"
        alike = self._select(scope, where, claim.teacher, gist=_gist(claim), quote=claim.quote)
        for known in (fact for fact in alike if _says_the_same(fact, claim)):
            if known.scope == scope.name and claim.task is not None:
                self._insert(scope, claim, known, echo=True)
            return Saved(known, "unchanged")
        return None

    def _insert(
        self, scope: Scope, claim: Claim, old: Fact | None = None, echo: bool = False
    ) -> Fact:
        """An echo is never shown. It records one more source of a fact that is known already."""
        text = " ".join(storable(claim.text).split())
        topic = " ".join(storable(claim.topic).lower().split()) or "general"
        if not text:
            raise KnowledgeError("The fact is empty. Say what should be remembered.")
        if claim.rule and len(text) > OWN_ROOM[1]:
            raise KnowledgeError(f"A rule has at most {OWN_ROOM[1]} characters. Shorten this one.")
        revision = self._db.insert(
            "facts",
            scope=scope.name,
            topic=topic,
            text=text,
            gist=_gist(claim),
            quote=storable(claim.quote),
            source=storable(claim.source),
            task=claim.task,
            step=claim.step,
            teacher=claim.teacher,
            date=now(),
            rule=claim.rule,
            binds_everyone=False,
            on_trial=claim.on_trial,
            echo=echo,
        )
        fact_id = old.id if old and old.scope == scope.name else revision
        sql = "SELECT lineage FROM facts WHERE revision = ?"
        lineage = self._db.value(sql, [old.revision]) if old else revision
        sql = "UPDATE facts SET id = ?, lineage = ? WHERE revision = ?"
        self._db.execute(sql, [fact_id, lineage, revision])
        self._db.insert("fact_words", rowid=revision, **fact_words(topic, text))
        if claim.rule and not echo:
            self.check_room(scope, claim.teacher, fact_id)
        return self._db.records(Fact, "SELECT * FROM facts WHERE revision = ?", [revision])[0]

    def require(self, scope: Scope, fact_id: int) -> Fact:
        if fact := self.get(scope, fact_id):
            return fact
        raise KnowledgeError(f"There is no fact {fact_id} here. List the facts to see their ids.")

    def _matching(self, scope: Scope, query: str, order: str, limit: int) -> Sequence[Fact]:
        sql = f"""SELECT f.* FROM fact_words JOIN facts f ON revision = fact_words.rowid
            WHERE fact_words MATCH :query AND {_CURRENT} ORDER BY {order} LIMIT :most"""
        return self._db.records(Fact, sql, reader(scope, query=query, most=limit))

    def _select(self, scope: Scope, where: str, person: str = "", **more: object) -> Sequence[Fact]:
        sql = f"SELECT * FROM facts f WHERE {where} AND {_CURRENT} ORDER BY id"
        return self._db.records(Fact, sql, reader(scope, person, **more))


def fact_words(topic: str, text: str) -> dict[str, str]:
    """What the index holds of a fact."""
    return {"topic": indexed(topic), "text": indexed(text)}


def _says_the_same(fact: Claim, claim: Claim) -> bool:
    """The same gist, or from the same quote with only a plain word or two more."""
    if _gist(fact) == _gist(claim):
        return True
    fewer, more = sorted(
        (set(_gist(each).replace("'s", "").split()) for each in (fact, claim)), key=len
    )
    extra = more - fewer
    harmless = all(word.isalpha() and word not in _NEGATIONS for word in extra)
    return fewer <= more and len(extra) <= 2 and harmless and fact.teacher == claim.teacher


def _gist(claim: Claim) -> str:
    """The text without case, punctuation and filler. Every other word counts, in its order."""
    text = normalized("NFC", storable(claim.text)).replace("’", "'")
    words = [word.lstrip("\"'(“").rstrip("\"').,;:!?”。！") for word in text.split()]
    # Case matters in a path or a code, and a capital A within a sentence is a name.
    words = [
        word.casefold() if word.replace("'", "").isalpha() and (word != "A" or not n) else word
        for n, word in enumerate(words)
    ]
    gist = " ".join(word for word in words if word and word not in _FILLER)
    # "My desk" is another desk when another person says it.
    return f"{gist} {claim.teacher}" if re.search(r"\b(i|me|my|mine)\b", gist) else gist
