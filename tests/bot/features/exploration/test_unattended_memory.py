"""What unattended work sees of memory, and what it leaves behind."""

import pytest

from memory.forgetting.blocking import erase
from memory.knowledge.facts import Claim
from memory.knowledge.index import build_index
from memory.knowledge.sops.procedure import Author, Procedure
from memory.records.jobs import Timing, Work
from memory.scope import Scope
from memory.store import Store

HERE = Scope()


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "worktop.db")
    yield store
    store.db.close()


def test_unattended_work_keeps_the_rules_and_sees_no_sop_on_trial(store):
    store.facts.add(HERE, Claim(topic="style", text="Be brief.", teacher="a", rule=True))
    store.sops.save(HERE, Author("a"), "tried", Procedure(description="d", body="b"), on_trial=True)

    assert build_index(store.db, HERE, "a").entries == ("rule:Be brief.", "sop:tried")
    assert build_index(store.db, HERE, "a", attended=False).entries == ("rule:Be brief.",)


def test_a_correction_on_trial_replaces_nothing_until_it_is_kept(store):
    old = store.facts.add(HERE, Claim(topic="api", text="It is v1.", teacher="a")).entry
    claim = Claim(topic="api", text="It is v2.", teacher="b", on_trial=True)
    lesson = store.lessons.record(HERE, "b", None, [store.facts.replace(HERE, old.id, claim)])
    assert store.facts.list(HERE) == store.facts.search(HERE, "api") == [old]

    store.lessons.keep(HERE, lesson.id)
    assert [fact.text for fact in store.facts.list(HERE)] == ["It is v2."]


def test_erasing_a_person_takes_their_jobs_reports_and_zone(store):
    for person in "ab":
        task = store.tasks.add(store.sessions.open(person, HERE, person).id, person)
        job = store.jobs.add(task.id, "telegram", Timing(1), Work("say", person), "active")
        store.jobs.add_report(job.id, "chat", person, f"for {person}")
        store.jobs.note_person(person, "Europe/Oslo")

    erase(store, "a")

    assert [job.work.text for job in store.jobs.all()] == ["b"]
    assert store.jobs.take_reports("chat") == [(2, "for b")]
    assert [store.jobs.zone(person) for person in "ab"] == ["", "Europe/Oslo"]
