"""How far a change to memory reaches, and how it gets there in batches."""

import itertools
import random
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime

import pytest

from bench.stalls.memory import ASKER, FACT, HOLDER, add_facts, fill
from memory.database import batches, wiping
from memory.forgetting import blocking, erasing, restoring, sweeping, withdrawing
from memory.knowledge.facts import Claim
from memory.recall.searchable import turn_of
from memory.records.events import Call, Ended, Finished, Framed, Noted, Said, Started
from memory.records.exploration import Idea
from memory.records.sweeps import Restoration, Withdrawal
from memory.scope import Scope
from memory.store import Store

ANN, BOB, DM = "slack:U1", "slack:U2", Scope("D2")


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(wiping, "PAUSES", (0, 0))
    monkeypatch.setattr(sweeping, "PAUSE", 0)
    store = Store(tmp_path / "worktop.db")
    yield store
    store.db.close()


def done(store, person, request, *between, answer="Done.", scope=None, session=None, **columns):
    scope = scope or Scope()
    session = session or store.sessions.open("C1/", scope, person).id
    task = store.tasks.add(session, person, title=request, **columns)
    store.tasks.update(task.id, status="done", started=1)
    events = [Said("request", person, request, request), *between, Ended("done", answer)]
    for end, event in enumerate(events, 1):
        store.journal.append(session, task.id, event)
        if turn := turn_of(task, scope, events[:end], datetime.now(UTC)):
            store.history.add(turn)
    return store.tasks.get(task.id)


def read(path, result, **more):
    start = Started(1, Call("c", "file_read", {"path": path}), "Read")
    return start, Finished(1, "c", True, result, **more)


def teach(store, text, task=None, scope=None):
    claim = Claim(topic="x", text=text, teacher=ANN, task=task and task.id)
    return store.facts.add(scope or Scope(), claim).entry


def all_about(store, task):
    turns = store.db.rows("SELECT text FROM turns WHERE task = ?", [task.id])
    row, session = store.tasks.get(task.id), store.sessions.get(task.session)
    return row, session, store.journal.of_task(task.id), [text for [text] in turns]


def found(store, query, scope=None):
    return [hit.turn.text for hit in store.history.search(scope or Scope(), query)]


def on_disk(store):
    return b"".join(file.read_bytes() for file in store.db.path.parent.glob("*.db*"))


@pytest.mark.parametrize("text", ["test", "text", "role", "Standup is in room 179", "179", "a"])
def test_a_typed_fact_takes_no_task_with_it(store, text):
    events = Noted("It is 1798217179.179"), *read("memory/facts", "- Run a test at 179 (x; y)")
    tasks = [
        done(store, who, f"The latest {text}", *events, answer=f"{text}!", scope=scope)
        for who, scope in ((ANN, Scope()), (BOB, Scope()), (BOB, DM))
    ]
    before = [all_about(store, task) for task in tasks]
    blocking.forget(store, Scope(), teach(store, text).id)
    assert [all_about(store, task) for task in tasks] == before


def test_a_source_in_a_chat_that_the_forgetter_cannot_see_stays(store):
    source = done(store, ANN, FACT, scope=DM)
    fact = store.facts.share(DM, teach(store, FACT, source, DM).id)
    before = all_about(store, source)
    assert withdrawing.sources(store, Scope(), fact, ANN) == [source]
    withdrawing.begin_forget(store, Scope(), fact.id, BOB)
    sweeping.finish(store)
    assert all_about(store, source) == before and not store.facts.list(DM)


def test_who_was_shown_a_fact_keeps_the_conversation_without_it(store):
    fact = teach(store, FACT)
    shown = read("memory/facts", f"- {FACT} (x; added by Ann)")
    public = done(store, BOB, "Where is it?", *shown, answer="Upstairs, in 179.", job=7)
    own = done(store, BOB, "Count 179 sheep", answer="I counted 179.", session=public.session)
    private = done(store, BOB, "And where?", *shown, answer=f"{FACT}. Go to 179.", scope=DM)
    for job in (7, 8):
        store.jobs.add_report(job, "C1/", BOB, "Upstairs, in 179.")

    blocking.forget(store, Scope(), fact.id)

    row, session, events, turns = all_about(store, public)
    assert row.withdrawn and session.stale and not row.forgotten
    assert (
        turns == ["Where is it?", "Upstairs, in [forgotten]."] == [events[0].typed, events[-1].text]
    )
    assert store.jobs.take_reports("C1/") == [(7, turns[1]), (8, "Upstairs, in 179.")]
    assert all_about(store, own)[2][-1].text == "I counted 179."
    row, session, events, turns = all_about(store, private)
    assert session.stale and not row.forgotten and events[-1].text == "[forgotten]. Go to 179."
    assert turns == ["And where?", f"{FACT}. Go to 179."]


def test_only_a_sources_report_exploration_and_subagent_go_with_it(store):
    source, bystander = (done(store, ANN, FACT, job=job) for job in (7, 8))
    child = done(store, ANN, "Find the room", answer="179", parent=source.id)
    for number, task in enumerate((source, bystander), 1):
        store.jobs.add_report(task.job, "C1/", ANN, FACT)
        store.explorations.add(Scope(), task.id, [Idea("t", "t", "c", (), 0, 0)])
        store.explorations.update(number, task=task.id)
    blocking.forget(store, Scope(), teach(store, FACT, source).id)
    assert store.jobs.take_reports("C1/") == [(8, FACT)]
    assert [each.task for each in store.explorations.of(Scope())] == [bystander.id]
    assert store.tasks.get(child.id).forgotten and found(store, "179") == [FACT, "Done."]


def test_a_pending_learning_call_is_dropped_only_if_it_could_teach_the_fact_again(store):
    tasks = [done(store, BOB, text) for text in (f"Note: {FACT}.", "Room 179 is cold")]
    for task in tasks:
        store.tasks.update(task.id, lessons_left=2)
    blocking.forget(store, Scope(), teach(store, FACT).id)
    assert [task.id for task in store.tasks.to_learn_from()] == [tasks[1].id]
    assert not store.tasks.get(tasks[0].id).forgotten


@pytest.mark.parametrize("name", ["a", "time"])
def test_an_sop_leaves_only_the_sessions_that_were_shown_it(store, name):
    other = Noted(f"It is a time. Procedure memory/sops/{name}-sheet: Fill it.")
    spared = done(store, BOB, "a time", other, *read("a", "time"))
    outsider = done(store, BOB, "x", *read("memory/sops/a", "", sop=name), scope=Scope("C9", False))
    shown = [
        done(store, BOB, "1", Noted(f"Procedure memory/sops/{name}: Do it.")),
        done(store, BOB, "2", *read(f"memory/sops/{name}", "Steps", sop=name), scope=DM),
        done(store, BOB, "3", Framed("", (), known=(f"sop:{name}",))),
    ]
    store.sweeps.add(Withdrawal("shared", (name,)))
    sweeping.finish(store)
    tasks = [spared, outsider, *shown]
    assert [store.sessions.get(t.session).stale for t in tasks] == [False, False, True, True, True]
    withdrawn = [bool(store.tasks.get(t.id).withdrawn) for t in tasks]
    assert withdrawn == [False, False, True, True, False]


def test_erasing_takes_only_their_words_from_anothers_task_and_restoring_brings_none_back(store):
    hers = done(store, ANN, "My zebra")
    steering = Said("steering", ANN, "a", "a"), Said("steering", ANN, "zebra", "zebra")
    his = done(store, BOB, "Plan a lunch", *steering, answer="A salad.")
    erasing.begin_erase(store, ANN)
    assert "zebra" not in " ".join(found(store, "zebra"))
    sweeping.finish(store)
    assert all_about(store, his)[3] == ["Plan a lunch", "A salad."]

    blocking.forget(store, Scope(), teach(store, "Lunch is salad", his).id)
    everybody = Restoration(None, ("shared",))
    assert [task.id for task in restoring.hidden(store, everybody)] == [his.id]
    store.sweeps.add(everybody)
    sweeping.finish(store)
    assert all_about(store, his)[3] == ["Plan a lunch", "A salad."]
    assert store.tasks.get(hers.id).forgotten and not store.facts.list(Scope())
    assert b"zebra" not in on_disk(store)


def longest_batch(store):
    """In thousands of SQLite's instructions."""
    counts = [0]

    def count():
        counts[-1] += 1

    store.db.execute("SELECT 1").connection.set_progress_handler(count, 1000)
    while sweeping.advance(store):
        counts.append(0)
    return max(counts)


@pytest.mark.parametrize("change", ["forget", "erase"])
def test_a_batch_does_not_grow_with_the_journal(tmp_path, monkeypatch, change):
    monkeypatch.setattr(batches, "SECONDS", 60)
    monkeypatch.setattr(sweeping, "_MOST_TASKS", 50)
    longest = []
    for tasks in (100, 1000):
        store = Store(tmp_path / f"{tasks}.db")
        fill(store, tasks, 5, in_session=tasks)
        add_facts(store, FACT, task=2)
        if change == "forget":
            withdrawing.begin_forget(store, Scope(), 1)
        else:
            erasing.begin_erase(store, HOLDER)
        longest.append(longest_batch(store))
        assert not found(store, "179")
        store.db.close()
    assert longest[1] < 2 * longest[0]


def test_a_change_shows_at_once_and_a_crash_only_interrupts_it(store):
    fill(store, 700, 5, in_session=700)
    add_facts(store, FACT, task=2)
    last, reader = store.tasks.get(700), 691
    withdrawing.begin_forget(store, Scope(), 1, ASKER)
    sweeping.advance(store)

    assert "179" in store.journal.of_task(reader)[-1].text
    assert not any("179" in text for text in found(store, "standup room 179"))
    sweeping.catch_up(store, last)
    assert "179" not in store.journal.of_task(reader)[-1].text

    store.db.close()
    with closing((again := Store(store.db.path)).db):
        assert sweeping.unfinished(again)
        sweeping.finish(again)
        assert not again.db.value("SELECT count(*) FROM turns WHERE instr(text, '179')")
        assert not sweeping.unfinished(again)


@pytest.mark.parametrize("looks", [0, 3, 30])
def test_wiping_gives_way_to_a_writer_and_then_leaves_no_trace(store, monkeypatch, looks):
    monkeypatch.setattr(wiping, "_CHECK_EVERY", 100)
    chance, other = random.Random(4), Store(store.db.path)
    with store.db.transaction():
        for n in range(400):
            for person, word in ((ANN, "zebra"), (BOB, "lunch")):
                done(store, person, f"{word} {n}{word} " * chance.randint(1, 40))
    erasing.begin_erase(store, ANN)
    while sweeping.advance(store):
        pass
    assert b"zebra" in on_disk(store)
    under_way, interruptible = threading.Event(), store.db.interruptible

    @contextmanager
    def halting():
        """The wipe stands still, with the write lock, until the writer has made itself known."""
        with interruptible() as may_go_on:
            looked = itertools.count()

            def look():
                if next(looked) == looks:
                    under_way.set()
                    while may_go_on():
                        time.sleep(0.001)
                return may_go_on()

            yield look

    with monkeypatch.context() as patch, ThreadPoolExecutor() as pool:
        patch.setattr(store.db, "interruptible", halting)
        wiped = pool.submit(wiping.attempt, store.db)
        under_way.wait()
        done(other, BOB, "lunch")
        assert not wiped.result() and sweeping.unfinished(store)
    other.db.close()

    sweeping.finish(store)
    store.db.execute("INSERT INTO turn_words (turn_words) VALUES ('integrity-check')")
    assert store.db.value("SELECT count(*) FROM turn_words('lunch')") == 401
    assert b"zebra" not in on_disk(store) and not sweeping.unfinished(store)


def test_wiping_waits_for_a_reader_without_holding_the_lock(store):
    done(store, ANN, "zebra")
    with closing(sqlite3.connect(store.db.path, isolation_level=None)) as backup:
        backup.execute("BEGIN")
        backup.execute("SELECT * FROM events").fetchall()
        blocking.erase(store, ANN)
        assert sweeping.unfinished(store)
    sweeping.finish(store)
    assert b"zebra" not in on_disk(store)
