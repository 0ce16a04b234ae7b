"""The real `worktop eval`. The model is scripted: this proves the machinery, not task success."""

import asyncio
import json
import os
import pty
import re
import signal
import socket

import pytest
from click.testing import CliRunner

from bot.cli import main
from bot.config import Settings
from bot.evaluation.site import Site
from bot.evaluation.sitting import isolated
from memory.scope import Scope
from memory.store import Store
from tests.emulators.anthropic import bad_key, call, hang, low_credit, say
from tests.rig.world import WORKTOP, last_result, results_of, text_of
from tests.waiting import until

ORDER = r"""
import re, sys, requests
url, quantity, goods = sys.argv[1:]
pages = "".join(requests.get(url + path).text for path in ("", "page/2", "page/3", "page/4"))
offers = re.findall(rf"<td>(\w+)</td><td>{goods}</td><td>([\d.]+)</td><td>(\d+)", pages)
_, article = min((float(price), code) for code, price, held in offers if int(held) >= int(quantity))
print(requests.post(url + "order", {"article": article, "quantity": quantity}).text)
"""
CONVERT = r"""
import csv, sys
rows = list(csv.reader(open("invoices.csv")))[1:]
rows = [(name, round(float(euros) * float(sys.argv[1]), 2)) for name, euros in rows]
csv.writer(open("dollars.csv", "w")).writerows([("invoice", "usd"), *rows])
"""


@pytest.fixture
def world(at_terminal):
    model = at_terminal.model
    at_terminal.play = lambda body: say("Nothing to do.")
    # The check of the key is the only request without tools.
    model.script = lambda body: at_terminal.play(body) if body.get("tools") else say("OK")
    return at_terminal


@pytest.fixture
def evaluate(world, monkeypatch):
    """Runs the command in this process, which spares the imports."""

    async def run(*words):
        monkeypatch.chdir(world.folder)
        for name, value in world.environment().items():
            monkeypatch.setenv(name, value)
        # Only the main thread can take signals.
        monkeypatch.setattr(asyncio.SelectorEventLoop, "add_signal_handler", lambda *_: None)
        words = ["eval", *map(str, words)]
        done = await asyncio.to_thread(CliRunner().invoke, main, words, catch_exceptions=False)
        return done.exit_code, done.output

    return run


def saved(world):
    return json.loads((world.folder / "worktop-eval/results.json").read_text())


def by_id(world):
    return {result["id"]: result for result in saved(world)["results"]}


def worked(world):
    return [request for request in world.model.requests if request.get("tools")]


async def interrupted(world, number, *words):
    """Run until the model hangs, then send the signal."""
    pipe, world.hanging = asyncio.subprocess.PIPE, False
    process = await asyncio.create_subprocess_exec(
        WORKTOP, "eval", *words, env=world.environment(), cwd=world.folder, stdout=pipe, stderr=pipe
    )
    try:
        await until(lambda: world.hanging or process.returncode is not None)
    finally:
        process.send_signal(number)
    output, errors = await process.communicate()
    return process.returncode, (output + errors).decode()


async def test_a_family_learns_with_memory_on_and_resumes_after_any_interruption(world, evaluate):
    def order(body):
        text = text_of(body)
        quantity, goods, url = re.search(r"Order (\d+) units of (\w+) .* at (\S+)\.", text).groups()
        knows, args = "memory/sops/order-supplies" in text, [url, quantity, goods]
        if not results_of(body):
            how = {"sop": "order-supplies"} if knows else {"script": ORDER}
            return call("code_run", args=args, **how)
        if knows and world.hanging is False:
            world.hanging = True
            return hang()
        return say("Ordered.")

    sop = {"name": "order-supplies", "category": "office", "body": "Mind the stock."}
    sop |= {"description": "Order the cheapest article in stock from the supplies shop"}
    sop |= {"steps": [1], "script_step": 1, "usage": "URL QUANTITY GOODS"}
    world.model.learning = lambda body: call("commit_memory", outcome="done", facts=[], sops=[sop])
    world.play, words = order, ("--only", "orders", "--rounds", "2")

    code, output = await interrupted(world, signal.SIGINT, *words)
    assert code == 130 and "The same command resumes" in output
    assert output.startswith("Ceiling: $20.00") and "[2/4] orders-off-1: passed" in output
    first = by_id(world)
    assert list(first) == ["orders-on-1", "orders-off-1"]

    assert (await interrupted(world, signal.SIGKILL, *words))[0] == -signal.SIGKILL
    code, output = await evaluate(*words, "--model", "claude-haiku-4-5")
    assert code == 1 and "model claude-sonnet-5-6, and this run has claude-haiku-4-5" in output
    code, output = await evaluate(*words)

    assert code == 0 and "2 of 4 trials to run" in output
    results = by_id(world)
    assert {name: results[name] for name in first} == first
    assert [
        (name, r["score"], r["spend"]["calls"], r["learning"]["calls"], r["sops"])
        for name, r in results.items()
    ] == [
        ("orders-on-1", 1, 3, 1, []),
        ("orders-off-1", 1, 2, 0, []),
        ("orders-on-2", 1, 2, 0, ["order-supplies"]),
        ("orders-off-2", 1, 2, 0, []),
    ]
    on, off = results["orders-on-2"], results["orders-off-2"]
    assert on["request"] == off["request"] != results["orders-on-1"]["request"]
    assert len(world.model.learning_requests) == 1
    assert saved(world)["spent"]["calls"] == 9 + 2, "each broken attempt had paid for one call"

    store = Store(
        world.folder / "worktop-eval/homes" / on["home"] / "workspaces/terminal/worktop.db"
    )
    assert store.db.value("SELECT count(*) FROM tasks") == 2, "no broken attempt is remembered"
    assert [sop.on_trial for sop in store.sops.list(Scope(), "anyone")] == [False], "it was kept"
    store.db.close()
    page = (world.folder / "worktop-eval/report.html").read_text()
    assert "Cost: orders" in page and "2 of 2 passed" in page
    assert not world.home.exists()


@pytest.mark.parametrize(
    ("opening", "fault"),
    [
        (call("ask_user", question="Which rate?"), ""),
        (say("Which rate did you agree on?"), ""),
        (call("code_run", script=CONVERT, args=["1.1"]), "did not ask"),
    ],
    ids=["asks", "asks in words", "guesses"],
)
async def test_the_simulated_user_answers_a_question_but_rescues_no_guess(
    world, evaluate, opening, fault
):
    answer = "<script>alert(1)</script> Done. Shall I use another rate?"
    turns = iter([opening])

    def convert(body):
        rate = re.search(r"agreed on (\S+)", json.dumps(body["messages"][-1]))
        return next(turns, call("code_run", script=CONVERT, args=[rate[1]]) if rate else answer)

    world.play = convert

    assert (await evaluate("--only", "agreed-rate"))[0] == 0

    (result,) = by_id(world).values()
    assert result["score"] == (not fault) and fault in result["fault"]
    page = (world.folder / "worktop-eval/report.html").read_text()
    assert "&lt;script&gt;alert" in page and "<script" not in page


async def test_a_trial_that_never_ends_fails_and_the_family_goes_on(world, evaluate):
    world.play = lambda body: call("ask_user", question=f"And {len(results_of(body))}?")

    code, output = await evaluate("--only", "sales", "--rounds", "2")

    assert code == 0 and output.count("failed, 6 calls") == output.count("than 5 questions") == 4


async def test_a_form_is_filled_in_the_real_browser(world, evaluate):
    def grant(body):
        text = text_of(body)
        name, url = re.search(r"Give (.*) access .* at (\S+)\.", text).groups()
        match len(results_of(body)):
            case 0:
                return call("web_scan", url=url)
            case 1:
                return call("ask_user", question=f"Which {name}?")
            case 2:
                team = re.search(r"the one in (\w+)", text)[1]
                number = re.search(rf"(E\d+)\W+{name}\W+{team}", text)[1]
                fill = f"await select('Employee', '{number}'); await select('Folder', 'Contracts');"
                return call("web_execute_js", script=f"{fill} await click('Grant')")
        return say("Granted.")

    world.play = grant

    assert "which-colleague: passed" in (await evaluate("--only", "which-colleague"))[1]


@pytest.mark.parametrize(
    ("model", "stated"), [("claude-sonnet-5-6", "$0.0100"), ("local", "4,000 tokens")]
)
async def test_no_call_starts_past_the_ceiling(world, evaluate, model, stated):
    world.play = lambda body: call("file_write", path=f"{len(worked(world))}.txt", content="x")
    words = ("--only", "logs", "--model", model, "--max-cost")

    code, output = await evaluate(*words, "0.01")

    assert code == 3 and output.startswith(f"Ceiling: {stated}") and "higher --max-cost" in output
    usages = world.model.usages[1:]
    tokens = [sum(n for name, n in usage.items() if name.endswith("tokens")) for usage in usages]
    spent = saved(world)["spent"]
    assert (spent["calls"], spent["tokens"], by_id(world)) == (len(usages), sum(tokens), {})
    if model == "local":
        assert spent["cost"] is None and sum(tokens[:-1]) < 4000 <= sum(tokens)
    else:
        assert 0.01 <= spent["cost"] < 0.012

    assert (await evaluate(*words, "0.01"))[0] == 3 and world.model.usages[1:] == usages
    world.play = lambda body: say("I give up.")
    code, output = await evaluate(*words, "1")
    assert code == 0 and "Tasks: 0 of 3 passed" in output and "There is no jobs.json" in output


async def test_recall_searches_real_history_and_sees_no_earlier_answer(
    world, evaluate, locomo_file
):
    def recall(body):
        if not results_of(body):
            return call("file_read", path="memory/history", keyword="kayak year buy")
        assert "2023-05-08 13:56, Ada: I bought a red kayak" in last_result(body)
        assert "Probably" not in text_of(body) and "/history/" not in last_result(body)
        return say("Probably kayak")

    world.play = recall

    code, output = await evaluate("--only", "recall", "--locomo", locomo_file)

    assert code == 0 and "Recall: F1 25.0, 2 asked" in output
    summary = saved(world)["summary"]
    assert (summary["recall, single-hop"]["score"], summary["recall, temporal"]["score"]) == (
        0.5,
        0,
    )
    assert ">45.7<" in (world.folder / "worktop-eval/report.html").read_text()
    locomo_file.write_text(locomo_file.read_text().replace("kayak", "bicycle"))
    assert "another LoCoMo file" in (await evaluate("--only", "recall", "--locomo", locomo_file))[1]


async def test_a_bad_key_or_a_dead_server_stops_the_run_before_any_trial(world, evaluate):
    world.model.faults.append(bad_key())
    code, output = await evaluate("--only", "traps")
    assert code == 1 and "ANTHROPIC_API_KEY" in output

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        world.settings["anthropic_base_url"] = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        code, output = await evaluate("--only", "traps")
    assert code == 1 and "could not be reached" in output and not worked(world)


async def test_credit_that_runs_out_is_not_recorded_as_a_failure(world, evaluate):
    turns = iter([say("No idea."), call("file_read", path="queue.log"), low_credit()])
    world.play = lambda body: next(turns)

    code, output = await evaluate("--only", "logs")

    assert code == 1 and "out of credit" in output and "resumes at slowest-job" in output
    assert list(by_id(world)) == ["failing-endpoints"]


async def test_at_a_terminal_it_asks_before_it_spends(world):
    ours, theirs = pty.openpty()
    os.write(ours, b"n\n")
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = await asyncio.create_subprocess_exec(
        WORKTOP, "eval", "--only", "sites", env=world.environment(), cwd=world.folder, **streams
    )

    assert await process.wait() == 1 and not world.model.requests
    assert re.search(rb"Ceiling: \$20.*4 trials.*Go on\?", os.read(ours, 4096), re.DOTALL)
    os.close(ours)
    os.close(theirs)


async def test_mistakes_are_named_with_their_remedy(world, evaluate):
    (world.folder / "taken").mkdir()
    (world.folder / "taken/results.json").write_text('{"mine": 1}')
    for words, said in {
        ("--only", "logs,sails"): "does not know sails",
        ("--only", "recall"): "needs --locomo",
        ("--only", "recall", "--locomo", "taken/results.json"): "cannot be read as LoCoMo",
        ("--max-cost", "nan"): "above 0",
        ("--only", "sites", "--out", world.home / "eval"): "inside Worktop's home",
        ("--only", "sites", "--out", "taken"): "not a run of `worktop eval`",
    }.items():
        code, output = await evaluate(*words)
        assert code and said in output
    assert (world.folder / "taken/results.json").read_text() == '{"mine": 1}'
    assert not world.model.requests

    world.settings |= {"anthropic_api_key": "", "anthropic_base_url": ""}
    code, output = await evaluate("--list")
    assert code == 0 and "regional-sales" in output
    assert "ANTHROPIC_API_KEY is not set" in (await evaluate("--only", "sites"))[1]


def test_a_trial_gets_the_users_model_and_nothing_else_of_theirs(tmp_path):
    theirs = Settings(
        anthropic_api_key="sk-ant-0123456789",
        model="local",
        fallback_model="other",
        telegram_bot_token="123456:ABC-DEF",
        slack_bot_token="xoxb-0123456789",
        allow_hosts="wiki.corp",
        sandbox="none",
    )
    site = Site()
    site.port = 8000

    ours = isolated(theirs, tmp_path, site)

    assert (ours.model, ours.fallback_model, ours.sandbox) == ("local", None, "bwrap")
    assert list(ours.tokens()) == ["ANTHROPIC_API_KEY"] and ours.home == tmp_path
    assert ours.allow_hosts == ours.only_hosts == ("127.0.0.1:8000",)
