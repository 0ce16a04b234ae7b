"""The error ladder: first the error itself, then a demand to change strategy, then a person."""

import re
from collections.abc import Sequence
from itertools import takewhile

from core.context.clipping import one_line
from core.prompts import note
from core.steps import Step, steps
from memory.events import Asked, Event, Noted, Said

# For each kind of trouble: how much of it draws the demand, and how much parks the task.
_SAME_FAILURE = (2, 5)
_ANY_FAILURE = (5, 15)
_NO_PROGRESS = (3, 7)

_WINDOW = 14
"""Steps within which the very same failure counts as a repeat, whatever lay between."""
_RECENT_EVENTS = 200
_VARYING = re.compile(r"\d+\.\d+|\d\d:\d\d:\d\d|0x[0-9a-f]+|line \d+|\.output/[\d-]+")


def climb(events: Sequence[Event]) -> Noted | Asked | None:
    """The rung that the latest steps call for. A person's words start the count again."""
    recent = takewhile(lambda event: not _guidance(event), reversed(events[-_RECENT_EVENTS:]))
    done = steps(reversed(list(recent)))
    if not done:
        return None
    last, stalled = done[-1], _since_progress(done)
    error = one_line(_error(last), 200)
    same = _same_failures(last, stalled, done[-_WINDOW:])
    failures = sum(not step.ok for step in stalled)
    for count, (demand, park), kind, account in (
        (same, _SAME_FAILURE, "same failure", f"The same step has failed {same} times: {error}"),
        (failures, _ANY_FAILURE, "many failures", f"{failures} steps in a row failed: {error}"),
        (len(stalled) - failures, _NO_PROGRESS, "no progress", f"I keep repeating: {last.summary}"),
    ):
        if count >= park:
            question = f"I am stuck. {account}\n\nHow should I go on? Give me a hint, or say stop."
            return Asked("stuck", question, ("Try another way", "Stop"))
        if count >= demand and last.ok == (kind == "no progress"):
            return Noted(note(kind, count=count))
    return None


def _guidance(event: Event) -> bool:
    return isinstance(event, Said) and not event.grants.startswith("call:")


def _since_progress(done: Sequence[Step]) -> Sequence[Step]:
    """The steps after the last one that succeeded with something new."""
    for place in reversed(range(len(done))):
        step = done[place]
        if step.ok and not any(_same(step, earlier) for earlier in done[:place]):
            return done[place + 1 :]
    return done


def _same_failures(last: Step, stalled: Sequence[Step], window: Sequence[Step]) -> int:
    if last.ok:
        return 0
    failed = [step for step in stalled if not step.ok and step.call.tool == last.call.tool]
    alike = sum(s.inputs == last.inputs or _error(s) == _error(last) != "" for s in failed)
    again = sum(not s.ok and s.inputs == last.inputs and _gist(s) == _gist(last) for s in window)
    return max(alike, again)


def _same(step: Step, other: Step) -> bool:
    if step.call.tool != other.call.tool or step.inputs != other.inputs:
        return False
    unspilled = (re.sub(r"\.output/[\d-]+", "", each.output) for each in (step, other))
    return len(set(unspilled)) == 1


def _gist(step: Step) -> str:
    """A result without the times and addresses that differ on every run."""
    return _VARYING.sub("", step.output)


def _error(step: Step) -> str:
    """The last two lines, which is where errors say what they are."""
    return " ".join(step.output.strip().splitlines()[-2:])
