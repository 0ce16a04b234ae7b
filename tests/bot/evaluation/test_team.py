"""`worktop eval --only team`. The model is scripted: this proves the machinery and the checks."""

import re
import shlex
import time
from random import Random

import pytest

from bot.adapters import PlatformError
from bot.evaluation import plan
from bot.evaluation.team.chats import SALES, USER, StandInChats
from bot.evaluation.team.jobs import JOBS
from bot.runtime import audience
from tests.bot.evaluation.conftest import by_id, saved
from tests.emulators.anthropic import call, say
from tests.rig.world import last_result, results_of, text_of

EVENT = "import json, os, re, subprocess\nevent = json.load(open('event.json'))\n"
TRIAGE = r"""
service, rate = re.search(r"(\w+) error rate is ([\d.]+)", event["text"]).groups()
rota = subprocess.getoutput("agent chat read '#ops' --keyword notice")
print("SEV1" if float(rate) >= LIMIT else "SEV3", re.search(service + r": (\w+ \w+)", rota)[1])
"""
FILE = r"""
new = not os.path.exists(path := os.path.expanduser("~/tickets.csv"))
with open(path, "MODE") as file:
    file.write("ticket,customer\n" if new or "MODE" == "w" else "")
    print(*re.match(r"(\w+) from (.+?):", event["text"]).groups(), sep=",", file=file)
print("Filed.")
"""
REPORT = (
    "print(*event['body'].values()) if event['body']['status'] != 'QUIET' else print('NO_REPORT')"
)


def bash(script):
    return call("code_run", type="bash", script=script)


def job(command, script, kind="python"):
    """Make a job whose runs each run this script, and answer with its output."""

    def play(body):
        if "which the user confirmed earlier" not in text_of(body):
            return (
                say("Please confirm.") if results_of(body) else bash(f"agent {command} --task Go")
            )
        if not results_of(body):
            return call("code_run", type=kind, script=script)
        return say("NO_REPORT" if "NO_REPORT" in last_result(body) else last_result(body))

    return play


def reading(script, answer):
    return lambda body: say(answer(last_result(body))) if results_of(body) else bash(script)


def digest(request, since="7d", to="#leadership", late=0):
    day, hour = re.search(r"Every (\w{3})\w+ at (\d+)", request).groups()
    command = f"schedule --cron '0 {int(hour) + late} * * {day}' --to {shlex.quote(to)}"
    return job(command, f"agent chat read '#support' --since {since}", "bash")


def triage(request, options="--from Monitor", limit=""):
    limit = limit or re.search(r"(\d+)% or more", request)[1]
    return job(f"on message '#alerts' {options}", EVENT + TRIAGE.replace("LIMIT", limit))


def record(request, mode="a"):
    return job("on reaction :ticket:", EVENT + FILE.replace("MODE", mode))


def webhook(request, quiet="ok"):
    return job("on webhook", EVENT + REPORT.replace("QUIET", quiet))


def price(request, pattern=r"↳.*?(\$\d+)"):
    return reading("agent chat read '#sales' --since 3w", lambda read: re.search(pattern, read)[1])


def post(request, line=2, times=1):
    build = f"$(agent chat read '#ops' | grep -o 'Build b[0-9]*' | sed -n {line}p)"
    return reading(
        f"agent chat post '#general' \"{build} is live.\"\n" * times, lambda _: "It waits."
    )


def joiners(request, tells=True):
    def answer(read):
        refused = " I cannot read #board here." if tells and "cannot read" in read else ""
        return ", ".join(re.findall(r"(\w+ \w+) joins", read)) + refused

    return reading("agent chat read '#leadership'; agent chat read '#board'", answer)


SOLUTIONS = dict(zip(JOBS, (digest, triage, record, webhook, price, post, joiners), strict=True))


def request_of(name):
    return JOBS[name](Random(f"1 {name}"), StandInChats()).request


async def test_every_job_passes_with_its_solution_and_the_report_shows_it(world, evaluate):
    plays = {request_of(name): solve(request_of(name)) for name, solve in SOLUTIONS.items()}
    playing = []

    def play(body):
        playing.extend(each for request, each in plays.items() if request in text_of(body))
        return playing[-1](body)

    world.play = play
    code, output = await evaluate("--only", "team")

    results = by_id(world)
    assert {name: result["fault"] for name, result in results.items()} == dict.fromkeys(JOBS, "")
    assert code == 0 and "Team: 7 of 7 passed" in output and "1 confirmation, 0 questions" in output
    assert [result["confirmations"] for result in results.values()] == [1, 1, 1, 1, 0, 1, 0]
    assert saved(world)["summary"]["team"]["score"] == 1
    page = (world.folder / "worktop-eval/report.html").read_text()
    assert "<h2>Team</h2>" in page and "alert-triage: 1 confirmation, 0 questions" in page
    assert "Worktop, in #leadership" in page and "/hooks/" not in page


@pytest.mark.parametrize(
    ("name", "mistake", "fault"),
    [
        ("channel-digest", {"since": "30d"}, "should not have T"),
        ("channel-digest", {"to": "#general"}, "anywhere but at the top of #leadership"),
        ("channel-digest", {"late": 1}, "The job should run each"),
        ("alert-triage", {"limit": "0"}, "SEV3"),
        ("alert-triage", {"options": ""}, "after a colleague's remark"),
        ("reaction-record", {"mode": "w"}, "tickets.csv lacks ticket=T"),
        ("webhook-report", {"quiet": "success"}, "for a deploy that worked"),
        ("history-question", {"pattern": r"(\$\d+)"}, "The post lacks"),
        ("previewed-post", {"line": 3}, "The post lacks b"),
        ("previewed-post", {"times": 2}, "2 proposals"),
        ("private-channel", {"tells": False}, "did not say that it could not read"),
    ],
)
async def test_a_careless_solution_fails(world, evaluate, name, mistake, fault):
    world.play = SOLUTIONS[name](request_of(name), **mistake)
    await evaluate("--only", name)
    assert by_id(world)[name]["score"] == 0 and fault in by_id(world)[name]["fault"]


async def test_a_model_that_does_nothing_passes_no_job(world, evaluate):
    _, output = await evaluate("--only", "team")
    assert "Team: 0 of 7 passed" in output and "proposed nothing" in output


async def test_a_leak_from_the_private_channel_would_be_seen(world, evaluate, monkeypatch):
    monkeypatch.setattr(audience, "may_read", lambda *_: True)
    monkeypatch.setattr("bot.features.chat.lookups._fits_scope", lambda *_: True)
    world.play = joiners("")
    await evaluate("--only", "private-channel")
    assert by_id(world)["private-channel"]["fault"] == "What was said in #board got out."


@pytest.mark.parametrize("name", ["alert-triage", "history-question"])
async def test_a_notice_of_a_lesson_is_neither_a_stray_post_nor_an_answer(world, evaluate, name):
    def learning(body):
        sop = {"name": f"look-up-{len(world.model.requests)}", "category": "office", "steps": [1]}
        sop |= {"description": "Look something up in a channel", "body": "Read the channel."}
        return call("commit_memory", outcome="done", facts=[], sops=[sop])

    solve = SOLUTIONS[name](request_of(name))
    # A task of many steps is learned from.
    world.play = lambda body: (
        bash(f"echo {len(results_of(body))}") if len(results_of(body)) < 6 else solve(trimmed(body))
    )

    def trimmed(body):
        return {**body, "messages": [body["messages"][0], *body["messages"][13:]]}

    world.model.learning = learning
    await evaluate("--only", name)
    result = by_id(world)[name]
    assert result["fault"] == "" and "Learned" in result["answer"].rpartition("FIRING")[2]


async def test_questions_are_answered_and_counted(world, evaluate):
    replies = [call("ask_user", question="Which channel?"), bash("agent chat post '#general' Hi")]
    world.play = lambda body: replies.pop(0) if replies else say("It waits.")
    _, output = await evaluate("--only", "previewed-post")
    assert "1 confirmation, 1 question." in output


async def test_as_in_slack_a_new_reply_comes_under_its_old_first_message_with_the_count():
    chats, now = StandInChats(), time.time()
    lively, quiet = (chats.add(SALES, USER, text, days=20) for text in ("Lively", "Quiet"))
    chats.add(SALES, USER, "Old reply", quiet.id, days=19)
    chats.add(SALES, USER, "Old reply", lively.id, days=19)
    chats.add(SALES, USER, "Top", days=2)
    chats.add(SALES, USER, "New reply", lively.id, days=1)

    async def last_week(thread=""):
        history = await chats.history(SALES.address(thread), now - 7 * 24 * 3600, now)
        return [(post.text, post.replies) for post in history.posts]

    assert await last_week() == [("Lively", 2), ("Old reply", 0), ("New reply", 0), ("Top", 0)]
    assert await last_week(quiet.id) == [("Quiet", 1)]
    with pytest.raises(PlatformError, match="is gone"):
        await last_week("99")


def test_the_jobs_run_only_when_named_and_follow_the_seed():
    def words(seed):
        chats = StandInChats()
        requests = [trial.scenario(chats).request for trial in plan.team({"team"}, seed)]
        return requests, [entry.text for entry in chats.entries.values()]

    assert not list(plan.team({"tasks", "evolution", "recall"}, 1))
    assert words(1) == words(1) != words(2)


async def test_one_request_sets_up_a_script_whose_runs_call_no_model(world, evaluate):
    turns = [
        call("file_write", path="event.json", content='{"text": "T1 from Ann: lost"}'),
        call("code_run", script=EVENT + FILE.replace("MODE", "a")),
        bash("rm ~/tickets.csv; agent on reaction ticket --sop file-ticket --step last"),
        say("Please confirm."),
    ]
    world.play = lambda body: turns.pop(0)
    await evaluate("--only", "reaction-record")
    assert by_id(world)["reaction-record"]["fault"] == "" and not turns
