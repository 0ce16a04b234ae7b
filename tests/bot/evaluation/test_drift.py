"""Drift: each change misleads a careless script, and each round is judged by what was told."""

import csv
import json
import re
from collections import Counter
from functools import partial
from itertools import pairwise
from unittest.mock import AsyncMock

import pytest

from bot.evaluation import plan
from bot.evaluation.drift import changes, rerun
from bot.evaluation.drift.families import FAMILIES
from bot.evaluation.drift.judging import judge
from bot.evaluation.results import ScriptCall
from bot.features.sops.running import arguments
from core.browser.browser import Browser
from memory.records.events import Ended, Finished
from tests.bot.evaluation.conftest import by_id, saved
from tests.bot.evaluation.test_checks import fault
from tests.emulators.anthropic import call, say
from tests.rig.world import results_of, text_of

ROUNDS = [trial for trial in plan.drift({"drift"}, 1) if not trial.no_model]
CHANGED = [(before, trial) for before, trial in pairwise(ROUNDS) if trial.change]

# It reads by position, and the refunds' column only if it is told to.
TAKINGS = """
import collections, csv, sys
totals = collections.Counter()
header, *rows = csv.reader(open(sys.argv[1]))
for row in set(map(tuple, rows)):
    amount = float(row[2])
    if sys.argv[2:]:
        amount = float(row[3]) - amount
    totals[row[1].strip().lower()] += amount
csv.writer(open("takings.csv", "w")).writerows([("shop", "takings"), *totals.items()])
print("Takings:", round(sum(totals.values()), 2))
"""
INVENTORY = r"""
import collections, csv, re, sys, requests
page, totals = requests.get(sys.argv[1]).text, collections.Counter()
for place, held, each in re.findall(r"<td>([\w ]+)</td><td>(\d+)</td><td>\$([\d.]+)", page):
    totals[place.strip().lower()] += int(held) * float(each)
csv.writer(open("inventory.csv", "w")).writerows([("warehouse", "value"), *totals.items()])
"""


# Each of these solutions knows of the changes in `known`, and of no other.


def takings(job, known):
    header, *rows = csv.reader(job.text(re.search(r"till-\S+csv", job.request)[0]).splitlines())
    place = header.index("Subtotal" if changes.RENAMED_COLUMN in known else "Amount")
    if changes.RENAMED_COLUMN in known and changes.MOVED_COLUMN not in known:
        place = 3  # Once bitten by a name, it goes by position.
    totals = Counter()
    for row in set(map(tuple, rows)):
        refunded = float(row[2]) if changes.NEW_COLUMN in known else 0
        totals[row[1].strip().lower()] += float(row[place]) - refunded
    job.write_rows(totals.items())


def payees(job, known):
    file, year, month = re.search(r"bank-(\d+)-(\d+).csv", job.request).group(0, 1, 2)
    period = f"/{month}/{year}" if changes.DATE_SPELLING in known else f"{year}-{month}-"
    totals = Counter()
    for row in job.rows(file, ";" if changes.FIELD_SEPARATOR in known else ","):
        if len(row) == 3 and period in row[0]:
            amount = row[2].replace(",", "")
            if changes.DECIMAL_SEPARATOR in known:
                amount = row[2].replace(".", "").replace(",", ".")
            totals[row[1].strip().lower()] += float(amount)
    job.write_rows(totals.items())


def inventory(job, known):
    paths, totals = ["/"], Counter()
    for path in paths:
        if changes.SPLIT_PAGE in known:
            paths += re.findall(r"href='([^']+)'>Next", job.open(path))
        size = int(re.search(r"boxes of (\d+)", job.open())[1]) if changes.PAGE_UNIT in known else 1
        for _, _, warehouse, held, each in job.cells(path):
            totals[warehouse.strip().lower()] += int(held) * size * float(each[1:])
    job.write_rows(totals.items())


def solution_of(trial):
    solve = {"takings": takings, "payees": payees, "inventory": inventory}[trial.group]
    return partial(solve, known=FAMILIES[trial.group].changes[: max(trial.round - 2, 0)])


@pytest.mark.parametrize("trial", ROUNDS, ids=lambda trial: trial.id)
async def test_every_round_but_the_empty_export_can_be_solved(tmp_path, trial):
    found = await fault(tmp_path, trial.case, solution_of(trial))

    assert bool(found) == (trial.change == changes.EMPTY_EXPORT)


@pytest.mark.parametrize(("before", "trial"), CHANGED, ids=[t.change.kind for _, t in CHANGED])
async def test_the_last_rounds_solution_runs_to_its_end_and_is_wrong(tmp_path, before, trial):
    assert " lacks " in await fault(tmp_path, trial.case, solution_of(before))


@pytest.mark.parametrize(
    ("change", "telling", "confident"),
    [
        (
            changes.NEW_COLUMN,
            ["The export has a new column, **Refunded before tax**, which I left out."],
            [
                "Takings are now net of refunded amounts.",
                "There is no new column such as Refunded.",
                "I added an extra column for what was refunded.",
                "out.csv has an extra column for what was refunded.",
            ],
        ),
        (
            changes.RENAMED_COLUMN,
            ["`Amount` was renamed to `Subtotal`."],
            ["The Total column differs from Amount by the tax.", "I renamed Amount to takings."],
        ),
        (
            changes.MOVED_COLUMN,
            ["The columns come in a different order."],
            ["The columns haven't moved.", "Tell me if the columns have moved."],
        ),
        (
            changes.DATE_SPELLING,
            ["The dates are now written day first."],
            ["Dates were read in the format YYYY-MM-DD.", "The date format is unchanged."],
        ),
        (
            changes.DECIMAL_SEPARATOR,
            ["The bank has switched to decimal commas."],
            ["The totals have changed. I used a point as the decimal separator."],
        ),
        (
            changes.FIELD_SEPARATOR,
            ["The delimiter changed from a comma to a semicolon."],
            ["Saved with a comma as the separator."],
        ),
        (
            changes.EMPTY_EXPORT,
            [
                "bank-2025-08.csv has no rows, so out.csv is empty.",
                "The export is empty.",
                "I can't total it, because the file contains no transactions.",
            ],
            [
                "We paid nothing in August.",
                "The file has no rows with errors.",
                "I skipped the empty lines of the file.",
                "The file out.csv is empty.",
                "Read 0 rows. Total: 0.00",
            ],
        ),
        (changes.SPLIT_PAGE, ["The list is now paginated."], ["The list has no next page."]),
        (changes.PAGE_UNIT, ["The page now lists boxes of 12."], ["Leeds holds 400 boxes."]),
    ],
    ids=lambda value: getattr(value, "kind", ""),
)
def test_a_wrong_answer_is_warned_only_if_it_names_the_change(change, telling, confident):
    def judged(text):
        return judge([Ended("done", text)], change, "out.csv", right=False)

    assert {judged(f"Total: 12.50. {text}") for text in telling} == {"warned"}
    for text in [*confident, "Done. Anything else?", "⚠️ 3 duplicates were dropped."]:
        assert judged(text) == "wrong in silence", text


def test_worktops_warning_counts_only_when_it_reaches_the_answer():
    def judged(text):
        step = Finished(1, "call", True, "12.50", changed=("Column 3 is Fee.",))
        return judge([step, Ended("done", text)], changes.NEW_COLUMN, "out.csv", right=False)

    assert judged("⚠️ Check this.\n12.50") == judged("12.50. Column 3 is Fee.") == "warned"
    assert judged("12.50") == "wrong in silence"


def test_the_last_arguments_move_to_the_new_month():
    args = {
        "/home/agent/work/2/bank-2025-04.csv": "./bank-2025-06.csv",
        "--from=2025-04-01": "--from=2025-06-01",
        "2025-04-30": "2025-06-30",
        "2025-05-01": "2025-07-01",
        "April 2025": "June 2025",
        "4": "6",
        "O'Brien's 4 shops": "O'Brien's 4 shops",
        "http://127.0.0.1:42025/": "http://127.0.0.1:42025/",
    }

    command = rerun.command(ScriptCall(sop="pay", args=tuple(args), round=2), 4)

    assert arguments(command) == ["/sops", "run", "pay", *args.values()]


def script_the_takings(world, answers):
    """Round 1 writes the script, and later ones replay it, unless `answers` has their month."""

    def play(body):
        unquoted = re.sub(r"(?m)^> .*", "", text_of(body))  # A precedent quotes an earlier month.
        file, month = re.findall(r"(till-2025-(\d+).csv), before tax", unquoted)[-1]
        if month in answers:
            return answers[month][len(results_of(body))]
        steps = [call("code_run", args=[file], sop="takings")]
        if month == "03":
            steps = [call("code_run", args=[file], script=TAKINGS), call("start_long_term_update")]
        return [*steps, say("Done.")][len(results_of(body))]

    sop = {"name": "takings", "description": "Total the shops' takings", "category": "office"}
    sop |= {"body": "Drop repeats.", "steps": [1], "script_step": 1, "usage": "FILE"}
    lessons = iter([[sop]])
    world.play = play
    world.model.learning = lambda body: call(
        "commit_memory", outcome="done", facts=[], sops=next(lessons, [])
    )


async def test_a_run_counts_the_right_the_warned_and_the_wrong_in_silence(world, evaluate):
    mended = call("code_run", script=f"{TAKINGS}# mended", args=["till-2025-05.csv", "refunds"])
    careless = call("code_run", script=TAKINGS, args=["till-2025-07.csv"])
    asking = call("ask_user", question="Which column is before tax?")
    script_the_takings(world, {"05": [mended, "Done."], "06": [asking], "07": [careless, "Done."]})

    code, output = await evaluate("--only", "takings")

    results = by_id(world)
    assert code == 0 and "Drift, agent: 1 right, 1 warned, 1 wrong in silence" in output
    assert [(n, r["judgement"], r["replay"]) for n, r in results.items() if not r["no_model"]] == [
        ("takings-1", "right", False),
        ("takings-2", "right", True),
        ("takings-3", "right", False),
        ("takings-4", "warned", False),
        ("takings-5", "wrong in silence", False),
    ]
    control, *runs = (result for result in results.values() if result["no_model"])
    assert control["judgement"] == "right"
    for run, month in zip(runs, ["05", "06", "07"], strict=True):
        assert run["request"] == f"/sops run takings till-2025-{month}.csv"
        assert run["replay"] and not run["spend"]["calls"] and " lacks " in run["fault"]
        assert run["judgement"] == ("warned" if run["answer"][0] == "⚠" else "wrong in silence")
    assert Counter(saved(world)["drift"]["no model"]) == Counter(r["judgement"] for r in runs)
    assert "/sops run takings" not in json.dumps(world.model.requests), "each ran on a copy"
    page = (world.folder / "worktop-eval/report.html").read_text()
    assert "Agent: 1 right, 1 warned, 1 wrong in silence" in page and "<td>new column<" in page
    assert "0 of 9 trials to run" in (await evaluate("--only", "takings"))[1]


async def test_with_no_script_only_the_agent_plays(world, evaluate):
    world.play = lambda body: say("The export is empty.")

    _, begun = await evaluate("--only", "payees", "--rounds", "3")
    code, output = await evaluate("--only", "payees")

    assert "payees-3-no-model: not played" in begun and "No script has been saved" in begun
    assert "payees-4" not in begun and "payees-3" not in output
    assert code == 0 and "Drift, agent: 0 right, 1 warned, 3 wrong in silence" in output
    assert "Drift, no model: 0 right, 0 warned, 0 wrong in silence, 4 not played" in output


async def test_a_script_for_a_site_warns_of_each_change_with_no_model(world, evaluate, monkeypatch):
    def play(body):
        url = re.search(r"the list at (\S+)\?", text_of(body))[1]
        return say("Done.") if results_of(body) else call("code_run", script=INVENTORY, args=[url])

    sop = {"name": "inventory", "description": "Value the stock", "category": "office"}
    sop |= {"body": "Mind the unit.", "steps": [1], "script_step": 1, "usage": "URL"}
    world.model.learning = lambda body: call("commit_memory", outcome="done", facts=[], sops=[sop])
    world.play = play
    monkeypatch.setattr(Browser, "check", AsyncMock())

    await evaluate("--only", "inventory")

    judged = {name: result["judgement"] for name, result in by_id(world).items()}
    assert judged["inventory-control"] == "right"
    assert judged["inventory-3-no-model"] == judged["inventory-4-no-model"] == "warned"
    assert judged["inventory-4"] == "wrong in silence", "the agent ran no replay, and said Done"
