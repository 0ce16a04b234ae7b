"""Jobs as a team lives with them: names, dates, silence, mentions and changes."""

import json
import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from core.money import dollars
from tests.emulators.anthropic import call, say
from tests.journeys.unattended.test_jobs import bash, lesson, make, next_run
from tests.rig.chats import OTHER, USER


async def teach(world, chat, script):
    """Have this script learned as the SOP sales-total."""
    run = call("code_run", script=script, args=["x"])
    world.model.script = [run, call("start_long_term_update"), say("Done.")]
    world.model.learning = [lesson(1)]
    await chat.asks("Total the sales", "Learned the SOP")


async def test_a_reminder_mentions_its_requester_and_nobody_whom_its_text_names(either):
    chat = (await either.start()).chat(USER, shared=True)
    text = "Tea <@U0ANN> @channel @annika [Ann](tg://user?id=1001)"
    await make(either, chat, f"agent schedule --in 1h --say '{text}'", confirm=False)

    await next_run(either, either.store("telegram--100" if either.platform == "telegram" else None))

    requester = "<@U0BOB>" if either.platform == "slack" else "tg://user?id=1002"
    assert set((await chat.sees("⏰ Tea")).pings) == {requester}


@pytest.mark.parametrize("answer", [[], say("NO_REPORT")])
async def test_a_task_with_nothing_to_report_is_silent_in_one_call(on_telegram, answer):
    model, chat = on_telegram.model, (await on_telegram.start()).chat()
    await make(on_telegram, chat, "agent schedule --every 1h --task 'Any outages?'")
    model.script, calls, sent = [answer], len(model.requests), len(chat.sent())

    await next_run(on_telegram)

    assert (len(model.requests), len(chat.sent())) == (calls + 1, sent)
    listed = await chat.asks("/jobs", "Last: nothing to report")
    assert "any-outages" in listed.text and re.search(r"\$.*in 1 model call", listed.text)


async def test_silence_after_a_failed_step_is_not_taken_for_no_news(on_telegram):
    model, chat = on_telegram.model, (await on_telegram.start()).chat()
    await make(on_telegram, chat, "agent schedule --every 1h --task 'Any outages?'")
    model.script = [bash("exit 3"), [], say("I could not check.")]

    await next_run(on_telegram)

    await chat.sees("I could not check.")


async def test_dates_follow_the_due_time_and_an_older_job_keeps_its_braces(on_telegram):
    chat = (await on_telegram.start(timezone="Pacific/Auckland")).chat()
    await teach(on_telegram, chat, "import sys; print('Got', *sys.argv[1:])")
    await make(on_telegram, chat, "agent schedule --cron '50 23 * * *' --sop sales-total {date-1}")
    jobs = on_telegram.store().jobs
    [job] = jobs.all()
    day = datetime.fromtimestamp(job.due, ZoneInfo("Pacific/Auckland")).date()

    await next_run(on_telegram, late=1200)
    await chat.sees(f"Got {day - timedelta(days=1)}")

    stored = {name: value for name, value in vars(job.work).items() if name != "dated"}
    jobs.update(job.id, work=json.dumps(stored), name="")
    await next_run(on_telegram)
    assert (await chat.sees("Got {date-1}")).text.startswith("⏰ Job 1\n")


async def test_a_jobs_time_changes_in_place_by_command_or_on_a_yes(on_telegram):
    chat = (await on_telegram.start(timezone="Europe/Oslo")).chat()
    await make(on_telegram, chat, "agent schedule --cron '0 9 * * 1-5' --name 'Stand up' --say Go")
    taken = await make(
        on_telegram, chat, "agent schedule --in 1h --name stand-up --say x", confirm=False
    )
    assert "has a job named stand-up" in taken

    await chat.asks("/jobs time stand-up 10:15", "At 10:15 on Monday through Friday")
    await chat.asks("/jobs time stand-up noonish", "Give a time of day")
    await make(on_telegram, chat, "agent schedule --change stand-up --every 3h", confirm=False)
    first = await chat.sees("Shall I change it")
    await make(on_telegram, chat, "agent schedule --change 1 --every 2h", confirm=False)
    await chat.press(first, "Confirm")
    await chat.sees("no longer waits")
    assert on_telegram.store().jobs.get(1).timing.cron == "15 10 * * 1-5"

    await chat.asks("yes", "Changed. Job 1 · stand-up: say “Go”. Every 2h")
    await next_run(on_telegram)
    await chat.sees("⏰ Go")
    await chat.asks("/jobs delete Stand up", "Deleted job 1")


async def test_in_slack_a_dm_lists_all_of_ones_own_jobs_and_on_telegram_none(either):
    group = (await either.start()).chat(USER, shared=True)
    await make(either, group, "agent schedule --every 1d --say standup")

    await either.chat(OTHER).asks("/jobs", "There are no jobs here")
    if either.platform == "telegram":
        await either.chat(USER).asks("/jobs", "There are no jobs here")
    else:
        await either.chat(USER).asks("/jobs", "Reports to the top of #general")
        await either.chat(USER).asks("/jobs pause standup", "(paused)")


async def test_listing_jobs_reads_none_of_their_runs(on_telegram):
    chat = (await on_telegram.start()).chat()
    await make(on_telegram, chat, "agent schedule --every 1h --task News")
    on_telegram.model.script = [say("None."), say("Some.")]
    for _ in range(2):
        await next_run(on_telegram)
    store = on_telegram.store()
    spent = store.db.value("SELECT total(cost) FROM calls JOIN tasks ON task = tasks.id AND job")
    store.db.execute("DELETE FROM calls")

    await chat.asks("/jobs", f"Cost so far: {dollars(spent)}, in 2 model calls")


async def test_a_task_that_only_replays_a_script_can_drop_the_model(on_telegram):
    model, chat = on_telegram.model, (await on_telegram.start()).chat()
    await teach(on_telegram, chat, "print('Total 42')")
    await make(on_telegram, chat, "agent schedule --every 1h --task 'Total the sales'")
    replay = call("code_run", sop="sales-total", answer=True)
    model.script = [call("code_run", sop="sales-total"), say("With a remark."), replay, replay]
    await next_run(on_telegram)
    await chat.asks("/jobs update 1", "no newer working script")

    await next_run(on_telegram)
    await next_run(on_telegram)
    [offer] = [sent for sent in chat.sent() if "needed the model only" in sent.text]
    await chat.press(offer, "Run it with no model")
    await chat.sees("now runs version 1")
    calls = len(model.requests)
    await next_run(on_telegram)
    assert len(model.requests) == calls and sum("Total 42" in t for t in chat.texts()) == 3


async def test_a_dated_job_is_updated_from_a_dm_to_its_own_scopes_version(on_slack):
    world = await on_slack.start()
    channel, direct = world.chat(shared=True), world.chat()

    async def teach_in(chat, word):
        sop = {"name": "day", "description": "Name a day", "body": "Run it.", "steps": [1]}
        sop |= {"script_step": 1, "usage": "DAY(YYYY-MM-DD)"}
        run = call("code_run", script=f"import sys; print('{word}', sys.argv[1])", args=["x"])
        world.model.script = [run, call("start_long_term_update"), say("Done.")]
        world.model.learning = [call("commit_memory", outcome="done", facts=[], sops=[sop])]
        await chat.asks("Name the day", "Learned the SOP")

    await teach_in(channel, "First")
    await make(world, channel, "agent schedule --every 1d --sop day {date}")
    await teach_in(channel, "Second")
    await teach_in(world.chat(), "Private")
    await direct.asks("!jobs update 1", "now runs version 2")
    await next_run(world)
    assert any("Job 1" in sent.shown and "Second 2" in sent.shown for sent in world.slack.sent)


async def test_a_job_that_the_agent_deletes_leaves_no_run_waiting(on_slack):
    world = await on_slack.start()
    await make(world, world.chat(shared=True), "agent schedule --every 1d --task Report")
    world.model.script = [call("ask_user", question="Which report?")]
    await next_run(world)
    assert world.store().tasks.open_of_job(1)
    await make(world, world.chat(shared=True), "agent schedule --delete 1", confirm=False)
    assert not world.store().jobs.all() and not world.store().questions.open()
