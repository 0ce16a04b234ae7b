"""Take facts and SOPs out of the sessions that were shown them, and hide a fact's sources."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from memory.codec import encode
from memory.forgetting import precedents
from memory.forgetting.restoring import hide
from memory.knowledge.facts import Fact
from memory.knowledge.lessons import Lesson
from memory.knowledge.sops.proposals import Proposal
from memory.recall.wording import DISTINCTIVE, Wording, words
from memory.records.events import Asked, Ended, Event, Finished, Noted, Said, Started, memory_path
from memory.records.journal import Entry
from memory.records.sweeps import Forgetting, Withdrawal
from memory.records.tasks import TaskRow
from memory.scope import Scope
from memory.store import Store

LIVE_TASKS = 60
"""How many of a session's latest tasks its view may hold."""
_PREFIX = 200
"""Characters by which a long fact is known, since a result may show only its beginning."""
_PROSE = ("note", "key_info", "question", "hint")

_wording = lru_cache(8)(Wording)


def sources(store: Store, scope: Scope, fact: Fact, person: str = "") -> list[TaskRow]:
    """The tasks that taught a fact, of those that the scope sees or that are this person's."""
    sql = """SELECT * FROM tasks WHERE id IN (SELECT task FROM facts WHERE id = ?) AND (
        (SELECT scope FROM sessions WHERE id = session) IN (SELECT value FROM json_each(?))
        OR requester = ?)"""
    return store.db.records(TaskRow, sql, [fact.id, encode(scope.readable), person])


def begin_forget(store: Store, scope: Scope, fact_id: int, person: str = "") -> Fact:
    with store.db.transaction():
        fact = store.facts.require(scope, fact_id)
        texts = _texts(store.facts.revisions(fact))
        taught_by = [task.id for task in sources(store, scope, fact, person)]
        store.facts.delete(scope, fact)
        sql = """UPDATE tasks SET forgotten = TRUE, lessons_left = 0
            WHERE id IN (SELECT value FROM json_each(?))"""
        store.db.execute(sql, [encode(taught_by)])
        _cancel_learning(store, scope, texts, person or fact.teacher)
        _drop_reports(store, texts, taught_by)
        store.overheard.drop_given_to(taught_by)
        _close_proposals(store, scope, texts, taught_by, person or fact.teacher)
        store.sweeps.add(Forgetting(fact.scope, texts, tuple(taught_by), scope.readable))
    return fact


def begin_undo(store: Store, scope: Scope, lesson_id: int) -> Lesson:
    with store.db.transaction():
        lesson = store.lessons.undo(scope, lesson_id)
        for home in {*(fact.scope for fact in lesson.facts), *(sop.scope for sop in lesson.sops)}:
            names = tuple(sop.name for sop in lesson.sops if sop.scope == home)
            texts = _texts(fact for fact in lesson.facts if fact.scope == home)
            store.sweeps.add(Withdrawal(home, names, texts))
        if lesson.task and (task := store.tasks.visible(lesson.task, scope.readable)):
            store.sessions.mark_stale(task.session)
    return lesson


def visit(
    store: Store,
    subject: Withdrawal | Forgetting,
    session: int,
    task: int,
    last_event: int,
    in_view: int,
) -> int:
    """Apply a sweep to one task. `in_view` counts the session's tasks that may still know it."""
    scope, sops = store.sessions.get(session).scope, getattr(subject, "sops", ())
    forgetting = subject if isinstance(subject, Forgetting) else None
    if forgetting and store.precedents.all_shown_to(task) & {*forgetting.sources}:
        # The task may have repeated the fact from its precedent, as from a read of history.
        precedents.withdraw(store, session, task)
        store.tasks.withdraw_events(task, last_event)
        in_view = LIVE_TASKS + 1
    if forgetting and {task, store.tasks.get(task).parent} & {*forgetting.sources}:
        hide(store, task)
        store.tasks.withdraw_events(task, last_event)
        return LIVE_TASKS
    if subject.scope not in scope.readable:
        return 0
    listed = {*(f"sop:{name}" for name in sops), *(f"rule:{text}" for text in subject.texts)}
    if listed & _l1_entries(store, session, task, last_event):
        store.sessions.mark_stale(session)
    clues = [*sops, *(("memory", "rule:") if subject.texts else ())]
    if not in_view and not _mentions(store, task, clues):
        return 0
    entries = [entry for entry in store.journal.entries(task) if entry.id <= last_event]
    events = [entry.event for entry in entries]
    if any(isinstance(event, Noted) and listed & {*event.known} for event in events):
        store.tasks.withdraw_events(task, last_event)
    if _shows_sop(events, sops) or _shows_fact(events, subject.texts):
        store.tasks.withdraw_events(task, last_event)
        in_view = LIVE_TASKS + 1 if forgetting else 0
    if not (forgetting and in_view):
        return 0
    # In a scope that the person who asked cannot see, only the whole wording is removed.
    within = scope.name in forgetting.reach
    wording = _wording(forgetting.texts) if within else _whole_wording(forgetting.texts)
    if new := _redactions(entries, wording):
        for entry in (entry for entry in entries if entry.id in new):
            store.journal.redact(entry.id, event := new[entry.id])
            if isinstance(event, Ended) and within:
                _redact_answer(store, task, event.text, wording)
            elif isinstance(event, Started) and within:
                before = _prose(entry.event)
                for name, text in _prose(event).items():
                    store.history.reword_step(task, event.step, encode(before[name]), encode(text))
        store.tasks.withdraw_events(task, last_event)
        store.sessions.mark_stale(session)
        return LIVE_TASKS
    return in_view - 1


def _texts(facts: Iterable[Fact]) -> tuple[str, ...]:
    found = set()
    for fact in facts:
        found |= {fact.text, fact.quote} if len(fact.quote.strip()) >= DISTINCTIVE else {fact.text}
    return tuple(sorted(found))


def _whole_wording(texts: Iterable[str]) -> Wording:
    return _wording(tuple(text for text in texts if len(text) >= DISTINCTIVE), only_whole=True)


def _cancel_learning(store: Store, scope: Scope, texts: tuple[str, ...], person: str) -> None:
    """A task that could be quoted for the fact would teach it again."""
    for task in store.tasks.to_learn_from():
        if store.tasks.visible(task.id, scope.readable):
            wording = _wording(texts) if task.requester == person else _whole_wording(texts)
            if any(map(wording.occurs_in, _evidence(store.journal.of_task(task.id)))):
                store.tasks.update(task.id, lessons_left=0)


def _drop_reports(store: Store, texts: tuple[str, ...], tasks: list[int]) -> None:
    """A job's report is the answer of one of its runs, so it goes with the run that is hidden."""
    sql = """SELECT id, text FROM reports
        WHERE job IN (SELECT job FROM tasks WHERE id IN (SELECT value FROM json_each(?)))"""
    for report, text in store.db.rows(sql, [encode(tasks)]):
        if _wording(texts).redact(text) != text:
            store.db.execute("DELETE FROM reports WHERE id = ?", [report])


def _close_proposals(
    store: Store, scope: Scope, texts: tuple[str, ...], tasks: list[int], person: str
) -> None:
    """A proposal that holds the fact, or came of a task that is hidden, would bring it back."""

    def holds(proposal: Proposal, text: str) -> bool:
        own = proposal.proposer.id == person
        return (_wording(texts) if own else _whole_wording(texts)).occurs_in(text)

    for task in tasks:
        store.proposals.close_of_task(task)
    store.proposals.close_holding(scope, holds)


def _l1_entries(store: Store, session: int, task: int, last_event: int) -> set[str]:
    """The entries of L1 in the session's view, if that view began in this task."""
    sql = """SELECT json_extract(data, '$.known') FROM events WHERE task = ? AND id <= ?
        AND id = (SELECT max(id) FROM events WHERE session = ? AND kind = 'Framed')"""
    return set(json.loads(store.db.value(sql, [task, last_event, session]) or "[]"))


def _mentions(store: Store, task: int, clues: Iterable[str]) -> bool:
    """A quick test that spares reading most tasks. It is true of many that were shown nothing."""
    sql = """SELECT 1 FROM events WHERE task = ? AND kind IN ('Noted', 'Started', 'Finished')
        AND instr(data, ?) LIMIT 1"""
    return any(store.db.value(sql, [task, encode(clue)[1:-1]]) for clue in clues)


def _results(events: Sequence[Event], *, of_memory: bool) -> list[str]:
    reads = {
        event.step
        for event in events
        if isinstance(event, Started) and memory_path(event.call.arguments.get("path")) is not None
    }
    return [e.text for e in events if isinstance(e, Finished) and (e.step in reads) == of_memory]


def _evidence(events: Sequence[Event]) -> list[str]:
    """What a task learned from people and from the world, and not from memory."""
    return [e.shown for e in events if isinstance(e, Said)] + _results(events, of_memory=False)


def _shows_sop(events: Sequence[Event], names: Sequence[str]) -> bool:
    """Whether one was read, replayed, or pointed to in a note or a list."""
    if not names:
        return False
    texts = [e.text for e in events if isinstance(e, Noted)] + _results(events, of_memory=True)
    shown = {name for text in texts for name in re.findall(r"memory/sops/([^\s:]+)", text)}
    shown |= {event.sop for event in events if isinstance(event, Finished)}
    return not shown.union(texts).isdisjoint(names)


def _shows_fact(events: Sequence[Event], texts: Sequence[str]) -> bool:
    """Whether memory gave it. A short fact counts only as a whole line of the list."""
    notes = [e.text for e in events if isinstance(e, Noted) and e.shows_other_tasks]
    lines = [f"- {text} ("[:_PREFIX] for text in texts]
    return any(
        any(line in result for line in lines) or _whole_wording(texts).occurs_in(result)
        for result in ([*_results(events, of_memory=True), *notes] if texts else ())
    )


def _redactions(entries: Sequence[Entry], wording: Wording) -> dict[int, Event]:
    """What the agent wrote, without the fact, where the task had no other source for it."""
    if not (repeating := [entry for entry in entries if _without(entry.event, wording, ())]):
        return {}
    spared = words("\n".join(_evidence([entry.event for entry in entries])))
    return {e.id: event for e in repeating if (event := _without(e.event, wording, spared))}


def _without(event: Event, wording: Wording, kept: Sequence[str]) -> Event | None:
    """The event without the fact, if a recap would have repeated it. What runs never changes."""
    new = event
    if isinstance(event, Ended | Asked):
        new = replace(event, text=wording.redact(event.text, kept))
    elif isinstance(event, Started):
        prose = {name: wording.redact(text, kept) for name, text in _prose(event).items()}
        call = replace(event.call, arguments=event.call.arguments | prose)
        new = replace(event, call=call, summary=wording.redact(event.summary, kept))
    return None if new == event else new


def _prose(event: Event) -> dict[str, str]:
    """The arguments of a step that are only the agent's words, and change nothing when it runs."""
    given = event.call.arguments if isinstance(event, Started) else {}
    return {name: given[name] for name in _PROSE if isinstance(given.get(name), str)}


def _redact_answer(store: Store, task: int, answer: str, wording: Wording) -> None:
    """An answer also stands in recall, and in a job's or an exploration's report."""
    store.history.reword_answer(task, answer)
    reports = "SELECT id, text FROM reports WHERE job = (SELECT job FROM tasks WHERE id = ?)"
    for key, text in store.db.rows(reports, [task]):
        store.db.update("reports", key, text=wording.redact(text))
    for key, text in store.db.rows("SELECT id, report FROM explorations WHERE task = ?", [task]):
        store.db.update("explorations", key, report=wording.redact(text))
