"""Saving a fact that passes the gate, in place of the one that it corrects."""

import re
from dataclasses import replace

from core.learning.gate import Refused, Trace, judge_fact
from core.learning.proposals import FactProposal
from core.learning.quotes import has_quote, plain
from core.task import Task
from memory.knowledge.changes import KnowledgeError, Saved
from memory.knowledge.facts import Fact
from memory.recall.words import keywords


def save_fact(task: Task, fact: FactProposal, trace: Trace) -> Saved[Fact]:
    claim = judge_fact(fact, trace)
    if isinstance(claim, Refused):
        raise KnowledgeError(claim.reason)
    claim = replace(claim, on_trial=task.policy.learns_on_trial)
    if old := _replaced(task, fact, claim.teacher):
        return task.store.facts.replace(task.scope, old.id, claim)
    return task.store.facts.add(task.scope, claim)


def _replaced(task: Task, fact: FactProposal, teacher: str) -> Fact | None:
    """The fact that a correction names: by its id, or failing that by its words or topic."""
    named = fact.topic if fact.replaces is True else str(fact.replaces or "")
    if not (named := plain(named).casefold().rstrip(".")):
        return None
    number = re.fullmatch(r"(?:fact|id|f)?\W*(\d{1,15})", named)
    if number and (old := task.store.facts.get(task.scope, int(number[1]))):
        return old
    known = [
        old
        for old in task.store.facts.list(task.scope)
        if not old.rule or (fact.rule and old.teacher == teacher)
    ]
    if number:  # An id that names nothing must not match a small number in some fact's text.
        known = known if len(number[1]) > 3 else []
    found = [old for old in known if named == old.topic] or [
        old for old in known if has_quote(named, f"{old.topic}: {old.text} {old.quote}".casefold())
    ]
    # Of several, it is the one that shares the most words. With a tie, nothing is overwritten.
    shared = {old: len(set(keywords(old.text)) & set(keywords(fact.text))) for old in found}
    best = [old for old in found if shared[old] == max(shared.values())]
    return best[0] if len(best) == 1 else None
