"""The Home tab, and what /usage tells to whom. The model is scripted."""

import time

import pytest

from bot.messages import Address
from memory.codec import encode
from memory.knowledge.sops.procedure import Author, Procedure, SavedScript
from memory.records.events import Usage
from memory.records.jobs import Timing, Work
from memory.scope import Scope
from tests.emulators.anthropic import call
from tests.emulators.slack import ANN, BOB, PRIVATE, PUBLIC, dm_of
from tests.rig.chats import OTHER, SLACK_IDS, STRANGER, USER
from tests.waiting import until


def add_task(store, user, chat, **more):
    address, who = Address("slack", "T0HOME", chat, ""), f"slack:{user}"
    scope = Scope() if chat == PUBLIC else Scope(chat)
    session = store.sessions.open(f"{chat}/1", scope, who)
    return store.tasks.add(session.id, who, user[2:].title(), address=encode(address), **more)


def add_job(store, user, chat, name):
    maker = add_task(store, user, chat)
    store.tasks.update(maker.id, status="stopped")
    timing = Timing(time.time() + 3600, every=86400, zone="UTC")
    return store.jobs.add(maker.id, "slack", timing, Work("say", name), "active", name=name)


def add_sop(store, user, scope, name, **how):
    script = SavedScript("echo Total 42", "bash")
    procedure = Procedure(description="<!channel> & co", body="Run it.", script=script)
    return store.sops.save(scope, Author(f"slack:{user}"), name, procedure, **how).entry


async def home(slack, user):
    slack.homes.pop(user, None)
    await slack.open_home(user)
    return await until(lambda: slack.home_text(user))


async def test_each_person_sees_only_their_own_page(on_slack):
    world, slack = await on_slack.start(), on_slack.slack
    store = world.store()
    add_job(store, BOB, PUBLIC, "standup")
    add_job(store, ANN, dm_of(ANN), "dentist")
    add_sop(store, ANN, Scope(), "totals")
    add_sop(store, ANN, Scope(), "scraped", on_trial=True)
    add_sop(store, ANN, Scope(dm_of(ANN)), "diary")
    add_sop(store, BOB, Scope(PRIVATE), "salaries")
    world.model.script = [call("ask_user", question=text) for text in ("Which year?", "Fire whom?")]
    await world.chat(USER, shared=True).asks("Sum it", "Which year?")
    await world.chat(USER, channel=PRIVATE).asks("Plan it", "Fire whom?")

    words = ["standup", "dentist", "totals", "scraped", "diary", "salaries", "Which year", "Fire"]
    for user, expected in {
        BOB: {"standup", "totals", "Which year"},
        ANN: {"dentist", "totals", "scraped", "diary"},
        SLACK_IDS[OTHER]: {"totals"},
        SLACK_IDS[STRANGER]: set(),
    }.items():
        page = await home(slack, user)
        assert {word for word in words if word in page} == expected
        assert "<!channel>" not in page
    assert "is private" in page and "2 questions" in slack.home_text(BOB)
    assert not slack.refused


async def test_its_buttons_are_commands_in_the_direct_chat(on_slack):
    world, slack = await on_slack.start(), on_slack.slack
    store = world.store()
    job = add_job(store, BOB, PUBLIC, "standup")
    sop = add_sop(store, BOB, Scope(dm_of(BOB)), "totals", on_trial=True)
    await home(slack, BOB)

    await slack.press_home(f"/jobs pause {job.id}", user=BOB)
    await until(lambda: "(paused)" in slack.home_text(BOB))
    await slack.press_home(f"/sops keep #{sop.id}", user=BOB)
    await until(lambda: "on trial" not in slack.home_text(BOB))
    await slack.press_home(f"/sops run #{sop.id}", user=BOB)
    await until(lambda: any("Total 42" in sent.text for sent in slack.sent))
    await world.settled()
    assert {sent.channel for sent in slack.sent} == {dm_of(BOB)} and not world.model.requests
    assert store.tasks.visible(2, [dm_of(BOB)]).replay and not slack.refused

    await world.start(users=f"slack:{SLACK_IDS[OTHER]}")
    await slack.press_home(f"/jobs resume {job.id}", user=BOB)
    await until(lambda: "is private" in slack.home_text(BOB))
    assert world.store().jobs.get(job.id).state == "paused"


async def test_a_full_page_fits_and_an_app_without_the_tab_works_on(on_slack):
    world, slack = await on_slack.start(), on_slack.slack
    for number in range(60):
        add_job(world.store(), BOB, dm_of(BOB), f"{'<&>' * 100}{number}")
        add_sop(world.store(), BOB, Scope(), f"sop-{number}")
    page = await home(slack, BOB)
    assert "!jobs lists all 60." in page and "!sops lists all 60." in page

    slack.home_tab = False
    await slack.open_home(BOB, tab="messages")
    await slack.open_home(BOB)
    await until(lambda: slack.refused)
    await world.chat(USER).asks("/status", "Nothing is running")
    assert slack.refused == [("views.publish", "not_enabled")]


@pytest.fixture
async def spent(on_slack):
    world = await on_slack.start()
    store = world.store()
    world.slack.channels[PRIVATE].members = {BOB}
    digest, secret = add_job(store, BOB, PUBLIC, "digest"), add_job(store, BOB, PRIVATE, "layoffs")
    for user, chat, job, cost in (
        (ANN, PUBLIC, None, 1),
        (BOB, PUBLIC, digest.id, 2),
        (BOB, PUBLIC, digest.id, 0),
        (BOB, PRIVATE, secret.id, 4),
        (BOB, dm_of(BOB), None, 8),
    ):
        task = add_task(store, user, chat, job=job)
        if cost:
            store.calls.add(task.id, task.requester, "work", "model", Usage(10, 1), cost, cost)
        store.tasks.update(task.id, status="done")
    return world


async def test_an_owner_sees_the_whole_split_but_no_private_chat(spent):
    text = (await spent.chat().asks("/usage", "1 of 5 finished runs needed no model")).text
    assert "- Bob: $14.00, 4 runs (1 with no model)\n- Ann: $1.00, 1 run" in text
    assert "- \\#general: $3.00, 3 runs (1 with no model)\n- Others: $12.00, 2 runs" in text
    assert "digest: $2.00, 2 runs (1 with no model)\n- Others: $4.00, 1 run" in text
    assert "leads" not in text and "layoffs" not in text

    text = (await spent.chat(shared=True).asks("/usage", "By person, in this chat")).text
    assert "- Bob: $2.00" in text and "$14.00" not in text


async def test_a_user_sees_their_own_and_a_private_channel_only_in_private(spent):
    text = (await spent.chat(USER).asks("/usage", "1 of 4 finished runs")).text
    assert all(words in text for words in ("This chat: $8.00", "leads: $4.00", "layoffs: $4.00"))
    assert "By person" not in text and "general: $2.00" in text

    text = (await spent.chat(USER, shared=True).asks("/usage", "By chat")).text
    assert "Others: $12.00" in text and "leads" not in text and "layoffs" not in text
    assert "By chat" not in (await spent.chat(OTHER).asks("/usage", "Your usage")).text
