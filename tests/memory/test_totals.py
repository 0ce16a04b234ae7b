"""Running totals and caches always equal what the rows themselves say, also after an upgrade."""

import random
import sqlite3
from collections import Counter
from contextlib import closing, suppress
from dataclasses import astuple
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import memory
from memory.knowledge.changes import KnowledgeError
from memory.knowledge.sops.cache import cached_sops
from memory.knowledge.sops.procedure import Author, Evidence, Procedure, SavedScript
from memory.knowledge.sops.uses import Spent
from memory.records.events import Usage
from memory.scope import Scope
from memory.store import Store

SCOPES = [Scope(), Scope("dm"), Scope("dm", reads_shared=False), Scope("other")]
PEOPLE = ["ann", "bob"]
OUTCOMES = ["pending", "done", "done", "failed", "failed", "failed", "withdrawn"]
START = datetime(2026, 3, 1, tzinfo=UTC)
MOMENTS = [START + timedelta(minutes=minutes) for minutes in (0, 7, 330, 1440, 2000)]


def change(store, chance):
    """One random change, through the stores or by plain SQL."""
    pick, sops, db = chance.choice, store.sops, store.db
    person, name, task = pick(PEOPLE), pick("abc"), chance.randint(1, 12)
    scope = SCOPES[task % 4]  # A task runs in one scope.
    sop, when = sops.get(scope, person, name), START + timedelta(minutes=chance.randrange(3000))
    spent, roll = Spent(*(chance.randrange(9) for _ in range(4))), chance.randrange(60)
    if sop is None or roll < 3:
        script, trial = SavedScript(pick("xy")), chance.random() < 0.2
        procedure = Procedure(description=pick("de"), body="", category=pick("pq"), script=script)
        evidence = pick([None, Evidence(task)])
        sops.save(scope, Author(person), name, procedure, evidence=evidence, on_trial=trial)
    elif roll < 38:
        kind = pick(["text", "replay", "replay"])
        store.uses.record(scope, sop, pick([task, task, None]), kind, pick(OUTCOMES), spent)
        sql = "UPDATE sop_uses SET date = ? WHERE id = (SELECT max(id) FROM sop_uses)"
        db.execute(sql, [when.isoformat()])
    elif roll < 44:
        store.uses.settle(task, pick([*OUTCOMES[1:], None]), pick([spent, None]))
    elif roll < 46:
        pick([sops.disable, sops.enable, sops.keep, sops.keep, sops.delete])(sop)
    elif roll < 47:
        with suppress(KnowledgeError):
            sops.share(scope, Author(person), sop) if task > 6 else sops.rename(sop, pick("abcd"))
    elif roll < 50:
        table = pick(["sop_uses", "calls"])
        verb = pick([f"DELETE FROM {table}", f"UPDATE {table} SET task = {task % 4 + 4}"])
        db.execute(f"{verb} WHERE task = ?", [task])
    else:
        store.calls.add(task, person, "task", "m", Usage(*astuple(spent)), pick([None, 0.5]), 0)
        sql = "UPDATE calls SET time = ? WHERE id = (SELECT max(id) FROM calls)"
        db.execute(sql, [when.timestamp()])


def readable_uses(store, scope):
    rows = store.db.rows("SELECT * FROM sop_uses ORDER BY id")
    return [row for row in rows if row["scope"] in scope.readable]


def standing(store, scope, sop):
    """Its uses, and whether it is demoted and retired, from all its rows."""
    uses = [row for row in readable_uses(store, scope) if row["sop"] == sop.id]
    pardoned = store.db.value("SELECT pardoned FROM sops WHERE id = ?", [sop.id])
    judged = [row for row in uses if row["id"] > pardoned and row["outcome"] != "pending"]
    whole, same = store.sops.load(sop), {sop.version}
    for row in store.db.rows("SELECT * FROM sop_versions WHERE sop = ?", [sop.id]):
        alike = f'"text": "{whole.procedure.script.text}"' in row["procedure"]
        if alike and row["revision"] < sop.revision and whole.evidence.task is not None:
            same.add(row["version"])
    replays = [r["outcome"] for r in judged if r["kind"] == "replay" and r["version"] in same]
    tasks = {}
    for row in (row for row in judged if row["version"] == sop.version):
        key = row["task"] or -row["id"]
        tasks[key] = tasks.pop(key, True) and (row["settled"] or row["recorded"]) == "failed"
    return len(uses), replays[-2:] == ["failed"] * 2, list(tasks.values())[-3:] == [True] * 3


def saved(store, scope, since):
    first, counted, total = {}, set(), Counter()
    for use in (row for row in readable_uses(store, scope) if row["outcome"] == "done"):
        task = use["task"]
        wanted = since is None or datetime.fromisoformat(use["date"]) >= since
        if wanted and (task is None or task not in counted):
            for column in vars(Spent()):
                total[column] += first.get(use["sop"], use)[column] - use[column]
        first.setdefault(use["sop"], use)
        counted.add(task)
    return Spent(**total)


def check(store):
    for scope in SCOPES:
        for person in PEOPLE:
            sops, known = store.sops.list(scope, person), cached_sops(store.db, scope, person)
            for sop in sops:
                assert (sop.uses, sop.demoted, sop.retired) == standing(store, scope, sop)
                uses = list(store.uses.of(scope, sop))
                assert store.uses.first_and_latest(scope, sop) == uses[:1] + uses[1:][-1:]
            active = [sop for sop in sops if sop.active]
            assert known.every.in_order == [sop.name for sop in sops]
            assert known.active.in_order == [sop.name for sop in active]
            sizes = Counter(sop.category for sop in active)
            used = Counter(sop.category for sop in active for _ in range(sop.uses))
            order = sorted(sizes, key=lambda each: (-used[each], -sizes[each], each))
            assert known.categories() == [f"{each} ({sizes[each]})" for each in order]
        for since in [None, *MOMENTS]:
            assert store.uses.saved(scope, since) == saved(store, scope, since)
    for start in (moment.timestamp() for moment in MOMENTS):
        for person in [*PEOPLE, None]:
            sql = "SELECT * FROM calls WHERE time >= ? AND person = coalesce(?, person)"
            rows, totals = store.db.rows(sql, [start, person]), store.calls.since(start, person)
            columns = list(vars(Usage()))
            assert totals.calls == len(rows)
            assert totals.usage == Usage(*(sum(row[c] for row in rows) for c in columns))
            assert totals.cost == sum(row["cost"] or 0 for row in rows)
            assert totals.unpriced == sum(r[c] for r in rows for c in columns if r["cost"] is None)


def as_released(store, path):
    """The same rows, in a file with only the first five migrations."""
    files = sorted((Path(memory.__file__).parent / "migrations/workspace").glob("00[1-5]*.sql"))
    with closing(sqlite3.connect(path, isolation_level=None)) as old:
        old.executescript("PRAGMA synchronous = OFF;" + "".join(f.read_text() for f in files))
        old.execute("ATTACH ? AS new", [str(store.db.path)])
        old.execute("CREATE TABLE _sqlite_migrations AS SELECT * FROM new._sqlite_migrations")
        old.execute("DELETE FROM main._sqlite_migrations WHERE name > '006'")
        for table in ("sessions", "tasks", "calls", "sops", "sop_versions", "sop_uses"):
            names = ", ".join(row[1] for row in old.execute(f"PRAGMA main.table_info({table})"))
            old.execute(f"INSERT INTO main.{table} SELECT {names} FROM new.{table}")
    return Store(path)


@pytest.mark.parametrize("seed", range(4))
def test_totals_follow_random_changes_from_two_connections_and_an_upgrade(tmp_path, seed):
    chance, store, beside = random.Random(seed), *(Store(tmp_path / "a.db") for _ in range(2))
    session = store.sessions.open("chat/", Scope(), "ann")
    for _ in range(12):
        store.tasks.add(session.id, "ann")
    for _ in range(25):
        for _ in range(12):
            change(chance.choice([store, beside]), chance)
        with suppress(InterruptedError), store.db.transaction():
            change(store, chance)
            cached_sops(store.db, Scope(), "ann"), store.uses.saved(Scope())
            raise InterruptedError
        change(beside, chance)
        check(store)

    upgraded = as_released(store, tmp_path / "b.db")
    assert len(upgraded.tasks.open_in_chat("chat")) == 12
    check(upgraded)
    for each in (store, beside, upgraded):
        each.db.close()


def test_a_much_used_sop_is_shared_and_deleted_without_touching_its_uses(tmp_path):
    store, private, ann = Store(tmp_path / "a.db"), Scope("dm"), Author("ann")
    procedure = Procedure(description="d", body="b")
    sop = store.sops.save(private, ann, "daily", procedure).entry
    with store.db.transaction():
        for calls in [9] + [1] * 1100:
            store.uses.record(private, sop, None, "replay", "done", Spent(calls))
    rows = store.uses.of(private, sop)

    shared = store.sops.share(private, ann, store.sops.get(private, "ann", "daily"))
    assert (shared.scope, shared.uses) == ("shared", 0)
    assert store.sops.get(private, "ann", "daily").uses == 1101
    assert (store.uses.saved(private).calls, store.uses.saved(Scope()).calls) == (8800, 0)

    store.sops.delete(shared)
    assert store.uses.of(private, sop) == rows
    assert (store.sops.names(private, "ann"), store.uses.saved(private)) == ([], Spent())
    assert store.sops.save(Scope(), ann, "daily", procedure).entry.version == 1
    while store.sops.trim_deleted():
        pass
    assert [store.db.value(f"SELECT count(*) FROM {t}") for t in ("sops", "sop_uses")] == [1, 0]
    store.db.close()


def test_a_much_used_sop_that_joins_a_shared_one_brings_its_uses_in_batches(tmp_path):
    store, private, ann = Store(tmp_path / "a.db"), Scope("dm"), Author("ann")
    store.sops.save(Scope(), ann, "daily", Procedure(description="d", body="old"))
    sop = store.sops.save(private, ann, "daily", Procedure(description="d", body="new")).entry
    with store.db.transaction():
        for calls in [9] + [1] * 1100:
            store.uses.record(private, sop, None, "replay", "done", Spent(calls))

    store.sops.share(private, ann, store.sops.get(private, "ann", "daily"))
    now = store.sops.get(private, "ann", "daily")
    assert (now.scope, now.procedure.body, now.uses) == ("shared", "new", 0)
    assert list(iter(store.sops.trim_deleted, 0)) == [500, 500, 101]
    assert store.sops.get(private, "ann", "daily").uses == 1101
    assert (store.uses.saved(private).calls, store.uses.saved(Scope()).calls) == (8800, 0)
    assert store.db.value("SELECT count(*) FROM sops") == 1
    store.db.close()
