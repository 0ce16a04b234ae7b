"""What is kept of a long task whose steps repeat."""

import random
import re

import pytest

from core.learning.digest import digest
from core.learning.earlier_work.repeats import grouped
from core.turns.steps import Step, working_script
from memory.precedents.recording import record
from memory.records.events import Call, Finished
from tests.core.context.harness import LoopHarness
from tests.emulators.anthropic import say
from tests.rig.world import text_of

REQUEST = "Approve the open supplier invoices on the purchasing portal"
RULES = [
    f"Rule {n}: an invoice of class {n} needs a second signature from audit." for n in range(40)
]
SUPPLIERS = ("Borg", "Lindqvist", "Okafor", "Tanaka", "Moreau")


def invoice(number, remark=""):
    head = f"Invoice {number} from {SUPPLIERS[number % 5]} is approved. {remark}"
    return f"{head}\n" + "Home | Orders | Suppliers | Reports | Help | Sign out\n" * 4


@pytest.fixture
def bot(tmp_path):
    bot = LoopHarness(tmp_path)
    yield bot
    bot.close()


async def approve(bot, count):
    remarks = {count - 2: "Warning: paying twice within one week locks this account."}
    rules = bot.prints("\n".join(RULES), note="Read the rules")
    each = [
        bot.prints(invoice(n, remarks.get(n, "")), note=f"Approve invoice {n}", args=[str(n)])
        for n in range(count)
    ]
    return await bot.do(REQUEST, rules, *each, say("All are approved."))


async def test_repeats_are_folded_so_that_what_an_early_step_read_stays_whole(bot):
    shown = digest(await approve(bot, 45))
    assert all(rule in shown for rule in RULES)
    assert "Much the same: steps 3, 4, 5, " in shown and shown.count("is approved") <= 4
    assert "locks this account" in shown and "(its script is below)" in shown


async def test_nothing_is_folded_where_all_fits(bot):
    shown = digest(await approve(bot, 4))
    assert shown.count("is approved") == 4 and "Much the same" not in shown


async def test_a_precedent_lists_its_distinct_steps(bot):
    done = await approve(bot, 12)
    record(bot.store, bot.store.tasks.get(done.id), done.events)
    bot.session = bot.store.sessions.open("later", bot.session.scope, "ann")
    await bot.do(REQUEST, say("Done."))
    shown = text_of(bot.requests[-1])
    assert "> 1. Read the rules\n> 2. Approve invoice 0 (and 10 more like it)\n" in shown


async def test_a_tight_digest_keeps_the_first_and_last_results_and_no_stubs(tmp_path):
    bot, chance = LoopHarness(tmp_path, budget=5000), random.Random(1)
    letters = [" ".join("".join(chance.choices("abcdefgh", k=7)) for _ in range(99)) for _ in RULES]
    outputs = ["\n".join(RULES[:14]), *letters, f"The report is accepted. {letters[0].upper()}"]
    calls = [bot.prints(text, note="File the next letter by the rules") for text in outputs]
    calls[20] = bot.prints("Saved.", padding="x" * 90)  # This one counts as the working script.
    shown = digest(await bot.do(REQUEST, *calls, say("All are filed.")))
    bot.close()
    assert RULES[0] in shown and RULES[13] in shown and "The report is accepted." in shown
    assert not re.search(r"Result: .{0,40}\n\[…", shown)


def ran(number, script, files=(), **more):
    result = Finished(number, "id", True, "Total: 42", files=files)
    return Step(number, Call("id", "code_run", {"script": script, **more}), "Run it", result)


TOTAL = "rows = load('may.csv')\nkept = [row for row in rows if row.amount > 5]\nreport(kept)"


def test_a_script_that_differs_in_more_than_values_is_no_repeat():
    scripts = [TOTAL, TOTAL.replace("may", "june").replace("5", "70"), TOTAL.replace(">", ">=")]
    groups = grouped([ran(number, script) for number, script in enumerate(scripts, 1)])
    assert [[step.number for step in group] for group in groups] == [[1, 2], [3]]


async def test_a_folded_step_keeps_the_word_in_which_it_differs(bot):
    outputs = [invoice(n * 5) for n in range(70)]
    outputs[60] = outputs[60].replace("approved", "rejected")
    calls = [bot.prints(text) for text in outputs]
    shown = digest(await bot.do(REQUEST, *calls, say("One was not approved.")))
    assert "Much the same: steps 2, 3, " in shown and "by step: 61: rejected\n" in shown


@pytest.mark.parametrize(
    ("first", "second", "chosen"),
    [
        (ran(1, TOTAL, ("out.xlsx",)), ran(2, f"check('out.xlsx')\n{TOTAL}"), 1),
        (ran(1, TOTAL, ("out.xlsx",)), ran(2, f"{TOTAL}\nsave('out.xlsx')", ("out.xlsx",)), 2),
        (ran(1, TOTAL, ("may.csv",)), ran(2, TOTAL), 2),
        (ran(1, TOTAL * 4), ran(2, TOTAL, args=["may.csv"]), 2),
        (ran(1, TOTAL * 4), ran(2, TOTAL, answer=True), 2),
        (ran(1, TOTAL * 4), ran(2, TOTAL), 1),
        (ran(1, TOTAL, ("out.xlsx",)), ran(2, "show('out.xlsx')", answer=True), 1),
        (ran(1, TOTAL, ("sums.csv",)), ran(2, "show(argv[1])", args=["sums.csv"]), 1),
    ],
    ids=[
        "long check",
        "rerun",
        "download",
        "args",
        "answer",
        "short check",
        "print",
        "print by args",
    ],
)
def test_the_working_script_is_not_a_check_or_a_first_look(first, second, chosen):
    assert working_script([first, second], "See [the totals](out.xlsx).").number == chosen
