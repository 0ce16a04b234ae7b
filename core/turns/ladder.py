"""Escalation when a task is stuck: the model is told to change course, then a person is asked."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from core.context.clipping import one_line
from core.context.compaction import exchanges
from core.prompts import note
from core.turns.steps import Step, steps
from memory.records.events import (
    ACTING_TOOLS,
    Asked,
    Event,
    Finished,
    Noted,
    Replied,
    Said,
    Started,
)


@dataclass(frozen=True)
class _Limits:
    """For one kind of trouble: the counts at which the model is warned, and a person is asked."""

    warn: int
    ask: int
    warning: str
    """The name of the note."""


@dataclass(frozen=True)
class _Trouble:
    limits: _Limits
    count: int
    description: str
    """What a person would be told."""


_SAME_FAILURE = _Limits(2, 6, "same failure")
_ANY_FAILURE = _Limits(5, 15, "many failures")
_SAME_SUCCESS = _Limits(3, 7, "no progress")
_ANY_REPEAT = _Limits(6, 15, "no progress")

_WINDOW = 20
"""Steps within which the very same failure counts as a repeat, whatever lay between."""
_RECENT_EVENTS = 300
_TIMES = re.compile(
    r"\d\d:\d\d:\d\d[.,\d]*|\d\.\d+ ?m?s\b|\b1\d{9}(\d{3}|\.\d+)?\b|\.output/[\d-]+"
)
_VOLATILE = re.compile(
    r"[0-9a-f]{8}[0-9a-f-]{4,}|(?<!\d)\d++\.\d+|0x[0-9a-f]+"
    r"|(line|attempt|try|retry|pid|request.id)\W{1,2}\w+",
    re.IGNORECASE,
)
_COMMENTS = re.compile(r"(^|\s)#.*|(?<![ \t])[ \t]++$", re.MULTILINE)
_BARE_EXIT_CODE = re.compile(r"\[Exit code \d+\.\]")


def escalate(events: Sequence[Event]) -> Noted | Asked | None:
    """The warning or question that the latest steps call for. A user's message resets the count."""
    if _did_something_new(events[-_RECENT_EVENTS:]):
        return None
    unguided = takewhile(lambda event: not _is_guidance(event), reversed(events[-_RECENT_EVENTS:]))
    recent = list(unguided)[::-1]
    _, turns = exchanges(recent)
    if not turns:
        return None
    # One reply with many calls may fail many times before the model has seen a single error.
    warned = any(isinstance(e, Noted) and e.demand for turn in turns for e in turn)
    troubles = list(_troubles(steps(recent), steps(turns[-1])))
    for trouble in troubles:
        if trouble.count >= trouble.limits.ask and warned:
            question = "How should I go on? Give me a hint, or say stop."
            text = f"I am stuck. {trouble.description}\n\n{question}"
            return Asked("stuck", text, ("Try another way", "Stop"))
    for trouble in troubles:
        if trouble.count >= trouble.limits.warn:
            return Noted(note(trouble.limits.warning, count=trouble.count), demand=True)
    return None


def _did_something_new(events: Sequence[Event]) -> bool:
    """The usual case, told quickly: the latest reply's one call worked, and is a new one."""
    match events:
        case [*earlier, Replied(), Started(call=call), Finished(ok=True)]:
            own = call.arguments | {"note": ""}
            calls = (event.call for event in earlier if isinstance(event, Started))
            return call.tool in ACTING_TOOLS and all(
                other.arguments | {"note": ""} != own for other in calls
            )
    return False


def _troubles(done: Sequence[Step], latest: Sequence[Step]) -> Iterator[_Trouble]:
    stalled = _since_progress(done)
    failed, repeated = [s for s in stalled if not s.ok], [s for s in stalled if s.ok]
    for step in latest[-_WINDOW:]:
        if step.ok:
            looping = f"I keep repeating: {step.summary}"
            same = sum(_same_outcome(step, s) for s in repeated)
            yield _Trouble(_SAME_SUCCESS, same, looping)
            yield _Trouble(_ANY_REPEAT, len(repeated), looping)
        else:
            same = max(sum(_same_failure(step, s) for s in failed), _recurrences(step, done))
            error, many = one_line(_last_lines(step.output), 200), len(failed)
            yield _Trouble(_SAME_FAILURE, same, f"The same failure came {same} times: {error}")
            yield _Trouble(_ANY_FAILURE, many, f"{many} steps in a row failed: {error}")


def _is_guidance(event: Event) -> bool:
    return isinstance(event, Said) and not event.grants.startswith("call:")


def _since_progress(done: Sequence[Step]) -> list[Step]:
    """The failures and repeats since a step did something new. A new checkpoint is neither."""
    stalled = []
    for place, step in reversed(list(enumerate(done))):
        if not step.ok or any(_same_outcome(step, earlier) for earlier in done[:place]):
            stalled.append(step)
        elif step.call.tool in ACTING_TOOLS:
            break
    return stalled


def _recurrences(failure: Step, done: Sequence[Step]) -> int:
    """How often this very call has failed in this very way since it last worked."""
    runs = (step for step in reversed(done[-_WINDOW:]) if _same_try(step, failure))
    failures = takewhile(lambda step: not step.ok, runs)
    error = _stable_text(failure.output)
    return sum(_stable_text(step.output) == error for step in failures)


def _same_failure(failure: Step, other: Step) -> bool:
    """The same call, or the same error. A bare exit code does not say what went wrong."""
    error = _stable_text(_last_lines(failure.output))
    told = error == _stable_text(_last_lines(other.output)) and not _BARE_EXIT_CODE.fullmatch(error)
    return told or _same_call(failure, other)


def _same_outcome(step: Step, other: Step) -> bool:
    return _same_call(step, other) and _TIMES.sub("", step.output) == _TIMES.sub("", other.output)


def _same_call(step: Step, other: Step) -> bool:
    return step.call.tool == other.call.tool and step.inputs == other.inputs


def _same_try(step: Step, other: Step) -> bool:
    """The same call, or the same script with other comments."""
    ours, theirs = (_COMMENTS.sub("", each.script).strip() for each in (step, other))
    same_rest = step.inputs | {"script": ""} == other.inputs | {"script": ""}
    return _same_call(step, other) or (ours == theirs != "" and same_rest)


def _stable_text(output: str) -> str:
    """An error without the times and addresses that differ on every run."""
    return _VOLATILE.sub("", _TIMES.sub("", output))


def _last_lines(output: str) -> str:
    """The last two lines, which is where errors say what they are."""
    return " ".join(output.strip().splitlines()[-2:])
