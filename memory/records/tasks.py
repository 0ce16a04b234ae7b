"""Tasks: whose each one is, and how far it has come."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from memory.database import Repository
from memory.records.chat.inbox import last_arrival
from memory.records.events import Ending

Status = Literal["queued", "running", "parked"] | Ending
Origin = Literal["chat", "job", "trigger", "exploration"]

OPEN = "status IN ('queued', 'running', 'parked')"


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
    replay: str
    """The SOP and arguments that it runs with no model, in the bot's own encoding."""
    origin: Origin
    """What set it going. A subagent has its parent's."""
    job: int | None
    pinned: int | None
    """The revision of an SOP that its job was confirmed with."""
    parent: int | None
    status: Status
    progress: str
    """The platform's id of its progress message."""
    crashes: int
    """Restarts in a row with no successful step between them."""
    steps_at_crash: int
    lessons_left: int
    """How many more times its learning call may start."""
    veiled: int
    """The stored name of `withdrawn`."""
    forgotten: bool
    """It was erased, or hidden as the source of a forgotten fact. No later task sees it."""
    seconds: float
    """Time spent working, without the waits for people."""
    created: float
    started: float
    last_arrival: int = 0
    """Inbox rows up to this one came before it started."""
    reports_to: str = ""
    """Where a job's run posts its report, if not at `address`, which still gets all else."""

    @property
    def withdrawn(self) -> int:
        """How many of its first events are out of the model's view, except for people's words."""
        return self.veiled


class Tasks(Repository):
    def add(
        self,
        session: int,
        requester: str,
        requester_name: str = "",
        *,
        title: str = "",
        address: str = "",
        message: str = "",
        replay: str = "",
        origin: Origin = "chat",
        job: int | None = None,
        pinned: int | None = None,
        parent: int | None = None,
        reports_to: str = "",
    ) -> TaskRow:
        task = self._db.insert(
            "tasks",
            session=session,
            requester=requester,
            requester_name=requester_name,
            title=title,
            address=address,
            message=message,
            replay=replay,
            origin=origin,
            job=job,
            pinned=pinned,
            parent=parent,
            reports_to=reports_to,
            created=time.time(),
        )
        return self.get(task)

    def update(self, task: int, **columns: object) -> None:
        self._db.update("tasks", task, **columns)

    def start(self, task: int) -> None:
        """Mark it as running, and the first time note when."""
        sql = "UPDATE tasks SET started = ?, last_arrival = ? WHERE id = ? AND NOT started"
        self._db.execute(sql, [time.time(), last_arrival(self._db), task])
        self.update(task, status="running")

    def get(self, task: int) -> TaskRow:
        return self._where("id = ?", task)[0]

    def has_ended(self, task: int) -> bool:
        return not self._db.value(f"SELECT {OPEN} FROM tasks WHERE id = ?", [task])

    def visible(self, task: int, scopes: Iterable[str]) -> TaskRow | None:
        """The task, if it ran in one of these scopes."""
        sql = "SELECT scope FROM sessions WHERE id = (SELECT session FROM tasks WHERE id = ?)"
        return self.get(task) if self._db.value(sql, [task]) in scopes else None

    def chat_of(self, task: int) -> str:
        """The chat that sees its result."""
        sql = """SELECT json_extract(
            coalesce(nullif(reports_to, ''), nullif(address, '')), '$.chat'
        ) FROM tasks WHERE id = ?"""
        return self._db.value(sql, [task]) or ""

    def asked_in(self, task: int) -> str:
        """The chat in which it, or its job, was asked for."""
        sql = "SELECT json_extract(nullif(address, ''), '$.chat') FROM tasks WHERE id = ?"
        return self._db.value(sql, [task]) or ""

    def read_for_another(self, task: int | None, chat: str) -> bool:
        """Whether it, or a task above it, had messages read for a chat other than this one."""
        sql = """WITH RECURSIVE line (session, parent) AS (
                SELECT session, parent FROM tasks WHERE id = ?
                UNION SELECT t.session, t.parent FROM line JOIN tasks AS t ON t.id = line.parent)
            SELECT 1 FROM line JOIN sessions ON id = session WHERE read_for NOT IN ('', ?)"""
        return bool(self._db.value(sql, [task, chat]))

    def open(self) -> list[TaskRow]:
        """Every unfinished task but subagents, which live and end inside a step of their parent."""
        return self._where(f"{OPEN} AND parent IS NULL ORDER BY +id")

    def open_in(self, session: int) -> list[TaskRow]:
        return self._where(f"session = ? AND {OPEN} ORDER BY id", session, index="tasks_by_status")

    def open_in_chat(self, chat: str) -> list[TaskRow]:
        """The open tasks of all its threads, without subagents."""
        sql = f"""SELECT tasks.* FROM sessions INDEXED BY sessions_busy
            CROSS JOIN tasks INDEXED BY tasks_by_status ON session = sessions.id
            WHERE busy AND conversation BETWEEN ? AND ? AND {OPEN} AND parent IS NULL
            ORDER BY tasks.id"""
        return self._db.records(TaskRow, sql, [f"{chat}/", f"{chat}/~"])

    def open_of_job(self, job: int) -> list[TaskRow]:
        return self._where(f"job = ? AND {OPEN} AND parent IS NULL ORDER BY id", job)

    def any_at_work(self) -> bool:
        """Whether a task, other than a subagent, is queued or running."""
        sql = f"""SELECT 1 FROM tasks INDEXED BY tasks_open
            WHERE {OPEN} AND status IN ('queued', 'running') AND parent IS NULL LIMIT 1"""
        return bool(self._db.value(sql))

    def next_in(self, session: int) -> TaskRow | None:
        """The task to work on: one that a crash interrupted, or else the oldest queued."""
        runnable = "session = ? AND status IN ('running', 'queued') ORDER BY status DESC, id"
        return next(iter(self._where(runnable, session)), None)

    def latest_in(self, session: int, limit: int) -> list[TaskRow]:
        """The tasks that have begun, newest first."""
        return self._where("session = ? AND started ORDER BY id DESC LIMIT ?", session, limit)

    def to_learn_from(self, session: int | None = None) -> list[TaskRow]:
        condition = "lessons_left > 0 AND session = coalesce(?, session) ORDER BY id"
        return self._where(condition, session, index="tasks_to_learn_from")

    def stop_children(self, parent: int) -> None:
        """Stop a task's subagents. They live inside a step, so none outlasts a crash."""
        sql = f"""WITH RECURSIVE family (id) AS (
                SELECT ? UNION SELECT tasks.id FROM tasks JOIN family ON parent = family.id)
            UPDATE tasks SET status = 'stopped' WHERE {OPEN} AND parent IN family"""
        self._db.execute(sql, [parent])

    def withdraw_events(self, task: int, last_event: int) -> None:
        """Keep its steps up to this event out of every later view, starting with the next."""
        sql = "SELECT count(*) FROM events WHERE task = ? AND kind != 'Framed' AND id <= ?"
        row, seen = self.get(task), self._db.value(sql, [task, last_event])
        if seen > row.withdrawn:
            self.update(task, veiled=seen)
            self._db.update("sessions", row.session, stale=True)

    def _where(self, condition: str, *parameters: object, index: str = "") -> list[TaskRow]:
        table = f"tasks INDEXED BY {index}" if index else "tasks"
        return self._db.records(TaskRow, f"SELECT * FROM {table} WHERE {condition}", parameters)
