"""Tasks: whose each one is, and how far it has come."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from memory.database import Database
from memory.events import Ending

Status = Literal["queued", "running", "parked"] | Ending
Veil = Literal["none", "steps", "all"]
"""What of a task may no longer be shown to the model, since it held something withdrawn."""

_OPEN = "status IN ('queued', 'running', 'parked')"


@dataclass(frozen=True)
class TaskRow:
    id: int
    session: int
    requester: str
    requester_name: str
    title: str
    address: str
    """Where its answer goes, in the bot's own encoding."""
    message: str
    """The platform's id of the request."""
    status: Status
    progress: str
    """The platform's id of its progress message."""
    crashes: int
    lessons_left: int
    """How many more times its learning call may start."""
    veil: Veil
    seconds: float
    """Time spent working, without the waits for people."""
    created: float
    started: float


class Tasks:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(
        self,
        session: int,
        requester: str,
        requester_name: str = "",
        *,
        title: str = "",
        address: str = "",
        message: str = "",
    ) -> TaskRow:
        task = self._db.insert(
            "tasks",
            session=session,
            requester=requester,
            requester_name=requester_name,
            title=title,
            address=address,
            message=message,
            created=time.time(),
        )
        return self.get(task)

    def update(self, task: int, **columns: object) -> None:
        self._db.update("tasks", task, **columns)

    def get(self, task: int) -> TaskRow:
        return self._where("id = ?", task)[0]

    def visible(self, task: int, scopes: Iterable[str]) -> TaskRow | None:
        """The task, if it ran in one of these scopes."""
        sql = "SELECT scope FROM sessions WHERE id = (SELECT session FROM tasks WHERE id = ?)"
        return self.get(task) if self._db.value(sql, [task]) in scopes else None

    def open(self) -> list[TaskRow]:
        return self._where(f"{_OPEN} ORDER BY +id")

    def open_in(self, conversation: str) -> list[TaskRow]:
        sessions = "SELECT id FROM sessions WHERE conversation = ?"
        return self._where(f"session IN ({sessions}) AND {_OPEN} ORDER BY id", conversation)

    def next_in(self, session: int) -> TaskRow | None:
        """The task to work on: one that a crash interrupted, or else the oldest queued."""
        runnable = "session = ? AND status IN ('running', 'queued') ORDER BY status DESC, id"
        return next(iter(self._where(runnable, session)), None)

    def latest_in(self, session: int, limit: int) -> list[TaskRow]:
        """The tasks that have begun, newest first."""
        return self._where("session = ? AND started ORDER BY id DESC LIMIT ?", session, limit)

    def begun_by(self, conversation: str, message: str) -> TaskRow | None:
        sessions = "SELECT id FROM sessions WHERE conversation = ?"
        found = self._where(f"message = ? AND session IN ({sessions})", message, conversation)
        return next(iter(found), None)

    def to_learn_from(self) -> list[TaskRow]:
        return self._where("lessons_left > 0 ORDER BY +id")

    def veil(self, tasks: Iterable[int], veil: Veil) -> None:
        """Take these tasks, or their steps, out of their sessions' views."""
        for task in map(self.get, tasks):
            self.update(task.id, veil="all" if task.veil == "all" else veil)
            self._db.update("sessions", task.session, stale=True)

    def _where(self, condition: str, *parameters: object) -> list[TaskRow]:
        rows = self._db.rows(f"SELECT * FROM tasks WHERE {condition}", parameters)
        return [TaskRow(**row) for row in rows]
