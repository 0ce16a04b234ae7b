import shutil
import sqlite3
from contextlib import closing

import pytest

from memory import database
from memory.database import Database
from memory.database.schema import NewerDatabaseError
from memory.records.events import Finished, Image, Replied, Said, Usage
from memory.scope import Scope
from memory.store import Store


def test_a_new_file_is_private_in_wal_mode_and_migrated_in_order(tmp_path):
    db = Database(tmp_path / "a" / "worktop.db")

    applied = [row["name"] for row in db.rows("SELECT name FROM _sqlite_migrations")]

    assert [int(name[:3]) for name in applied] == list(range(1, len(applied) + 1))
    assert db.value("PRAGMA journal_mode") == "wal"
    assert db.path.stat().st_mode & 0o077 == 0


def test_a_database_from_a_newer_version_is_refused_untouched(tmp_path):
    db = Database(tmp_path / "worktop.db")
    db.insert("_sqlite_migrations", migration_set="workspace", name="999_future", applied_at="")
    db.close()
    before = db.path.read_bytes()

    with pytest.raises(NewerDatabaseError, match="Upgrade Worktop"):
        db.value("SELECT 1")

    assert db.path.read_bytes() == before


def test_a_newer_versions_log_is_not_folded_into_its_file(tmp_path):
    db = Database(tmp_path / "running" / "worktop.db")
    db.insert("_sqlite_migrations", migration_set="workspace", name="999_future", applied_at="")
    killed = shutil.copytree(db.path.parent, tmp_path / "killed")
    db.close()
    files = [killed / "worktop.db", killed / "worktop.db-wal"]
    before = [file.read_bytes() for file in files]

    with pytest.raises(NewerDatabaseError):
        Database(files[0]).value("SELECT 1")

    assert [file.read_bytes() for file in files] == before


def test_a_failed_transaction_leaves_nothing_and_an_inner_one_spares_the_outer(tmp_path):
    store = Store(tmp_path / "worktop.db")

    with store.db.transaction():
        store.sessions.open("kept", Scope(), "someone")
        with pytest.raises(KeyError), store.db.transaction():
            store.sessions.open("dropped", Scope(), "someone")
            raise KeyError

    with closing(sqlite3.connect(store.db.path)) as other:
        assert other.execute("SELECT conversation FROM sessions").fetchall() == [("kept",)]


def test_only_so_many_files_are_open_and_a_closed_one_reopens(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "MOST_OPEN", 2)
    stores = [Store(tmp_path / f"{number}.db") for number in range(4)]

    for number, store in enumerate(stores):
        store.sessions.open(f"chat {number}", Scope(), "someone")

    assert len(list(tmp_path.glob("*-wal"))) == 2
    assert stores[0].sessions.current("chat 0")


def test_events_come_back_as_they_were_stored(tmp_path):
    store = Store(tmp_path / "worktop.db")
    task = store.tasks.add(store.sessions.open("chat", Scope(), "someone").id, "someone")
    block = {"type": "thinking", "thinking": "", "signature": "c2ln", "new": [1, {"a": None}]}
    events = [
        Said("request", "someone", "日本語\0", "shown", (Image("image/png", "AAAA", 1, 2),)),
        Replied((block,), "tool_use", "a-model", Usage(1, 2, 3, 4)),
        Finished(1, "call", False, "text"),
    ]

    for event in events:
        store.journal.append(task.session, task.id, event)

    assert store.journal.of_task(task.id) == events
