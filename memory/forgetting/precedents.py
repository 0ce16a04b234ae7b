"""Take a hidden or erased task out of the later tasks that were shown it as their precedent."""

from memory.database import wiping
from memory.records.journal import EMPTY_FRAME
from memory.store import Store


def withdraw(store: Store, session: int, task: int) -> None:
    """Empty the note, and the frames that copied it. No later task's frame holds such a note."""
    note = """UPDATE events SET data = json_set(data, '$.text', '')
        WHERE task = ? AND kind = 'Noted'
        AND (json_extract(data, '$.precedent') OR json_extract(data, '$.exchange'))
        AND json_extract(data, '$.text') != ''"""
    if store.db.execute(note, [task]).rowcount:
        frames = "UPDATE events SET data = ? WHERE task = ? AND kind = 'Framed'"
        store.db.execute(frames, [EMPTY_FRAME, task])
        store.sessions.mark_stale(session)
        wiping.request(store.db)
