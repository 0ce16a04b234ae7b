"""Stages 2 to 4: what leaves the view, what stays in it, and how to get the rest back."""

import base64
import json
import re
import sqlite3
import time
from dataclasses import replace
from functools import partial

import pytest

from core import lifecycle
from core.context.recaps import anchor, shorten_results
from core.sandbox.filesystem import write_file
from core.turns.steps import Step
from memory.records.events import Call, Finished, Noted, Started
from tests.core.context.harness import Tokenizer, page, picture
from tests.emulators.anthropic import Turn, call, say, think
from tests.emulators.anthropic.turns import as_turn
from tests.rig.world import extends, last_result, results_of, size_of, text_of

WARNING = "will soon leave your view"


def printing(harness, count, characters=6000):
    return [harness.prints(page(n, characters), note=f"Batch {n}.") for n in range(1, count + 1)]


def breaks(requests):
    return [n for n in range(1, len(requests)) if not extends(requests[n], requests[n - 1])]


async def test_compactions_are_rare_and_deep(harness):
    await harness.do("Print", *printing(harness, 40), say("Done."))

    sizes = list(map(size_of, harness.requests))
    assert 3 <= len(breaks(harness.requests)) <= 4
    assert all(sizes[n] < 0.4 * sizes[n - 1] for n in breaks(harness.requests))


async def test_the_anchor_holds_words_and_key_info_and_sums_up_only_what_left(harness):
    task = await harness.begin("Audit the  ledger,\nbut never touch *2019*.")
    checkpoint = call("update_working_checkpoint", key_info="Plan: 1. read 2. sum")
    await harness.work(task, checkpoint, call("ask_user", question="Include refunds?"))
    await harness.tell(task, "answer", "yes, all of them")
    harness.steering.append(("Use euros.",))

    await harness.work(task, *printing(harness, 28), say("Done."))

    assert len(breaks(harness.requests)) >= 2
    for request in harness.requests[2:]:
        shown = text_of(request)
        for words in (task.events[0].typed, "Plan: 1. read 2. sum", "Include refunds?"):
            assert words in shown
        assert shown.index("yes, all of them") < shown.index("Use euros.")
        summed = set(re.findall(r"^\d+\. Batch (\d+)\.$", shown, re.MULTILINE))
        in_view = set(re.findall(r"^start-(\d+)\.", shown, re.MULTILINE))
        assert not summed & in_view
        assert len(summed | in_view) == max(map(int, in_view), default=0)


async def test_a_crowded_request_loses_its_pictures_before_its_words(harness):
    task = await harness.begin(page("request", 7000), images=(picture(1568),) * 3)
    harness.count = type(harness.count)(characters=1.2)

    await harness.work(task, *printing(harness, 4), say("Done."))

    assert "no longer shown" in text_of(harness.requests[-1])
    assert all(page("request", 7000) in text_of(request) for request in harness.requests)


async def test_a_picture_comes_with_the_number_that_still_fit(harness):
    task = await harness.begin("Look at the scans")
    write_file(task.place, "a.png", base64.b64decode(picture(1568).data))
    write_file(task.place, "icon.png", base64.b64decode(picture(16).data))
    reads = [call("file_read", path=path) for path in ["icon.png", *["a.png"] * 9]]
    for number, read in enumerate(reads):
        read["input"]["count"] = number + 1  # The same call again would count as no progress.

    await harness.work(task, *reads, say("Done."))

    assert "more pictures" not in last_result(harness.requests[1])
    told = last_result(harness.requests[2])
    more = int(re.search(r"After (\d+) more pictures", told)[1])
    in_view = [json.dumps(request).count('"type": "image"') for request in harness.requests]
    assert max(in_view) == in_view[2] + more
    assert "up to 4 in one reply" in told


async def test_pictures_just_read_take_the_place_of_those_already_seen(harness):
    task = await harness.begin("Count the strokes", images=(picture(1400),) * 4)
    write_file(task.place, "crop.png", base64.b64decode(picture(990).data))
    crops = Turn([call("file_read", path="crop.png") for _ in range(10)])

    await harness.work(task, *printing(harness, 1), crops, say("Done."))

    shown = [str(result).count("'type': 'image'") for result in harness.requests[-1]["messages"]]
    assert shown[0] == 0 and shown[-1] == 10


async def test_key_info_over_2000_characters_is_refused_and_the_old_one_stays(harness):
    saves = [call("update_working_checkpoint", key_info=k) for k in ("a" * 2000, "b" * 2001)]

    await harness.do("Print", *saves, *printing(harness, 14), say("Done."))

    assert "at most 2,000" in last_result(harness.requests[2])
    assert f"Your key_info: {'a' * 2000}" in text_of(harness.requests[-1])


async def test_every_step_that_left_is_read_back_by_the_path_that_the_request_gives(harness):
    def reading_back():
        path = re.search(r"memory/history/\d+/(?=STEP)", text_of(harness.requests[-1]))[0]
        assert not any(f"middle-{n}." in text_of(harness.requests[-1]) for n in range(1, 9))
        for number in range(1, 15):
            yield call("file_read", path=f"{path}{number}")
            assert page(number) in last_result(harness.requests[-1])
        yield call("file_read", path="memory/history", keyword="middle-3")
        assert f"{path}3)" in last_result(harness.requests[-1])
        yield say("Done.")

    harness.script = reading_back()
    task = await harness.do("Print", *printing(harness, 14))

    assert task.events[-1].text == "Done."


async def test_a_keyword_on_the_task_searches_the_results_of_its_steps(harness):
    searches = [
        call("file_read", path="memory/history/1", keyword=words)
        for words in ("MIDDLE-3.", "nowhere", "nowhere")
    ]

    await harness.do("Print", *printing(harness, 14), *searches, say("Done."))

    found, _, missed = map(last_result, harness.requests[-3:])
    assert re.findall(r"\[In (.+)\]", found) == ["memory/history/1/3"] and "middle-3." in found
    assert 'No line holds "nowhere", here or in the steps' in missed


async def test_a_search_of_the_task_finds_no_look_up_and_replaced_key_info_last(harness):
    saving = [call("update_working_checkpoint", key_info=f"Total {n}") for n in (1, 2)]
    search = call("file_read", path="memory/history/1", keyword="total", note="Check the total")

    await harness.do("Add", *saving, search, search, say("Done."))

    first, second = map(last_result, harness.requests[-2:])
    assert first == second
    assert re.findall(r"\[In (.+)\]", first) == ["memory/history/1/2", "memory/history/1/1"]


async def test_going_through_an_earlier_task_step_by_step_is_progress(harness):
    await harness.do("Print", *printing(harness, 10, 60), say("Done."))
    paths = [path for n in range(1, 11) for path in ("memory/history/1", f"memory/history/1/{n}")]

    task = await harness.do("Report", *(call("file_read", path=p) for p in paths), say("Read."))

    assert task.events[-1].text == "Read."


def test_the_anchor_names_look_ups_in_its_own_task_but_offers_none_to_read_back():
    def step(number, summary, tool="file_read", ok=True, **arguments):
        return Step(number, Call("id", tool, arguments), summary, Finished(number, "id", ok, ""))

    saving = step(1, "Save", "update_working_checkpoint", key_info="Plan")
    own = [
        step(2, "Check the sum", path="memory/history/1/1", note="Check the sum"),
        step(3, "file_read memory/history/1", path="memory/history/1", keyword="VAT"),
    ]
    others = [
        step(4, "Find the rate", path="memory/history/1/9", ok=False),
        step(5, "Read last month's", path="memory/history/12"),
    ]

    shown = anchor(1, [saving, *own, *others], "Plan", 200)

    assert "\n1. Save\n4. Find the rate (failed)\n5. Read last month's\n" in shown
    assert 'looked these up there: Check the sum; a search for "VAT".' in shown
    assert "add what they find to it" in anchor(1, [saving, *own], "Plan", 200)
    assert "looked these up" not in anchor(1, [saving, *own], "Plan", 60)


async def test_a_search_of_history_repeats_no_hit_pages_on_and_names_its_cap(harness):
    own = partial(call, "file_read", path="memory/history/1", keyword="Batch", note="Look")
    every = partial(call, "file_read", path="memory/history", note="Look")
    searches = own(count=10), own(start=13), every(keyword="Batch"), every(keyword="Print")

    await harness.do("Print", *printing(harness, 14, 60), *searches, say("Done."))

    first, second, capped, few = map(last_result, harness.requests[-4:])
    assert re.findall(r"\[In (.+)\]", first) == ["memory/history/1"] and "start=13" in first
    assert "4 matching lines from line 13 on" in second and "Batch 14." in second
    assert "stops at its 12 best" in capped and "stops at" not in few


@pytest.mark.parametrize("characters", [2000, 6000])
async def test_a_checkpoint_is_advised_once_shortly_before_the_first_compaction(
    harness, characters
):
    task = await harness.do("Print", *printing(harness, 40, characters), say("Done."))

    warned = next(n for n, r in enumerate(harness.requests) if WARNING in text_of(r))
    assert 1 <= breaks(harness.requests)[0] - warned <= 2
    assert sum(WARNING in e.text for e in task.events if isinstance(e, Noted)) == 1


async def test_one_large_result_is_no_reason_to_advise_a_checkpoint(harness):
    large = [harness.prints(page(n, 9900)) for n in range(4)]
    batch = Turn(tuple(block for each in large for block in as_turn(each).blocks))
    await harness.do(
        "Print", *printing(harness, 1, 60), batch, *printing(harness, 2, 60), say("Ok")
    )

    assert size_of(harness.requests[-1]) > 40_000 and not breaks(harness.requests)
    assert not any(WARNING in text_of(request) for request in harness.requests)


async def test_no_checkpoint_is_advised_where_only_earlier_tasks_leave_the_view(harness):
    while max(harness.tokens, default=0) < 23_000:
        await harness.do("Print", *printing(harness, 1, 3000), say("Done."))
    before = len(harness.requests)
    await harness.do("Go on", *printing(harness, 5, 1500), say("Done."))

    assert breaks(harness.requests[before:])
    assert not any(WARNING in text_of(request) for request in harness.requests)


async def test_a_task_with_a_checkpoint_is_not_advised_to_save_one(harness):
    checkpoint = call("update_working_checkpoint", key_info="Plan")
    await harness.do("Print", checkpoint, *printing(harness, 16), say("Done."))

    assert breaks(harness.requests) and not any(WARNING in text_of(r) for r in harness.requests)


async def test_that_advice_is_not_given_after_a_compaction_that_came_suddenly(harness):
    huge = harness.prints("Saved.", padding="x" * 200_000)
    await harness.do("Print", huge, *printing(harness, 16), say("Done."))

    assert len(breaks(harness.requests)) > 1
    assert not any(WARNING in text_of(request) for request in harness.requests)


def test_a_crowded_anchor_names_the_first_and_latest_steps_and_the_age_of_key_info():
    saving = Call("id", "update_working_checkpoint", {"key_info": "Plan"})
    gone = [
        Step(n, Call("id", "code_run", {}), "Work", Finished(n, "id", True, ""))
        for n in range(1, 41)
    ]
    gone[19] = replace(gone[19], call=saving)

    crowded = anchor(1, gone, "Plan", 75)

    assert "\n1. Work\n2. Work\n3. Work\n… (memory/history/1 lists them all)\n" in crowded
    assert "40. Work\nYour key_info" in crowded
    assert "from step 20" in crowded and "from step" not in anchor(1, gone[:20], "Plan", 45)
    assert "update_working_checkpoint" in anchor(1, gone[:19], "", 45)
    assert "add what they find to it" in crowded


@pytest.mark.parametrize(
    ("path", "rest"),
    [
        ("ledger.txt", "Read it at memory/history/1/7."),
        ("memory/history/1", "Repeat that call"),
        ("memory/facts", "Repeat that call"),
    ],
)
def test_a_cut_result_points_to_its_step_only_if_that_shows_it(path, rest):
    read = Call("id", "file_read", {"path": path})
    turn = [Started(7, read, "Reading"), Finished(7, "id", True, page(7))]

    assert rest in shorten_results(turn, 100, 1)[-1].text


async def test_a_call_larger_than_the_budget_leaves_its_result_in_view(harness):
    await harness.do("Write", harness.prints("Saved all.", padding="x" * 200_000), say("Done."))

    assert "Step 1 returned: Saved all." in text_of(harness.requests[-1])
    assert harness.tokens[-1] < 3000


async def test_a_cut_off_answer_larger_than_the_budget_can_be_continued(harness):
    await harness.do("Write", Turn([say(page("essay", 90_000))], "max_tokens"), say(" The end."))

    shown = text_of(harness.requests[-1])
    assert shown.index("end-essay.") < shown.index("Continue exactly where it stopped")


async def test_the_five_turn_pass_is_not_taken_where_the_cache_is_worth_more(harness):
    await harness.do("Print", *printing(harness, 30, 1800), say("Done."))

    assert not breaks(harness.requests)


async def large_results_then_small(harness):
    small = [harness.prints(f"small {n}") for n in range(9)]
    await harness.do("Print", *printing(harness, 6, 10_000), *small, say("Done."))


async def test_the_five_turn_pass_goes_by_the_models_own_cache_price(harness):
    await large_results_then_small(harness)

    assert harness.cache_rates(harness.name).read == pytest.approx(0.05)
    assert not breaks(harness.requests)


async def test_the_five_turn_pass_is_taken_where_it_pays(harness):
    harness.name = "claude-sonnet-4-6"  # Its cache reads cost a tenth.

    await large_results_then_small(harness)

    assert breaks(harness.requests) == [15]
    before, after = harness.tokens[14:16]
    assert before < 25_000 and 5 * 0.1 * (before - after) > (1.25 - 0.1) * after
    assert [r["content"] for r in results_of(harness.requests[15])[-5:]] == [
        f"small {n}" for n in range(4, 9)
    ]


@pytest.mark.parametrize(("seconds", "passes"), [(60, False), (600, True)])
async def test_the_pass_is_free_once_the_cache_has_expired(harness, monkeypatch, seconds, passes):
    task = await harness.do("Print", *printing(harness, 10), call("ask_user", question="More?"))
    later = time.time() + seconds
    monkeypatch.setattr(time, "time", lambda: later)

    await harness.work(await harness.tell(task, "answer", "no more"), say("Done."))

    assert bool(breaks(harness.requests)) == passes


@pytest.mark.parametrize("shown", ["", "A summary."])
async def test_long_thinking_weighs_its_tokens_and_not_its_signature(harness, shown):
    harness.count = Tokenizer(characters=4.5)
    turns = [[think(shown, whole=page(n, 24_000)), harness.prints("ok")] for n in range(3)]

    task = await harness.do("Think hard", *turns, say("Done."))

    assert not breaks(harness.requests)
    assert task.estimated_tokens == pytest.approx(harness.tokens[-1], rel=0.1)
    assert len(str(harness.requests[-1])) / 3 > 30_000


async def test_a_compaction_that_breaks_off_changes_nothing(harness):
    task = await harness.begin("Print")
    first, *rest = printing(harness, 14)

    def break_the_next_frame(request):
        harness.store.db.execute(
            "CREATE TEMP TRIGGER IF NOT EXISTS crash BEFORE UPDATE OF stale ON sessions "
            "BEGIN SELECT raise(ABORT, 'power cut'); END"
        )

    harness.watch = break_the_next_frame
    with pytest.raises(sqlite3.DatabaseError, match="power cut"):
        await harness.work(task, first, *rest, say("Done."))
    harness.watch = lambda request: None
    harness.store.db.execute("DROP TRIGGER crash")

    assert harness.frames() == 1
    task = harness.load(task.id)
    assert (await harness.work(task)).text == "Done."
    assert [e.text for e in task.events if hasattr(e, "ok")] == [page(n) for n in range(1, 15)]


async def test_a_large_task_shrinks_to_what_a_follow_up_needs(harness):
    work = [
        call("update_working_checkpoint", key_info="The rate is 7%."),
        call("file_write", path="totals.csv", content="total\n42\n"),
        *printing(harness, 10),
        harness.prints("Traceback", code=1),
        call("ask_user", question="Round it?"),
    ]
    task = await harness.do("Total the sales", *work)
    await harness.work(await harness.tell(task, "answer", "yes"), say("The total is 42."))

    await harness.do("Again for May", call("file_read", path="memory/history/1/12"), say("Done."))

    shown = text_of(harness.requests[-2])
    for kept in ("Total the sales", "The total is 42.", "The rate is 7%.", "12. Batch 10."):
        assert kept in shown
    assert "changed: totals.csv" in shown and "Round it?\nThe user answered:\nyes" in shown
    assert "last working script is at memory/history/1/12." in shown
    assert "plain words" not in shown and size_of(harness.requests[-2]) < 7000
    assert f"script: {work[11]['input']['script']}" in last_result(harness.requests[-1])


async def test_a_long_answer_is_still_there_for_its_follow_up(harness):
    await harness.do("Write it up", *printing(harness, 3), say(page("report", 30_000)))

    await harness.do("Make it shorter", say("Done."))

    shown = text_of(harness.requests[-1])
    assert "start-report" in shown and "end-report" in shown and "memory/history/1." in shown
    assert 20_000 < size_of(harness.requests[-1]) < 30_000


async def test_short_exchanges_stay_whole_until_they_no_longer_fit(harness):
    await harness.do("List the files", harness.prints("a.txt b.txt"), say("There are two."))
    await harness.do("And the second?", say("b.txt"))
    assert not breaks(harness.requests) and last_result(harness.requests[-1]) == "a.txt b.txt"

    for number in range(25):
        await harness.do(f"Question {number}?", say(page(number, 3000)))

    [turn] = breaks(harness.requests)
    shown = text_of(harness.requests[turn])
    assert page(turn - 4, 3000) in shown and "List the files" not in shown
    assert "Older messages of this conversation are in memory/history" in shown


async def test_a_dropped_task_does_not_come_back_when_the_next_one_overflows(harness):
    dropped = await harness.do(
        "Delete the old invoices",
        call("update_working_checkpoint", key_info="Deleting invoices"),
        call("ask_user", question="All of them?"),
    )
    lifecycle.stop(dropped)
    harness.store.tasks.update(dropped.id, status="stopped")

    await harness.do(
        "Translate the manual, in British spelling", *printing(harness, 26), say("Done.")
    )

    assert len(breaks(harness.requests)) >= 2
    marks = ("Delete the old", "Do not resume it", "Translate the manual, in British spelling")
    for request in harness.requests[2:]:
        places = [text_of(request).index(mark) for mark in marks]
        assert places == sorted(places)
        assert "Deleting invoices" not in text_of(request)[places[-1] :]
