"""Delete a person's history for good."""

from memory.database.batches import batch
from memory.forgetting import precedents
from memory.forgetting.restoring import drop_turns
from memory.records.journal import EMPTY_FRAME
from memory.records.sweeps import Erasure
from memory.records.tasks import OPEN
from memory.store import Store

ERASED = "[erased]"

# These do not wait for the sweep.
_AT_ONCE = (
    """UPDATE inbox SET task = NULL, role = NULL WHERE payload IS NOT NULL
        AND (SELECT requester FROM tasks WHERE id = task) = :person""",
    "UPDATE inbox SET payload = NULL WHERE sender = :person AND payload IS NOT NULL",
    """DELETE FROM facts
        WHERE echo AND (SELECT requester FROM tasks WHERE id = task) = :person""",
    """UPDATE facts SET quote = '', source = ''
        WHERE teacher = :person OR (SELECT requester FROM tasks WHERE id = task) = :person""",
    """UPDATE sop_versions SET evidence = json_set(evidence, '$.steps', json('[]'))
        WHERE :person = (
            SELECT requester FROM tasks WHERE id = json_extract(evidence, '$.task'))""",
    "DELETE FROM jobs WHERE (SELECT requester FROM tasks WHERE id = task) = :person",
    "DELETE FROM reports WHERE requester = :person",
    "DELETE FROM overheard WHERE sender = :person",
    "DELETE FROM posts WHERE requester = :person",
    "DELETE FROM people WHERE person = :person",
    "DELETE FROM instructions WHERE personal_to = :person",
    "DELETE FROM direct_chats WHERE person = :person",
    "DELETE FROM proposals WHERE proposer = :person",
)
_END_TASK = (
    f"""UPDATE tasks SET title = '', requester_name = '', replay = '', lessons_left = 0,
        forgotten = TRUE, status = iif({OPEN}, 'stopped', status) WHERE id = :task""",
    """UPDATE questions SET text = '', candidates = '[]', secret = '', closed = TRUE
        WHERE task = :task""",
    """UPDATE outbox SET payload = NULL, file = NULL
        WHERE question IN (SELECT id FROM questions WHERE task = :task)""",
    "DELETE FROM explorations WHERE task = :task",
    "DELETE FROM hidden_steps WHERE task = :task",
)
_SPOKE = "task = :task AND kind = 'Said' AND json_extract(data, '$.person') = :person"
# What they said in another person's task leaves a gap, so that the task still reads whole.
_ERASE_WORDS = (
    f"""DELETE FROM turns WHERE task = :task AND step IS NULL
        AND text IN (SELECT json_extract(data, '$.typed') FROM events WHERE {_SPOKE})""",
    f"""UPDATE events SET data = json_set(data, '$.text', :gap, '$.images', json('[]'))
        WHERE id IN (SELECT (
            SELECT min(id) FROM events WHERE task = :task AND id > said.id AND kind = 'Finished'
        ) FROM events said WHERE {_SPOKE} AND json_extract(data, '$.in_result'))""",
    f"""UPDATE events SET data = json_set(data, '$.typed', '', '$.shown', :gap,
        '$.images', json('[]')) WHERE {_SPOKE}""",
)


def people(store: Store) -> dict[str, str]:
    """Everyone who has had a history here, with their latest name."""
    found = {}
    columns = {"turns": "author", "inbox": "sender", "overheard": "sender", "tasks": "requester"}
    for table, column in columns.items():
        # Each step jumps over all of one person's rows in the index.
        person, sql = "", f"SELECT min({column}) FROM {table} WHERE {column} > ?"
        while person := store.db.value(sql, [person]):
            found[person] = store.contacts.name(person)
    return found


def count_tasks(store: Store, person: str) -> int:
    return int(store.db.value("SELECT count(*) FROM tasks WHERE requester = ?", [person]))


def begin_erase(store: Store, person: str) -> int:
    """End their tasks and jobs, and return how many tasks they had."""
    with store.db.transaction():
        for sql in _AT_ONCE:
            store.db.execute(sql, {"person": person})
        active = f"""SELECT id FROM tasks WHERE {OPEN} AND +requester = :person
            UNION ALL SELECT id FROM tasks WHERE lessons_left > 0 AND +requester = :person"""
        for [task] in store.db.rows(active, {"person": person}):
            _end(store, task)
        store.lessons.erase_refusals(person)
        store.outbox.erase(person)
        store.sweeps.add(Erasure(person))
        return count_tasks(store, person)


def visit(store: Store, person: str, task: int, last_event: int, spoke_earlier: bool) -> bool:
    """Erase them from one task. Tell whether its session's later frames may hold their words."""
    db, given = store.db, {"person": person, "task": task, "gap": ERASED}
    [(session, requester)] = db.rows("SELECT session, requester FROM tasks WHERE id = ?", [task])
    if requester == person:
        _end(store, task)
        drop_turns(store, task)
        if db.execute("DELETE FROM events WHERE task = ?", [task]).rowcount:
            store.sessions.mark_stale(session)
        return True
    if (shown := store.precedents.shown_to(task)) and store.tasks.get(shown).requester == person:
        precedents.withdraw(store, session, task)
    if spoke := db.row(f"SELECT 1 FROM events WHERE {_SPOKE} LIMIT 1", given) is not None:
        for sql in _ERASE_WORDS:
            db.execute(sql, given)
    asked = "SELECT 1 FROM tasks WHERE requester = ? AND session = ? LIMIT 1"
    if not (spoke or spoke_earlier or db.value(asked, [person, session])):
        return False
    empty = """UPDATE events SET data = :empty
        WHERE task = :task AND kind = 'Framed' AND id <= :last AND data != :empty"""
    latest = "SELECT max(id) <= ? FROM events WHERE session = ? AND kind = 'Framed'"
    db.execute(empty, {"empty": EMPTY_FRAME, "task": task, "last": last_event})
    if db.value(latest, [last_event, session]) != 0:
        store.sessions.mark_stale(session)
    return True


def erase_imported(store: Store, erasure: Erasure) -> bool:
    """Delete a batch of their turns that belong to no task, and tell whether none is left."""
    sql = "SELECT id FROM turns WHERE author = ? AND task IS NULL LIMIT 1000"
    for [turn] in batch(store.db.rows(sql, [erasure.person])):
        store.db.execute("DELETE FROM turns WHERE id = ?", [turn])
    return store.db.row(sql, [erasure.person]) is None


def _end(store: Store, task: int) -> None:
    for sql in _END_TASK:
        store.db.execute(sql, {"task": task})
