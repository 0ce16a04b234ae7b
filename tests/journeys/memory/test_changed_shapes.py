"""A replay says so when its input has another shape. The model is scripted; the scripts run."""

from contextlib import asynccontextmanager
from itertools import takewhile

import pytest
from aiohttp import web

from memory.knowledge.sops.procedure import Author, Procedure, SavedScript
from memory.scope import Scope
from tests.core.files.samples import workbook
from tests.core.learning.teaching import (
    act,
    command,
    do,
    lesson,
    press,
    read,
    remember,
    replay,
    run,
    sop,
)
from tests.emulators.anthropic import call, say
from tests.rig.chats import OTHER, USER
from tests.rig.world import last_result, text_of

SOP = "memory/sops/invoice-total"
TOTAL = """import csv, sys
rows = list(csv.reader(open(sys.argv[1])))
print("Total:", sum(int(row[1]) for row in rows[1:]))
"""
REPAIRED = TOTAL.replace("row[1]", 'row[rows[0].index("amount")]')
MAY, JUNE = b"who,amount\nAnn,19\nBob,23\n", b"who,amount\nCy,7\n"
WIDER = b"who,fee,amount\nAnn,1,19\nBob,2,23\n"
NEW_COLUMN = 'has a new column "fee", number 2 of 3.'
ASKED = "Total the invoices of this ledger"
CHECKED = "42\n**✓ Checked `invoice-total`:** it finds its column by name."


@pytest.fixture
async def world(on_slack):
    return await on_slack.start()


def thread(world, who=USER):
    return world.chat(who, shared=True)


async def teach(world, script=TOTAL, args=("a.csv",), files=None, after=(), **more):
    taught = lesson(sop(script_step=1, **{"read_only": True, **more}))
    steps, files = (run(script, *args), *after, remember()), files or {"a.csv": MAY}
    await do(world, thread(world), "Learn this job", *steps, learns=taught, files=files)


async def run_on(world, data, args="b.csv", name="b.csv", chat=None):
    words = f"!sops run invoice-total {args}"
    return await command(world, chat or thread(world), words, files=data and {name: data})


async def test_an_export_gains_a_column_and_a_colleagues_repair_ends_the_warning(world):
    await teach(world, after=[call("file_write", path="a.csv", content="x;y\n1;2\n")])
    assert "⚠️" not in await run_on(world, JUNE)
    warning, _, output = (await run_on(world, WIDER)).partition("```")
    assert warning.startswith("⚠️") and f"b.csv {NEW_COLUMN}" in warning and "ask me" in warning
    assert "Total: 3" in output and "fee" not in output

    steps = replay("c.csv"), read(SOP), run(REPAIRED, "c.csv")
    repair = lesson(sop(steps=[3], script_step=3, read_only=True))
    chat = thread(world, OTHER)
    done = await do(world, chat, "Total", *steps, learns=repair, files={"c.csv": WIDER})
    assert f"c.csv {NEW_COLUMN}" in text_of(done.requests[1])
    assert "Total: 42" in (said := await run_on(world, WIDER)) and "⚠️" not in said

    await press(world, chat, "version 2", "Undo")
    assert NEW_COLUMN in await run_on(world, WIDER)


async def test_the_warning_ends_only_when_the_agent_has_checked_and_kept_the_script(world):
    async def total(*steps, data=WIDER, **how):
        chat, first = thread(world), call("code_run", sop="invoice-total", args=["c"], answer=True)
        done = await do(world, chat, "Total", first, *steps, files={"c": data}, **how)
        assert len(done.lessons) == 1
        return await run_on(world, data)

    await teach(world, REPAIRED)
    assert "⚠️" in await total(read(SOP), act(), answer="I cannot say ✓ Checked invoice-total: no.")
    assert "⚠️" in await total(answer="42\n✓ Checked invoice-total:")
    assert "⚠️" in await total(answer=CHECKED, learns=lesson(outcome="failed"))
    assert "⚠️" in await total(run(f"{REPAIRED}print()", "c"), answer=CHECKED)
    unchanged = lesson(sop(steps=[2], script_step=2, read_only=True))
    assert "⚠️" in await total(run(REPAIRED, "c"), learns=unchanged)
    assert "has no rows" in await total(answer=CHECKED, data=b"who,amount\n")
    assert "⚠️" not in await total(answer=CHECKED)
    assert "⚠️" not in await run_on(world, JUNE)


async def test_a_warning_shows_a_short_script_once_and_a_long_one_must_be_read(world):
    async def total(words, *steps, **how):
        return await do(world, thread(world), words, replay("c"), *steps, files={"c": WIDER}, **how)

    await teach(world, REPAIRED + "# A long remark.\n" * 800)
    done = await total(ASKED, answer=CHECKED)
    assert "read it before" in done.first and "csv.reader" not in text_of(done.requests[1])
    assert "⚠️" in await run_on(world, WIDER)
    await total(ASKED, read(SOP), answer=CHECKED)
    assert "⚠️" not in await run_on(world, WIDER)

    await teach(world)
    for words, early in [("Go on", False), (ASKED, True)]:
        done = await total(words)
        assert ("csv.reader" in done.first) == early
        assert text_of(done.requests[1]).count("csv.reader") == 1
        assert NEW_COLUMN in done.result and "✓ Checked invoice-total:" in done.result


MEND = run(SOP, "c.csv", edits=["row[1]", 'row[rows[0].index("amount")]'])


async def test_a_changed_attachment_is_named_beside_the_request_and_the_first_call_repairs(world):
    await teach(world, read_only=False)
    repair, chat = lesson(sop(script_step=1)), thread(world, OTHER)
    done = await do(world, chat, ASKED, MEND, learns=repair, files={"c.csv": WIDER})
    assert f"> c.csv {NEW_COLUMN}" in done.first and "row[1]" in done.first
    assert len(done.requests) == 2 and "Total: 42" in done.result and NEW_COLUMN in done.digest
    assert "Total: 42" in (said := await run_on(world, WIDER)) and "⚠️" not in said


async def test_a_corrected_copy_is_told_why_its_output_is_not_the_answer(world):
    await teach(world)
    mend = run(SOP, "c.csv", edits=MEND["input"]["edits"], answer=True)
    done = await do(world, thread(world), ASKED, mend, files={"c.csv": WIDER})
    assert "Total: 42" in done.result
    assert "has not seen that output. The input differs" in text_of(done.requests[1])


UNRELATED = run("print(len(open('c.csv').readlines()), 'lines')")


async def test_a_warning_alone_forces_no_learning_call(world):
    await teach(world)
    done = await do(world, thread(world, OTHER), ASKED, UNRELATED, files={"c.csv": WIDER})
    assert NEW_COLUMN in done.first and "3 lines" in done.result and not done.lessons


@pytest.mark.parametrize(
    "steps",
    [[UNRELATED], [read(SOP), UNRELATED], [MEND, UNRELATED], [run(TOTAL, "c.csv")]],
    ids=["unrelated", "after a read", "beside a repair", "unchanged"],
)
async def test_after_a_warning_any_script_but_a_corrected_copy_is_only_proposed(world, steps):
    await teach(world)
    store, taught = world.store(), lesson(sop(steps=[len(steps)], script_step=len(steps)))
    before = store.sops.get(Scope(), "", "invoice-total").procedure
    chat, files = thread(world, OTHER), {"c.csv": WIDER}
    done = await do(world, chat, ASKED, *steps, remember(), learns=taught, files=files)
    assert NEW_COLUMN in done.first and (NEW_COLUMN in done.digest) == (MEND in steps)
    assert store.sops.get(Scope(), "", "invoice-total").procedure == before
    assert [each.name for each in store.proposals.waiting(Scope())] == ["invoice-total"]


TARGETS = {"targets.xlsx": workbook(Targets=[["region", "goal"], ["North", 5]])}
RATES = b"currency,rate\nEUR,1.5\nNOK,0.5\n"


async def warnings(world, files):
    """The lines that stand beside the request and name a difference."""
    first = (await do(world, thread(world), ASKED, files=files)).first
    lines = first.partition("was proven on:\n")[2].splitlines()
    return list(takewhile(lambda line: line.startswith("> "), lines))


async def test_a_further_table_is_no_difference(world):
    await teach(world, REPAIRED)
    assert not await warnings(world, {"b.csv": JUNE, "rates.csv": RATES, **TARGETS})
    assert await warnings(world, {"b.csv": WIDER, **TARGETS}) == [f"> b.csv {NEW_COLUMN}"]
    assert "is a workbook" in (await warnings(world, TARGETS))[0]

    await do(world, thread(world), "Total", replay("c"), answer=CHECKED, files={"c": WIDER})
    assert not await warnings(world, {"b.csv": WIDER, **TARGETS})


async def test_each_input_of_a_script_needs_a_file_that_fits(world):
    await teach(world, args=["a.csv", "r.csv"], files={"a.csv": MAY, "r.csv": RATES})
    assert not await warnings(world, {"r.csv": RATES, "b.csv": JUNE, **TARGETS})
    assert await warnings(world, {"r.csv": RATES, "b.csv": WIDER}) == [f"> b.csv {NEW_COLUMN}"]


async def test_only_files_that_fit_get_a_brief_view_and_no_warning(world):
    async def first(name, data):
        return (await do(world, thread(world), ASKED, files={name: data})).first

    rows = [f"Firm {n},{n},2026-05-01,Oslo,paid by transfer,{n % 7}.50" for n in range(400)]
    table = "\n".join(["who,amount,day,city,how,rate", *rows, "Gap,-999,2026-05-02,Oslo,,1.5"])
    await teach(world, files={"a.csv": table.encode()})
    fitting = await first("b.csv", table.encode())
    assert "differ" not in fitting and "rate: numbers" not in fitting
    assert "amount: '-999' in 1 row of b.csv" in fitting
    changed = await first("b.csv", table.replace("city", "town").encode())
    assert 'in place of the column "city"' in changed and "rate: numbers" in changed
    assert "differ" not in await first("letter.txt", b"Dear Ann, thank you.")

    letter = "\n".join(f"Point {n}: leave out invoices that were paid twice." for n in range(30))
    files = {"b.csv": table.encode(), "letter.txt": letter.encode()}
    both = (await do(world, thread(world), ASKED, files=files)).first
    assert both.count("paid twice.") == 30 and "rate: numbers" not in both


async def test_json_is_compared_by_the_keys_that_the_script_names(world):
    script = "import json, sys; print(json.load(open(sys.argv[1]))['total'])"
    await teach(world, script, ["a.json"], {"a.json": b'{"total": 1, "ann": 1}'})
    for data, differs in [(b'{"total": 1, "bob": 1}', False), (b'{"sum": 1}', True)]:
        done = await do(world, thread(world), ASKED, files={"b.json": data})
        assert ("attachments differ" in done.first) == differs


async def test_a_shared_script_is_not_handed_to_a_private_chat_past_its_approval(world):
    await teach(world)
    done = await do(world, world.chat(OTHER), ASKED, MEND, files={"c.csv": WIDER})
    assert NEW_COLUMN in done.first and "csv.reader" not in done.first
    assert "Nothing ran" in done.result


async def test_failures_on_another_shape_demote_nothing(world):
    await teach(world)
    for _ in range(3):
        said = await run_on(world, MAY.replace(b",", b";"))
        assert said.startswith("⚠️") and "semicolons" in said and "IndexError" in said
    assert "Total: 7" in await run_on(world, JUNE)


EDIT = call(
    "code_run", script="memory/history/2/1", edits=["row[1]", 'row[rows[0].index("amount")]']
)


async def test_a_repair_need_send_only_its_change(world):
    await teach(world)
    repair = lesson(sop(steps=[2], script_step=2, read_only=True))
    steps, files = (replay("c.csv"), EDIT), {"c.csv": WIDER}
    done = await do(world, thread(world), "Total", *steps, learns=repair, files=files)
    assert 'script="memory/history/2/1", edits=' in last_result(done.requests[1])
    assert "Total: 42" in (said := await run_on(world, WIDER)) and "⚠️" not in said


@pytest.mark.parametrize("again", [run(REPAIRED, "c.csv"), EDIT])
async def test_a_script_with_side_effects_is_not_run_again_without_asking(world, again):
    await teach(world, read_only=False)
    steps = replay("c.csv"), again
    await do(world, chat := thread(world), "Total", *steps, files={"c.csv": WIDER})
    assert "May I run this now?" in chat.texts()[-1]


@pytest.mark.parametrize(
    ("script", "args"),
    [
        ("import sys; open(sys.argv[1][5:])", "--in=b.csv"),
        ("import sys, os; os.listdir(sys.argv[1])", "."),
        ("import sys, glob; glob.glob(sys.argv[1])", "*.csv"),
        ("open('b.csv')", ""),
        ("import os, sys; os.remove(sys.argv[1])", "b.csv"),
        ("import sys; open(sys.argv[1], 'a').write('\\n')", "b.csv"),
    ],
)
async def test_each_way_to_name_an_input(world, script, args):
    await teach(world, script, args.split(), {"b.csv": MAY})
    assert NEW_COLUMN in await run_on(world, WIDER, args)


async def test_what_a_script_writes_from_its_input_is_not_compared(world):
    pivot = "import sys; print(*open(sys.argv[1]).read().split(), file=open('out.csv', 'w'))"
    await teach(world, pivot)
    chat = thread(world)
    assert "⚠️" not in await run_on(world, JUNE, chat=chat) + await run_on(world, MAY, chat=chat)


async def test_a_released_sop_takes_its_shape_from_a_clean_replay_and_keeps_it_private(world):
    procedure = Procedure(description="Total", body="Sum.", script=SavedScript(TOTAL, usage="CSV"))
    await command(world, thread(world), "!sops")
    store, private = world.store(), world.chat(USER)
    entry = store.sops.save(Scope(), Author(private.id_of(USER)), "invoice-total", procedure).entry
    await private.say("!sops run invoice-total b.csv", files={"b.csv": b"who,salary\nAnn,1\n"})
    await world.settled()
    await press(world, private, "May this version run here", "Approve")
    assert any("Total: 1" in text for text in private.texts())

    assert "⚠️" not in await run_on(world, MAY)
    assert NEW_COLUMN in await run_on(world, WIDER)
    assert store.sops.get(Scope(), "", "invoice-total").revision == entry.revision


@asynccontextmanager
async def site(world, served):
    async def answer(request):
        if request.path == "/export":
            disposition = {"Content-Disposition": 'attachment; filename="daily.csv"'}
            return web.Response(body=served[0], headers=disposition, content_type="text/csv")
        rows = (row.replace(",", "<td>") for row in served[0].decode().split())
        page = f"<a href='/export'>Export</a><table><tr><td>{'<tr><td>'.join(rows)}</table>"
        return web.Response(text=page, content_type="text/html")

    runner = web.ServerRunner(web.Server(answer), shutdown_timeout=0.01)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    host = f"127.0.0.1:{runner.addresses[0][1]}"
    await world.start(allow_hosts=host, only_hosts=host)
    try:
        yield f"http://{host}"
    finally:
        await runner.cleanup()


FETCH = """import sys, time, urllib.request
urllib.request.urlretrieve(sys.argv[1] + "/export", f"{time.time()}.csv")
print("Fetched")"""
BROWSE = """import subprocess, sys
subprocess.run(["agent", "web", "scan", sys.argv[1]], check=True, capture_output=True)
subprocess.run(["agent", "web", "js", 'await click("Export")'], check=True, capture_output=True)
print("Fetched")"""


@pytest.mark.parametrize(("script", "names"), [(FETCH, [".csv"]), (BROWSE, [".csv", "The page"])])
async def test_downloads_and_pages_are_compared_after_the_run(on_slack, script, names):
    async with site(world := on_slack, served := [MAY]) as url:
        await teach(world, script, [url])
        served[0] = JUNE
        assert "⚠️" not in await run_on(world, None, url)
        served[0] = WIDER
        said = await run_on(world, None, url)
        assert all(f"{name} {NEW_COLUMN}" in said for name in names), said


async def test_the_command_line_puts_the_warning_first(on_slack, tmp_path):
    world, file = on_slack, tmp_path / "a.csv"
    world.model.script = [run(TOTAL, "a.csv"), remember(), say("42")]
    world.model.learning = [lesson(sop(script_step=1))]
    file.write_bytes(MAY)
    await world.cli("ask", "Learn this job", "--file", file)
    file.write_bytes(WIDER)
    _, output, errors = await world.cli("sops", "run", "invoice-total", "--file", file, "a.csv")
    assert output.startswith("⚠️") and NEW_COLUMN in output and "Total: 3" in output, errors
