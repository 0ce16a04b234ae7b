"""Common work does not grow with a workspace. SQLite's steps are counted, and nothing is timed."""

import asyncio
import time
from contextlib import contextmanager
from itertools import pairwise

import pytest

from bench.growth import DAY, KINDS, actions, add_due_jobs, add_job, add_runs, add_sops
from memory.knowledge.facts import Claim
from memory.knowledge.sops.procedure import Author, Procedure
from memory.scope import Scope
from memory.store import Store
from tests.emulators.anthropic import say
from tests.rig.world import text_of
from tests.waiting import until

GROUP = "telegram--1000"


@contextmanager
def counting(*databases):
    """Yields a list that gains an item for every ten steps."""
    steps, connections = [], [db.execute("SELECT 1").connection for db in databases]
    for connection in connections:
        connection.set_progress_handler(lambda: steps.append(0), 10)
    yield steps
    for connection in connections:
        connection.set_progress_handler(None, 0)


async def steps_of_each(world, job):
    found = {}
    for name, act in actions(world, job).items():
        await act()  # The first fills the caches.
        with counting(world.store().db, world.service.installation.db) as steps:
            await act()
        found[name] = len(steps)
    return found


async def test_messages_and_commands_take_no_more_steps_in_a_large_workspace(on_telegram):
    world = await on_telegram.start()
    store, installation = world.store(), world.service.installation
    add_sops(store, 20)
    small = await steps_of_each(world, job := await add_runs(world, 200))

    store.jobs.delete(job.id)
    add_sops(store, 1200)
    with store.db.transaction(), installation.db.transaction():
        for n in range(1200):
            store.facts.add(Scope(), Claim(topic="desks", text=f"Desk {n} is free", teacher="ann"))
            installation.admit(f"telegram:{9000 + n}")
            installation.audit("elsewhere", "ann", "asked")
    large = await steps_of_each(world, await add_runs(world, 4000))

    # Pointers rank each SOP that holds a word of the request. A day has 96 totals to add up.
    room = {"One with pointers": 2500, "/usage": 400}
    grown = {
        name: (small[name], large[name])
        for name in small
        if large[name] > 1.2 * small[name] + room.get(name, 0)
    }
    assert min(small.values()) > 10
    assert not grown


async def test_a_session_follows_a_long_list_of_sops_that_another_process_changes(on_telegram):
    world = await on_telegram.start()
    world.model.script = lambda body: say("Hello there.")
    chat, other = world.chat(), Store(world.store().db.path)
    add_sops(other, 501)

    async def request():
        await chat.asks("Hello", "Hello there.")
        await world.settled()
        return world.model.requests[-1]

    first = await request()
    assert world.store().db.value("SELECT max(length(data)) FROM events") < 12_000
    procedure = Procedure(description="d", body="b", category="area-0")
    fresh = other.sops.save(Scope(), Author("ann"), "fresh", procedure).entry
    await request()
    third = await request()
    assert text_of(third).count("New procedures: fresh.") == 1
    assert third["system"] == first["system"]

    other.sops.disable(fresh)
    assert "fresh." not in text_of(await request())
    other.db.close()


@pytest.mark.parametrize("kind", KINDS)
async def test_firing_ten_times_as_many_jobs_takes_ten_times_the_steps(on_telegram, kind):
    world = await on_telegram.start()
    workspace, due, taken = world.service.workspaces.named(GROUP), round(time.time()) + DAY, []
    for count in (20, 200):
        add_due_jobs(world, count, kind, due)
        world.service.scheduler.note(workspace)
        with counting(workspace.store.db) as steps:
            world.service.scheduler.tick(due)
        taken.append(len(steps))
    assert {job.due for job in workspace.store.jobs.all()} == {due + DAY}
    assert taken[1] < 12 * taken[0]


@pytest.mark.parametrize("workspaces", [1, 20])
async def test_overdue_jobs_fire_once_each_and_a_few_at_a_time(on_telegram, workspaces):
    world = await on_telegram.start()
    add_due_jobs(world, 60, "say", time.time() - 60, workspaces)
    await world.stop()
    names, counts = [f"telegram-{-1000 - n}" for n in range(workspaces)], [0]

    async def watch():
        while counts[-1] < 60:
            await asyncio.sleep(0)
            sql = "SELECT count(*) FROM jobs WHERE due > ?"
            counts.append(sum(store.db.value(sql, [time.time()]) for store in stores))

    stores = [Store(world.home / "workspaces" / name / "worktop.db") for name in names]
    await asyncio.gather(watch(), world.start())
    await until(lambda: sum(len(world.tg.texts(-1000 - n)) for n in range(workspaces)) >= 60)
    await world.settled()

    assert max(after - before for before, after in pairwise(counts)) <= 3
    assert sum(len(world.tg.texts(-1000 - n)) for n in range(workspaces)) == 60
    for store in stores:
        store.db.close()


async def test_many_jobs_are_listed_a_page_at_a_time(on_telegram):
    world = await on_telegram.start()
    last = [add_job(world.store(), "say", time.time() + DAY) for _ in range(101)][-1]
    chat = world.chat()
    await chat.press(await chat.asks("/jobs", "Page 1 of 2"), "Next")
    assert f"Job {last.id}" in (await chat.sees("Page 2 of 2")).text


async def test_runs_that_a_restart_left_queued_start_one_at_a_time(on_telegram, caplog):
    world, due = await on_telegram.start(), time.time() + DAY
    world.model.script = lambda body: say("Total 42")
    add_due_jobs(world, 12, "task", due)
    world.service.runtime.ownership.draining = True
    world.service.scheduler.note(world.service.workspaces.named(GROUP))
    world.service.scheduler.tick(due)
    await world.stop()
    counts, store = [0], Store(world.home / "workspaces" / GROUP / "worktop.db")

    async def watch():
        while not counts[-1]:
            await asyncio.sleep(0)
            counts.append(store.db.value("SELECT count(*) FROM tasks WHERE job AND started"))

    await asyncio.gather(watch(), world.start())
    await world.settled()
    assert counts[-1] == 1
    assert "will be tried again" not in caplog.text
    assert sum("Total 42" in text for text in world.tg.texts(-1000)) == 12
    store.db.close()
