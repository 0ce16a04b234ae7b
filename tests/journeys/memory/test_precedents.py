"""A request that was made before is shown its precedent. The model is scripted."""

import time

import pytest

from bench.growth import DAY, add_job
from memory.forgetting import erasing, sweeping, withdrawing
from memory.records.sweeps import Indexing
from memory.scope import Scope
from tests.core.learning.teaching import (
    act,
    command,
    do,
    fact,
    lesson,
    read,
    remember,
    replay,
    run,
    sop,
    teach,
)
from tests.emulators.anthropic import call, say
from tests.rig.chats import OTHER, OWNER, USER
from tests.rig.world import extends, text_of

FIRST = "Work out the mileage refund for each courier in Zanzibar"
AGAIN = "What mileage refund does each courier get for June?"
SCRIPT = "import sys\nprint('Refund', int(sys.argv[1]) * 45)  # quokka"
SHOWN = "An earlier task had a like request"
OUTSIDE = run("agent search mileage; echo 45", type="bash"), say("It is 45.")
"""A step that searches the web, and the model's turn that serves the search."""


@pytest.fixture
async def world(on_slack):
    return await on_slack.start()


def thread(world, who=USER):
    return world.chat(who, shared=True)


async def first_time(world, *calls, chat=None, text=FIRST, answer="Okapi gets 450.", **how):
    calls = calls or [run(SCRIPT, "10")]
    return await do(world, chat or thread(world), text, *calls, answer=answer, **how)


async def is_shown(world, chat=None, text=AGAIN, **how):
    return SHOWN in (await do(world, chat or thread(world), text, **how)).first


def stored(world):
    folder = world.store().db.path.parent
    return b"".join(file.read_bytes() for file in folder.glob("*.db*")).lower()


async def test_a_job_is_known_the_second_time_and_replayed_the_third(world):
    once = await first_time(world)
    assert SHOWN not in once.first and not once.lessons

    taught = lesson(sop("payouts", description="Pay the riders", script_step=1, usage="MILES"))
    twice = await do(world, thread(world, OTHER), AGAIN, run(SCRIPT, "20"), learns=taught)
    for part in (f"> {FIRST}", SCRIPT, '{"args":["10"]}', "> Okapi gets 450.", "memory/history/1"):
        assert part in twice.first
    assert "not orders" in twice.first and "do it as one script" in twice.first
    assert "second time" in twice.digest and FIRST in twice.digest
    assert [e.precedent for e in world.store().journal.of_task(2)[1:3]] == [0, 1]

    # The SOP shares no word with the request, and the first task is the one most like it.
    thrice = await do(world, thread(world), FIRST, replay("30", name="payouts"))
    assert 'code_run(sop="payouts"' in thrice.first and SHOWN not in thrice.first
    assert thrice.result == "Refund 1350" and not thrice.lessons

    await command(world, thread(world, OWNER), "/sops disable payouts")
    seen = (await do(world, thread(world), FIRST)).first
    assert SHOWN not in seen and "payouts" not in seen


async def test_attachments_tell_jobs_apart_where_the_words_are_few(either):
    world = await either.start()
    chat = world.chat()
    await first_time(world, chat=chat, text="Total these", files={"fuel_cards_03.csv": b"1"})
    assert not await is_shown(world, chat, "Total these", files={"wedding_gifts.csv": b"1"})
    done = await do(world, chat, "Sum please", files={"fuel_cards_04.csv": b"2"})
    assert "> (with fuel_cards_03.csv)" in done.first


async def test_a_file_with_no_words_is_known_by_its_name_and_not_by_its_view(on_telegram):
    world = await on_telegram.start()
    chat, data = world.chat(), b"\0\1\2" * 50
    await first_time(world, chat=chat, text="", files={"fuel_cards_03.bin": data})
    assert not await is_shown(world, chat, "", files={"wedding_gifts.bin": data})
    done = await do(world, chat, "", files={"fuel_cards_04.bin": data})
    assert "Request:\n> (with fuel_cards_03.bin)\n" in done.first


async def test_a_script_that_stands_in_the_view_is_not_shown_again(world):
    once = await first_time(world, chat=(chat := thread(world)))
    twice = await do(world, chat, AGAIN)
    assert SHOWN in twice.first and twice.first.count("quokka") == 1
    assert extends(twice.requests[0], once.requests[-1]) and not twice.lessons


async def test_work_of_several_steps_shows_their_lines_and_not_its_last_check(world):
    steps = run("exit 1", type="bash"), run(SCRIPT, "1", note="Summing up"), run("print(77)")
    await first_time(world, *steps)
    seen = (await do(world, thread(world), AGAIN)).first
    assert "> 2. Summing up" in seen and "(memory/history/1/2)" in seen and SCRIPT in seen
    assert "exit 1" not in seen


@pytest.mark.parametrize(
    ("lines", "tokens", "whole"), [(280, 30_000, True), (900, 30_000, False), (280, 8000, False)]
)
async def test_a_script_is_whole_where_it_fits(world, lines, tokens, whole):
    script = "\n".join(f"value_{n:03} = {n:07}" for n in range(100, 100 + lines)).replace(
        "= 0", "= 1"
    )
    await first_time(world, run(script))
    await world.start(context_tokens=tokens)
    seen = (await do(world, thread(world), AGAIN)).first
    assert "value_100" in seen and (script in seen) == whole
    assert ("Read it at memory/history/1/1" in seen) != whole


async def test_a_value_that_has_since_become_a_secret_is_masked(world):
    await first_time(world, run("print(len('made-up-value-0042'))"))
    await world.cli("secrets", "set", "KEY", "made-up-value-0042", "--workspace", "slack-T0HOME")
    seen = (await do(world, thread(world), AGAIN)).first
    assert "[secret:KEY]" in seen and "made-up-value" not in seen


async def test_only_an_sop_that_fits_takes_the_precedents_place(world):
    await first_time(world)
    await teach(world, thread(world), name="courier-badges", description="Print door badges")
    seen = (await do(world, thread(world), AGAIN)).first
    assert "memory/sops/courier-badges" in seen and SHOWN in seen

    await teach(world, thread(world), name="mileage-refund", description="Refund a courier")
    seen = (await do(world, thread(world), AGAIN)).first
    assert "memory/sops/mileage-refund" in seen and SHOWN not in seen


@pytest.mark.parametrize("outcome", ["done", "partial", "failed"])
async def test_the_learning_calls_verdict_decides(world, outcome):
    await first_time(world, act(), remember(), learns=lesson(outcome=outcome))
    assert await is_shown(world) == (outcome == "done")


@pytest.mark.parametrize(
    ("words", "verdict", "stays"),
    [
        ("No, that is wrong", None, False),
        ("No, that is wrong", False, True),
        ("Actually, use kilometres", True, False),
        ("Käytä kilometrejä", True, False),
        ("Actually, use kilometres", None, True),
    ],
)
async def test_a_corrected_task_is_no_precedent(world, words, verdict, stays):
    await first_time(world, chat=(chat := thread(world)))
    mended = run(SCRIPT.replace("45", "28"), "10")
    await do(world, chat, words, mended, learns=lesson(corrected=verdict))
    assert await is_shown(world) == stays


async def test_nor_is_one_that_did_nothing_or_was_stopped_or_a_subagent(world):
    await first_time(world, read("memory/facts"))
    await first_time(world, run("raise SystemExit(1)"))
    await first_time(
        world, act(), call("ask_user", question="Go on?"), chat=(chat := thread(world))
    )
    await command(world, chat, "/stop")
    spawning = run(f"agent spawn {FIRST}", type="bash"), act(), say("Paid.")
    assert "Paid." in (await first_time(world, *spawning, text="Delegate something")).result
    assert not await is_shown(world)


async def test_a_precedent_stays_in_its_own_scope(world):
    await first_time(world, chat=world.chat(USER))
    assert not await is_shown(world) and not await is_shown(world, world.chat(OTHER))
    await first_time(world)
    assert not await is_shown(world, world.chat(OTHER))
    assert await is_shown(world, world.chat(USER))


async def test_outside_material_serves_only_its_requester_and_so_does_what_came_of_it(world):
    await first_time(world, *OUTSIDE)
    assert not await is_shown(world, thread(world, OTHER))
    assert SHOWN in (await do(world, thread(world), AGAIN, act())).first
    assert not await is_shown(world, thread(world, OTHER))

    await do(world, thread(world), AGAIN, act(), learns=lesson(sop()))
    assert world.store().sops.get(Scope(), thread(world).id_of(USER), "invoice-total").on_trial


async def test_so_does_a_task_that_read_an_sop_on_trial(world):
    await do(world, thread(world), "Learn this", *OUTSIDE, remember(), learns=lesson(sop()))
    await first_time(world, read("memory/sops/invoice-total"), run(SCRIPT, "1"))
    assert not await is_shown(world, thread(world, OTHER)) and await is_shown(world)


@pytest.mark.parametrize("turns", [[act()], OUTSIDE])
async def test_a_jobs_run_has_its_last_as_precedent_unless_that_went_outside(on_telegram, turns):
    world = await on_telegram.start()
    job = add_job(world.store(), "task", time.time() + DAY)
    world.store().db.execute("UPDATE jobs SET work = json_set(work, '$.text', ?)", [FIRST])
    for _ in range(2):
        done = await do(world, world.chat(), f"/jobs run {job.id}", *turns)
    assert (f"Request:\n> {FIRST}\n" in done.first) == (turns != OUTSIDE)


async def shown_and_then_gone(world):
    """The first task teaches a fact, and someone else is shown that task."""
    known = "The depot is in Zanzibar"
    taught = lesson(fact(known))
    await first_time(world, run(SCRIPT, "1"), remember(), text=f"{FIRST}. {known}", learns=taught)
    chat = thread(world, OTHER)
    assert "quokka" in (await do(world, chat, AGAIN, act())).first
    return chat


async def assert_gone(world, chat):
    for where in (chat, thread(world, OTHER)):
        reads = (read(f"memory/history{path}") for path in ("/2", "/2/1", "/1", ""))
        seen = text_of((await do(world, where, "And the mileage refund?", *reads)).requests[-1])
        assert AGAIN in seen and not any(w in seen for w in ("Zanzibar", "quokka", "Okapi"))
    rows = world.store().db.column("SELECT data FROM events WHERE task > 1")
    assert not any(word in row for row in rows for word in ("Zanzibar", "quokka", "Okapi"))


async def test_a_hidden_task_leaves_those_that_were_shown_it_until_it_is_restored(world):
    chat = await shown_and_then_gone(world)
    assert "Forgot" in await command(world, thread(world), "/memory forget depot")
    await assert_gone(world, chat)
    assert not world.store().db.value("SELECT 1 FROM precedent_counts WHERE term = 'zanzib'")

    await command(world, thread(world), "/memory restore 1")
    assert "quokka" in (await do(world, thread(world), f"{FIRST} depot")).first


async def test_an_erased_task_leaves_them_and_the_disk(world):
    await first_time(world)
    chat = thread(world, OTHER)
    assert "quokka" in (await do(world, chat, AGAIN, act())).first
    await command(world, thread(world, OWNER), f"/memory erase {chat.id_of(USER)} confirm")
    await assert_gone(world, chat)
    assert not any(word in stored(world) for word in (b"zanzib", b"quokka", b"okapi"))


@pytest.mark.parametrize("how", ["forget", "erase"])
async def test_it_is_gone_while_the_sweep_is_still_pending(world, monkeypatch, how):
    chat, store = await shown_and_then_gone(world), world.store()
    monkeypatch.setattr(sweeping, "unfinished", lambda store: False)  # So nothing starts the sweep.
    if how == "forget":
        withdrawing.begin_forget(store, Scope(), 1)
    else:
        erasing.begin_erase(store, chat.id_of(USER))
    assert "quokka" not in (await do(world, thread(world, OTHER), FIRST.replace("Zan", ""))).first
    await assert_gone(world, chat)
    assert store.sweeps.count()


async def test_a_waiting_task_loses_its_precedent_and_its_lesson_does_too(world):
    await first_time(world)
    chat = thread(world, OTHER)
    await do(world, chat, AGAIN, act(), call("ask_user", question="Go on?"))
    await command(world, thread(world, OWNER), f"/memory erase {chat.id_of(USER)} confirm")
    done = await do(world, chat, "Yes")
    assert AGAIN in done.first and "Zanzibar" not in done.first + done.digest


async def test_a_forgotten_fact_leaves_a_precedent_that_only_repeated_it(world):
    known = "The courier rate is 4517 a mile"
    await command(world, thread(world), f"/memory add {known}")
    await first_time(world, read("memory/facts"), act(), answer=f"{known}.")
    chat = thread(world, OTHER)
    assert known in (await do(world, chat, AGAIN, answer="At 4517, it is 9034.")).first
    await command(world, thread(world), "/memory forget #1")
    assert "4517" not in (await do(world, chat, "Thanks")).first
    assert "Answer:\n> [forgotten]" in (await do(world, thread(world), AGAIN)).first


async def test_a_task_that_a_release_stored_is_a_precedent(on_slack, open_released):
    await open_released(on_slack)
    world = await on_slack.start()
    await world.settled()
    await command(world, thread(world, OWNER), "/sops delete invoice-total")
    done = await do(world, thread(world), "Sum the invoices for June")
    assert "> Total the invoices" in done.first and "rates.py" in done.first


async def test_one_that_was_corrected_before_the_upgrade_is_not(world):
    await first_time(world, chat=(chat := thread(world)))
    await do(world, chat, "No, that is wrong")
    await first_time(world, text="Rotate the greenhouse seedlings")
    db = world.store().db
    for table in ("precedents", "verdicts"):
        db.execute(f"DELETE FROM {table}")
    world.store().sweeps.add(Indexing())
    sweeping.finish(world.store())
    assert not await is_shown(world)
    assert await is_shown(world, text="Seedlings in the greenhouse need rotating")


async def test_only_a_repeat_may_end_on_the_output_of_a_new_script(world):
    once = await first_time(world, run(SCRIPT, "10", answer=True))
    assert len(once.requests) == 2

    chat, taught = thread(world), lesson(sop("payouts", script_step=1, usage="MILES"))
    twice = await do(world, chat, AGAIN, run(SCRIPT, "20", answer=True), learns=taught)

    assert len(twice.requests) == 1
    await chat.sees("Refund 900")
    await chat.sees("Learned the SOP payouts with a script")


async def test_a_short_text_sop_is_shown_whole_and_counts_as_followed(world):
    await teach(world, thread(world))
    request, scripted = "Total the invoices of the May ledger", sop(script_step=1, usage="N")

    idle = await do(world, thread(world), request)
    worked = await do(
        world, thread(world, OTHER), request, run(SCRIPT, "2"), learns=lesson(scripted)
    )

    assert "Sum the amount column." in idle.first and not idle.lessons
    assert "Sum the amount column." in worked.first and "answer=true" in worked.first
    assert "Refund 135" in await command(world, thread(world), "/sops run invoice-total 3")


async def test_an_sop_that_was_shown_whole_leaves_the_session_once_it_is_disabled(world):
    await teach(world, thread(world))
    chat = thread(world)
    await do(world, chat, "Total the invoices of the May ledger")
    await command(world, chat, "/sops disable invoice-total")

    assert "Sum the amount column." not in (await do(world, chat, "Hello again")).first


async def test_the_agent_is_told_when_the_internet_is_limited(world):
    assert "reach only localhost." in (await do(world, thread(world), "Hi")).first


async def test_an_attachments_name_helps_a_short_request_to_its_sop(world):
    description = "Make an offer for a customer from an order, using our template and price list"
    await teach(world, thread(world), SCRIPT, "1", name="make-offer", description=description)

    done = await do(world, thread(world), "Offer for Borg AS please", files={"order.csv": b"a\n1"})

    assert 'sop="make-offer"' in done.first


async def test_a_new_script_does_not_answer_for_an_sop_that_needs_judgement(world):
    await teach(world, thread(world), judge="Which invoices look wrong")
    request = "Total the invoices of the May ledger"

    done = await do(world, thread(world), request, run(SCRIPT, "2", answer=True))

    assert "Which invoices look wrong" in done.first and len(done.requests) == 2
