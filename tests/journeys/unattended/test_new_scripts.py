"""One request makes a job that needs no model, from a script that its task has just run."""

import json
import re
from pathlib import Path

from bot.adapters.watching import ChatEvent
from bot.features import jobs
from bot.features.jobs.triggers import payloads
from bot.messages import Address, Person
from tests.emulators.anthropic import call, say
from tests.journeys.unattended.test_jobs import bash, next_run, reports
from tests.rig.chats import USER
from tests.rig.triggers import address, listening, post
from tests.rig.world import results_of, text_of

SAMPLE = call("file_write", path="event.json", content='{"body": {"app": "a", "ok": false}}')
DEPLOYS = """import json
body = json.load(open('event.json'))['body']
if not body['ok']:
    print('Failed, tell', json.load(open('owners.json'))[body['app']])"""
DAILY = "agent schedule --every 1d --sop total --step last"


async def ask(world, chat, *calls, words="set it up"):
    """What each call gave."""
    world.model.script = [*calls, say(f"Set up {len(world.model.requests)}.")]
    await chat.asks(words, f"Set up {len(world.model.requests)}.")
    await world.settled()
    return [str(result["content"]) for result in results_of(world.model.requests[-1])]


async def test_a_webhook_runs_the_script_that_was_tried_on_a_sample(on_slack):
    world = await on_slack.start(**listening())
    chat, store = world.chat(shared=True), world.store()
    again = {"name": "failures", "description": "Report", "body": "Run it.", "steps": [4]}
    sops = [again | {"script_step": 4}, again | {"name": "deploys"}]
    world.model.learning = [call("commit_memory", outcome="done", facts=[], sops=sops)]
    await ask(
        world,
        chat,
        bash("agent chat read here"),
        call("file_write", path="owners.json", content='{"a": "Ann", "b": "Bob"}'),
        SAMPLE,
        call("code_run", script=DEPLOYS),
        bash("agent on webhook --sop deploys --step 4"),
    )
    scope = store.sessions.get(1).scope
    notice = await chat.sees("Learned the SOP deploys with a script (it keeps owners.json)")
    proposal = await chat.sees("Shall I start it?")
    assert "until you confirm its job" in notice.text and not world.model.learning
    for words in (DEPLOYS, "Failed, tell Ann", "outside material", "also counts as Keep"):
        assert words in proposal.shown
    await world.chat(USER, shared=True).asks("!jobs confirm 1", "Only the person who made")
    assert not store.sops.list(scope, "")

    await chat.press(proposal, "Confirm")
    url, calls = await address(world), len(world.model.requests)
    for body in ({"app": "a", "ok": True}, {"app": "b", "ok": False}):
        assert await post(url, json=body) == 202
    await world.settled()
    [report] = [sent for sent in world.slack.sent if "Job 1 · deploys · for" in sent.shown]
    assert "Failed, tell Bob" in report.shown and len(world.model.requests) == calls
    [sop] = store.sops.list(scope, "")
    assert (sop.name, sop.version) == ("deploys", 1)


async def test_a_schedule_outlives_a_correction_and_replaces_no_sop(on_telegram):
    world, chat = await on_telegram.start(), on_telegram.chat()
    mended = call("code_run", type="bash", script="memory/history/1/1", edits=["ehco", "echo"])
    await ask(world, chat, bash("ehco Total 1"), mended, bash(DAILY))
    assert "outside material" not in (await chat.sees("Shall I start it?")).text
    await chat.asks("yes", "Job 1 · total: run total")
    world.model.learning = [call("commit_memory", outcome="done", facts=[], sops=[])]
    await ask(world, chat, words="No, that is wrong. It should be in the evening.")
    assert "The task before this one" in text_of(world.model.learning_requests[-1])
    calls = len(world.model.requests)
    await next_run(world)
    assert reports(chat, "Total 1") and len(world.model.requests) == calls

    await ask(world, chat, bash("echo Total 2"), bash(DAILY))
    await chat.press(await chat.sees("Learned the SOP total-2"), "Undo")
    await chat.sees("Undone")
    await chat.asks("/jobs confirm 2", "The script of job 2 is gone")


async def test_a_script_that_the_gate_refuses_makes_no_job_and_no_sop(on_telegram):
    world, chat = await on_telegram.start(**listening()), on_telegram.chat()
    tries = {
        "--sop x --step last": "Step 4 is not a script that ran with success",
        "--sop x --step 1": "path into this session",
        "--sop x --step 2": "overwrite each real event",
        "--sop x --step 3": "Usage: --sop x ARG1",
        "--sop x --step 5": "It has run:",
        "--task x --step 3": "--step goes with --sop",
        "--sop x": "add --step last",
    }
    *_, printed = await ask(
        world,
        chat,
        bash("ls ~/work/1"),
        bash("echo {} > event.json"),
        call("code_run", type="bash", script='echo "$1"', args=["May"]),
        bash("exit 3"),
        bash("".join(f"agent on webhook {words}; " for words in tries) + "true"),
    )
    assert re.search(".*".join(map(re.escape, tries.values())), printed, re.S), printed
    assert not world.store().jobs.all() and not world.store().db.rows("SELECT * FROM sops")


async def test_a_script_is_shown_whole_and_described_and_goes_with_its_cancelled_job(on_telegram):
    world, chat = await on_telegram.start(), on_telegram.chat()
    await ask(world, chat, bash("agent chat read here"))
    trial = {"script": "import sums", "args": ["pay of Ann.csv", "--month", "2027-03", "Ann"]}
    await ask(
        world,
        chat,
        call("file_write", path="sums.py", content="print(40 + 2)"),
        call("code_run", **trial, note="Adds up a month's invoices"),
        bash(f"{DAILY}; {DAILY}"),
    )
    proposal, store = await chat.sees("Shall I start it?"), world.store()
    for words in ("Adds up a month's invoices.", "print(40 + 2)", "outside material"):
        assert words in proposal.text
    seen_by = store.sessions.get(1).scope, store.tasks.get(1).requester
    [sop] = store.sops.search(*seen_by, "invoices")
    assert sop.usage == "FILE.csv --month YYYY-MM ARG4"

    await chat.asks("/jobs delete 1", "Deleted job 1")
    assert store.sops.list(*seen_by)
    await chat.asks("/jobs delete 2", "Deleted job 2")
    assert not store.sops.list(*seen_by)


async def test_a_helper_that_a_script_changed_after_the_trial_is_refused(on_telegram):
    world, chat = await on_telegram.start(), on_telegram.chat()
    *_, printed = await ask(
        world,
        chat,
        call("file_write", path="sums.py", content="print(42)"),
        call("code_run", script="import sums"),
        bash(f"echo 'print(43)' > sums.py; {DAILY}"),
    )
    assert "sums.py was changed after" in printed and not world.store().jobs.all()


async def test_a_subagent_makes_no_job_of_its_parents_script(on_telegram):
    world, chat = await on_telegram.start(), on_telegram.chat()
    subagent = bash("echo Total 1"), bash(DAILY), say("I could not.")
    await ask(world, chat, bash("echo Unrelated"), bash("agent spawn Schedule it"), *subagent)

    assert "A subagent saves no script" in text_of(world.model.requests[-2])
    assert not world.store().jobs.all()


def test_the_guides_samples_have_the_shape_of_real_events():
    def shape(value):
        return {k: shape(v) for k, v in value.items()} if isinstance(value, dict) else type(value)

    guide = Path(jobs.__file__).with_name("guides").joinpath("on.md").read_text()
    message = "message", Address("slack", "T", "C"), "1", Person("slack:U", "Ann"), 0
    headers = {"Content-Type": "application/json"}
    real = [
        payloads.of_chat(ChatEvent(*message), "#alerts"),
        payloads.of_chat(ChatEvent(*message, emoji="ticket", link="https://x"), "#alerts"),
        payloads.of_webhook(headers, "env=test", "application/json", '{"build": 1}', 0),
    ]
    samples = map(json.loads, re.findall(r"(?m)^\{.*", guide))
    assert list(map(shape, samples)) == list(map(shape, json.loads(json.dumps(real))))
