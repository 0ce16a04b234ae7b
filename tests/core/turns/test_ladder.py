"""When each kind of trouble draws a warning or a question. Healthy work draws neither."""

import itertools

import pytest

from core.prompts import note
from core.turns.ladder import escalate
from memory.records.events import Asked, Finished, Noted, Replied, Said, Started

REFUSED = "ConnectionError: refused\n[Exit code 1.]"


def fails(script, error=REFUSED):
    return "code_run", {"script": script}, False, error


def works(script, output="ok"):
    return "code_run", {"script": script}, True, output


def edit(number):
    return "file_write", {"path": "app.py", "content": str(number)}, True, "Written."


def checkpoint(number):
    return "update_working_checkpoint", {"key_info": f"try {number}"}, True, "Saved."


def escalations(replies, events=None):
    """Play replies until the task parks. Return the first demand's number, and the pause's."""
    events = events or [Said("request", "ann", "Go", "Go"), Noted("Task 1.")]
    numbers, demand = itertools.count(len(events)), None
    for turn, reply in enumerate(replies, 1):
        calls = reply if isinstance(reply, list) else [reply]
        uses = [
            {"type": "tool_use", "id": str(next(numbers)), "name": tool, "input": given}
            for tool, given, _, _ in calls
        ]
        events.append(replied := Replied(tuple(uses), "tool_use", "model"))
        for call, (_, _, ok, text) in zip(replied.calls, calls, strict=True):
            events += [
                Started(int(call.id), call, "Try"),
                Finished(int(call.id), call.id, ok, text),
            ]
        if escalation := escalate(events):
            events.append(escalation)
            if isinstance(escalation, Asked):
                return demand, turn
            assert "change your strategy" in escalation.text.lower()
            demand = demand or turn
    return demand, None


def each(*makers, times=30):
    return [make(number) for number in range(times) for make in makers]


STUCK = {
    "the same failure": (each(lambda n: fails("get()")), 2, 6),
    "one error from reworded scripts": (each(lambda n: fails(f"get() # {n}")), 2, 6),
    "one script, with errors that vary": (each(lambda n: fails("get()", f"id {n}")), 2, 6),
    "one error at varying times": (
        each(lambda n: fails(f"# {n}", f"10:00:{n:02} timed out after 3.{n} s")),
        2,
        6,
    ),
    "two failures by turns": (each(lambda n: fails("a", "A"), lambda n: fails("b", "B")), 3, 11),
    "a failure between idle successes": (each(lambda n: fails("a"), lambda n: works(n)), 3, 11),
    "a failure before a success in each reply": (each(lambda n: [fails("a"), works(n)]), 2, 6),
    "edits that change nothing": (each(edit, lambda n: fails("test", f"line {n}: no")), 4, 12),
    "new comments between idle successes": (each(lambda n: fails(f"db() # {n}"), works), 3, 11),
    "an error with a new id": (each(edit, lambda n: fails("a", f"no: {n:08x}-4a1b-9c")), 4, 12),
    "an error that counts its tries": (each(lambda n: fails(n, f"attempt {n} failed")), 2, 6),
    "a poll that tells the epoch": (each(lambda n: works("poll", f"17982{n:05}.5 wait")), 4, 8),
    "endless different failures": (each(lambda n: fails(n, f"error {n}")), 5, 15),
    "the same success": (each(lambda n: works("ls")), 4, 8),
    "a poll that only tells the time": (each(lambda n: works("poll", f"10:00:{n:02} wait")), 4, 8),
    "a success between checkpoints": (each(lambda n: works("ls"), checkpoint), 7, 15),
    "two successes by turns": (each(lambda n: works("a"), lambda n: works("b")), 7, 15),
    "a long cycle": (each(lambda n: works(n % 10)), 16, 25),
}


@pytest.mark.parametrize("name", STUCK)
def test_trouble_draws_a_demand_and_then_a_person(name):
    replies, demand, pause = STUCK[name]

    assert escalations(replies) == (demand, pause)


HEALTHY = {
    "new output": each(lambda n: works("next()", f"row {n}"), times=150),
    "new scripts with one output": each(works, times=150),
    "checkpoints": each(checkpoint, times=150),
    "a few different failures": each(
        *(lambda n, k=k: fails(f"{n} {k}", f"error {n} {k}") for k in range(4)), works
    ),
    "searches that find nothing": [*each(lambda n: fails(n, "[Exit code 1.]"), times=4)],
    "edits that mend tests": each(edit, lambda n: fails("test", f"{75 - n} failed"), times=75),
    "red, edit, green": each(
        edit, lambda n: fails("test"), lambda n: edit(-n - 1), lambda n: works("test"), times=40
    ),
    "a check after each edit": each(edit, lambda n: works("lint", "clean"), times=75),
    "a poll that moves": each(lambda n: works("poll", f"{n}.5% done"), times=100),
}


@pytest.mark.parametrize("name", HEALTHY)
def test_healthy_work_is_left_alone(name):
    assert escalations(HEALTHY[name]) == (None, None)


def test_one_reply_full_of_failures_gets_the_demand_before_the_pause():
    assert escalations([each(fails, times=20)] * 2) == (1, 2)


def test_a_note_on_something_else_is_no_demand():
    events = [Said("request", "ann", "Go", "Go")]
    escalations([works("one()"), works("two()")], events)
    events.append(Noted(note("compaction is near")))

    assert escalations([each(fails, times=20)] * 2, events) == (1, 2)


def test_a_hint_starts_the_count_again_and_an_approval_does_not():
    def after(said):
        events = [Said("request", "ann", "Go", "Go")]
        assert escalations([fails("get()")] * 5, events) == (2, None)
        return escalations([fails("get()")] * 9, [*events, said])

    assert after(Said("steering", "ann", "Use the mirror", "Use the mirror")) == (2, 6)
    assert after(Said("answer", "ann", "yes", "yes", grants="call:5:host")) == (None, 1)
