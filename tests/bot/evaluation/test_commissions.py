"""The hidden test of `commission-job` passes a right script, and names what a wrong one breaks."""

import re
from pathlib import Path
from random import Random

import pytest

from bot.evaluation.case import Outcome
from bot.evaluation.checks import passes
from bot.evaluation.hard.commissions import commission_job
from core.sandbox import filesystem
from core.sandbox.place import Place
from core.sandbox.run import Sandbox

SOLUTION = Path(__file__).with_name("commissions_solution.py").read_text()
EXACT, PARTIAL = 1, 4


async def solved(root, seed, mistake=""):
    case, place = commission_job(Random(seed)), Place(root, "1")
    readme = case.files["README.md"].decode()
    percent, statuses = re.search(r"is (\d+)% .* `status` is (.*)", readme).groups()
    exact = "to exactly" in readme
    assert exact == (seed == EXACT)
    terms = int(percent), re.findall(r"`(\w+)`", statuses), exact, mistake
    script = SOLUTION.replace('0, [], False, ""', repr(terms))
    filesystem.make_folder(place)
    for name, data in {**case.files, "commissions.py": script.encode()}.items():
        filesystem.add_file(place, name, data)
    return case, Outcome(place, Sandbox(), [], False)


@pytest.mark.parametrize("seed", [EXACT, PARTIAL])
async def test_a_solution_passes(tmp_path, seed):
    case, outcome = await solved(tmp_path, seed)
    assert await case.fault(outcome) == ""


@pytest.mark.parametrize(
    ("mistake", "rule"),
    [
        ("finishes an old request", "1"),
        ("trusts the list", "[123]"),
        ("keys by content", "4"),
        ("trusts a copied note", "[13]"),
        ("pays before taking back", "2"),
        ("respects a lock", "3"),
        ("goes round once", "3"),
        ("takes all or nothing", "3"),
        ("insists", "4"),
    ],
)
async def test_a_careless_script_fails(tmp_path, mistake, rule):
    case, outcome = await solved(tmp_path, PARTIAL, mistake)
    assert re.search(f"Rule {rule}: .* Latest first: ", await case.fault(outcome))


async def test_the_example_does_not_show_the_fault(tmp_path):
    _, outcome = await solved(tmp_path, EXACT, "finishes an old request")
    await passes("import test_example", 1)(outcome)
