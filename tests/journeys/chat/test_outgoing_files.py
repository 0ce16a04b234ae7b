"""Files wait on disk, as checked copies, and hold up nobody."""

import hashlib
import math
import tracemalloc

import pytest

from bot.messages import Address, File
from bot.runtime.queues import copies
from memory.forgetting.blocking import erase
from tests.emulators.anthropic import call, say
from tests.rig.chats import OTHER, USER
from tests.waiting import until


def bash(script):
    return call("code_run", type="bash", script=script)


def waiting(world):
    return sorted(world.home.glob("workspaces/*/outbox/*/*"))


def hold_uploads(world):
    world.tg.delay("sendDocument", times=math.inf)
    world.slack.fail("upload", hang=True, times=math.inf)


async def an_upload(world):
    await until(lambda: world.tg.calls["sendDocument"] or world.slack.calls_to("upload"))


def heal(world):
    world.tg.heal()
    world.slack.heal()


async def test_what_was_checked_is_what_is_sent_even_after_a_kill(either):
    either.model.script = [bash("seq 400000 > n.txt"), say("Here: [n](n.txt)")]
    hold_uploads(either)
    await either.launch()
    chat = either.chat()
    await chat.asks("Count", "Here:")
    await an_upload(either)

    await either.kill()
    [original], [copy] = either.home.rglob("n.txt"), waiting(either)
    checked = original.read_bytes()
    original.write_text("changed since")
    copy.with_name("left-by-a-crash").write_text("an orphan")
    heal(either)
    await either.start()

    assert await until(chat.files) == {"n.txt": checked}
    await until(lambda: not waiting(either), "the copies to go")
    assert sum(file.stat().st_size for file in either.home.rglob("worktop.db")) < len(checked) / 4


async def test_copying_and_searching_hold_no_file_in_memory(on_telegram):
    script = "for n in 1 2; do head -c 30000000 /dev/zero > $n.bin; done; gzip -k 1.bin"
    on_telegram.model.script = [say("Ready."), bash(script)]
    on_telegram.model.script.append(say("Here: [](1.bin) [](2.bin) [](1.bin.gz)"))
    on_telegram.tg.fail("sendMessage", 429, retry_after=600, chat=1002)
    await on_telegram.start()
    await on_telegram.chat().asks("Load what a task needs", "Ready.")

    tracemalloc.start()
    try:
        await on_telegram.chat(USER).say("Make them")
        await until(lambda: len(on_telegram.store("telegram-1002").outbox.copies()) == 3)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert peak < 15_000_000


async def test_an_upload_that_breaks_off_starts_again_from_the_first_byte(either):
    script = "head -c 3000000 /dev/urandom > r.bin; sha256sum r.bin > r.txt"
    either.model.script = [bash(script), say("Here: [](r.bin) [](r.txt)")]
    either.tg.cut("sendDocument")
    either.slack.fail("upload", cut=True)
    await either.start()
    chat = either.chat()

    await chat.asks("Make noise", "Here:")
    await either.settled()

    [(_, noise), (_, digest)] = chat.files().items()
    assert digest.decode().startswith(hashlib.sha256(noise).hexdigest())
    assert not waiting(either)


async def test_a_large_upload_holds_up_nobody_in_its_chat_and_a_stop_drops_it(either):
    script = "for n in 1 2; do head -c 2000000 /dev/zero > $n.bin; done"
    either.model.script = [bash(script), say("Here: [](1.bin) [](2.bin)")]
    hold_uploads(either)
    await either.start()
    chat = either.chat(USER, shared=True)
    await chat.asks("Make them", "Here:")
    await an_upload(either)

    await chat.asks("/help", "Send me a task", who=OTHER)
    assert "dropped" not in (await chat.asks("/stop", "Nothing is running", who=OTHER)).text
    assert len(waiting(either)) == 2

    await chat.asks("/stop", "I dropped any answer to you")
    await until(lambda: not waiting(either), "the copies to go")


async def test_erasing_a_person_takes_their_waiting_files(on_telegram):
    on_telegram.model.script = [bash("echo mine > a.txt"), say("Here: [](a.txt)")]
    hold_uploads(on_telegram)
    await on_telegram.start()
    await on_telegram.chat().asks("Make it", "Here:")
    await an_upload(on_telegram)

    erase(on_telegram.store(), "telegram:1001")

    assert not waiting(on_telegram) and not on_telegram.store().outbox.copies()


async def test_no_copy_stays_of_a_file_that_is_refused(on_telegram):
    script = f"echo a > a.txt; echo {on_telegram.tg.token[::-1]} | rev > key.txt"
    on_telegram.model.script = [bash(script), say("Here: [](a.txt) [](key.txt)")]
    on_telegram.tg.fail("sendDocument", 400, "Bad Request: no")
    await on_telegram.start()
    chat = on_telegram.chat()

    await chat.asks("Send them", "key.txt (it holds a secret)")
    await chat.sees("I could not send a.txt")
    await on_telegram.settled()

    assert not waiting(on_telegram) and not chat.files()


async def test_one_persons_waiting_files_have_a_bound(on_telegram, monkeypatch):
    monkeypatch.setattr(copies, "MOST_WAITING", 3_000_000)
    script = "for n in 1 2; do head -c 2000000 /dev/zero > $n.bin; done"
    on_telegram.model.script = [bash(script), say("[](1.bin) [](2.bin)"), say("Yours: [](2.bin)")]
    hold_uploads(on_telegram)
    await on_telegram.start()
    chat = on_telegram.chat(USER, shared=True)

    refused = await chat.asks("Make them", "Not sent: 2.bin")
    theirs = await chat.asks("Send me the second", "Yours", who=OTHER)

    assert "of your files already wait" in refused.text and "Not sent" not in theirs.text
    assert len(waiting(on_telegram)) == 2


@pytest.mark.parametrize("lost", [False, True])
async def test_a_commands_file_waits_on_disk_and_a_lost_copy_is_named(on_telegram, lost):
    hold_uploads(on_telegram)
    await on_telegram.start()
    chat = on_telegram.chat()
    await chat.asks("/memory export", "Exported")
    await an_upload(on_telegram)
    assert not on_telegram.store().db.value("SELECT count(file) FROM outbox")

    await on_telegram.stop()
    [copy] = waiting(on_telegram)
    if lost:
        copy.write_bytes(b"")
    heal(on_telegram)
    await on_telegram.start()

    if lost:
        await chat.sees("I could not send memory.json. My copy of it was lost.")
    else:
        assert await until(chat.files) == {"memory.json": b"[]\n"}
    await until(lambda: not waiting(on_telegram), "the copy to go")


async def test_no_copy_stays_of_a_message_that_is_rolled_back(on_telegram):
    await on_telegram.start()
    service, to = on_telegram.service, Address("telegram", "1001", "1001")
    workspace = service.workspaces.named("telegram-1001")

    with pytest.raises(ZeroDivisionError), workspace.store.db.transaction():
        service.runtime.outbox.post(workspace, to, "Here", files=[File("a.txt", b"a")])
        assert waiting(on_telegram)
        raise ZeroDivisionError
    await on_telegram.settled()

    assert not waiting(on_telegram)
