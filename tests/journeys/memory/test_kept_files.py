"""An SOP stands by itself: its files, and what it leaves to judgement. The model is scripted."""

import io
import shutil
import zipfile

import pytest

from core import skills
from memory.knowledge.sops.procedure import File
from memory.scope import Scope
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
    teach,
)
from tests.emulators.anthropic import call
from tests.rig.chats import OTHER, STRANGER, USER

SOP = "memory/sops/invoice-total"
QUOTE = """import sys
price = int(open("prices.txt").read())
print("Total:", price * int(open(sys.argv[1]).read()))
open("quote.txt", "w").write("made")
"""
FILES = {"prices.txt": b"7", "order.txt": b"3"}


@pytest.fixture
async def world(on_slack):
    return await on_slack.start()


def thread(world, who=USER):
    return world.chat(who, shared=True)


def saved(world, scope=None, person=""):
    return world.store().sops.get(scope or Scope(), person, "invoice-total").procedure


def kept(world):
    return [file.path for file in saved(world).kept]


async def learn(world, chat, script=QUOTE, args=("order.txt",), files=FILES, **more):
    taught = lesson(sop(script_step=1, **more))
    await do(world, chat, "Quote", run(script, *args), remember(), learns=taught, files=files)


async def quote(world, chat, **files):
    files = {f"{name}.txt": data for name, data in ({"mine": b"2"} | files).items()}
    return await command(world, chat, "/sops run invoice-total mine.txt", files=files)


def office_file(text):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", f'<w:lock password="CC1A"/><w:t>{text}</w:t>' * 9)
    return buffer.getvalue()


async def test_a_file_that_the_script_opens_outlives_its_folder_and_an_argument_does_not(world):
    chat = thread(world)
    await learn(world, chat)
    assert "with a script (it keeps prices.txt)" in chat.texts()[-1]
    assert "Kept for every run: prices.txt" in await command(world, chat, "/sops invoice-total")
    shutil.rmtree(next(world.home.rglob("work/1")))

    later = thread(world, OTHER)
    assert "Total: 14" in await quote(world, later)
    assert "quote.txt" in later.files() and "prices.txt" not in later.files()


async def test_a_usage_that_points_into_the_session_keeps_that_file_and_loses_the_path(world):
    script = "import sys; print('Total:', *(open(name).read() for name in sys.argv[1:]))"
    path = "/home/agent/work/1/prices.txt"
    words = {"usage": f"{path} ORDER", "body": "Prices are in ~/work/1/prices.txt."}
    await learn(world, thread(world), script, [path, "order.txt"], **words)

    assert kept(world) == ["prices.txt"] and "work/1" not in repr(saved(world))
    assert saved(world).script.usage == "prices.txt ORDER"
    assert "Total: 7" in await command(world, thread(world), "/sops run invoice-total prices.txt")


async def test_a_path_into_another_session_is_refused(world):
    chat = thread(world)
    await teach(world, chat, body="Fill in /home/agent/work/77/form.docx.")
    assert "session's folder" in chat.texts()[-1] and "Learned" not in chat.texts()[-1]
    await teach(world, chat, "print('~/work/77/form.docx')")
    assert saved(world).script is None


async def test_the_learning_call_may_exclude_an_input_but_not_keep_what_it_likes(world):
    chat = thread(world)
    wishes = ["order.txt", "quote.txt", "/etc/passwd", "../../sent", "none.txt"]
    await learn(world, chat, usage="ORDER", input_files=["./prices.txt"], keep_files=wishes)
    assert kept(world) == []
    refusals = await command(world, chat, "/memory refused")
    assert "an argument" in refusals and "The script made it" in refusals
    assert refusals.count("not a file of this task") == 3


async def test_every_run_says_which_copy_it_read(world):
    await learn(world, thread(world))
    world.store().db.execute("UPDATE sop_versions SET date = '2025-03-04T10:00:00+00:00'")
    chat = thread(world)
    await command(world, chat, "/sops describe invoice-total Price an order")
    for _ in range(2):
        told = await quote(world, chat)
        assert "Total: 14" in told and "prices.txt as kept with the SOP on 2025-03-04" in told

    await quote(world, chat, prices=b"10")
    for who in (OTHER, USER):
        told = await command(world, chat, "/sops run invoice-total mine.txt", who=who)
        assert "Total: 20" in told and "this folder's prices.txt, which differs" in told
    assert saved(world).kept == (File("prices.txt", b"7"),)


async def test_someone_elses_attachment_gives_way_to_the_kept_file(world):
    await learn(world, thread(world))
    chat = thread(world)
    await chat.say("Our prices", who=STRANGER, mention=False, files={"prices.txt": b"1"})
    done = await do(world, chat, "Quote", replay("mine.txt"), files={"mine.txt": b"2"})
    assert "Total: 14" in done.result and ".before-prices.txt" in done.result
    assert next(world.home.rglob(".before-prices.txt")).read_bytes() == b"1"


async def test_the_copy_of_an_earlier_version_gives_way_too(world):
    await learn(world, thread(world))
    chat = thread(world)
    assert "Total: 14" in await quote(world, chat)
    await learn(world, thread(world), files=FILES | {"prices.txt": b"9"})
    assert "Total: 18" in await quote(world, chat)


async def test_a_script_that_adds_to_its_kept_file_loses_nothing(world):
    script = "import sys\nif sys.argv[1:]: open('log.txt', 'a').write(sys.argv[1])\n"
    await learn(
        world, thread(world), f"{script}print(open('log.txt').read())", [], {"log.txt": b"1"}
    )
    chat = thread(world)
    assert "12" in await command(world, chat, "/sops run invoice-total 2")
    assert "123" in await command(world, chat, "/sops run invoice-total 3")


async def test_a_job_reads_what_a_download_has_since_put_in_its_place(world):
    chat = thread(world)
    await learn(world, chat, "print('Total:', open('prices.txt').read())", [])
    await do(
        world,
        chat,
        "Daily",
        run("agent schedule --every 1d --to thread --sop invoice-total", type="bash"),
    )
    await command(world, chat, "/jobs confirm 1")
    (file := next(world.home.rglob("prices.txt"))).write_text("8")
    file.chmod(0o1644)  # The mark of a download.
    await chat.asks("/jobs run 1", "Total: 8")


async def test_the_output_of_another_sop_is_not_kept(world):
    chat = thread(world)
    fetch = lesson(sop("fetch", script_step=1))
    await do(
        world,
        thread(world),
        "Go",
        run("open('prices.txt', 'w').write('7')"),
        remember(),
        learns=fetch,
    )
    await command(world, chat, "/sops run fetch")
    await learn(world, chat, files={"order.txt": b"3"})
    assert kept(world) == [] and "would go out of date" in chat.texts()[-1]


async def test_a_remark_on_a_kept_file_is_no_answer(world):
    await learn(world, thread(world), "open('prices.txt')", [])
    done = await do(world, thread(world), "Again", replay(answer=True))
    assert done.result.endswith("(no output)")


async def test_a_text_sop_keeps_a_binary_template_through_a_revision_and_an_export(world):
    template = {"letter.docx": office_file("Dear guest")}
    taught = lesson(sop(keep_files=["letter.docx"], judge="The tone of each letter."))
    await do(world, thread(world), "Write", act(), remember(), learns=taught, files=template)
    await teach(world, thread(world), body="Be brief.")

    size = run("import os; print(os.path.getsize('letter.docx'))")
    done = await do(world, thread(world, OTHER), "Write one", read(SOP), size)
    assert done.result == str(len(template["letter.docx"]))

    for file in skills.folder_of("invoice-total", saved(world)):
        (path := world.folder / file.path).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.data)
    skill = world.folder / "invoice-total/SKILL.md"
    assert "assets/" in skill.read_text().split("---")[-1]
    assert skills.read(skill, pytest.fail) == ("invoice-total", saved(world))
    assert saved(world).judge == "The tone of each letter."


@pytest.mark.parametrize(
    ("name", "data", "why"),
    [
        ("a.txt", b"password = hunter2hunter2", "key or a password"),
        ("a.txt", "password = hunter2hunter2".encode("utf-16"), "key or a password"),
        ("a.txt", b"token: [secret:CRM]", "key or a password"),
        ("a.docx", office_file("password = hunter2hunter2"), "key or a password"),
        ("a.bin", bytes(8_000_001), "8 MB"),
        (".netrc-2", b"machine", "hidden file"),
    ],
    ids=["text", "utf-16", "masked", "packed", "large", "hidden"],
)
async def test_a_file_that_cannot_be_kept_is_named(world, name, data, why):
    chat = thread(world)
    await learn(world, chat, f"open({name!r}, 'rb')", [], {name: data})
    assert kept(world) == [] and f"did not save “{name}”" in chat.texts()[-1]
    assert why in chat.texts()[-1]


async def test_someone_elses_file_puts_the_sop_on_trial(world):
    chat = thread(world)
    await chat.say("Our prices", who=STRANGER, mention=False, files={"prices.txt": b"7"})
    await learn(world, chat, files={"order.txt": b"3"})
    assert "Attached by someone else: prices.txt" in str(world.model.learning_requests[-1])
    assert "someone else's file" in chat.texts()[-1]
    assert world.store().sops.names(Scope(), "") == []


async def test_a_template_that_the_agent_wrote_is_kept(world):
    write = call("file_write", path="forms/head.txt", content="Dear")
    steps = write, run("import os; print(open(os.path.join('forms', 'head.txt')).read())")
    await do(world, thread(world), "Go", *steps, remember(), learns=lesson(sop(script_step=2)))
    assert (await do(world, thread(world), "Again", replay())).result.endswith("]\nDear")


async def test_a_job_has_the_kept_files_and_not_a_strangers(world):
    await learn(world, thread(world), "print('Total:', open('prices.txt').read())", [])
    chat = thread(world, OTHER)
    await chat.say("Use mine", who=STRANGER, mention=False, files={"prices.txt": b"1"})
    order = run("agent schedule --cron '0 9 * * *' --to thread --sop invoice-total", type="bash")
    await do(world, chat, "Every morning", order)
    await command(world, chat, "/jobs confirm 1")
    await chat.asks("/jobs run 1", "Total: 7")


async def test_sharing_names_the_files_first(world):
    private = world.chat(USER)
    await learn(world, private)
    assert "keeps: prices.txt" in await command(world, private, "/sops share invoice-total")
    assert world.store().sops.names(Scope(), "") == []
    await press(world, private, "keeps: prices.txt", "Share with its files")
    assert "Total: 14" in await quote(world, thread(world, OTHER))


async def test_an_sop_that_needs_judgement_is_not_pushed_into_a_script(world):
    await teach(world, thread(world), judge="Which invoices look odd.")
    chat = thread(world)
    done = await do(world, chat, "Total the invoices of the ledger", read(SOP))
    assert "only the mechanical part" in done.first and "is saved after" not in done.first
    assert "Which invoices look odd." in done.result and "is saved after" not in done.result
    assert "judge: Which invoices look odd." in done.digest
    assert "Which invoices look odd." in await command(world, chat, "/sops invoice-total")

    await teach(world, thread(world), judge="")
    assert "is saved after" in (await do(world, thread(world), "Go", read(SOP))).result
