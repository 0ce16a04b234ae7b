"""A script that is named by its step, and not sent again."""

from dataclasses import replace

import pytest

from core import lifecycle
from core.browser.browser import BrowserError
from core.browser.browser import ScriptResult as PageResult
from core.learning.digest import digest
from core.learning.gate import Trace, judge_script
from core.sandbox.run import ScriptResult
from core.tools import TOOLS, definitions
from core.tools.replays import REPLAY_TIMEOUT
from core.turns.steps import steps
from memory.knowledge.sops.procedure import Author, Procedure, SavedScript
from memory.records.events import Asked
from memory.scope import Scope
from tests.core.context.harness import LoopHarness
from tests.emulators.anthropic import call, say
from tests.rig.world import last_result, text_of

BROKEN = "# Totals the ledger.\n" * 30 + "ehco $1\n"
MENDED = BROKEN.replace("ehco", "echo")
FIRST = call("code_run", script=BROKEN, type="bash", args=["may"])


def again(step, task=1, **more):
    return call("code_run", script=f"memory/history/{task}/{step}", **more)


@pytest.fixture
def bot(tmp_path):
    bot = LoopHarness(tmp_path)
    bot.ran = []

    async def run(place, script, **_):
        bot.ran.append((script.text, script.type, script.args))
        return ScriptResult("not found", 127) if "ehco" in script.text else ScriptResult("42", 0)

    bot.agent.sandbox.run = run
    yield bot
    bot.close()


async def test_a_script_is_corrected_and_run_again_without_being_sent(bot):
    mend = again(1, edits=["ehco", "echo"])
    task = await bot.do("Total it", FIRST, mend, again(2, args=["june"]), say("Done."))

    assert 'script="memory/history/1/1", edits=' in last_result(bot.requests[1])
    assert last_result(bot.requests[2]).endswith("42\n[Worktop] This script is memory/history/1/2.")
    assert bot.ran[1:] == [(MENDED, "bash", ("may",)), (MENDED, "bash", ("june",))]
    task = bot.load(task.id)
    trace = Trace(task.id, "ann", steps(task.events), [], "work/1")
    saved = judge_script(3, {}, trace)
    assert saved.inputs == {"script": MENDED, "type": "bash", "args": ["june"]}
    assert f"## The script of step 3\n{MENDED}" in digest(task)

    await bot.do("And July", again(3), again(3, args=["july"]), say("Done."))
    assert "Give args" in last_result(bot.requests[-2])
    assert bot.ran[3:] == [(MENDED, "bash", ("july",))]


@pytest.mark.parametrize(
    ("wrong", "told"),
    [
        (again(1, edits=["ledger", "book"]), "'ledger' occurs 30 times"),
        (again(1, edits=["print", "echo"]), "'print' occurs 0 times"),
        (again(1, edits=["ehco"]), "in pairs"),
        (again(2), "Step 2 has no script"),
        (again(1, task=9), "There is no task 9"),
        (call("code_run", script="ehco", edits=["ehco", "echo"]), "With edits, script is"),
    ],
)
async def test_a_wrong_reference_runs_nothing_and_is_no_script_itself(bot, wrong, told):
    await bot.do("Total it", FIRST, wrong, again(2), say("Done."))
    assert told in last_result(bot.requests[2]) and len(bot.ran) == 1
    assert "Step 2 has no script" in text_of(bot.requests[3])


async def test_an_approval_shows_the_script_that_would_run(bot):
    await bot.do("Total it", FIRST, say("It failed."))
    bot.agent = replace(bot.agent, sandbox_mode="ask")
    mend = again(1, edits=["ehco", "echo"], args=["may"])
    asked = await bot.work(await bot.begin("Mend it"), mend)
    assert isinstance(asked, Asked) and MENDED in asked.text and len(bot.ran) == 1


async def test_a_replays_corrected_copy_has_as_much_time_as_the_replay(bot):
    script = SavedScript(BROKEN, "bash")
    procedure = Procedure(description="Total", body="Run it.", script=script, read_only=True)
    bot.store.sops.save(bot.session.scope, Author("ann"), "total", procedure)
    replay = call("code_run", sop="total", args=["may"])
    task = await bot.do("Total it", replay, again(1, edits=["ehco", "echo"]), say("Done."))

    assert bot.ran[-1] == (MENDED, "bash", ("may",))
    assert steps(bot.load(task.id).events)[-1].inputs["timeout"] == REPLAY_TIMEOUT


async def test_a_shared_tasks_script_does_not_run_unseen_in_a_private_chat(bot):
    await bot.do("Total it", FIRST, say("It failed."))
    bot.session = bot.store.sessions.open("direct", Scope("D1"), "ann")
    await bot.do("Again", call("file_read", path="memory/history/1/1"), again(1), say("No."))
    assert "ehco" in last_result(bot.requests[-2])
    assert "There is no task 1" in last_result(bot.requests[-1]) and len(bot.ran) == 1


async def test_a_script_of_another_conversation_runs_unsent_only_as_the_precedent(bot):
    ledger = "Total the ledger of supplier invoices for"
    first = await bot.do(f"{ledger} May", FIRST, again(1, edits=["ehco", "echo"]), say("42."))
    lifecycle.end(first, first.events[-1])
    scope = bot.session.scope

    bot.session = bot.store.sessions.open("second", scope, "ann")
    await bot.do("Greet the visitors", again(2), say("No."))
    assert "Read that script" in last_result(bot.requests[-1]) and len(bot.ran) == 2

    bot.session = bot.store.sessions.open("third", scope, "ann")
    await bot.do(f"{ledger} June", again(2, args=["june"]), say("42."))
    assert bot.ran[-1] == (MENDED, "bash", ("june",))


async def test_the_model_is_told_what_a_script_reaches_and_how_much_of_its_output_is_shown(bot):
    await bot.do("Hello", say("Hi."))
    described = definitions()[0]["description"]
    assert f"{TOOLS['code_run'].limit:,} characters" in described and "internet" not in described
    assert "reach only localhost" in text_of(bot.requests[0])
    assert "have internet" not in text_of(bot.requests[0])


async def test_the_first_long_script_of_each_task_gets_the_whole_hint_though_it_worked(bot):
    short, long = (call("code_run", script=text, type="bash") for text in ("echo 1", MENDED))
    for task in (1, 2):
        await bot.do("Total it", short, long, long, say("Done."))
        bare, first, second = map(last_result, bot.requests[-3:])
        assert bare == "42" and f'script="memory/history/{task}/2", edits=[old, new]' in first
        assert f"memory/history/{task}/3" in second and "edits" not in second


@pytest.mark.parametrize("edits", [["titel", "title"], '["titel", "title"]'])
async def test_a_browser_script_is_corrected_in_the_same_way(bot, edits):
    async def execute(place, script, *, tab, **_):
        bot.ran.append((script, tab))
        if "titel" in script:
            raise BrowserError("TypeError")
        return PageResult("Shop", "")

    bot.agent.browser.execute = execute
    broken = "// Reads the shop's name.\n" * 20 + "document.titel.trim()"
    mend = call("web_execute_js", script="memory/history/1/2", edits=edits)
    other = call("web_execute_js", script="memory/history/1/1")
    first = call("web_execute_js", script=broken, tab=2)
    await bot.do("Name it", FIRST, first, mend, other, again(3), say("Shop."))

    failed, mended, *refused = map(last_result, bot.requests[2:])
    assert 'web_execute_js(script="memory/history/1/2", edits=[old, new])' in failed
    assert mended == "Shop\n[Worktop] This script is memory/history/1/3."
    assert bot.ran[1:] == [(broken, 2), (broken.replace("titel", "title"), 2)]
    assert "no script for web_execute_js" in refused[0] and "no script for code_run" in refused[1]
