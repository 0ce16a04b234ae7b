"""Schedules and watchdogs. Their fields are stored by name: add with defaults, and rename none."""

import json
import sqlite3
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from memory.codec import encode, from_row
from memory.database import Repository
from memory.records.chat.inbox import last_arrival
from memory.scope import Scope

State = Literal["unconfirmed", "active", "paused"]
Result = Literal["", "reported", "nothing to report", "failed", "stopped", "missed"]
NEVER = 1e11
_REPORTS_KEPT = 3
_ACTIVE = "jobs WHERE state = 'active' AND platform = ?"


@dataclass(frozen=True)
class Trigger:
    """The events that start a job."""

    kind: Literal["message", "reaction", "webhook"]
    chat: str = ""
    chat_name: str = ""
    sender: str = ""
    """A person's id, or else a name."""
    sender_name: str = ""
    match: str = ""
    emoji: str = ""
    signed: bool = False
    in_thread: bool = False
    """It answers in the thread of the event's message."""


@dataclass(frozen=True)
class Timing:
    """Once at `first`, or from then on `every` so many seconds, or by `cron`."""

    first: float
    every: float = 0
    cron: str = ""
    zone: str = ""
    on: Trigger | None = None
    """If given, events start it, and `first` is `NEVER`."""

    @property
    def recurs(self) -> bool:
        return bool(self.every or self.cron or self.on)


@dataclass(frozen=True)
class Work:
    kind: Literal["say", "sop", "task", "watch"]
    text: str = ""
    """What to say, the SOP's name, or the task. A watchdog with none posts its output."""
    args: tuple[str, ...] = ()
    revision: int = 0
    """The SOP's version that was confirmed."""
    script: str = ""
    type: Literal["python", "bash"] = "bash"
    secrets: tuple[str, ...] = ()
    """The names of those that a watchdog's script gets."""
    dated: bool = False
    """`{date}` and its kin in the arguments are filled in at each run."""
    only_replayed: str = ""
    """The SOP whose replay, with no arguments, was all that this task's last run did."""


@dataclass(frozen=True)
class Destination:
    """Where a job reports, in the workspace that made it."""

    chat: str
    thread: str = ""
    label: str = ""
    """How it was shown to the job's creator."""
    scope: Scope | None = None
    """As it was when the creator confirmed it."""
    works_there: bool = False
    """The job runs the model for another chat, and so works in that chat's scope."""
    outsiders: bool = False
    """The creator was told that guests or another organisation read there."""


@dataclass(frozen=True)
class Change:
    """A new time or destination that waits for the creator's yes."""

    key: str
    """Tells its button from that of an earlier proposal."""
    task: int
    """The task that proposed it, or 0 for a command."""
    last_arrival: int
    timing: Timing | None
    """None leaves the time as it is."""
    destination: Destination | None


@dataclass(frozen=True)
class Job:
    id: int
    task: int
    """The task that made it, whose requester, chat, scope and folder it has."""
    timing: Timing
    work: Work
    state: State
    due: float
    failures: int
    script_failures: int
    """The failures of a watchdog's script, apart from those of the tasks that it starts."""
    last_output: str
    created: float
    name: str = ""
    destination: Destination | None = None
    """With none, it reports to the thread that made it."""
    change: Change | None = None
    pending: float = 0
    """The due time of a run that waits for its destination to be checked."""
    last_run: float = 0
    last_result: Result = ""
    calls: int = 0
    cost: float = 0
    """Dollars, for those of its model calls whose price is known."""


class Jobs(Repository):
    def add(
        self,
        task: int,
        platform: str,
        timing: Timing,
        work: Work,
        state: State,
        *,
        name: str = "",
        destination: Destination | None = None,
    ) -> Job:
        job = self._db.insert(
            "jobs",
            task=task,
            platform=platform,
            timing=encode(timing),
            work=encode(work),
            state=state,
            name=name,
            destination=encode(destination),
            due=timing.first,
            created=time.time(),
            last_arrival=last_arrival(self._db),
        )
        return self._where("id = ?", job)[0]

    def update(self, job: int, **columns: object) -> None:
        self._db.update("jobs", job, **columns)

    def note_result(self, job: int, result: Result) -> None:
        self.update(job, last_run=time.time(), last_result=result)

    def delete(self, job: int) -> None:
        self._db.execute("DELETE FROM jobs WHERE id = ?", [job])

    def get(self, job: int) -> Job | None:
        return next(iter(self._where("id = ?", job)), None)

    def all(self) -> list[Job]:
        return self._where("TRUE")

    def active(self, platforms: list[str]) -> list[Job]:
        """The active jobs that report to one of these platforms."""
        where = "state = 'active' AND platform IN (SELECT value FROM json_each(?))"
        return self._where(where, encode(platforms))

    def due(self, platforms: list[str], now: float, limit: int) -> list[Job]:
        """Some of the active jobs whose time has come, the earliest of each platform first."""
        sql = f"SELECT * FROM {_ACTIVE} AND due <= ? ORDER BY due, id LIMIT ?"
        return [_job(row) for each in platforms for row in self._db.rows(sql, [each, now, limit])]

    def next_due(self, platforms: list[str]) -> float | None:
        times = (self._db.value(f"SELECT min(due) FROM {_ACTIVE}", [each]) for each in platforms)
        return min((due for due in times if due is not None and due < NEVER), default=None)

    def watching(self, chat: str) -> list[Job]:
        """The active jobs that this chat's messages or reactions start."""
        return self._where("state = 'active' AND json_extract(timing, '$.on.chat') = ?", chat)

    def watched_chats(self) -> list[str]:
        sql = """SELECT DISTINCT json_extract(timing, '$.on.chat') FROM jobs
            WHERE state = 'active' AND json_extract(timing, '$.on.chat') > ''"""
        return self._db.column(sql)

    def ids(self, *, scope: str | None = None, requester: str | None = None) -> list[int]:
        """The ids of the jobs that were made in this scope, by this person, or both."""
        sql = """SELECT jobs.id FROM jobs CROSS JOIN tasks ON tasks.id = task
            CROSS JOIN sessions ON sessions.id = session
            WHERE scope = coalesce(?, scope) AND requester = coalesce(?, requester)
            ORDER BY jobs.id"""
        return self._db.column(sql, [scope, requester])

    def named(self, name: str) -> list[int]:
        return self._db.column("SELECT id FROM jobs WHERE name = ? AND name != ''", [name])

    def reporting_to(self, chat: str) -> list[int]:
        """The ids of the confirmed jobs that have this chat as their destination."""
        sql = """SELECT id FROM jobs
            WHERE json_extract(destination, '$.chat') = ? AND state != 'unconfirmed' ORDER BY id"""
        return self._db.column(sql, [chat])

    def pending(self, platforms: list[str]) -> list[int]:
        sql = "SELECT id FROM jobs WHERE pending AND platform IN (SELECT value FROM json_each(?))"
        return self._db.column(sql, [encode(platforms)])

    def numbered(self, ids: Sequence[int]) -> list[Job]:
        return self._where("id IN (SELECT value FROM json_each(?))", encode(ids))

    def proposed(self, session: int, person: str, inbox_row: int = 2**62) -> int | None:
        """An unconfirmed job of the session's latest task, proposed before that row arrived."""
        sql = """SELECT jobs.id FROM jobs JOIN tasks ON tasks.id = task
            WHERE state = 'unconfirmed' AND requester = ? AND jobs.last_arrival < ?
            AND task = (SELECT max(id) FROM tasks WHERE session = ?) ORDER BY jobs.id"""
        job: int | None = self._db.value(sql, [person, inbox_row, session])
        return job

    def changed(self, session: int, person: str, inbox_row: int) -> Job | None:
        """A job for which the session's latest task proposed a change before that row arrived."""
        where = """change != 'null' AND json_extract(change, '$.last_arrival') < ?
            AND json_extract(change, '$.task') = (SELECT max(id) FROM tasks WHERE session = ?)
            AND (SELECT requester FROM tasks WHERE id = task) = ?"""
        return next(iter(self._where(where, inbox_row, session, person)), None)

    def add_report(self, job: int, conversation: str, requester: str, text: str) -> None:
        row = {"job": job, "conversation": conversation, "requester": requester, "text": text}
        self._db.insert("reports", **row)
        sql = """DELETE FROM reports WHERE id IN (
            SELECT id FROM reports WHERE conversation = ? ORDER BY id DESC LIMIT -1 OFFSET ?)"""
        self._db.execute(sql, [conversation, _REPORTS_KEPT])

    def take_reports(self, conversation: str) -> list[tuple[int, str]]:
        """Remove the conversation's reports, and return each with its job, the oldest first."""
        sql = "DELETE FROM reports WHERE conversation = ? RETURNING id, job, text"
        rows = sorted(self._db.rows(sql, [conversation]), key=lambda row: row["id"])
        return [(job, text) for _, job, text in rows]

    def zone(self, person: str) -> str:
        return self._db.value("SELECT zone FROM people WHERE person = ?", [person]) or ""

    def is_full_member(self, person: str) -> bool:
        return bool(self._db.value("SELECT full_member FROM people WHERE person = ?", [person]))

    def note_person(self, person: str, zone: str = "", full_member: bool | None = None) -> None:
        """Store a person's time zone or membership. What is not given stays as it was."""
        sql = """INSERT INTO people VALUES (:person, :zone, coalesce(:member, FALSE))
            ON CONFLICT DO UPDATE SET zone = coalesce(nullif(:zone, ''), zone),
                full_member = coalesce(:member, full_member)"""
        self._db.execute(sql, {"person": person, "zone": zone, "member": full_member})

    def _where(self, condition: str, *parameters: object) -> list[Job]:
        sql = f"SELECT * FROM jobs WHERE {condition} ORDER BY id"
        return list(map(_job, self._db.rows(sql, parameters)))


def _job(row: sqlite3.Row) -> Job:
    nested = {name: json.loads(row[name]) for name in ("timing", "work", "destination", "change")}
    return from_row(Job, row, **nested)
