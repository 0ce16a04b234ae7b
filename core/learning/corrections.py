"""Whether a task corrects the one before it.

No wording decides that. The learning call does, and code chooses when to ask it by what the two
tasks did, which is the same in every language.
"""

import re
from collections.abc import Sequence
from posixpath import basename

from core.learning.earlier_work.precedents import precedent_of
from core.task import Task
from core.turns.steps import Step, sops_seen, steps, typed_request
from memory.knowledge.sops.pointers import EVERYDAY
from memory.precedents.corrections import only_acknowledges, reads_as_correction
from memory.precedents.likeness import terms_of
from memory.precedents.requests import Request, request_of
from memory.records.events import Ended, Event, Said
from memory.records.tasks import TaskRow

_FILE_NAME = re.compile(r"(?<![\w-])[\w-]++(?:\.\w++)++")


def corrected_task(task: Task, *, surely: bool = False) -> TaskRow | None:
    """The task before this one, if the learning call is to judge whether this one corrects it.

    With `surely`, only if the request says so outright.
    """
    before = _task_before(task)
    if not before or reads_as_correction(_request(task)):
        return before
    if surely:
        return None
    if task.store.uses.any_in(before.id) and not _is_replay_or_thanks(task):
        return before  # An SOP rests on it, and the question is free in a call that runs anyway.
    asked = any(step.call.tool == "start_long_term_update" for step in steps(task.events))
    acted = asked and any(step.observes for step in steps(task.store.journal.of_task(before.id)))
    return before if acted or precedent_of(task) == before.id or may_correct(task) else None


def may_correct(task: Task) -> bool:
    """Whether a correction is likely or costly enough to be worth a learning call of its own."""
    before, done = _task_before(task), steps(task.events)
    if not before or reads_as_correction(_request(task)):
        return bool(before)
    sop_at_stake = task.store.uses.any_in(before.id)
    if _is_replay_or_thanks(task) or not (done or sop_at_stake):
        return False
    earlier = task.store.journal.of_task(before.id)
    if any(_reworks(step, old) for old in steps(earlier) for step in done):
        return True
    if not sop_at_stake:
        return False
    touched = _touched(earlier).union(task.store.lessons.sops_taught_by(before.id))
    return bool(touched & _touched(task.events) or _topics(earlier) & _words(_request(task)))


def previous_task(task: Task) -> TaskRow | None:
    earlier = (row for row in task.store.tasks.latest_in(task.session.id, 10) if row.id < task.id)
    return next(earlier, None)


def _is_replay_or_thanks(task: Task) -> bool:
    done = steps(task.events)
    thanks = not done and only_acknowledges(_request(task))
    return thanks or any(step.ok and step.replays for step in done)


def _touched(events: Sequence[Event]) -> set[str]:
    """The names of the SOPs and files that a task got, read, made or handed to a script."""
    names = [name for said in events if isinstance(said, Said) for name in request_of(said).files]
    names += sops_seen(events)
    for step in steps(events):
        names += step.result.files if step.result else ()
        names += _FILE_NAME.findall(f"{step.inputs.get('path')} {step.inputs.get('args')}"[:2000])
    return set(map(basename, names)) - {""}


def _topics(events: Sequence[Event]) -> set[str]:
    """The telling words of a task's request and answer."""
    answers = (event.text for event in events if isinstance(event, Ended))
    return _words(typed_request(events)).union(*map(_words, answers))


def _words(text: str) -> set[str]:
    """The beginnings of its telling words, which different forms of a word mostly share."""
    return {term[:5] for term, worth in terms_of(Request(text)).items() if worth > EVERYDAY}


def _task_before(task: Task) -> TaskRow | None:
    """The last in its session, if it was done for the same person, who typed this request."""
    before = previous_task(task) if _request(task) else None
    mine = before and before.status == "done" and before.requester == task.row.requester
    return before if mine else None


def _request(task: Task) -> str:
    first = next(iter(task.events), None)
    return first.typed if isinstance(first, Said) else ""


def _reworks(step: Step, old: Step) -> bool:
    """Whether a step runs an earlier script again, with up to half of its lines changed."""
    lines, old_lines = set(step.script.splitlines()), set(old.script.splitlines())
    return lines != old_lines and 2 * len(lines & old_lines) >= max(len(lines), len(old_lines))
