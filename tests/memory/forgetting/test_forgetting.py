import asyncio
import random
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from memory.forgetting import blocking
from memory.knowledge.facts import Claim
from memory.knowledge.lessons import Refusal
from memory.knowledge.sops.procedure import Author, Evidence, Procedure
from memory.recall.history import Turn
from memory.records.events import Asked, Call, Ended, Finished, Framed, Said, Started
from memory.scope import Scope
from memory.store import Store

ANN, BOB = "slack:U1", "slack:U2"


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "worktop.db")
    yield store
    store.db.close()


def talk(store, person, text, *, session=None, scope=None):
    """A task with one message, as the journal and recall hold it."""
    scope = scope or Scope()
    session = session or store.sessions.open(text[:3], scope, person).id
    task = store.tasks.add(session, person, title=text)
    store.journal.append(session, task.id, Said("request", person, text, text))
    recall(store, task, text, scope)
    return task


def recall(store, task, text, scope=None):
    turn = Turn(scope="shared", session="s", speaker="x", text=text, time=datetime.now(UTC))
    scope = (scope or Scope()).name
    store.history.add(replace(turn, scope=scope, task=task.id, author=task.requester))


def on_disk(store):
    return b"".join(file.read_bytes() for file in store.db.path.parent.iterdir()).lower()


def test_a_forgotten_fact_takes_its_source_and_spares_who_merely_said_it(store):
    first = talk(store, ANN, "our box sits in Oslo")
    claim = Claim(topic="it", text="The server is in Oslo", teacher=ANN)
    fact = store.facts.add(Scope(), replace(claim, quote=first.title, task=first.id)).entry
    store.facts.replace(Scope(), fact.id, replace(claim, text="The server is in Riga"))
    reader = talk(store, BOB, "So: The server is in Oslo?", scope=Scope("D2"))
    recall(store, reader, "Yes, that server runs in Oslo.", Scope("D2"))
    store.tasks.update(reader.id, lessons_left=2)
    other = talk(store, BOB, "What is for lunch?")

    blocking.forget(store, Scope(), fact.id)

    stale = [store.sessions.get(task.session).stale for task in (first, reader, other)]
    assert stale == [True, False, False]
    found = store.history.search(Scope("D2"), "Oslo server")
    assert {hit.turn.task for hit in found} == {reader.id}
    assert store.history.search(Scope(), "lunch")
    assert [task.id for task in store.tasks.to_learn_from()] == [reader.id]
    assert b"riga" not in on_disk(store)


def test_undo_reaches_the_sessions_but_hides_no_conversation(store):
    task = talk(store, ANN, "Desk 4 is free")
    saved = store.facts.add(Scope(), Claim(topic="desks", text=task.title, teacher=ANN))
    blocking.undo(store, Scope(), store.lessons.record(Scope(), ANN, task.id, [saved]).id)
    assert store.sessions.get(task.session).stale
    assert not store.tasks.get(task.id).forgotten
    assert store.history.search(Scope(), "desk")


def fill(store):
    """Ann says "zebra" in every place that holds words, between the tasks of Bob."""
    with store.db.transaction():
        # Rows of mixed sizes make SQLite reshuffle its pages, which leaves copies behind.
        chance = random.Random(4)
        for _ in range(500):
            talk(store, ANN, "zebra " * chance.randint(1, 60))
            talk(store, BOB, "lunch " * chance.randint(1, 60))
        hers = talk(store, ANN, "A zebra question")
        his = talk(store, BOB, "A lunch question", session=hers.session)
        for event in (
            Framed("system", (), ({"role": "user", "content": "zebra"},)),
            Started(1, Call("c", "ask_user"), "Asking"),
            Asked("question", "Which one?"),
            Said("answer", ANN, "the zebra", "the zebra", in_result=True),
            Finished(1, "c", True, "the zebra"),
            Ended("done", "Booked."),
        ):
            store.journal.append(his.session, his.id, event)
        recall(store, his, "the zebra")
        question = store.questions.add(hers.id, Asked("question", "Which zebra?", ("zebra",)))
        store.outbox.add("C1/", "Which zebra?", question=question)
        store.inbox.add("key", "C1/", "another zebra", sender=ANN, message="1", sent=0)
        store.tasks.update(hers.id, replay='["feed", "zebra"]')
        claim = Claim(topic="x", text="Ann likes stripes", quote="zebra", teacher=ANN, task=hers.id)
        store.facts.add(Scope(), claim)
        store.facts.add(Scope(), replace(claim, quote="that zebra again"))
        proof, steps = (
            Evidence(hers.id, ((1, "Fed the zebra"),)),
            Procedure(description="", body=""),
        )
        store.sops.save(Scope(), Author(ANN), "feed", steps, evidence=proof)
        store.lessons.record(Scope(), ANN, hers.id, [], [Refusal("zebra", "No quote.")])
    assert b"zebra" in on_disk(store)
    return hers, his


def test_erasing_leaves_no_trace_and_spares_what_is_not_history(store):
    hers, his = fill(store)
    assert blocking.erase(store, ANN) == 501
    assert b"zebra" not in on_disk(store)
    assert (store.tasks.get(hers.id).status, store.questions.open()) == ("stopped", [])
    assert store.sessions.get(his.session).stale
    assert store.tasks.get(his.id) == his
    kinds = [type(event) for event in store.journal.of_task(his.id)]
    assert kinds == [Said, Started, Asked, Said, Finished, Ended]
    assert len(store.history.search(Scope(), "lunch", 5)) == 5
    assert [fact.text for fact in store.facts.list(Scope())] == ["Ann likes stripes"]
    assert store.sops.get(Scope(), BOB, "feed").verified


async def test_erasing_within_a_chat_commands_transaction_leaves_no_trace_either(store):
    fill(store)
    with store.db.transaction():
        blocking.erase(store, ANN)
    await asyncio.sleep(0)
    assert b"zebra" not in on_disk(store)
