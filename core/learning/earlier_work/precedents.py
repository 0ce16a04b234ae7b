"""What a request is shown of earlier work: the SOPs that match it, and its precedent."""

from collections.abc import Callable, Sequence

from core.context.clipping import clip, fenced, one_line
from core.context.tokens import estimate_events, estimate_json
from core.learning.earlier_work.pointers import is_short_text, whole
from core.learning.earlier_work.repeats import grouped
from core.prompts import note
from core.task import Task
from core.turns.steps import Step, steps, working_script
from memory.codec import encode
from memory.forgetting.sweeping import catch_up
from memory.knowledge.sops.procedure import Sop
from memory.precedents.index import Precedent
from memory.precedents.requests import Request, request_of
from memory.records.events import Ended, Event, Noted, Said

LONGEST_SCRIPT = 6000
_FITS = 0.6
"""An SOP that is so like the request fits it, however like it a precedent is."""
_BRIEF_TOKENS = 170
_FIRST_STEPS, _LATEST_STEPS = 3, 5


def precedent_of(task: Task) -> int:
    """The earlier task that this one was shown, or 0."""
    return next((e.precedent for e in task.events if isinstance(e, Noted) and e.precedent), 0)


def offer(
    task: Task, said: Said, pointed: list[Sop], in_view: Callable[[str], bool]
) -> tuple[list[Sop], Noted | None]:
    """The SOPs to point to, and a note that shows one whole, or the precedent if none fits."""
    store, request = task.store, request_of(said)

    def likeness(sop: Sop) -> float:
        return store.precedents.likeness(task.scope, request, f"{sop.name} {sop.description}")

    if not (found := _find(task, request)):
        fits = pointed and is_short_text(pointed[0]) and likeness(pointed[0]) >= _FITS
        return _first_whole(task, pointed) if fits else (pointed, None)
    events = store.journal.of_task(found.task)
    done = steps(events)
    if own := _sops_of(task, found.task, done):
        # The job has its SOP, even if this wording missed it, or a person has switched it off.
        by_name = {sop.name: sop for sop in (*own, *pointed) if sop.active}
        return _first_whole(task, list(by_name.values())[:3])
    only_replayed = all(step.replays for step in done if step.observes)
    if only_replayed or any(likeness(sop) >= min(found.likeness, _FITS) for sop in pointed):
        return pointed, None
    room = min(task.budget.total // 8, task.budget.message - estimate_events([said]))
    if not (text := _shown(task, found.task, events, room, in_view)):
        return pointed, None
    store.precedents.note_shown(task.id, found.task)
    return pointed, Noted(text, precedent=found.task)


def second_time(task: Task) -> str:
    """What the learning call is told of the task's precedent, unless that was taken back."""
    if not (number := precedent_of(task)):
        return ""
    catch_up(task.store, task.store.tasks.get(number))
    if task.store.tasks.get(number).forgotten:
        return ""
    return f"{note('second time')}\n{_request(task, task.store.journal.of_task(number))}"


def _first_whole(task: Task, sops: list[Sop]) -> tuple[list[Sop], Noted | None]:
    """A short text SOP is shown whole, which saves the call that would read it."""
    if sops and is_short_text(sops[0]) and not task.row.replay:
        text = task.mask(whole(sops[0]))
        if estimate_json(text) <= task.budget.total // 8:
            return sops[1:], Noted(text, sop=sops[0].name, judge=bool(sops[0].procedure.judge))
    return sops, None


def _find(task: Task, request: Request) -> Precedent | None:
    store, row = task.store, task.row
    if task.policy.isolated or row.parent or row.replay or row.pinned:
        return None
    found = store.precedents.find(task.scope, row.requester, request, attended=task.policy.attended)
    if not (found and task.may_recall(found.task)):
        return None
    if row.job and (job := store.jobs.get(row.job)) and job.task == found.task:
        return None  # That task made this job, which is other work than a run's.
    # A sweep that is under way may have words to take out of it.
    catch_up(store, store.tasks.get(found.task))
    return found


def _sops_of(task: Task, precedent: int, done: Sequence[Step]) -> list[Sop]:
    """The SOPs that did the precedent's work, or were learned from it or from a repeat of it."""
    store, scripted = task.store, any(step.ok and step.script for step in done)
    # An SOP that was read and then passed over for a script may have been the wrong one.
    used = (step.result for step in done if step.ok and (step.replays or not scripted))
    names = [result.sop for result in used if result and result.sop]
    for teacher in (precedent, *store.precedents.successors(precedent, 3)):
        names += store.lessons.sops_taught_by(teacher)
    found = (store.sops.get(task.scope, task.attendant, name) for name in dict.fromkeys(names))
    return [sop for sop in found if sop]


def _shown(
    task: Task, number: int, events: Sequence[Event], room: int, in_view: Callable[[str], bool]
) -> str:
    """The note, or nothing if it cannot fit. The script gets the room that the rest leaves."""
    acting = [step for step in steps(events) if step.acted]
    answer = next(event.text for event in events if isinstance(event, Ended))
    script = working_script(acting, answer)
    head = [note("precedent", task=number), "Request:", _request(task, events)]
    if acting != [script]:
        head += ["Steps:", _brief(task, _step_lines(acting), 400)]
    tail = ["Answer:", _brief(task, answer), note("same job")]
    if script:
        given = {name: value for name, value in script.inputs.items() if name != "script" and value}
        path = f"memory/history/{number}/{script.number}"
        call = one_line(task.mask(encode(given)), 300) if given else "no args"
        head.append(note("precedent script", path=path, call=call))
        left = room - estimate_json([head, tail]) - 20
        if in_view(script.script):
            head.append(note("script in view"))
        elif left > 100:
            rest = note("rest of step", task=number, step=script.number)
            text = clip(task.mask(script.script), left, rest=rest, characters=LONGEST_SCRIPT)
            head.append(fenced(text))
    text = "\n".join([*head, *tail])
    return text if estimate_json(text) <= room else ""


def _step_lines(acting: Sequence[Step]) -> str:
    """A line for each distinct step. Of many, the first stay too, since they find out the rules."""
    lines = [
        f"{first.line} (and {len(others)} more like it)" if others else first.line
        for first, *others in grouped(acting)
    ]
    if len(lines) > _FIRST_STEPS + _LATEST_STEPS:
        lines[_FIRST_STEPS:-_LATEST_STEPS] = ["…"]
    return "\n".join(lines)


def _request(task: Task, events: Sequence[Event]) -> str:
    request = request_of(next(event for event in events if isinstance(event, Said)))
    files = f"\n(with {', '.join(request.files)})" if request.files else ""
    return _brief(task, request.text + files)


def _brief(task: Task, text: str, tokens: int = _BRIEF_TOKENS) -> str:
    lines = clip(task.mask(text), tokens, rest="").splitlines()
    return "\n".join(f"> {line}" for line in lines if line.strip())
