import asyncio
import os
import time
from types import SimpleNamespace

import pytest

from bot.operation import housekeeping
from bot.operation.housekeeping import DAY, daily, expire, tidy, tidy_daily
from bot.runtime.ownership import Ownership
from bot.runtime.workspaces import Workspaces
from memory.knowledge.sops.procedure import Author, Procedure
from memory.records.events import Asked, Ended
from memory.records.jobs import Timing, Work
from memory.scope import Scope
from tests.waiting import until

SCOPE = Scope("dm:U1")


@pytest.fixture
def workspaces(tmp_path):
    yield (workspaces := Workspaces(tmp_path, {}))
    workspaces.close()


@pytest.fixture
def workspace(workspaces):
    return workspaces.named("slack-T1")


def worked(workspace, status="done", beside=None):
    """A session with one task, and its working folder."""
    sessions = workspace.store.sessions
    session = sessions.open_beside(beside, "ann") if beside else sessions.open("c", SCOPE, "ann")
    task = workspace.store.tasks.add(session.id, "ann")
    workspace.store.tasks.update(task.id, status=status)
    folder = workspace.scope_folder(SCOPE.name) / "home/work" / session.folder
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "report.md").write_text("42")
    return SimpleNamespace(session=session, task=task.id, folder=folder)


async def tidy_after(days, workspace, keep=90):
    await tidy(workspace, keep, time.time() + days * DAY)


async def test_a_deleted_sops_uses_go_even_where_folders_are_kept_for_ever(workspace):
    store = workspace.store
    sop = store.sops.save(SCOPE, Author("ann"), "daily", Procedure(description="d", body="b")).entry
    with store.db.transaction():
        for _ in range(1100):
            store.uses.record(SCOPE, sop, None, "replay", "done")
    store.sops.delete(sop)
    assert store.db.value("SELECT count(*) FROM sop_uses") == 1100

    await expire(workspace, time.time())

    assert store.db.value("SELECT count(*) FROM sop_uses") == 0


async def test_an_idle_folder_goes_and_its_history_stays(workspace):
    idle = worked(workspace)
    workspace.store.journal.append(idle.session.id, idle.task, Ended("done", "It is 42."))
    (idle.folder / "cache/locked").mkdir(parents=True)
    (idle.folder / "cache").chmod(0)
    (own := idle.folder.with_name("2026")).mkdir()

    await tidy_after(89, workspace)
    assert idle.folder.exists()
    await tidy_after(91, workspace)

    scope = workspace.scope_folder(SCOPE.name)
    assert sorted(scope.rglob("*")) == [scope / "home", own.parent, own]
    assert workspace.store.journal.of_task(idle.task) == [Ended("done", "It is 42.")]


async def test_a_folder_stays_while_anything_may_still_need_it(workspace):
    store, soon = workspace.store, time.time() + 50 * DAY
    kept = [worked(workspace, status) for status in ("queued", "running", "parked")]
    job, lender, learning, answered, written, idle = (worked(workspace) for _ in range(6))
    store.jobs.add(job.task, "slack", Timing(0), Work("task", "report"), "paused")
    worked(workspace, "parked", beside=lender.session)
    store.tasks.update(learning.task, lessons_left=1)
    store.journal.append(answered.session.id, answered.task, Ended("done", "At last."))
    store.db.execute("UPDATE events SET time = ?", [soon])
    os.utime(written.folder, (soon, soon))

    await tidy_after(91, workspace)

    kept += [job, lender, learning, answered, written]
    assert set(idle.folder.parent.iterdir()) == {each.folder for each in kept}


async def test_a_jobs_own_folder_goes_only_after_the_job(workspace):
    store, maker = workspace.store, worked(workspace)
    job = store.jobs.add(maker.task, "slack", Timing(0), Work("task", "report"), "paused")
    store.sessions.open_apart(maker.session, "ann", SCOPE, f"job-{job.id}")
    (folder := maker.folder.with_name(f"job-{job.id}")).mkdir()

    await tidy_after(91, workspace)
    assert folder.exists()
    store.jobs.delete(job.id)
    await tidy_after(89, workspace)
    assert folder.exists()
    await tidy_after(91, workspace)
    assert not folder.exists()


@pytest.mark.parametrize("link", ["work", "work/1", "work/1/inner"])
async def test_no_link_is_followed(workspace, tmp_path, link):
    home = worked(workspace).folder.parents[1]
    (precious := tmp_path / "elsewhere/1/precious").parent.mkdir(parents=True)
    precious.touch(mode=0o400)
    if (home / link).exists():
        (home / link).rename(home / "moved")
    (home / link).symlink_to(tmp_path / "elsewhere")

    await tidy_after(91, workspace)

    assert precious.stat().st_mode & 0o777 == 0o400
    assert (home / link).is_symlink() == (link == "work")


async def test_finished_mail_goes_only_once_no_redelivery_can_come(workspace):
    store = workspace.store

    def receive(key):
        return store.inbox.add(key, "c", "{}", sender="ann", message=key, sent=1)

    with store.db.transaction():
        for number in range(1200):
            receive(f"old {number}")
    waiting, *heard = store.inbox.new("c")
    question = store.questions.add(worked(workspace, "parked").task, Asked("question", "Which?"))
    with store.db.transaction():
        for letter in heard:
            store.inbox.finish(letter.id)
    for asks in (None, question):
        store.outbox.add("c", "sent", question=asks)
        store.outbox.note_sent(parcel := store.outbox.next_for("c").id, "m1")
        store.outbox.finish(parcel)
    store.outbox.add("c", "undelivered")

    await tidy_after(6, workspace, keep=1)
    assert not receive("old 5")
    await tidy_after(8, workspace, keep=1)

    assert [row[0] for row in store.db.rows("SELECT id FROM inbox ORDER BY id")] == [1, 1200]
    assert store.inbox.new("c") == [waiting]
    assert store.db.value("SELECT count(*) FROM outbox") == 2
    assert store.outbox.next_for("c").payload == "undelivered"
    assert store.questions.open()[0].messages == ("m1",)


async def test_overheard_words_go_after_a_week_even_if_folders_are_kept_for_ever(
    workspaces, workspace, monkeypatch
):
    store = workspace.store
    for message in ("old", "new"):
        store.overheard.add("c", message, "ann", time.time(), message)
    store.db.execute("UPDATE overheard SET sent = sent - ? WHERE message = 'old'", [8 * DAY])
    monkeypatch.setattr(housekeeping, "_AFTER_START", 0)
    runtime = SimpleNamespace(workspaces=workspaces, ownership=Ownership())

    chore = asyncio.create_task(daily(runtime, expire))

    await until(lambda: store.db.column("SELECT post FROM overheard") == ["new"])
    chore.cancel()


async def test_the_chore_goes_on_past_a_damaged_workspace(workspaces, workspace, monkeypatch):
    idle = worked(workspace)
    (damaged := workspace.folder.with_name("slack-T0")).mkdir()
    (damaged / "worktop.db").write_text("not a database" * 100)
    for table in ("sessions", "tasks"):
        workspace.store.db.execute(f"UPDATE {table} SET created = 0")
    os.utime(idle.folder, (0, 0))
    monkeypatch.setattr(housekeeping, "_AFTER_START", 0)

    def runtime(days):
        settings = SimpleNamespace(keep_days=days)
        return SimpleNamespace(settings=settings, workspaces=workspaces, ownership=Ownership())

    await tidy_daily(runtime(0))
    assert idle.folder.exists()
    chore = asyncio.create_task(tidy_daily(runtime(90)))
    await until(lambda: not idle.folder.exists())
    chore.cancel()
