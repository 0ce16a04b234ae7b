import pytest

from memory.knowledge.changes import KnowledgeError
from memory.knowledge.facts import Claim
from memory.knowledge.lessons import Refusal
from memory.knowledge.sops.procedure import Author, Procedure
from memory.scope import Scope

SHARED = Scope()


@pytest.fixture
def teach(db, facts, sops, lessons):
    def teach(city, scope=SHARED, on_trial=False):
        claim = Claim(topic="servers", text=f"The server is in {city}", teacher="ann")
        procedure = Procedure(description="Deploy", body=city)
        with db.transaction():
            known = facts.list(scope)
            saved = [
                facts.replace(scope, known[0].id, claim) if known else facts.add(scope, claim),
                sops.save(scope, Author("ann"), "deploy", procedure, on_trial=on_trial),
            ]
            return lessons.record(scope, "ann", 1, saved, [Refusal("A rule", "A page said it.")])

    return teach


@pytest.fixture
def cities(facts, sops):
    def cities(person="ann"):
        bodies = [sops.load(sop).procedure.body for sop in sops.list(SHARED, person)]
        return [fact.text.split()[-1] for fact in facts.list(SHARED)] + bodies

    return cities


def test_undo_brings_back_what_was_there_and_works_once(teach, lessons, cities):
    oslo, riga = teach("Oslo"), teach("Riga")
    assert riga.refused == (Refusal("A rule", "A page said it."),)
    assert lessons.undo(SHARED, riga.id) == riga
    assert cities() == ["Oslo", "Oslo"]
    with pytest.raises(KnowledgeError, match="already undone"):
        lessons.undo(SHARED, riga.id)
    lessons.undo(SHARED, oslo.id)
    assert cities() == []


def test_undo_leaves_later_changes_and_never_revives_an_undone_one(teach, lessons, cities):
    _, riga, rome = teach("Oslo"), teach("Riga"), teach("Rome")
    lessons.undo(SHARED, riga.id)
    assert cities() == ["Rome", "Rome"]
    lessons.undo(SHARED, rome.id)
    assert cities() == ["Oslo", "Oslo"]
    assert teach("Bern").sops[0].version == 4


def test_undoing_a_repeat_leaves_the_original(teach, lessons, cities):
    teach("Oslo")
    lessons.undo(SHARED, teach("Oslo").id)
    assert cities() == ["Oslo", "Oslo"]


def test_keep_ends_the_trial(teach, lessons, cities):
    lesson = teach("Oslo", on_trial=True)
    assert cities("bob") == ["Oslo"]
    lessons.keep(SHARED, lesson.id)
    assert cities("bob") == ["Oslo", "Oslo"]


def test_a_private_lesson_is_out_of_reach_elsewhere(teach, lessons):
    lesson = teach("Oslo", Scope("dm"))
    with pytest.raises(KnowledgeError, match="no lesson"):
        lessons.undo(SHARED, lesson.id)


def test_refusals_go_when_their_task_is_forgotten_or_their_teacher_erased(teach, facts, lessons):
    first = teach("Oslo")
    fact = facts.add(SHARED, Claim(topic="t", text="x", teacher="ann", task=1)).entry
    facts.forget(SHARED, fact.id)
    assert lessons.get(SHARED, first.id).refused == ()
    second = teach("Riga")
    lessons.erase_refusals("ann")
    assert lessons.get(SHARED, second.id).refused == ()


def test_a_failed_learning_call_leaves_nothing(db, teach, cities):
    with pytest.raises(RuntimeError), db.transaction():
        teach("Oslo")
        raise RuntimeError
    assert cities() == []
