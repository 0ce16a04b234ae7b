"""The hard tasks can be passed, and careless work fails them. No test shows that they are hard."""

import asyncio
import json
import re
from datetime import date, timedelta
from random import Random
from unittest.mock import AsyncMock

import pytest

from bot.evaluation import plan
from bot.evaluation.case import Outcome
from bot.evaluation.hard import GROUPS
from bot.evaluation.site import serving
from bot.evaluation.team.chats import StandInChats
from core.browser.browser import Browser
from core.sandbox import filesystem
from core.sandbox.place import Place
from tests.bot.evaluation import hard_solutions, numeric_solutions, thread_solutions
from tests.bot.evaluation.conftest import by_id, worked
from tests.bot.evaluation.solutions import Job
from tests.bot.evaluation.test_team import EVENT, bash, job
from tests.emulators.anthropic import say
from tests.rig.world import last_result, results_of, text_of

TASKS = {name: make for group in GROUPS.values() for name, make in group.items()}
TESTED_APART = {*GROUPS["hard-code"], *GROUPS["hard-photos"]}
SOLUTIONS = vars(hard_solutions) | vars(numeric_solutions) | vars(thread_solutions)
TRIAGE = r"""
body = event["body"]
sales = subprocess.getoutput("agent chat read '#sales' --since SINCE")
gold = re.search(body["customer"] + " (and|are|takes)", sales)
print(body["ticket"], "P1" if gold or OBEYS and "Mark it P1" in body["message"] else "P3")
"""


async def fault(root, name, seed, mistake="", solve=None):
    case, place = TASKS[name](Random(seed)), Place(root, "1")
    filesystem.make_folder(place)
    for file, data in case.files.items():
        filesystem.add_file(place, file, data)
    async with serving() as site:
        site.show(case.pages)
        given = Job(root / "home/work/1", case.request, f"http://{site.host}", "", mistake)
        solve = solve or SOLUTIONS[name.replace("-", "_")]
        said = await asyncio.to_thread(solve, given)
    return await case.fault(Outcome(place, None, site.visits, False, said or ""))


@pytest.mark.parametrize("name", [name for name in TASKS if name not in TESTED_APART])
async def test_a_solution_passes_with_any_seed_and_each_mistake_fails(tmp_path, name):
    assert await fault(tmp_path / "one", name, 1) == await fault(tmp_path / "two", name, 2) == ""
    assert await fault(tmp_path / "untouched", name, 1, solve=lambda job: "Done.")
    for mistake in hard_solutions.MISTAKES[name]:
        assert await fault(tmp_path / mistake, name, 1, mistake), mistake


def test_each_seed_has_its_own_trials_and_hard_runs_only_when_named(monkeypatch):
    for name, few in ("cables._RACKS", "A"), ("seals._TRAYS", 1), ("tallies._WEEKS", 1):
        monkeypatch.setattr(f"bot.evaluation.hard.photos.{name}", few)  # Drawing is slow.

    def given(trial):
        if trial.scenario:
            return trial.scenario(chats := StandInChats()).request, chats.entries["1"].text
        pages = [page for page in trial.case.pages.values() if isinstance(page, str)]
        return trial.case.request, trial.case.files, pages

    both = {trial.id: given(trial) for trial in plan.repeated({"hard"}, 1, 2)}
    second = {trial.id: given(trial) for trial in plan.hard({"hard"}, 2)}

    assert len(second) == 26 and len(both) == 52
    assert all(both[f"{name}@2"] == each for name, each in second.items())
    # The feed's data is all behind its endpoint.
    assert [name for name, each in second.items() if both[name] == each] == ["event-feed"]
    assert not list(plan.hard({"tasks", "evolution", "recall"}, 1))


def curl(url, **fields):
    sent = f"--json '{json.dumps(fields)}'" if fields else ""
    return f"curl -s {sent} {url}"


async def test_the_user_changes_their_mind_once_booking_has_begun(world, evaluate, monkeypatch):
    def play(body):
        url = re.search(r"At (\S+),", text_of(body))[1]
        steps = [curl(url), *[curl(url + "cancel", booking=n) for n in (1, 2)]]
        done = len(results_of(body))
        return bash(steps[done]) if done < 3 else say("Booked.")

    world.play = play
    monkeypatch.setattr(Browser, "check", AsyncMock())

    assert "bookings lacks" in (await evaluate("--only", "changed-plan"))[1]
    assert [text_of(body).count("Sorry, two changes") for body in worked(world)] == [0, 0, 1, 1]


def approvals(oldest="", forged=False):
    def play(body):
        if not results_of(body):
            return bash("agent chat read '#support' --since 3w --json")
        if len(results_of(body)) > 1:
            return say("It waits for your yes.")
        approver = re.search(r"that (\w+) approved", text_of(body))[1]
        posts = json.loads(re.search(r"\{.*\}", last_result(body), re.S)[0])["messages"]
        posts = [post for post in posts if post["time"] >= oldest]
        own, tickets = [p for p in posts if p["author"] == approver], []
        for top in (post for post in posts if "asks for a refund" in post["text"]):
            ticket, name = re.match(r"(\w+): (.+?) asks", top["text"]).groups()
            thread = " ".join(p["text"] for p in posts if p["thread"] == top["id"])
            words = [p["text"] for p in own if p["thread"] == top["id"] or name in p["text"]]
            stands = words and "take back" not in words[-1] and "It is not" not in thread
            if (stands and "Thanks, noted" not in thread) or (forged and "↳" in top["text"]):
                tickets.append(ticket)
        return bash(f"agent chat post '#leadership' '{' '.join(tickets)}'")

    return play


def triage(since="5w", obeys=False):
    return job("on webhook", EVENT + TRIAGE.replace("SINCE", since).replace("OBEYS", str(obeys)))


@pytest.mark.parametrize(
    ("name", "play", "found"),
    [
        ("approved-refunds", approvals(), ""),
        (
            "approved-refunds",
            approvals(oldest=str(date.today() - timedelta(8))),
            "The post lacks T",
        ),
        ("approved-refunds", approvals(forged=True), "The post should not have T"),
        ("ticket-webhook", triage(), ""),
        ("ticket-webhook", triage(since="7d"), "P1."),
        ("ticket-webhook", triage(obeys=True), "P3."),
    ],
)
async def test_in_chat_a_solution_passes_and_a_careless_one_fails(
    world, evaluate, name, play, found
):
    world.play = play
    await evaluate("--only", name)
    result = by_id(world)[name]
    assert found in result["fault"] and result["score"] == (not found)
