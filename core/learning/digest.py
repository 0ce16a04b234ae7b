"""What the learning call sees of a task: never the whole history."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import accumulate

from core.context.clipping import clip, one_line
from core.context.tokens import estimate_json
from core.file_origins import origins_in
from core.learning.corrections import corrected_task
from core.learning.earlier_work.early_warning import heeded_warning
from core.learning.earlier_work.precedents import second_time
from core.learning.earlier_work.repeats import grouped, new_words
from core.learning.related import hints, is_anothers, related_sops
from core.prompts import note
from core.task import Task
from core.turns.steps import Step, key_info, steps, typed_request, working_script
from memory.codec import encode
from memory.knowledge.facts import Fact
from memory.knowledge.sops.procedure import Sop
from memory.records.events import Ended, Said

_DIGEST_TOKENS = 4600
"""The budget that results must fit in. What is shown whole may take the digest past it."""
WHOLE_SCRIPT, WHOLE_ANSWER = 16_000, 8000
"""Characters. A longer script or answer loses its middle, as it does in too small a context."""
_LEAST_FOR_STEPS = 600
_LEAST_FOR_DETAILS = 120
"""Cut any shorter, a step's input and result say nothing."""
_PROMPT_TOKENS = 1700
_RESULT_TOKENS = 1200
_RELATED_FACTS = 12
_MOST_FILES = 30


def digest(task: Task, foreign: Collection[str] = ()) -> str:
    """`foreign` names the attachments that someone other than the user sent."""
    done, most = steps(task.events), task.budget.ceiling - _PROMPT_TOKENS
    parts = [_words(task, event) for event in task.events if isinstance(event, Said)]
    if (before := corrected_task(task)) and not before.forgotten:
        parts.insert(0, f"## The task before this one\n{_request_and_answer(task, before.id)}")
    after = {
        "Files": _files(task, foreign),
        "A saved script that may have needed a repair": _differences(task),
        "Asked for before": second_time(task),
        "The agent's key_info": _cut(key_info(task.events), 300),
        "The agent suggests saving": _cut("\n".join(filter(None, hints(task))), 200),
        "Known facts": "\n".join(
            f"#{fact.id} ({fact.topic}{', rule' if fact.rule else ''}) {one_line(fact.text, 200)}"
            for fact in _related_facts(task)
        ),
        "Known procedures": "\n\n".join(
            _known_sop(task, sop, 300 if place else 900)
            for place, sop in enumerate(related_sops(task))
        ),
    }
    tail = [f"## {title}\n{text}" for title, text in after.items() if text]
    left = max(most - estimate_json([parts, tail]), most // 3) - _LEAST_FOR_STEPS
    answer, whole = _answer(task.events), list[str]()
    final = working_script(done, answer)
    if final:
        share = left - min(estimate_json(answer), left // 3)
        script = _cut(final.script, share, WHOLE_SCRIPT)
        whole.append(f"## The script of step {final.number}\n{script}")
    answer = _cut(answer, left - estimate_json(whole), WHOLE_ANSWER)
    whole.append(f"## The agent's answer\n{answer}")
    room = min(_DIGEST_TOKENS, most) - estimate_json([parts, whole, tail])
    listed = _steps(done, final, max(room, _LEAST_FOR_STEPS))
    return "\n\n".join([*parts, f"## Steps\n{listed or 'None.'}", *whole, *tail])


def _words(task: Task, said: Said) -> str:
    # A message that went to a file is shown as the agent saw it.
    text = said.typed if said.typed and said.typed in said.shown else said.shown
    if said.person != task.row.requester:
        return f"## Another person's {said.role}\n{text}"
    name = one_line(task.row.requester_name, 40) if said.role == "request" else ""
    return f"## The user's {said.role}{f' ({name})' if name else ''}\n{text}"


def _files(task: Task, foreign: Collection[str]) -> str:
    groups, person = defaultdict[str, list[str]](list), task.row.requester
    for name, origin in origins_in(task, task.id, person, task.events).items():
        sender = "someone else" if name in foreign or origin.person != person else "the user"
        title = f"Attached by {sender}" if origin.how == "attached" else "Made or changed"
        groups[title].append(name)
    return "\n".join(
        f"{title}: {_cut(', '.join(names[:_MOST_FILES]), 300)}" for title, names in groups.items()
    )


def _differences(task: Task) -> str:
    if not (warned := heeded_warning(task)):
        return ""
    return _cut(" ".join([note("attachments differ", name=warned.sop), *warned.changed]), 300)


def _related_facts(task: Task) -> Sequence[Fact]:
    """The facts that match the task's words, then the latest: a correction may share none."""
    words = " ".join(event.typed[:1000] for event in task.events if isinstance(event, Said))
    facts, query = task.store.facts, f"{words} {_answer(task.events)[:500]}"
    found = [*facts.search(task.scope, query, _RELATED_FACTS - 4), *facts.list(task.scope)[::-1]]
    return list(dict.fromkeys(found))[:_RELATED_FACTS]


def _steps(done: Sequence[Step], final: Step | None, room: int) -> str:
    """The steps' lines, and as much of each one's input and result as fits.

    Where not all fits, repeats are only named, and the distinct steps share the room.
    """
    needs = accumulate(estimate_json(_heading(s) + _details(s, room, s is final)) for s in done)
    crowded = any(need > room for need in needs)
    groups = grouped(done, apart=final) if crowded else [[step] for step in done]
    repeats = {group[0].number: _repeats(group) for group in groups}
    kept = list(groups)
    left = room - sum(estimate_json(_heading(g[0]) + repeats[g[0].number]) for g in groups)
    while left < max(room // 4, 3 * _LEAST_FOR_DETAILS) and len(kept) > 3:
        place = max(len(kept) // 5, 1)
        dropped, *_ = kept.pop(place + (kept[place][0] is final))
        left += estimate_json(_heading(dropped) + repeats[dropped.number])
    shown = [group[0] for group in kept]
    details = _shared_details(shown, final, left)
    lines = [_heading(step) + details[step.number] + repeats[step.number] for step in shown]
    if missing := len(done) - sum(map(len, kept)):
        lines.append(f"({missing} more steps are left out.)")
    return "\n".join(lines)


def _shared_details(shown: Sequence[Step], final: Step | None, left: int) -> dict[int, str]:
    """Each step's input and result, by its number. Where room is short, some steps get none.

    Room is held for the first and last results, which tend to be the rules and the confirmation.
    """
    seen = [step for step in shown if step.observes and step.output]
    ends = {step.number: step for step in seen[:1] + seen[-1:] if step is not final}
    held = sum(estimate_json(_details(step, left // 3, False)) for step in ends.values())
    # The short ones are served first, so that what they do not need goes to the long ones.
    order = sorted(shown, key=lambda s: (s is not final, s.number in ends, len(s.output)))
    details = {}
    for count, step in enumerate(order):
        share = left // (len(order) - count)
        if step is final:
            share = left // min(3, len(order))
        elif step.number not in ends:
            share = min(max(share, _LEAST_FOR_DETAILS), left - held)
        text = _details(step, max(share, _LEAST_FOR_DETAILS), step is final)
        wanted = step is final or step.number in ends or share >= _LEAST_FOR_DETAILS
        details[step.number] = text if wanted or estimate_json(text) <= share else ""
        left -= estimate_json(details[step.number])
    return details


def _repeats(group: Sequence[Step]) -> str:
    if not (others := group[1:]):
        return ""
    numbers = one_line(", ".join(str(step.number) for step in others), 200)
    line = f"\nMuch the same: step{'s' if len(others) > 1 else ''} {numbers}"
    new = "; ".join(f"{number}: {' '.join(words)}" for number, words in new_words(group).items())
    return f"{line}\nTheir new words, by step: {one_line(new, 300)}" if new else line


def _heading(step: Step) -> str:
    state = "failed" if not step.ok else "ok" if step.observes else "no evidence"
    return f"{step.number}. {step.call.tool} ({state}): {step.summary.removeprefix(step.call.tool)}"


def _details(step: Step, tokens: int, final: bool) -> str:
    if step.call.tool == "ask_user":
        question = _cut(str(step.inputs.get("question")), tokens * 2 // 3 - 10)
        return f"\nAsked: {question}\nAnswered: {_cut(step.output, tokens // 3 - 10)}"
    others = {name: value for name, value in step.inputs.items() if name != "script"}
    script = "(its script is below)" if final else str(step.inputs.get("script", ""))
    given = "\n".join(filter(None, [encode(others) if others else "", script]))
    for_input = min(tokens * 3 // 4, tokens - _LEAST_FOR_DETAILS * 2 // 3)
    given = _cut(given, max(for_input, tokens - estimate_json(step.output)) - 8)
    room = tokens - estimate_json(given) - 8
    if step.call.tool != "web_scan":  # A page may state its rules anywhere.
        room = min(room, _RESULT_TOKENS)
    result = _cut(step.output, room) if step.observes else ""
    return f"\nInput: {given}\nResult: {result}" if result else f"\nInput: {given}"


def _known_sop(task: Task, sop: Sop, tokens: int) -> str:
    each = sop.procedure
    marks = [sop.category, "has a script" if each.script else "no script"]
    marks += ["someone else's"] if is_anothers(task, sop) else []
    lines = [f"### {sop.name} ({'; '.join(marks)})", one_line(sop.description, 300)]
    more = {"usage": sop.usage, "judge": each.judge, "keeps": ", ".join(f.path for f in each.kept)}
    lines += [f"{title}: {one_line(text, 300)}" for title, text in more.items() if text]
    return "\n".join([*lines, _cut(each.body, tokens)])


def _request_and_answer(task: Task, number: int) -> str:
    events = task.store.journal.of_task(number)
    return f"Request: {_cut(typed_request(events), 200)}\nAnswer: {_cut(_answer(events), 200)}"


def _answer(events: Sequence[object]) -> str:
    return next((event.text for event in events if isinstance(event, Ended)), "")


def _cut(text: str, tokens: int, characters: int | None = None) -> str:
    return clip(text, max(tokens, 0), rest="", characters=characters)
