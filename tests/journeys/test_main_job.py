"""The main job, through the real program. The model is scripted: this proves the machinery."""

import json

from tests.emulators.anthropic import call, say
from tests.rig.chats import USER
from tests.rig.world import extends, last_result, results_of, text_of

REQUEST = "Total the sales & write a <short> report"
LESSON = call(
    "commit_memory",
    outcome="done",
    facts=[],
    sops=[
        {
            "name": "sales-report",
            "description": "Total the sales and write a report",
            "category": "reports",
            "body": "Sum the amounts, ask for the currency, and write report.md.",
            "steps": [1, 3, 4],
        }
    ],
)


def reporter(request):
    if "capital of Peru" in text_of(request):
        return say("Lima.")
    return [
        lambda: call("code_run", script="print(sum([19, 23]))", note="Add up the sales"),
        lambda: call("ask_user", question="Which currency?", candidates=["EUR", "USD"]),
        lambda: call("file_write", path="report.md", content="Total: 42 CURRENCY\n"),
        lambda: call("file_patch", path="report.md", old_content="CURRENCY", new_content="EUR"),
        lambda: say("The total is **42 EUR**: see [the report](report.md)."),
    ][len(results_of(request))]()


async def test_a_task_is_done_asked_about_and_learned(either):
    model = either.model
    model.script, model.learning = reporter, [LESSON]
    await either.launch()
    chat, elsewhere = either.chat(shared=True), either.chat(USER)

    await chat.asks(REQUEST, "Which currency?")
    assert last_result(model.requests[-1]) == "42"
    await elsewhere.asks("What is the capital of Peru?", "Lima.")
    assert "sales" not in text_of(model.requests.pop())

    await chat.asks("euros, please", "42 EUR")
    await chat.sees("Learned the SOP sales-report")
    assert "euros, please" in results_of(model.requests[-1])[1]["content"]
    assert "Peru" not in text_of(model.requests[-1])
    assert all(map(extends, model.requests[1:], model.requests))
    assert chat.files() == {"report.md": b"Total: 42 EUR\n"}
    assert not any("42 EUR" in text for text in elsewhere.texts())

    digest = text_of(model.learning_requests[0])
    assert REQUEST in digest and "1. code_run" in digest and "4. file_patch" in digest
    await chat.asks("/sops", "Total the sales and write a report")
    await chat.asks("/sops sales-report", "ask for the currency")
    assert len(model.requests) == 5


async def test_a_question_outlives_a_kill(either):
    either.model.script = [call("ask_user", question="Which file?"), say("Done with the second.")]
    await either.launch()
    chat = either.chat()
    await chat.asks("Tidy the file", "Which file?")

    await either.kill()
    await either.launch()
    await chat.asks("the second", "Done with the second.")

    assert last_result(either.model.requests[-1]) == "the second"


async def test_ask_parks_with_exit_code_3_and_is_answered_by_session(at_terminal):
    at_terminal.model.script, at_terminal.model.learning = reporter, [LESSON]

    code, output, _ = await at_terminal.cli("ask", REQUEST, "--json")
    parked = json.loads(output)
    assert (code, parked["question"], parked["candidates"]) == (
        3,
        "Which currency?",
        ["EUR", "USD"],
    )

    code, output, errors = await at_terminal.cli("ask", "EUR", "--session", parked["session"])
    assert code == 0 and "**42 EUR**" in output
    assert "Learned the SOP sales-report" in errors
    with open(output.rpartition("File: ")[2].strip()) as report:
        assert report.read() == "Total: 42 EUR\n"
    assert "sales-report" in (await at_terminal.cli("sops"))[1]


async def test_ask_takes_a_file(at_terminal):
    (at_terminal.folder / "sales 2026.csv").write_text("amount\n19\n23\n")
    at_terminal.model.script = [call("file_read", path="sales 2026.csv"), say("Two rows.")]

    code, output, _ = await at_terminal.cli("ask", "Count the rows", "--file", "sales 2026.csv")

    assert (code, output) == (0, "Two rows.\n")
    assert "sales 2026.csv" in text_of(at_terminal.model.requests[0])
    assert "19\n23" in last_result(at_terminal.model.requests[1])


async def test_bare_worktop_chats_when_no_platform_is_set(at_terminal):
    (at_terminal.folder / "notes.txt").write_text("hello")
    at_terminal.model.script, at_terminal.model.learning = reporter, [LESSON]

    typed = f"/attach notes.txt\n{REQUEST}\n1\n/sops\n/new\nWhat is the capital of Peru?\n"
    code, output, errors = await at_terminal.cli(stdin=typed)

    assert code == 0, errors
    for shown in ("Which currency?", "[1] EUR", "42 EUR", "report.md\n", "sales-report", "Lima."):
        assert shown in output
    assert "1. Add up the sales" in errors
    assert "notes.txt" in text_of(at_terminal.model.requests[0])
    assert results_of(at_terminal.model.requests[2])[1]["content"] == "EUR"
    assert REQUEST not in text_of(at_terminal.model.requests[-1])
