"""People forget facts and restore tasks, and nobody else loses anything or waits."""

import asyncio

import pytest

from bench.stalls.memory import FACT, HOLDER, add_facts, fill
from memory.forgetting import erasing, sweeping
from memory.scope import Scope
from tests.core.learning.teaching import command, do, fact, lesson, press, read, remember, tell
from tests.emulators.anthropic import call, say
from tests.rig.chats import OTHER, OWNER, USER
from tests.rig.world import extends, text_of
from tests.waiting import until


@pytest.fixture
async def world(on_slack):
    return await on_slack.start()


@pytest.mark.parametrize("text", ["test", FACT])
async def test_forgetting_a_typed_fact_leaves_anothers_dm_as_it_was(world, text):
    dm, careless = world.chat(OTHER), world.chat(USER, shared=True)
    before = await do(world, dm, "Is the latest test at 10:179?", answer="Test 179 is.")
    await command(world, careless, f"/memory add {text}")
    assert "Forgot" in await command(world, careless, f"/memory forget {text}")
    after = await do(world, dm, "Again", read("memory/history", keyword="test"))
    assert extends(after.requests[0], before.requests[-1]) and "Test 179 is." in after.result


async def test_a_fact_leaves_a_dm_that_read_it_and_the_conversation_stays(world):
    dm, channel = world.chat(OTHER), world.chat(USER, shared=True)
    await command(world, channel, f"/memory add {FACT}")
    await do(world, dm, "Where do I go?", read("memory/facts"), answer=f"{FACT}. Press 179.")
    await command(world, channel, "/memory forget #1")
    seen = (await do(world, dm, "Thanks")).first
    assert (
        "Where do I go?" in seen
        and "[forgotten]. Press 179." in seen
        and FACT not in seen
        and FACT not in seen
    )


async def test_a_fact_leaves_the_notes_and_questions_that_repeated_it(world):
    teacher, chat = world.chat(USER, shared=True), world.chat(OTHER, shared=True)
    await command(world, teacher, "/memory add The vault's code is QX7391")
    write = call("file_write", path="a", content="", note="Jotting QX7391")
    await do(
        world, chat, "Open it", read("memory/facts"), write, call("ask_user", question="QX7391?")
    )
    await command(world, teacher, "/memory forget #1")

    assert "Asked: [forgotten]?" in (await do(world, chat, "Go", remember())).digest
    reads = (
        read("memory/history", keyword="jotting"),
        *(read(f"memory/history/1/{n}") for n in "23"),
    )
    seen = text_of((await do(world, world.chat(OWNER), "Well?", *reads)).requests[-1])
    assert '"note":"Jotting [forgotten]"' in seen and "QX7391" not in seen


@pytest.mark.parametrize("how", ["button", "typed"])
async def test_more_than_one_task_goes_only_on_the_askers_consent(either, how):
    world = await either.start()
    chat = world.chat(USER, shared=True)
    for _ in range(2):
        await tell(world, chat, FACT)
    assert "hides the 2 tasks" in await command(world, chat, "/memory forget #1")
    await press(world, chat, "hides the 2", "Forget, and hide 2 tasks", who=OWNER)
    assert "for the person who asked" in chat.texts()[-1]
    assert "hides the 2 tasks" in await command(world, chat, "/memory forget 1 confirm 1")
    assert "None of your tasks" in await command(world, chat, "/memory hidden")

    if how == "button":
        await press(world, chat, "hides the 2", "Forget, and hide 2 tasks")
    else:
        await command(world, chat, "/memory forget 1 confirm 2")
    assert "2 hidden tasks" in await command(world, chat, "/memory hidden")
    assert FACT not in text_of((await do(world, chat, "Hi", read("memory/history"))).requests[-1])

    assert "no hidden task 1" in await command(world, chat, "/memory restore 1", who=OWNER)
    assert "Restored 1 task" in await command(world, chat, "/memory restore 1")
    done = await do(world, chat, "Hi", read("memory/history", keyword="standup"))
    assert FACT in done.first and "memory/history/1)" in done.result
    assert "memory/history/2)" not in done.result
    assert "no facts" in await command(world, chat, "/memory")


async def test_a_learning_call_under_way_does_not_bring_the_fact_back(world):
    chat, thought = world.chat(USER, shared=True), asyncio.Event()
    await command(world, chat, f"/memory add {FACT}")

    async def learning(request):
        await thought.wait()
        return lesson(fact(FACT))

    world.model.script, world.model.learning = [remember(), say("Noted.")], learning
    await chat.say(FACT)
    await until(lambda: world.model.learning_requests)
    await chat.asks("/memory forget #1", "Forgot")
    thought.set()
    await world.settled()
    assert world.store().facts.list(Scope()) == []


async def test_what_the_release_hid_by_mistake_can_be_restored(either, open_released):
    world, chats = either, await open_released(either)
    await world.start()
    await world.settled()
    chat, search = chats["hidden by mistake"], read("memory/history", keyword="latest invoice")
    if world.platform == "slack":
        channel = world.chat(USER, shared=True)
        assert "None of your tasks" in await command(world, channel, "/memory hidden")
        assert "no hidden task 1" in await command(world, channel, "/memory restore 1")
    assert "Which is the latest invoice?" in await command(world, chat, "/memory hidden")

    await command(world, chat, "/memory restore 1")
    seen = text_of((await do(world, chat, "Well?", search, read("memory/history"))).requests[-1])
    assert "It is the one for Bergen." in seen and "QX7391" not in seen
    assert "(memory/history/1): Which is the latest invoice?" in seen

    assert "no hidden tasks" in await command(world, chats["erased"], "/memory restore all")
    await command(world, chat, "/memory restore all")
    assert "None of your tasks" in await command(world, chat, "/memory hidden")
    assert "QX7391" not in (await do(world, chat, "Well?", read("memory/facts"))).result


async def test_the_command_line_restores_too(on_slack, open_released):
    await open_released(on_slack)
    where = "--workspace", "slack-T0HOME", "--scope", "D0BOB"
    assert "latest invoice" in (await on_slack.cli("memory", "hidden", *where))[1]
    assert "Restored 2 tasks" in (await on_slack.cli("memory", "restore", "all", *where))[1]
    assert "Bergen" in (await on_slack.cli("memory", "search", "Bergen", *where))[1]


@pytest.mark.parametrize("length", [1400, 4000, 40_000])
async def test_a_fact_of_slashes_is_forgotten_like_any_other(world, length):
    chat, text = world.chat(shared=True), "/" * length
    await do(world, chat, "Draw a line", answer=text[:3000])
    add_facts(world.store(), text, task=1)
    assert "Forgot" in await command(world, chat, "/memory forget #1")


@pytest.mark.parametrize("words", ["forget #1", f"erase {HOLDER} confirm"])
async def test_others_are_answered_while_a_long_change_goes_on(world, monkeypatch, words):
    store = world.store()
    fill(store, 600, 5, in_session=600)
    add_facts(store, FACT, task=2)
    monkeypatch.setattr("memory.database.batches.SECONDS", 0)  # One task a batch.

    await world.chat(OWNER).say(f"/memory {words}")
    await until(lambda: sweeping.unfinished(store))
    await world.chat(OTHER).asks("/help", "memory")
    world.model.script = [read("memory/history/591"), read("memory/history"), say("Nothing.")]
    await world.chat(OTHER, shared=True).asks("Where is it?", "Nothing.")
    assert store.sweeps.count() and FACT not in text_of(world.model.requests[-1])

    monkeypatch.setattr("memory.database.batches.SECONDS", 0.02)
    await world.settled()
    assert not sweeping.unfinished(store)


async def test_a_restart_finishes_an_erasure(world):
    store = world.store()
    fill(store, 50, 5, in_session=10)
    erasing.begin_erase(store, HOLDER)
    await world.start()
    await until(lambda: not sweeping.unfinished(world.store()))
    assert FACT.encode() not in b"".join(f.read_bytes() for f in store.db.path.parent.glob("*.db*"))


async def test_one_person_cannot_pile_up_changes(world, monkeypatch):
    store, chat = world.store(), world.chat(OWNER)
    fill(store, 600, 5, in_session=600)
    add_facts(store, "One", "Two")
    monkeypatch.setattr("memory.database.batches.SECONDS", 0)
    monkeypatch.setattr("bot.commands.sweeps.MOST_PENDING", 1)
    await chat.asks("/memory forget #1", "Forgot")
    await chat.asks("/memory forget #2", "still working through your earlier changes")
    assert [each.text for each in store.facts.list(Scope())] == ["Two"]
