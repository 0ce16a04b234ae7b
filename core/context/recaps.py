"""Shorter forms of a history: cut results, a summary of dropped steps, and earlier tasks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import TypeVar

from core.context.clipping import clip, one_line
from core.context.render import NOTE_PREFIX
from core.context.tokens import estimate_events, estimate_json
from core.prompts import note
from core.turns.steps import Step, key_info, steps
from memory.records.events import Asked, Block, Ended, Event, Finished, Noted, Replied, Said
from memory.records.tagged_reasoning import without_reasoning
from memory.records.tasks import TaskRow

LONG_TASK_TOKENS = 3000
"""A finished task whose steps take more tokens than this is summarised when the next starts."""
_FIRST_STEPS = 3
_LATEST_STEPS = 8
_LATEST_LOOK_UPS = 3
_MOST_FILES = 20
_E = TypeVar("_E", bound=Event)


@dataclass(frozen=True)
class TaskHistory:
    """A task's row and its events."""

    row: TaskRow
    events: Sequence[Event]

    @property
    def stays_whole(self) -> bool:
        last = self.events[-1] if self.events else None
        if not isinstance(last, Ended) or last.ending == "refused" or self.row.withdrawn:
            return False
        work = [event for event in self.events if not isinstance(event, Said)]
        return estimate_events(work) - estimate_json(last.text) <= LONG_TASK_TOKENS


def without_thinking(events: Iterable[Event]) -> list[Event]:
    """A thinking block is bound to all that came before it, so a new view can keep none."""
    return [
        replace(event, blocks=tuple(_said(b) for b in event.blocks if "thinking" not in b["type"]))
        if isinstance(event, Replied)
        else event
        for event in events
    ]


def _said(block: Block) -> Block:
    return block | {"text": without_reasoning(block["text"])} if block["type"] == "text" else block


def without_images(event: _E, why: str = "image gone") -> _E:
    """The event without its pictures, and with the note of that name."""
    if isinstance(event, Said) and event.images:
        return replace(event, images=(), shown=f"{event.shown}\n{note(why)}")
    if isinstance(event, Finished) and event.images:
        return replace(event, images=(), text=f"{event.text}\n{note(why)}")
    return event


def with_questions(events: Sequence[Event]) -> list[Event]:
    """An answer outlasts its step in the view, and "yes" means nothing without the question."""
    told = list(events)
    for place, (asked, said) in enumerate(pairwise(events), 1):
        if isinstance(asked, Asked) and isinstance(said, Said) and said.in_result:
            preface = f"{NOTE_PREFIX}You asked: {one_line(asked.text, 300)}\nThe user answered:"
            told[place] = replace(said, shown=f"{preface}\n{said.shown}")
    return told


def shorten_results(turn: Sequence[Event], tokens: int, task: int) -> list[Event]:
    """Cut each result to `tokens`. Calls stay exact, since a model imitates its own."""
    done = steps(turn)
    answers = {step.number for step in done if step.call.tool == "ask_user"}
    # History does not show what a read of memory gave, since that may have been forgotten.
    from_memory = {step.number for step in done if step.reads_memory}

    def shortened(event: Event) -> Event:
        if not isinstance(event, Finished) or event.step in answers:
            return event
        name = "rest of memory" if event.step in from_memory else "rest of step"
        rest = note(name, task=task, step=event.step)
        return replace(event, text=clip(event.text, max(tokens, 0), rest=rest))

    return [shortened(without_images(event)) for event in turn]


def anchor(task: int, gone: Sequence[Step], key: str, tokens: int) -> str:
    """The note that replaces steps that have left the view: their summaries, and `key_info`."""
    held = [note("key info", text=key) if key else note("no key info")]
    saved = [step for step in gone if step.ok and step.inputs.get("key_info") == key]
    if saved and saved[-1] is not gone[-1]:
        held.append(note("key info is older", step=saved[-1].number))
        tokens -= estimate_json(held[-1])
    look_ups = [_sought(step) for step in gone if step.looks_up(task)][-_LATEST_LOOK_UPS:]
    gone = [step for step in gone if not step.looks_up(task)]
    looked_up = note("looked up", summaries="; ".join(look_ups))
    if look_ups and estimate_json(looked_up) < tokens:
        held.insert(0, looked_up)
        tokens -= estimate_json(looked_up)
    # The first steps tend to read the rules and the layout, which the last ones still need.
    shown = set[int]()
    for step in [*gone[:_FIRST_STEPS], *reversed(gone[_FIRST_STEPS:])]:
        if (tokens := tokens - estimate_json(step.line)) < 0:
            break
        shown.add(step.number)
    lines, gap = [note("anchor", task=task)], note("steps not listed", task=task)
    for is_shown, run in groupby(gone, lambda step: step.number in shown):
        lines += [step.line for step in run] if is_shown else [gap]
    return "\n".join([*lines, *held])


def _sought(look_up: Step) -> str:
    """The model's note on it. Without one, its summary would not tell one search from another."""
    keyword = None if look_up.call.arguments.get("note") else look_up.inputs.get("keyword")
    return one_line(f'a search for "{keyword}"' if keyword else look_up.summary, 70)


def recap(earlier: Iterable[TaskHistory], room: int, *, images: bool = True) -> list[Event]:
    """As many earlier tasks as fit, each whole if it was short. `earlier` is newest first."""
    older: list[Event] = [Noted(note("older tasks"))]
    room -= estimate_events(older)
    kept: list[Event] = []
    for past in earlier:
        if past.row.forgotten or not past.events:
            continue
        form = _whole(past, images and not kept) if past.stays_whole else None
        if form is None or estimate_events(form) > room:
            form = _summarised(past)
            # Only the latest is worth cutting to size: a follow-up is most likely about it.
            if not kept and estimate_events(form) > room:
                form = _summarised(past, room)
        if (room := room - estimate_events(form)) < 0:
            return [*older, *kept] if kept or room + estimate_events(form) >= 0 else []
        kept = [*form, *kept]
    return kept


def _whole(past: TaskHistory, images: bool) -> list[Event]:
    events = without_thinking(past.events if images else map(without_images, past.events))
    # Drop the notes after the request, since the time, SOPs and precedent in them are out of date.
    return [
        event
        for place, event in enumerate(events)
        if not (isinstance(event, Noted) and (place == 1 or event.shows_other_tasks))
    ]


def _summarised(past: TaskHistory, room: int | None = None) -> list[Event]:
    task, last = past.row.id, past.events[-1]
    if isinstance(last, Ended) and last.ending == "refused":
        return [Noted(note("refused task", task=task))]

    form: list[Event] = []

    def cut(text: str, share: float) -> str:
        if room is None:
            return text
        tokens = max(int((room - estimate_events(form)) * share) - 40, 0)
        return clip(text, tokens, rest=note("rest of task", task=task))

    words = (without_images(e).shown for e in with_questions(past.events) if isinstance(e, Said))
    form.append(Said("request", past.row.requester, "", cut("\n\n".join(words), 0.4)))
    if summary := _step_summary(past):
        form.append(Noted(cut(summary, 0.5)))
    if isinstance(last, Ended) and last.ending == "done":
        return [*form, Replied(({"type": "text", "text": cut(last.text, 1)},), "end_turn")]
    if isinstance(last, Asked):
        # Shown as the agent's reply, the question separates this request from the next one.
        question = Replied(({"type": "text", "text": one_line(last.text, 300)},), "end_turn")
        return [*form, question, Noted(note("parked task", task=task))]
    return [*form, last] if isinstance(last, Ended) else form


def _step_summary(past: TaskHistory) -> str:
    task, done, last = past.row.id, steps(past.events), past.events[-1]
    if not done:
        return ""
    lines = [note("shrunk task", task=task, steps=len(done))]
    lines += [step.line for step in done[-_LATEST_STEPS:]]
    if key := key_info(past.events):
        lines.append(note("key info", text=key))
    if isinstance(last, Ended) and last.files:
        lines.append(note("files", names=", ".join(last.files[:_MOST_FILES])))
    if scripts := [step.number for step in done if step.ok and step.script]:
        lines.append(note("last script", task=task, step=scripts[-1]))
    return "\n".join(lines)
