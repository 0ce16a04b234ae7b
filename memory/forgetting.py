"""Taking back what was remembered, across the journal and the knowledge tables."""

import logging
import re
import sqlite3

from memory.knowledge.facts import Fact
from memory.knowledge.lessons import Lesson
from memory.recall.sql import empty_log
from memory.scope import Scope
from memory.store import Store

ERASED = "[erased]"
_TELLING_QUOTE = 16
"""A shorter one stands in unrelated tasks by chance."""
_PARTICULAR = re.compile(r"[\w./@:-]*[\d/@][\w./@:-]+\w|(?<=\w )[A-Z][\w-]{2,}")
"""A number, path, address or name, which is what an answer repeats of a fact."""

_THEIRS = "(SELECT id FROM tasks WHERE requester = :person)"
_SPOKE = "kind = 'Said' AND json_extract(data, '$.person') = :person"
_SESSIONS = f"""(SELECT session FROM tasks WHERE requester = :person
    UNION SELECT session FROM events WHERE {_SPOKE})"""
_EXPLORED = "DELETE FROM explorations WHERE task IN (SELECT id FROM tasks WHERE forgotten)"
_ERASURE = (
    f"UPDATE sessions SET stale = TRUE WHERE id IN {_SESSIONS}",
    f"DELETE FROM events WHERE kind = 'Framed' AND session IN {_SESSIONS}",
    f"DELETE FROM events WHERE task IN {_THEIRS}",
    # What they said in another person's task leaves a gap, so that the task still reads whole.
    f"""DELETE FROM turns WHERE id IN (SELECT turns.id FROM events JOIN turns USING (task)
        WHERE {_SPOKE} AND instr(text, nullif(json_extract(data, '$.typed'), '')))""",
    f"""UPDATE events SET data = json_set(data, '$.text', :gap, '$.images', json('[]'))
        WHERE id IN (SELECT (
            SELECT min(id) FROM events WHERE task = said.task AND id > said.id AND kind = 'Finished'
        ) FROM events said WHERE {_SPOKE} AND json_extract(data, '$.in_result'))""",
    f"""UPDATE events SET data = json_set(data, '$.typed', '', '$.shown', :gap,
        '$.images', json('[]')) WHERE {_SPOKE}""",
    """UPDATE tasks SET title = '', requester_name = '', replay = '', lessons_left = 0,
        forgotten = TRUE,
        status = iif(status IN ('queued', 'running', 'parked'), 'stopped', status)
        WHERE requester = :person""",
    f"UPDATE questions SET text = '', candidates = '[]', closed = TRUE WHERE task IN {_THEIRS}",
    f"""UPDATE outbox SET payload = NULL, file = NULL
        WHERE question IN (SELECT id FROM questions WHERE task IN {_THEIRS})""",
    "UPDATE inbox SET payload = NULL WHERE sender = :person",
    f"UPDATE inbox SET task = NULL, role = NULL WHERE payload IS NOT NULL AND task IN {_THEIRS}",
    f"DELETE FROM facts WHERE echo AND task IN {_THEIRS}",
    f"UPDATE facts SET quote = '', source = '' WHERE teacher = :person OR task IN {_THEIRS}",
    f"""UPDATE sop_versions SET evidence = json_set(evidence, '$.steps', json('[]'))
        WHERE json_extract(evidence, '$.task') IN {_THEIRS}""",
    f"DELETE FROM jobs WHERE task IN {_THEIRS}",
    "DELETE FROM reports WHERE requester = :person",
    "DELETE FROM people WHERE person = :person",
    _EXPLORED,
    "INSERT INTO fact_words (fact_words) VALUES ('optimize')",
)


def forget(store: Store, scope: Scope, fact_id: int) -> Fact:
    """Delete a fact, and take each of its wordings out of live sessions and recall."""
    with store.db.transaction():
        sql = "SELECT scope, text, quote, task FROM facts WHERE id = ?"
        revisions = store.db.rows(sql, [fact_id])
        fact = store.facts.forget(scope, fact_id)
        for home, text, quote, source in revisions:
            saw = [task for seen in _seen(text, quote) for task in _hide(store, seen, home)]
            # Only where the fact was in view do its parts stand for it.
            onward = store.tasks.from_then_on(filter(None, [source, *saw]))
            for part in filter(None, {quote, *_PARTICULAR.findall(text)}):
                _hide(store, part, home, onward)
        # A learning call that is still to come would bring it back.
        store.db.execute("UPDATE tasks SET lessons_left = 0 WHERE lessons_left > 0 AND forgotten")
        store.db.execute(_EXPLORED)
    leave_no_trace(store)
    return fact


def undo(store: Store, scope: Scope, lesson_id: int) -> Lesson:
    """Drop what a lesson saved, from live sessions too."""
    with store.db.transaction():
        lesson = store.lessons.undo(scope, lesson_id)
        for fact in lesson.facts:
            for text in _seen(fact.text, fact.quote):
                store.tasks.withdraw(text, fact.scope)
        for sop in lesson.sops:
            store.tasks.withdraw(sop.name, sop.scope)
    return lesson


def erase(store: Store, person: str) -> int:
    """Delete a person's history and jobs in every scope, and return how many tasks they had.

    The facts and SOPs that they taught stay, without quotes and evidence.
    """
    given = {"person": person, "gap": ERASED}
    with store.db.transaction():
        for sql in _ERASURE:
            store.db.execute(sql, given)
        store.lessons.erase_refusals(person)
        store.history.erase(person)
        tasks: int = store.db.value(f"SELECT count(*) FROM {_THEIRS}", given)
    leave_no_trace(store, rebuild=True)
    return tasks


def leave_no_trace(store: Store, *, rebuild: bool = False) -> None:
    """Drop deleted text from the log, and with `rebuild` from the slack of reshuffled pages."""
    import asyncio

    def wipe() -> None:
        try:
            if rebuild:
                store.db.execute("VACUUM")
        except sqlite3.OperationalError as error:
            logging.getLogger(__name__).warning(
                "%s may keep scraps of erased text (%s). Erase again.", store.db.path, error
            )
        empty_log(store.db)

    # A chat command is still inside its transaction, which ends before the loop's next turn.
    try:
        asyncio.get_running_loop().call_soon(wipe)
    except RuntimeError:
        wipe()


def people(store: Store) -> dict[str, str]:
    """Everyone who has had a history here, with their latest name."""
    sql = """SELECT DISTINCT author, '', 0 FROM turns WHERE author != ''
        UNION ALL SELECT DISTINCT sender, '', 0 FROM inbox
        UNION ALL SELECT requester, requester_name, max(id) FROM tasks GROUP BY requester
        ORDER BY 3"""
    return {row[0]: row[1] for row in store.db.rows(sql)}


def _hide(store: Store, text: str, scope: str, among: list[int] | None = None) -> list[int]:
    tasks = store.tasks.withdraw(text, scope, forget=True, among=among)
    store.jobs.drop_reports(text)
    for task in tasks:
        store.history.hide(task, None, text)
    return tasks


def _seen(text: str, quote: str) -> list[str]:
    return [text, quote] if len(quote.strip()) >= _TELLING_QUOTE else [text]
