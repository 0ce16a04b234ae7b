"""A replay reads this run's files, a slip shows the usage, and only what was made comes back."""

from memory.knowledge.sops.procedure import Author, File, Procedure, SavedScript
from memory.scope import Scope
from tests.core.learning.teaching import command, do, lesson, press, remember, replay, run, sop
from tests.journeys.unattended.test_jobs import make, next_run, reports
from tests.rig.chats import OTHER, USER
from tests.rig.site import portal
from tests.rig.world import text_of

SUM = """import sys
total = sum(map(int, open(sys.argv[1]).read().split()))
open("total.txt", "w").write(str(total))
print("Sum", total, *sys.argv[2:])
"""
BY_MONTH = """import datetime, sys
month = datetime.datetime.strptime(sys.argv[1], "%Y-%m")
print(f"{month:%m}:", sum(map(int, open(sys.argv[2]).read().split())))
"""


async def teach(world, chat, script=SUM, args=("a.txt",), usage="TXT_PATH", **how):
    taught = lesson(sop("sum", script_step=1, usage=usage, read_only=True))
    steps = run(script, *args, **how), remember()
    return await do(world, chat, "Learn this", *steps, learns=taught, files={"a.txt": b"1"})


def folder(world):
    return {path.name: path.read_bytes() for path in world.home.glob("**/home/work/*/*")}


def outcomes(world, name=None):
    store = world.store(name)
    uses = store.uses.of(Scope(), store.sops.get(Scope(), "", "sum"))
    return [use.outcome for use in uses if use.kind == "replay"]


async def said(world, chat, text, **how):
    before = len(chat.sent())
    await command(world, chat, text, **how)
    return "\n".join(chat.texts()[before:])


async def test_each_run_reads_its_own_upload_and_sends_only_what_it_made(either):
    world, chat = await either.start(), either.chat()
    await teach(world, chat)

    assert "Sum 3" in await said(world, chat, "/sops run sum n.txt", files={"n.txt": b"1 2"})
    assert "Sum 70" in await said(world, chat, "/sops run sum n.txt", files={"n.txt": b"30 40"})

    assert chat.files() == {"total.txt": b"70"}
    assert folder(world)["n.txt.earlier-1"] == b"1 2"
    assert not any("made or changed" in text for text in chat.texts())


async def test_two_files_of_one_name_in_a_message_both_survive(on_slack):
    world, chat = await on_slack.start(), on_slack.chat()
    await do(world, chat, "Keep", files={"n.txt": b"old"})
    done = await do(world, chat, "And these", files={"n.txt": b"one", "x/n.txt": b"two"})

    assert set(folder(world)) == {"n.txt", "n-2.txt", "n.txt.earlier-1"}
    assert {folder(world)["n.txt"], folder(world)["n-2.txt"]} == {b"one", b"two"}
    assert "The earlier n.txt is now n.txt.earlier-1." in done.first


async def test_a_job_reads_todays_download_whatever_had_its_name(on_telegram):
    script = """agent web scan "http://SITE/export?month=daily&region=$(cat day)" >/dev/null
        cat daily.csv"""
    async with portal() as (site, _):
        world, chat = await on_telegram.start(allow_hosts=site), on_telegram.chat()
        sign_in = f"""agent web scan http://{site}/; agent web js 'document.cookie="session=ops"'
            echo Monday > day"""
        await do(world, chat, "Sign in", run(sign_in, type="bash"), files={"daily.csv": b"sample"})
        first = await teach(world, chat, script.replace("SITE", site), (), "", type="bash")
        assert "A download took the name daily.csv" in text_of(first.requests[-1])
        await press(world, chat, "Learned the SOP", "Keep")
        await make(world, chat, "agent schedule --every 1d --sop sum")

        next(world.home.rglob("day")).write_text("Tuesday")
        await next_run(world)

    [report] = reports(chat, "daily,")
    assert "daily,Tuesday,42" in report and "took the name" not in report
    assert folder(world)["daily.csv.earlier-1"] == b"sample"
    assert b"Monday" in folder(world)["daily.csv.earlier-2"]


async def test_a_colleagues_slips_show_the_usage_and_demote_nothing(on_slack):
    world = await on_slack.start()
    usage = "MONTH(YYYY-MM) TXT_PATH"
    await teach(world, world.chat(USER, shared=True), BY_MONTH, ("2026-04", "a.txt"), usage)
    chat = world.chat(OTHER, shared=True)

    for words, files, cause in (
        ("", None, "Nothing ran. It needs 2 arguments, and got none."),
        ("", {"b.txt": b"5"}, "It needs 2 arguments, and got 1."),
        ("2026-05 c.txt", None, "There is no file c.txt here."),
        ("May b.txt", None, "“May” is not of the form YYYY-MM."),
    ):
        told = await said(world, chat, f"/sops run sum {words}", files=files)
        assert cause in told and f"Usage: sum {usage}" in told
        assert "Traceback" not in told and "repair" not in told

    assert "05: 9" in await said(world, chat, "/sops run sum 2026-05", files={"d.txt": b"4 5"})
    assert outcomes(world) == ["done"] and not chat.files()


async def test_one_attachment_is_taken_and_a_broken_script_is_still_demoted(either):
    world, chat = await either.start(), either.chat()
    await teach(world, chat, usage="")
    assert "Sum 9" in await said(world, chat, "/sops run sum", files={"-b c.txt": b"4 5"})

    for _ in range(2):
        assert "ValueError" in await said(world, chat, "/sops run sum", files={"c.txt": b"4;5"})
    assert "demoted" in await said(world, chat, "/sops run sum a.txt")


async def test_a_newer_kept_file_is_not_taken_for_the_argument(on_slack):
    world, chat = await on_slack.start(), on_slack.chat(shared=True)
    await command(world, chat, "/sops")
    text = "import sys; print(int(open(sys.argv[1]).read()) * int(open('rate.txt').read()))"
    script, kept = SavedScript(text, usage="FILE"), (File("rate.txt", b"2"),)
    procedure = Procedure(description="Price it", body="Run it.", script=script, kept=kept)
    world.store().sops.save(Scope(), Author("someone"), "price", procedure)

    files = {"rate.txt": b"3", "n.txt": b"111"}
    assert "333" in await said(world, chat, "/sops run price", files=files)


async def test_a_file_that_could_not_be_taken_is_not_replaced_by_an_earlier_one(on_telegram):
    world, chat = await on_telegram.start(), on_telegram.chat()
    await teach(world, chat)
    told = await said(world, chat, "/sops run sum a.txt", files={"a.txt": b"2 " * 11_000_000})
    assert "Nothing ran, since a file is missing" in told and "Sum" not in told


async def test_the_models_slip_costs_no_demotion_and_no_learning_call(on_telegram):
    world, chat = await on_telegram.start(), on_telegram.chat()
    await teach(world, chat)
    calls = [replay(*args, name="sum") for args in ([], ["b.txt"], ["c.txt"], ["a.txt"])]
    done = await do(world, chat, "Sum it", *calls)

    shown = text_of(done.requests[-1])
    assert shown.count("Usage: sum TXT_PATH") == 3 and "The saved script" not in shown
    assert outcomes(world) == ["done"] and not done.lessons


async def test_a_job_whose_file_is_gone_shows_the_usage_and_calls_no_model(on_telegram):
    world, chat = await on_telegram.start(), on_telegram.chat()
    await teach(world, chat)
    refused = await make(world, chat, "agent schedule --every 1d --sop sum", confirm=False)
    assert "Usage: --sop sum TXT_PATH" in refused
    await make(world, chat, "agent schedule --every 1d --sop sum gone.txt")
    calls = len(world.model.requests)

    for _ in range(3):
        await next_run(world)

    assert len(reports(chat, "There is no file gone.txt")) == 3 and reports(chat, "I paused it")
    assert len(world.model.requests) == calls and outcomes(world) == []


async def test_the_command_line_takes_a_file_and_shows_the_usage(at_terminal):
    world = at_terminal
    (world.folder / "a.txt").write_text("19 23")
    world.model.script = [run(SUM, "a.txt"), remember(), "Done."]
    world.model.learning = [lesson(sop("sum", script_step=1, usage="TXT_PATH [LABEL]"))]
    await world.cli("ask", "Learn this", "--file", "a.txt")

    code, _, errors = await world.cli("sops", "run", "sum")
    assert code == 1 and "Usage: sum TXT_PATH [LABEL]" in errors
    code, output, _ = await world.cli("sops", "run", "sum", "euros", "--file", "a.txt")
    assert code == 0 and "Sum 42 euros" in output
    assert "total.txt" in output and "a.txt" not in output


async def test_a_result_lists_its_files_after_a_cut_output_and_they_are_no_evidence(on_telegram):
    world, chat = await on_telegram.start(), on_telegram.chat()
    script = """print(open("in.txt").read() * 20_000)
for n in range(12): open(f"part-{n:02}.csv", "w").write("x" * 1200)"""
    quote = "part-00.csv (1,200 bytes)"
    taught = lesson({"topic": "parts", "text": f"There is {quote}", "quote": quote, "step": 1})
    steps = run(script), remember()
    done = await do(world, chat, "Split", *steps, learns=taught, files={"in.txt": b"row "})

    listed = next(x for x in text_of(done.requests[1]).splitlines() if "made or changed" in x)
    assert quote in listed and listed.endswith("and 4 more") and "in.txt" not in listed
    assert "not in the result" in await command(world, chat, "/memory refused")


async def test_a_file_with_no_words_finds_an_sop_by_its_name_and_not_by_its_view(on_telegram):
    world, chat = await on_telegram.start(), on_telegram.chat()
    await teach(world, chat)
    for name, pointed in (("poem.txt", False), ("ledger invoices.txt", True)):
        await command(world, chat, "/new")
        done = await do(world, chat, "", files={name: b"Total the invoices of a ledger"})
        assert ('code_run(sop="sum"' in done.first) == pointed


async def test_an_upload_is_ones_own_though_the_thread_has_an_earlier_of_its_name(on_slack):
    world = await on_slack.start()
    await teach(world, world.chat(shared=True))
    chat = world.chat(shared=True)
    await chat.say("Morning, all", who=OTHER, mention=False)

    assert "Sum 3" in await said(world, chat, "/sops run sum n.txt", files={"n.txt": b"1 2"})
    assert "Sum 70" in await said(world, chat, "/sops run sum n.txt", files={"n.txt": b"30 40"})
    done = await do(world, chat, "And this", replay("n.txt", name="sum"), files={"n.txt": b"5 6"})
    assert done.result.startswith("Sum 11")
