"""What a cluster keeps in Postgres, with no node running."""

import asyncio
import time

import psycopg
import pytest

from memory.cipher import Cipher
from memory.cluster.installation import ClusterInstallation
from memory.cluster.store import ClusterStore
from memory.database import UnavailableError
from tests.rig.proxy import Proxy


@pytest.fixture
async def store(engines):
    postgres = engines[0]
    if not postgres.process:
        await postgres.start()
    opened = ClusterStore(postgres.url(postgres.new_database()), Cipher("a key"))
    opened.db.migrate()
    yield opened
    opened.db.close()


def test_a_deposed_owner_gets_no_mail_and_a_late_confirmation_changes_nothing(store):
    store.mail.add("w", "1", "message", "hello")
    store.placements.claim("w", 1000, "first")
    assert store.mail.waiting("w", ["message"], 9, epoch=1000)
    assert store.placements.confirm("w", 1000, 1001, 1, None)

    assert store.placements.confirm("w", 1000, 1000, 7, None) is None
    assert store.placements.claim("w", 2000, "second").replica == 1001
    assert not store.mail.waiting("w", ["message"], 9, epoch=1000)
    assert store.mail.waiting("w", ["message"], 9, epoch=2000)


def test_erasing_takes_one_persons_mail_from_one_workspace(store):
    for key, (workspace, sender) in enumerate([("w", "a"), ("w", "a"), ("w", "b"), ("v", "a")]):
        store.mail.add(workspace, str(key), "message", "hello", sender=sender)

    store.mail.erase("w", "a", but=[store.mail.waiting("w", ["message"], 1)[0].id])

    assert store.db.column("SELECT key FROM mailbox ORDER BY id") == ["0", "2", "3"]


def test_rates_start_again_each_minute_and_silent_conversations_are_trimmed(store):
    assert [store.count_in_minute(name) for name in "aaba"] == [1, 2, 1, 3]
    store.db.execute("UPDATE rates SET ends = ends - 60")
    assert [store.count_in_minute(name) for name in "aa"] == [1, 2]

    for conversation in ("silent", "revived"):
        store.conversations.note("w", conversation, 5)
    store.db.execute("UPDATE conversations SET noted = noted - 400 * 24 * 3600")
    store.conversations.note("w", "revived", 0)
    store.trim()

    assert store.conversations.active_since("w", 0) == [("w", "revived", 5)]
    assert store.db.column("SELECT name FROM rates") == ["a"]


async def test_a_silent_server_holds_up_one_statement_and_loses_no_entry(store, engines):
    postgres, database = engines[0], store.db.value("SELECT current_database()")
    async with Proxy(postgres.port) as proxy:
        url = postgres.url(database, proxy.port)
        installation, other = ClusterInstallation(url, Cipher()), ClusterStore(url, Cipher())
        await asyncio.to_thread(installation.people)
        proxy.cut()
        with pytest.raises(UnavailableError):
            await asyncio.to_thread(installation.people)

        # These run on the proxy's own event loop, so they could not get an answer.
        with pytest.raises(UnavailableError):
            other.nodes()
        before = time.time()
        installation.audit("w", "ann", "first")
        installation.audit("w", "ann", "second")
        after = time.time()
        assert not store.db.rows("SELECT * FROM audit")

        proxy.mend()
        await asyncio.to_thread(asyncio.run, installation.wait_until_usable())
        entries = await asyncio.to_thread(installation.audit_entries, 9)
        installation.close()

    assert [entry.action for entry in entries] == ["first", "second"]
    assert before <= entries[0].time <= after


async def test_a_migration_that_is_held_up_names_the_server(store, engines, monkeypatch):
    url = engines[0].url(store.db.value("SELECT current_database()"))
    monkeypatch.setattr("memory.cluster.postgres.WAIT_SECONDS", 0.3)
    monkeypatch.setattr("memory.cluster.postgres.scripts", lambda schema: {"new": "SELECT 1"})
    with psycopg.connect(url) as other:
        other.execute("LOCK migrations IN SHARE MODE")
        with pytest.raises(UnavailableError, match="WORKTOP_CLUSTER"):
            store.db.migrate()
