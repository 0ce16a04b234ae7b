"""When a task ends without the model's last words, decided from its events alone."""

import pytest

from core.turns.moves import CallModel, Finish, next_move
from memory.codec import decode, encode
from memory.records.events import Finished, Noted, Replied, Said
from tests.emulators.anthropic import call, say

ASKED = Said("request", "ann", "Total?", "Total?")
REPORT = (
    "May's invoices come to 4,950 euros, which is 12% above April. The North has the largest "
    "share, with 2,100 euros from 41 invoices. Two invoices had no amount, and are not counted. "
    "The details are in [the report](may.csv)."
)


def exchange(text, use, **result):
    reply = Replied((say(text), use), "tool_use", "a model")
    return [reply, decode(Finished, encode(Finished(1, use["id"], True, "42", **result)))]


def closing(text):
    return Replied((say(text),), "end_turn", "a model")


def test_a_stored_clean_replay_ends_the_task_if_it_was_asked_to():
    use = call("code_run", sop="total", answer=True)
    move = next_move([ASKED, *exchange("", use, files=("a.csv",))])
    assert isinstance(move, Finish) and (move.ended.text, move.ended.files) == ("42", ("a.csv",))

    assert next_move([ASKED, *exchange("", call("code_run", sop="total"))]) == CallModel()


REPLAY = call("code_run", sop="total", answer=True)
COPY = call("code_run", script="memory/sops/total", edits=["1", "2"], answer=True)


@pytest.mark.parametrize(
    ("events", "why"),
    [
        (exchange("", REPLAY, changed=("a new column",)), "input differs"),
        (exchange("", REPLAY, cut=True), "could not be kept whole"),
        (exchange("", REPLAY, judge="Which look wrong"), "needs your judgement"),
        ([*exchange("", REPLAY), Said("steering", "ann", "June", "June")], "a message came"),
        (exchange("", COPY), "not yet proven"),
        ([Noted("", sop="total", changed=("a new column",)), *exchange("", COPY)], "input differs"),
    ],
)
def test_an_output_that_was_not_sent_as_the_answer_is_explained_once(events, why):
    told = next_move([ASKED, *events]).event
    assert "the user has not seen that output" in told.text and why in told.text
    assert next_move([ASKED, *events, told]) == CallModel()


@pytest.mark.parametrize("tool", ["start_long_term_update", "update_working_checkpoint"])
@pytest.mark.parametrize(
    ("beside", "last", "answer"),
    [
        ("It is 42.", "Saved.", "It is 42.\n\nSaved."),
        ("Es sind 42.", "Gespeichert.", "Es sind 42.\n\nGespeichert."),
        ("It is 42. Let me save this.", "Done.", "It is 42. Let me save this.\n\nDone."),
        ("Let me save this first.", "It is 42.", "It is 42."),
        ("It is 42.", "It is 42, and I saved that.", "It is 42, and I saved that."),
        ("Both files are read.", REPORT, REPORT),
    ],
)
def test_text_beside_a_last_note_is_part_of_the_answer(tool, beside, last, answer):
    events = [ASKED, *exchange(beside, call(tool))]
    assert next_move(events) == CallModel()
    assert next_move([*events, closing(last)]).ended.text == answer


def test_text_from_before_more_work_or_steering_is_not():
    noted = exchange("It is 41.", call("start_long_term_update"))
    for between in (exchange("", call("file_read")), [Said("steering", "ann", "No", "No")]):
        assert next_move([ASKED, *noted, *between, closing("42.")]).ended.text == "42."


def test_only_a_plainly_final_text_saves_the_closing_call():
    remember = call("start_long_term_update")
    assert next_move([ASKED, *exchange(REPORT, remember)]).ended.text == REPORT
    for events in (
        exchange(f"{REPORT} Next comes June.", remember),
        exchange(REPORT, call("update_working_checkpoint")),
    ):
        assert next_move([ASKED, *events]) == CallModel()
