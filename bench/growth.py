"""What a large workspace costs beside an empty one: python -m bench.growth [--times 10] [PART]...

The real service runs between the emulators, with a scripted model. The functions that fill a
workspace also serve the tests and the other benchmarks.
"""

import argparse
import asyncio
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from itertools import accumulate
from pathlib import Path
from statistics import median
from string import ascii_lowercase
from tempfile import TemporaryDirectory

from bot.messages import Address
from bot.runtime.workspaces import workspace_name
from memory.codec import encode
from memory.database import Database
from memory.knowledge.sops.procedure import Author, Procedure, SavedScript
from memory.knowledge.sops.uses import Spent
from memory.precedents.requests import Request
from memory.records.events import Usage
from memory.records.jobs import Job, Timing, Work
from memory.scope import Scope
from memory.store import Store
from tests.emulators.anthropic import call, say
from tests.rig.chats import OWNER, TELEGRAM_IDS
from tests.rig.world import World

DAY = 24 * 3600
KINDS = ("say", "sop", "task", "watch")
ROUNDS = 15
_OWNER = TELEGRAM_IDS[OWNER]
_REPEATED = "Tally the parcels of each depot"


def add_sops(store: Store, count: int) -> None:
    """In 200 categories, each used twice. Their words are as unevenly common as a language's."""
    chance = random.Random(1)
    words = ["".join(chance.choices(ascii_lowercase, k=4 + n % 6)) for n in range(20_000)]
    words[40:42] = "reconcile", "account"
    weights = list(accumulate(1 / rank for rank in range(10, len(words) + 10)))

    def prose(length: int) -> str:
        return " ".join(chance.choices(words, cum_weights=weights, k=length))

    with store.db.transaction():
        for n in range(count):
            procedure = Procedure(description=prose(8), body=prose(60), category=f"area-{n % 200}")
            sop = store.sops.save(Scope(), Author("bench"), f"{prose(2)} {n}", procedure).entry
            for calls in (5, 2):
                store.uses.record(Scope(), sop, None, "text", "done", Spent(calls, 1000 * calls))


def add_job(store: Store, kind: str, due: float, chat: int = _OWNER, person: int = _OWNER) -> Job:
    """A confirmed daily job in a Telegram chat. One of the kind `sop` replays `daily-total`."""
    address, who = Address("telegram", str(chat), str(chat), ""), f"telegram:{person}"
    with store.db.transaction():
        session = store.sessions.current(address.conversation)
        session = session or store.sessions.open(address.conversation, Scope(), who)
        maker = store.tasks.add(session.id, who, title="Set it up", address=encode(address))
        store.tasks.update(maker.id, status="done")
        work = Work("say" if kind == "say" else "task", "Tell me the total")
        if kind == "watch":
            work = Work("watch", script="echo Total 42")
        if kind == "sop":
            script = SavedScript("echo Total 42", "bash")
            procedure = Procedure(description="The daily total", body="Run it.", script=script)
            sop = store.sops.save(Scope(), Author(who), "daily-total", procedure).entry
            work = Work("sop", sop.name, revision=sop.revision)
        return store.jobs.add(maker.id, "telegram", Timing(due, DAY), work, "active")


def add_due_jobs(world: World, count: int, kind: str, due: float, workspaces: int = 1) -> None:
    """A hundred to a person, in group chats. Restart, or call `scheduler.note`, to start them."""
    service = world.service
    for number in range(workspaces):
        chat = -1000 - number
        world.tg.chat(chat)
        name = workspace_name(Address("telegram", str(chat), str(chat), ""))
        store = service.runtime.workspaces.named(name).store
        with store.db.transaction():
            for n in range(number, count, workspaces):
                add_job(store, kind, due, chat, 5000 + n // 100)
    for person in range(5000, 5001 + count // 100):
        service.runtime.installation.admit(f"telegram:{person}")


async def add_runs(world: World, count: int) -> Job:
    """The owner's job runs once for real, and its rows are copied, a minute apart, up to now."""
    store = world.store()
    job = add_job(store, "sop", time.time() + DAY)
    await world.chat().asks(f"/jobs run {job.id}", "Total 42")
    await world.settled()
    if count > 1:
        task = store.db.value("SELECT max(id) FROM tasks WHERE job = ?", [job.id])
        store.calls.add(task, f"telegram:{_OWNER}", "task", "bench", Usage(900, 50), 1e-6, 1e-6)
        with store.db.transaction():
            _copy_run(store.db, task, count - 1)
    await _add_precedents(world, job)
    return job


async def _add_precedents(world: World, job: Job) -> None:
    """Index the runs as if the model had done them, and do one task in their words for real."""
    store = world.store()
    with store.db.transaction():
        for task in store.db.column("SELECT id FROM tasks WHERE job = ?", [job.id]):
            request = Request(f"{_REPEATED}, run {task}")
            store.precedents.add(task, Scope(), f"telegram:{_OWNER}", request, outside=False)
    world.model.script = [call("file_write", path="tally", content="7"), say("Seven.")]
    await world.chat().asks(_REPEATED, "Seven.")
    await world.settled()


def _copy_run(db: Database, task: int, count: int) -> None:
    session = db.value("SELECT session FROM tasks WHERE id = ?", [task])
    turn, turns = db.rows("SELECT min(id), count(*) FROM turns WHERE task = ?", [task])[0]
    ago = f"60 * ({count} - n)"
    own = {"task": "task + n", "session": "session + n", "id": "NULL"}
    own |= {column: f"{column} - {ago}" for column in ("time", "created", "started")}
    own["date"] = f"strftime('%Y-%m-%dT%H:%M:%S+00:00', {time.time()} - {ago}, 'unixepoch')"

    def copy(table: str, where: str, **changes: str) -> None:
        names = [row["name"] for row in db.rows(f"PRAGMA table_info({table})")]
        values = {name: own.get(name, name) for name in names} | changes
        db.execute(
            f"""WITH RECURSIVE numbers (n) AS (
                    SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count}),
                originals AS MATERIALIZED (SELECT rowid AS original, * FROM {table} WHERE {where})
            INSERT INTO {table} ({", ".join(values)})
            SELECT {", ".join(values.values())} FROM numbers CROSS JOIN originals"""
        )

    copy("sessions", f"id = {session}", id="id + n")
    copy("tasks", f"id = {task}", id="id + n")
    for table in ("events", "sop_uses", "calls"):
        copy(table, f"task = {task}")
    copy("turns", f"task = {task}", id=f"id + n * {turns}", time="time")
    copy("turn_words", f"rowid >= {turn or 'NULL'}", rowid=f"original + n * {turns}", date="date")
    copy("outbox", "id = (SELECT max(id) FROM outbox)")


def actions(world: World, job: Job) -> dict[str, Callable[[], Awaitable[None]]]:
    """What people commonly do, each until the bot has nothing left to do."""
    chat = world.chat()
    world.tg.chat(_OWNER).sent.clear()
    world.model.script = lambda body: say("Hello there.")

    def asking(*talk: tuple[str, str]) -> Callable[[], Awaitable[None]]:
        async def ask() -> None:
            for text, answer in talk:
                await chat.asks(text, answer)
            await world.settled()
            world.tg.chat(_OWNER).sent.clear()
            world.model.requests.clear()

        return ask

    async def next_run() -> None:
        world.service.scheduler.tick(world.store().jobs.get(job.id).due)
        await asking()()

    return {
        "/new and a message": asking(("/new", "Started"), ("Hello", "Hello there.")),
        "A second message": asking(("Hello again", "Hello there.")),
        "One with pointers": asking(("/new", "Started"), ("Reconcile the account", "Hello there.")),
        "A repeated request": asking(("/new", "Started"), (_REPEATED, "Hello there.")),
        "/usage": asking(("/usage", "This month")),
        "/sops": asking(("/sops", "shows one")),
        "/sops show": asking(("/sops show daily-total", "First")),
        "/sops run": asking(("/sops run daily-total", "Total 42")),
        "/jobs": asking(("/jobs", "daily-total")),
        "/status": asking(("/status", "Nothing is running")),
        "/stop": asking(("/stop", "Nothing is running")),
        "The job's next run": next_run,
    }


async def costs(label: str, sops: int, runs: int) -> None:
    """Both workspaces have the job and its SOP, since the commands need them."""
    async with started() as empty, started() as full:
        add_sops(full.store(), sops)
        pairs = [actions(w, await add_runs(w, n)) for w, n in ((empty, 1), (full, runs))]
        await full.start()
        print(f"{label:24} {'empty':>9} {'full':>9} ratio  first after a restart")
        for name in pairs[0]:
            times: list[list[float]] = [[], []]
            for _ in range(ROUNDS):
                for each, taken in zip(pairs, times, strict=True):
                    start = time.process_time()
                    await each[name]()
                    taken.append(1000 * (time.process_time() - start))
            small, large = map(median, times)
            print(f"  {name:22} {small:6.1f} ms {large:6.1f} ms {large / small:5.2f}", end="")
            print(f" {times[1][0]:6.0f} ms")


@asynccontextmanager
async def started() -> AsyncIterator[World]:
    with TemporaryDirectory() as folder:
        async with World(Path(folder)) as world:
            yield await world.start()


async def main(parts: list[str], times: float) -> None:
    sops, runs = (round(size * times) for size in (5000, 100_000))
    if "sops" in parts:
        await costs(f"{sops:,} SOPs", sops, 1)
    if "runs" in parts:
        await costs(f"{runs:,} runs", 0, runs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["sops", "runs"], metavar="PART")
    parser.add_argument("--times", type=float, default=1, help="multiplies every size")
    given = parser.parse_args()
    asyncio.run(main(given.parts, given.times))
