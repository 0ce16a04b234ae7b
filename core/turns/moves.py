"""What a task does next, decided from its events alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from core.model.messages import MALFORMED, ONLY_THINKING, REPEATING
from core.prompts import note, sections
from core.turns import answers
from core.turns.ladder import escalate
from memory.records.events import (
    Asked,
    Call,
    Ended,
    Event,
    Finished,
    Noted,
    Replied,
    Said,
    Skipped,
    Started,
)

SCHEDULED = "scheduled"
"""The stop reason of a replay that a job queued."""
JUDGED = "judged"
"""Likewise, where the model may judge its output but never repairs it."""
_MOST_BAD_REPLIES = 3
_MOST_PAUSES = 10
# By stop reason: the note that the model gets, and what a person is told once it keeps happening.
_BAD_REPLIES = {
    "max_tokens": ("cut off call", "ran past its output limit"),
    MALFORMED: ("malformed", "held a tool call that could not be read"),
    REPEATING: ("circling", "kept repeating itself"),
}


@dataclass(frozen=True)
class CallModel:
    """Ask the model."""


@dataclass(frozen=True)
class RunStep:
    call: Call
    can_wait: bool
    """Whether new user input goes first. Not for a queued replay, or a call just approved."""


@dataclass(frozen=True)
class Record:
    event: Event


@dataclass(frozen=True)
class Finish:
    ended: Ended
    can_wait: bool = False
    """Whether new user input goes first: the model has not seen the results that end the task."""


Move = CallModel | RunStep | Record | Finish | Asked | Ended


def next_move(events: Sequence[Event], *, may_be_silent: bool = False) -> Move:
    match events[-1] if events else None:
        case Asked() | Ended() as outcome:
            return outcome
        case Started(step, call):
            # Only a crash leaves `Started` as the last event.
            return Record(Finished(step, call.id, False, note("outcome unknown")))
    reply, since = latest_reply(events)
    if reply and (waiting := open_calls(events)):
        return RunStep(waiting[0], bool(reply.model) and not isinstance(events[-1], Said))
    if reply is None or any(isinstance(event, Noted) for event in since):
        return CallModel()
    if not reply.model:
        return _after_replay(reply, since)
    said = [event for event in since if isinstance(event, Said)]
    if all(each.grants.startswith("call:") for each in said) and (
        ended := answers.without_another_call(reply, since, events)
    ):
        return Finish(ended, can_wait=True)
    if said or (reply.usable and reply.calls):
        escalation = None if said else escalate(events)
        event = escalation or answers.why_not_sent(reply, since, events)
        return Record(event) if event else CallModel()
    if may_be_silent and _is_silence(events, reply):
        return Finish(Ended("done", answers.with_text_beside_notes(events, "").strip()))
    return _after_text(events, reply)


def latest_reply(events: Sequence[Event]) -> tuple[Replied | None, Sequence[Event]]:
    """The latest reply, and the events since."""
    for place in reversed(range(len(events))):
        if isinstance(reply := events[place], Replied):
            return reply, events[place + 1 :]
    return None, events


def open_calls(events: Sequence[Event]) -> list[Call]:
    reply, since = latest_reply(events)
    closed = {event.call_id for event in since if isinstance(event, Finished | Skipped)}
    return [c for c in reply.calls if c.id not in closed] if reply and reply.usable else []


def close_calls(events: Sequence[Event], result: str, *, ok: bool = False) -> list[Event]:
    """Give the step under way this result, and skip the calls after it."""
    begun = {e.call.id: e.step for e in latest_reply(events)[1] if isinstance(e, Started)}
    return [
        Finished(begun[call.id], call.id, ok, result)
        if call.id in begun
        else Skipped(call.id, note("skipped"))
        for call in open_calls(events)
    ]


def _after_replay(reply: Replied, since: Sequence[Event]) -> Finish | Record:
    """A queued replay's output is the answer. Only a job's repair or judgement needs the model."""
    result = next(event for event in reversed(since) if isinstance(event, Finished))
    if reply.stop_reason in (SCHEDULED, JUDGED) and result.ok and result.judge:
        return Record(Noted(sections("unattended")["judge"]))
    if reply.stop_reason == SCHEDULED and not result.ok and result.sop and not result.slip:
        return Record(Noted(sections("unattended")["repair"].format(name=result.sop)))
    return Finish(answers.of_replays([result]))


def _is_silence(events: Sequence[Event], reply: Replied) -> bool:
    """The model chose to say nothing. After a failed step or a bad reply, that would hide it."""
    if reply.stop_reason != "end_turn" or reply.text.strip() or reply.calls:
        return False
    results = [event for event in events if isinstance(event, Finished)]
    earlier = [event for event in events if isinstance(event, Replied)][:-1]
    return all(each.ok for each in results[-1:]) and all(each.calls for each in earlier[-1:])


def _after_text(events: Sequence[Event], reply: Replied) -> Move:
    replies = (event for event in reversed(events) if isinstance(event, Replied))
    no_call = list(takewhile(lambda earlier: not (earlier.usable and earlier.calls), replies))
    # An answer that ran into the output limit is spread over several replies.
    pieces = takewhile(lambda earlier: earlier.stop_reason == "max_tokens", no_call[1:])
    answer = "".join(piece.text for piece in [*reversed(list(pieces)), reply] if piece.usable)

    if reply.stop_reason == "refusal":
        why = f" ({reply.refusal.rstrip('.')})" if reply.refusal else ""
        remedy = "Put it another way, or ask for something else."
        return Finish(Ended("refused", f"The model declined this request{why}. {remedy}"))
    if reply.stop_reason == ONLY_THINKING:
        text = (
            "The model spent all its output on thinking, in two tries. Ask for a smaller part, "
            "or have an owner lower WORKTOP_EFFORT."
        )
        return Finish(Ended("failed", text))
    if reply.usable and reply.stop_reason == "pause_turn" and len(no_call) <= _MOST_PAUSES:
        return CallModel()
    if reply.usable and reply.stop_reason != "max_tokens":
        return Finish(Ended("done", answers.with_text_beside_notes(events, answer.strip())))
    advice, cause = _BAD_REPLIES.get(reply.stop_reason, ("empty", "came back empty"))
    if len(no_call) <= _MOST_BAD_REPLIES:
        return Record(Noted(note("cut off text" if reply.usable else advice)))
    if reply.usable:
        return Finish(Ended("done", f"{answer}\n\n(Cut off at the model's output limit.)"))
    text = (
        f"The model gave no usable reply in {len(no_call)} tries; the last {cause}. "
        "Try again, ask for a smaller part, or set WORKTOP_MODEL to a stronger model."
    )
    return Finish(Ended("failed", text))
