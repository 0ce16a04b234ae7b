"""Each fault harms only what it must, is told to someone who can act, and heals with its cause."""

import asyncio
import math
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from bot import startup
from bot.adapters import TryLaterError
from bot.adapters.slack.transport import connection
from bot.adapters.telegram import polling
from bot.adapters.terminal.adapter import TerminalAdapter
from bot.cli.terminal_session import TerminalSession
from bot.config import Settings
from bot.inbound import reception
from bot.inbound.routing import MOST_WAITING
from bot.operation import serving
from bot.outbound import delivery
from bot.runtime import keyed_workers
from bot.service import Service
from bot.work import outages, workers
from memory.database import Database
from memory.records.events import Asked
from memory.scope import Scope
from tests.emulators import anthropic as api
from tests.emulators.anthropic import call, say
from tests.rig import chats, mortal
from tests.rig.chats import OTHER, OWNER, USER
from tests.rig.world import WORKTOP, last_result, text_of
from tests.waiting import until

USERS = "telegram-1002"
HOURS = 3600


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(keyed_workers, "_FIRST_PAUSE", 0.02)
    monkeypatch.setattr(keyed_workers, "_USUAL_LOCK", 0.08)
    monkeypatch.setattr(keyed_workers, "_LONGEST_PAUSE", 0.1)
    monkeypatch.setattr(polling, "FIRST_PAUSE", 0.002)
    monkeypatch.setattr(polling, "LONGEST_PAUSE", 0.05)
    monkeypatch.setitem(delivery._LONGEST_PAUSE, TryLaterError, 0.05)
    monkeypatch.setattr(outages, "PAUSE", 0.02)
    monkeypatch.setattr(serving, "LISTEN_AGAIN_SECONDS", 0.05)


def echo(request):
    latest = text_of({"system": "", "messages": request["messages"][-1:]})
    own = " ".join(line for line in latest.splitlines() if not line.startswith(">"))
    return say(f"Did {[word for word in own.split() if word.startswith('job-')][-1]}.")


async def opened(world, **settings):
    """Start, and return the chats of an owner, whom alerts can now reach, and of a user."""
    world.model.script = echo
    await world.start(**settings)
    world.service.agent.model._backoff = (0.001,)
    owner, user = world.chat(), world.chat(USER)
    await owner.asks("/status", "Nothing is running")
    await user.asks("job-0", "Did job-0.")
    await world.settled()
    return owner, user


def count(chat, words):
    return sum(words in text for text in chat.texts())


def file_of(world, name=USERS):
    return world.home / "workspaces" / name / "worktop.db"


@contextmanager
def locked(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("BEGIN IMMEDIATE")
        yield


def held_until(event):
    async def script(request):
        await event.wait()
        return echo(request)

    return script


# The model


@pytest.mark.parametrize("fault", [api.overloaded, api.rate_limited, api.cut])
async def test_a_task_waits_out_a_model_outage_and_hears_what_was_said(on_telegram, fault):
    owner, user = await opened(on_telegram)
    on_telegram.model.script = lambda request: fault()

    await user.asks("job-1", "this task is waiting")
    await owner.sees("The model's server")
    await user.say("job-2 instead")
    await until(lambda: "job-2" in text_of(on_telegram.model.requests[-1]))
    on_telegram.model.script = echo

    await user.sees("Did job-2.")
    assert (count(user, "is waiting"), count(user, "Did job-1.")) == (1, 0)


async def test_an_endless_outage_ends_the_task(on_telegram, monkeypatch):
    monkeypatch.setattr(outages, "LONGEST", 0.05)
    _, user = await opened(on_telegram)
    on_telegram.model.script = lambda request: api.overloaded()

    await user.asks("job-1", "is overloaded")

    assert not on_telegram.store(USERS).tasks.open()


async def test_the_terminal_never_waits_out_an_outage(at_terminal):
    at_terminal.model.script, replies = lambda request: api.overloaded(), []
    settings = Settings.model_validate(at_terminal.settings)
    adapter = TerminalAdapter(lambda text, buttons: replies.append(text))
    service = Service(settings, startup.build_agent(settings), [adapter])
    service.agent.model._backoff = (0.001,)

    TerminalSession(service, service.workspaces.named("terminal"), Scope(), "one").say("hello")
    await asyncio.wait_for(service.settled(), 30)
    await service.close()

    assert len(replies) == 1 and "is overloaded" in replies[0]


async def test_a_bad_key_is_told_to_the_user_and_the_owner_at_once(on_telegram):
    owner, user = await opened(on_telegram)
    on_telegram.model.faults = [api.bad_key()]

    await user.asks("job-1", "ANTHROPIC_API_KEY")
    await owner.sees("ANTHROPIC_API_KEY")

    assert len(on_telegram.model.requests) == 2


# The platforms


async def test_a_429_silences_one_chat_and_its_answer_outlasts_a_restart(on_telegram):
    owner, user = await opened(on_telegram)
    tg, model, answer = on_telegram.tg, on_telegram.model, asyncio.Event()

    async def slowly(request):
        if "tool_result" not in text_of(request):
            return call("file_write", path="a", content="a")
        await answer.wait()
        return say("The final answer.")

    model.script = slowly
    tg.fail("sendMessage", 429, chat=user.chat, retry_after=150)
    await user.say("job-1")
    await until(lambda: on_telegram.service.delivery._quiet_until)
    before = dict(tg.calls)
    answer.set()
    await until(lambda: on_telegram.store(USERS).outbox.conversations_waiting())
    await owner.asks("/status", "Nothing is running")
    assert tg.calls["sendMessage"] == before["sendMessage"] + 1
    assert tg.calls["editMessageText"] == before.get("editMessageText", 0)

    await on_telegram.start()
    await user.sees("The final answer.")
    assert not count(user, "Working…")


async def test_an_answer_waits_out_a_slack_429_and_a_cut_connection(on_slack):
    _, user = await opened(on_slack)
    on_slack.slack.fail("chat.postMessage", retry_after=0)
    on_slack.slack.fail("chat.postMessage", cut=True)

    await user.asks("job-1", "Did job-1.")

    assert count(user, "Did job-1.") == 1


async def test_a_telegram_outage_loses_nothing_in_either_direction(on_telegram):
    owner, user = await opened(on_telegram)
    on_telegram.tg.cut("getUpdates", times=2)
    on_telegram.tg.fail("*", 502, times=math.inf)
    await until(lambda: on_telegram.store().outbox.conversations_waiting(), "the alert")
    await user.say("job-1")

    on_telegram.tg.heal()

    await user.sees("Did job-1.")
    await owner.sees("Telegram cannot be reached")


@pytest.mark.parametrize("fault", ["cut", "silence"])
async def test_what_was_said_while_slacks_socket_was_dead_is_fetched(on_slack, monkeypatch, fault):
    monkeypatch.setattr(connection, "PING_SECONDS", 0.1)
    _, user = await opened(on_slack)
    slack, fresh = on_slack.slack, on_slack.chat(USER)
    slack.fail("apps.connections.open", times=math.inf)
    getattr(slack, fault)()
    slack.dropping = True
    await user.say("job-1")
    await fresh.say("job-2")

    slack.dropping = False
    slack.heal()

    await user.sees("Did job-1.")
    await fresh.sees("Did job-2.")
    assert len(on_slack.model.requests) == 3


async def test_a_passing_rival_for_the_token_is_told_and_outlasted(on_telegram):
    owner, user = await opened(on_telegram)
    on_telegram.tg.fail("getUpdates", 409, times=math.inf)
    await owner.sees("Another program")

    on_telegram.tg.heal()

    await user.asks("job-1", "Did job-1.")


async def test_a_lasting_rival_ends_the_only_platform_and_so_the_service(on_telegram, monkeypatch):
    monkeypatch.setattr(polling, "YIELD_SECONDS", 0.05)
    owner, _ = await opened(on_telegram)

    on_telegram.tg.fail("getUpdates", 409, times=math.inf)

    await until(on_telegram._serving.done, "the service to give up")
    await owner.sees("Another program")


async def test_with_no_platform_left_the_program_exits_with_1(on_telegram):
    bot = mortal.launch(on_telegram)
    await on_telegram.connected()

    on_telegram.tg.revoke()

    await until(lambda: not bot.is_alive())
    assert bot.exitcode == 1 and "TELEGRAM_BOT_TOKEN" in on_telegram.log.read_text()


async def test_a_refused_telegram_token_is_told_on_slack_which_works_on(on_slack):
    tg, token = on_slack.tg, on_slack.tg.token
    await opened(on_slack, telegram_bot_token=token)

    tg.revoke()

    await until(lambda: any("TELEGRAM_BOT_TOKEN" in sent.text for sent in on_slack.slack.sent))
    await on_slack.chat(USER).asks("job-1", "Did job-1.")
    tg.token = token
    await chats.on_telegram(tg, USER).asks("job-2", "Did job-2.")


async def test_a_refused_slack_token_is_told_on_telegram_and_the_answer_waits(on_telegram):
    slack = on_telegram.slack
    tokens = {"slack_bot_token": slack.bot_token, "slack_app_token": slack.app_token}
    owner, user = await opened(on_telegram, **tokens)
    thread = chats.on_slack(slack, OWNER)
    await thread.asks("job-1", "Did job-1.")

    slack.revoked.add(slack.bot_token)
    await thread.say("job-2")

    await owner.sees("SLACK_BOT_TOKEN")
    await user.asks("job-3", "Did job-3.")
    slack.revoked.clear()
    await thread.sees("Did job-2.")


async def test_a_refused_token_ends_a_slack_whose_socket_still_answers(on_slack):
    _, user = await opened(on_slack)

    on_slack.slack.revoked.add(on_slack.slack.bot_token)
    await user.say("job-1")

    await until(on_slack._serving.done, "the service to give up")
    on_slack.slack.revoked.clear()
    await on_slack.start()
    await user.sees("Did job-1.")


async def test_an_answer_waits_for_a_user_who_blocked_the_bot(on_telegram):
    owner, user = await opened(on_telegram)
    await user.say("job-1")
    on_telegram.tg.chat(user.chat).blocked = True
    await owner.sees(f"I cannot write to {USERS}")
    await owner.asks("job-2", "Did job-2.")

    on_telegram.tg.chat(user.chat).blocked = False
    await user.asks("job-3", "Did job-3.")

    assert [text for text in user.texts() if "Did" in text] == [f"Did job-{n}." for n in "013"]


async def test_rows_of_a_platform_that_is_switched_off_wait_for_its_return(on_slack):
    tg = on_slack.tg
    await opened(on_slack, telegram_bot_token=tg.token)
    user, stranger = chats.on_telegram(tg, USER), chats.on_telegram(tg, chats.STRANGER)
    tg.fail("sendMessage", 502, times=math.inf)
    await stranger.say("hello")
    await user.say("job-1")
    await until(lambda: len(on_slack.model.requests) == 2 and not tg.pending)
    await until(lambda: on_slack.store(USERS).outbox.conversations_waiting())

    del on_slack.settings["telegram_bot_token"]
    await on_slack.start()
    await on_slack.chat(USER).asks("job-2", "Did job-2.")
    await on_slack.settled()
    tg.heal()
    await on_slack.start(telegram_bot_token=tg.token)

    await user.sees("Did job-1.")
    await stranger.sees("This Worktop is private")


# Storage


async def test_a_locked_file_holds_up_only_its_own_workspace(on_telegram):
    owner, user = await opened(on_telegram)

    with locked(file_of(on_telegram)):
        await user.say("job-1")
        await user.say("job-2")
        await owner.asks("job-3", "Did job-3.")
        await owner.sees("database is locked")
        assert on_telegram.store(USERS).db._wait <= serving.LOCK_SECONDS
        assert not count(user, "Did job-1.")

    await user.sees("Did job-2.")
    assert [text for text in user.texts() if "Did" in text] == [f"Did job-{n}." for n in "012"]


async def test_a_steps_result_outlasts_a_lock(on_telegram):
    owner, user = await opened(on_telegram)
    script = "echo x >> began; until [ -e go ]; do sleep 0.02; done; echo finished"
    on_telegram.model.script = [call("code_run", script=script, type="bash"), say("All done.")]
    await user.say("job-1")
    [mark] = await until(lambda: list(on_telegram.home.rglob("began")))

    with locked(file_of(on_telegram)):
        mark.with_name("go").touch()
        await owner.sees("database is locked")

    await user.sees("All done.")
    assert last_result(on_telegram.model.requests[-1]).startswith("finished\n")
    assert mark.read_text() == "x\n"


async def test_a_locked_installation_file_pays_for_no_reply_that_it_would_lose(on_telegram):
    owner, user = await opened(on_telegram)
    model, release = on_telegram.model, asyncio.Event()
    model.script = held_until(release)
    await user.say("job-1")
    await until(lambda: model.in_flight)

    with locked(on_telegram.home / "installation.db"):
        release.set()
        await owner.sees("database is locked")
        assert len(model.requests) == 2

    await user.sees("Did job-1.")


async def test_a_message_whose_sending_cannot_be_recorded_is_not_sent_again(on_telegram):
    owner, user = await opened(on_telegram)
    on_telegram.tg.fail("sendMessage", 502, chat=user.chat, times=math.inf)
    sent = on_telegram.tg.calls["sendMessage"]
    await user.say("/status")
    await until(lambda: on_telegram.tg.calls["sendMessage"] > sent)

    with locked(file_of(on_telegram)):
        on_telegram.tg.heal()
        await owner.sees("database is locked")

    await on_telegram.settled()
    assert count(user, "Nothing is running") == 1


def make_newer(path):
    db = Database(path)
    db.execute("UPDATE _sqlite_migrations SET name = name || '-of-tomorrow'")
    db.close()


@pytest.mark.parametrize(
    ("harm", "told"),
    [(lambda path: path.write_bytes(b"junk" * 9000), "not a database"), (make_newer, "newer")],
)
async def test_a_bad_file_deafens_nobody_else_and_its_messages_are_kept(on_telegram, harm, told):
    owner, user = await opened(on_telegram)
    await on_telegram.stop()
    sound = (path := file_of(on_telegram)).read_bytes()
    harm(path)
    harmed = path.read_bytes()

    await on_telegram.start()
    await owner.sees(told)
    await user.asks("job-1", "Your messages are kept")
    await user.say("job-2")
    await owner.asks("job-3", "Did job-3.")
    await on_telegram.start()
    assert path.read_bytes() == harmed and not on_telegram.tg.pending

    path.write_bytes(sound)
    await user.sees("Did job-2.")
    assert [text for text in user.texts() if "Did" in text] == [f"Did job-{n}." for n in "012"]


async def test_an_alert_that_cannot_be_stored_is_sent_all_the_same(on_telegram):
    owner, _ = await opened(on_telegram)
    db = on_telegram.store().db
    db.execute(f"PRAGMA max_page_count = {db.value('PRAGMA page_count')}")
    while True:  # Use up the room that is left inside the queue's pages.
        try:
            db.insert("outbox", conversation="", created=0, sent=" " * 40)
        except sqlite3.OperationalError:
            break

    await owner.say("job-1 " + "and more " * 440)
    await owner.sees("database or disk is full")

    db.execute("PRAGMA max_page_count = 1000000")
    await owner.sees("Did job-1.")


async def test_a_full_disk_is_told_and_loses_nothing(on_telegram):
    world, chat = on_telegram, on_telegram.chat()
    world.home.mkdir()
    mounting = 'mount -t tmpfs -o size=8m tmpfs "$WORKTOP_HOME" && exec "$@"'
    inside, env = ["unshare", "-Urm", "sh", "-c", mounting, "sh"], world.environment()
    if subprocess.run(["env", *inside, "true"], env=env, check=False).returncode:
        pytest.skip("this machine does not let a test mount a small file system")
    world.model.script = echo
    world.process = await asyncio.create_subprocess_exec(
        *inside, WORKTOP, "run", env=env, cwd=world.folder
    )
    await chat.asks("job-0", "Did job-0.")

    ballast = Path(f"/proc/{world.process.pid}/root{world.home}/ballast")
    with pytest.raises(OSError, match="No space left"):
        ballast.write_bytes(bytes(9 << 20))
    await chat.say("job-1")
    await chat.sees("free space")
    assert world.tg.pending

    ballast.unlink()
    await chat.sees("Did job-1.")
    assert count(chat, "Did job-0.") == count(chat, "Did job-1.") == 1


# Backlogs and floods


async def test_requests_sent_while_the_bot_was_down_are_done_in_order(either):
    _, user = await opened(either)
    await either.stop()
    either.slack.dropping = True
    await user.say("job-1")
    await user.say("job-2")

    either.slack.dropping = False
    await either.start()

    await user.sees("Did job-2.")
    assert [text for text in user.texts() if "Did" in text] == [f"Did job-{n}." for n in "012"]


async def test_very_old_requests_are_confirmed_first_with_no_model_call(on_telegram):
    on_telegram.model.script, chat = echo, on_telegram.chat()
    for text, hours in (("job-1", 20), ("job-2", 9), ("job-3", 7)):
        on_telegram.tg.say(text, date=int(time.time() - hours * HOURS - 60))
    await on_telegram.start()
    first = await chat.sees("“job-1” 20 hours ago")
    second = await chat.sees("“job-2” 9 hours ago")
    await chat.sees("“job-3” 7 hours ago")
    await on_telegram.settled()
    assert not on_telegram.model.requests

    await on_telegram.start()
    await chat.asks("job-4", "Did job-4.")
    await chat.press(first, "Skip it")
    await chat.press(second, "Go ahead")
    await chat.sees("Did job-2.")
    await chat.asks("yes", "Did job-3.")

    assert "job-1" not in text_of(on_telegram.model.requests[-1])
    assert len(on_telegram.model.requests) == 3 and not on_telegram.store().tasks.open()


@pytest.mark.parametrize("age", [5 * HOURS, 400 * 24 * HOURS])
async def test_a_recent_request_or_one_with_an_impossible_date_is_just_done(on_telegram, age):
    on_telegram.model.script = echo
    on_telegram.tg.say("job-1", date=int(time.time() - age))

    await (await on_telegram.start()).chat().sees("Did job-1.")


async def test_a_flood_gets_one_refusal_and_little_of_it_is_stored(on_telegram):
    owner, user = await opened(on_telegram)
    on_telegram.model.script = held_until(release := asyncio.Event())
    for number in range(2000):
        await user.say(f"job-{number}")

    await owner.asks("/status", "Nothing is running")
    await user.asks("/stop", "Stopped")

    stored = on_telegram.store(USERS).db.value("SELECT count(*) FROM inbox")
    assert MOST_WAITING < stored < reception.MOST_HELD + 10
    assert count(user, "Too many of your messages") == 1
    release.set()
    await user.asks("job-again", "Did job-again.")


async def test_one_persons_tasks_run_a_few_at_a_time_beside_other_peoples(on_slack, monkeypatch):
    monkeypatch.setattr(workers, "MOST_RUNNING", 2)
    await opened(on_slack)
    model, threads = on_slack.model, [on_slack.chat(USER) for _ in range(4)]
    model.script = held_until(release := asyncio.Event())
    for number, thread in enumerate(threads):
        await thread.say(f"job-{number}")
        await (until(lambda n=number: model.in_flight > n) if number < 2 else thread.sees("Queued"))
    await threads[2].asks("/stop", "Stopped")

    await on_slack.chat(OTHER).say("job-other")
    await until(lambda: "job-other" in text_of(model.requests[-1]))
    assert model.in_flight == 3

    release.set()
    await threads[3].sees("Did job-3.")
    assert not count(threads[2], "Did job-2.")


async def test_a_message_costs_the_same_however_much_else_is_open(on_slack):
    await opened(on_slack)
    store = on_slack.store()

    async def instructions(job):
        ticks = []
        store.db._connect().conn.set_progress_handler(lambda: ticks.append(1), 10)
        await on_slack.chat(USER, shared=True).asks(job, f"Did {job}.")
        await on_slack.settled()
        return len(ticks)

    alone = await instructions("job-1")
    with store.db.transaction():
        for number in range(1000):
            task = store.tasks.add(store.sessions.open(f"C0X/{number}", Scope(), "a").id, "a")
            store.tasks.update(task.id, status="parked")
            store.questions.add(task.id, Asked("question", "Which?"))

    assert await instructions("job-2") < 1.5 * alone
