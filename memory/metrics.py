"""Counts over every workspace, for the metrics. It holds no names and no text."""

import sqlite3
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from memory.database.schema import read_only

Counts = Counter[tuple[str, str]]
"""Each count, under its metric and label."""

_SQL = """
    WITH used AS (
        SELECT total(input) AS input, total(output) AS output, total(cache_read) AS cache_read,
            total(cache_write) AS cache_write, total(cost) AS cost
        FROM calls)
    SELECT 'tasks', status, count(*) FROM tasks GROUP BY status
    UNION ALL SELECT 'queue_depth', 'inbox', count(*) FROM inbox WHERE payload IS NOT NULL
    UNION ALL SELECT 'queue_depth', 'outbox', count(*) FROM outbox WHERE payload IS NOT NULL
    UNION ALL SELECT 'queue_depth', 'learning', count(*) FROM tasks WHERE lessons_left > 0
    UNION ALL SELECT 'model_calls', purpose, count(*) FROM calls GROUP BY purpose
    UNION ALL SELECT 'tokens', 'input', input FROM used
    UNION ALL SELECT 'tokens', 'output', output FROM used
    UNION ALL SELECT 'tokens', 'cache_read', cache_read FROM used
    UNION ALL SELECT 'tokens', 'cache_write', cache_write FROM used
    UNION ALL SELECT 'spend_dollars', '', cost FROM used"""


class WorkspaceCounter:
    """A file is read again only once it has changed. It blocks, so use it in a thread."""

    def __init__(self) -> None:
        self._known: dict[Path, tuple[float, Counts]] = {}

    def take(self, databases: Iterable[Path]) -> Counts:
        total, paths = Counts(), set(databases)
        self._known = {path: known for path, known in self._known.items() if path in paths}
        for path in paths:
            read_at, counts = self._known.get(path, (0, Counts()))
            state = "readable"
            try:
                if _changed(path) > read_at - 1:  # A file's time is coarser than the clock.
                    self._known[path] = _, counts = time.time(), _count(path)
            except (OSError, sqlite3.Error):
                state = "unreadable"  # Its last counts stay, so that no counter falls.
            total.update(counts)
            total["workspaces", state] += 1
        return total


def _changed(path: Path) -> float:
    with suppress(FileNotFoundError):
        if (log := Path(f"{path}-wal").stat()).st_size:
            return log.st_mtime
    return path.stat().st_mtime


def _count(path: Path) -> Counts:
    with read_only(path, wait=0.2) as connection:
        return Counts({(metric, label): n for metric, label, n in connection.execute(_SQL)})
