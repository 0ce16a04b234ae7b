"""Which events a compacted view keeps whole, shortens, or replaces with a summary. All pure."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from core.context.clipping import clip
from core.context.recaps import (
    TaskHistory,
    anchor,
    recap,
    shorten_results,
    with_questions,
    without_images,
    without_thinking,
)
from core.context.tokens import estimate_events
from core.model.prices import CacheRates
from core.prompts import note
from core.turns.steps import key_info, steps
from memory.records.events import Event, Finished, Noted, Replied, Said

PERIOD_TURNS = 5
"""The paper compresses every five turns, and spares the last five."""
_SHORT_RESULT_TOKENS = 100
_USUAL_RATES = CacheRates()
_USER_MESSAGES_SHARE = 0.6
_MOST_SUMMARY_TOKENS = 1000


@dataclass(frozen=True)
class Shares:
    """Shares of the room: for earlier tasks, and for this one's whole and shortened exchanges."""

    earlier: float
    whole: float
    squeezed: float
    most_whole: int = 40


DEEP = Shares(earlier=0.1, whole=0.2, squeezed=0.06)
NEW_TASK = Shares(earlier=0.3, whole=0.4, squeezed=0.1)
PERIODIC = Shares(earlier=0.2, whole=1, squeezed=0.15, most_whole=PERIOD_TURNS)


def is_worth_compacting(
    view: Sequence[Event],
    estimated_tokens: int,
    budget: int,
    *,
    cache_is_cold: bool,
    rates: CacheRates = _USUAL_RATES,
) -> bool:
    """Whether compressing now saves more before the next pass than rewriting the cache costs."""
    head, turns = exchanges(view)
    if len(turns) <= PERIOD_TURNS or (len(turns) % PERIOD_TURNS and not cache_is_cold):
        return False
    sizes = [estimate_events(turn) for turn in turns]
    old = sum(min(size, 3 * _SHORT_RESULT_TOKENS) for size in sizes[:-PERIOD_TURNS])
    after = estimate_events(head) + old + sum(sizes[-PERIOD_TURNS:])
    rewrite = 0 if cache_is_cold else (rates.write - rates.read) * after
    saved = estimated_tokens - after
    return saved > budget / 4 and saved * rates.read * PERIOD_TURNS > rewrite


def compact(
    current: TaskHistory,
    earlier: Iterable[TaskHistory],
    room: int,
    shape: Shares,
    *,
    images: bool = True,
) -> list[Event]:
    """The events of a view of at most `room` estimated tokens. `earlier` is newest first."""
    task, withdrawn = current.row.id, current.row.withdrawn
    events = with_questions(current.events if images else list(map(without_images, current.events)))
    key = key_info(events)
    left = room - estimate_events([Noted(anchor(task, [], key, 0))])
    events = _favour_later_pictures(events)
    events = _fit_user_messages(events, min(left, int(room * _USER_MESSAGES_SHARE)), task)
    left -= estimate_events(_as_message(event) for event in events if isinstance(event, Said))
    head, turns = exchanges(events)
    notes = estimate_events(event for event in head if not isinstance(event, Said))
    if withdrawn or notes > left:
        head, notes = [event for event in head if isinstance(event, Said)], 0
    summaries = min(_MOST_SUMMARY_TOKENS, (left - notes) // 8)
    left -= notes + summaries

    allowed = turns[sum(isinstance(e, Replied) for e in current.events[:withdrawn]) :]
    kept = _recent_exchanges(allowed, left, room, shape, task)
    gone = [event for turn in turns[: len(turns) - len(kept)] for event in turn]
    recent = [event for turn in kept for event in turn]
    if allowed and not kept:
        recent = _as_note(allowed[-1], left, task)
    left -= estimate_events(recent)

    words = [_as_message(event) for event in gone if isinstance(event, Said)]
    held = [Noted(anchor(task, steps(gone), key, summaries))] if gone else []
    before = recap(earlier, min(left, int(room * shape.earlier)), images=images)
    return [*before, *head, *held, *words, *recent]


def exchanges(events: Sequence[Event]) -> tuple[list[Event], list[list[Event]]]:
    """What came before the model first spoke, and then each reply with all that it led to."""
    groups: list[list[Event]] = [[]]
    for event in events:
        if isinstance(event, Replied):
            groups.append([])
        groups[-1].append(event)
    return groups[0], groups[1:]


def _recent_exchanges(
    turns: Sequence[list[Event]], left: int, room: int, shape: Shares, task: int
) -> list[list[Event]]:
    """The latest exchanges: first whole, then shortened. The very latest may use all the room."""
    kept: list[list[Event]] = []
    whole, squeezed = room * shape.whole, room * shape.squeezed
    for turn in map(without_thinking, reversed(turns)):
        if not kept:
            if estimate_events(turn) > left:
                turn = [without_images(event, "no room for image") for event in turn]
                results = max(1, sum(isinstance(event, Finished) for event in turn))
                spare = left - estimate_events(shorten_results(turn, 0, task))
                turn = shorten_results(turn, spare // results, task)
        elif estimate_events(turn) > min(whole, left) or len(kept) >= shape.most_whole:
            turn, whole = shorten_results(turn, _SHORT_RESULT_TOKENS, task), 0
            if (squeezed := squeezed - estimate_events(turn)) < 0:
                break
        if (left := left - estimate_events(turn)) < 0:
            break
        whole -= estimate_events(turn)
        kept.append(turn)
    return kept[::-1]


def _as_note(turn: Sequence[Event], left: int, task: int) -> list[Event]:
    """For a latest exchange too large to show: all of it but the calls, as one note."""
    lines = [f"You wrote: {e.text}" for e in turn if isinstance(e, Replied) and e.usable and e.text]
    lines += [f"Step {e.step} returned: {e.text}" for e in turn if isinstance(e, Finished)]
    lines += [e.text for e in turn if isinstance(e, Noted)]
    text = clip("\n".join(lines), left - 40, rest=note("rest of task", task=task))
    return [Noted(text)] if lines and left > 100 else []


def _as_message(said: Said) -> Said:
    """An answer to `ask_user` becomes a message of its own, so that it can outlast its step."""
    return replace(said, in_result=False)


def _favour_later_pictures(events: Sequence[Event]) -> list[Event]:
    """Users' pictures give way once the agent has gone on to look at others, such as crops."""
    looks = (at for at, event in enumerate(events) if isinstance(event, Finished) and event.images)
    last = max(looks, default=0)
    earlier = (without_images(e) if isinstance(e, Said) else e for e in events[:last])
    return [*earlier, *events[last:]]


def _fit_user_messages(events: Sequence[Event], room: int, task: int) -> list[Event]:
    """Keep users' messages whole while they fit: first the request, then from newest to oldest."""
    capped, dropped = list(events), set()
    found = [(place, event) for place, event in enumerate(events) if isinstance(event, Said)]
    for place, said in found[:1] + found[:0:-1]:
        if estimate_events([_as_message(said)]) > room:
            said = without_images(said)
        if estimate_events([_as_message(said)]) > room:
            shown = clip(said.shown, max(room // 2 - 30, 0), rest=note("rest of task", task=task))
            said = replace(said, shown=shown)
        capped[place] = said
        if estimate_events([_as_message(said)]) > room and place != found[0][0]:
            dropped.add(place)
        else:
            room -= estimate_events([_as_message(said)])
    return [event for place, event in enumerate(capped) if place not in dropped]
