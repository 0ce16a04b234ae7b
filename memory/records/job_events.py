"""The events that wait for a job, and the keys of those that it has had."""

import time
from dataclasses import dataclass
from typing import Literal

from memory.database import Repository

MOST_WAITING, MOST_WAITING_BYTES = 1000, 50_000_000
"""The most events, and bytes of them, that may wait for one job."""
KEPT_FOR = 7 * 24 * 3600
_WAITING = "job_events INDEXED BY job_events_waiting WHERE payload IS NOT NULL"

Arrival = Literal["stored", "duplicate", "full"]


@dataclass(frozen=True)
class EventRow:
    id: int
    job: int
    payload: str


class JobEvents(Repository):
    def add(self, job: int, key: str | None, payload: str) -> Arrival:
        """An event with no key is never taken for a redelivery."""
        size = len(payload.encode())
        with self._db.transaction():
            if self._db.value("SELECT 1 FROM job_events WHERE job = ? AND key = ?", [job, key]):
                return "duplicate"
            sql = f"SELECT count(*), total(size) FROM {_WAITING} AND job = ?"
            waiting, their_size = self._db.rows(sql, [job])[0]
            if waiting >= MOST_WAITING or their_size + size > MOST_WAITING_BYTES:
                return "full"
            self._db.insert(
                "job_events", job=job, key=key, received=time.time(), size=size, payload=payload
            )
        return "stored"

    def oldest(self, job: int) -> EventRow | None:
        sql = f"SELECT id, job, payload FROM {_WAITING} AND job = ? ORDER BY id LIMIT 1"
        return self._db.record(EventRow, sql, [job])

    def take(self, event: int) -> None:
        """Call this in the transaction that starts its run."""
        self._db.update("job_events", event, payload=None)

    def drop(self, job: int) -> None:
        sql = "UPDATE job_events SET payload = NULL WHERE job = ? AND payload IS NOT NULL"
        self._db.execute(sql, [job])

    def jobs_with_news(self) -> list[int]:
        return self._db.column(f"SELECT DISTINCT job FROM {_WAITING}")

    def trim(self, now: float) -> int:
        """Delete a batch of old events, whether or not they ran, and tell how many."""
        sql = """DELETE FROM job_events
            WHERE id IN (SELECT id FROM job_events WHERE received < ? LIMIT 100)"""
        return self._db.execute(sql, [now - KEPT_FOR]).rowcount
