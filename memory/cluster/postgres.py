"""The connection to Postgres. Each operation is one statement, so a frozen node holds no lock."""

import re
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache
from typing import Any

import psycopg
from psycopg.abc import RV, PQGen
from psycopg.conninfo import make_conninfo
from psycopg.errors import InsufficientPrivilege, ReadOnlySqlTransaction
from psycopg.pq import PGconn, Ping

from memory.database import UnavailableError
from memory.database.queries import Parameters, Queries
from memory.database.schema import scripts

WAIT_SECONDS = 3
"""For a connection, or for a statement's answer."""
_RECONNECT_PAUSE = 0.25
_OPTIONS: dict[str, Any] = {
    "autocommit": True,
    "keepalives_idle": 10,
    "keepalives_interval": 3,
    "keepalives_count": 3,
    "application_name": "worktop",
}


class _Row(dict[str, Any]):
    """Read as a row of SQLite is: by name, by position, or unpacked."""

    def __missing__(self, position: int) -> Any:
        return list(self.values())[position]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.values())


def _rows(cursor: psycopg.Cursor[Any]) -> Callable[[Sequence[Any]], _Row]:
    names = [column.name for column in cursor.description or ()]
    return lambda values: _Row(zip(names, values, strict=True))


class _Connection(psycopg.Connection[_Row]):
    def wait(self, gen: PQGen[RV], interval: float = 0.1, timeout: float | None = None) -> RV:
        """A server that is frozen or cut off would be waited for without end."""
        return super().wait(gen, interval, timeout or WAIT_SECONDS)


class Postgres(Queries):
    """A statement blocks. So after a failure, all fail at once until a thread has reconnected."""

    def __init__(self, url: str) -> None:
        try:
            self._url = make_conninfo(url, connect_timeout=WAIT_SECONDS)
        except psycopg.ProgrammingError:  # Its words may quote the password.
            raise UnavailableError(
                "Postgres cannot read the URL in WORKTOP_CLUSTER. Check its options, and "
                "percent-encode any sign in its password, such as % as %25."
            ) from None
        self._connection: _Connection | None = None
        self._problem, self._closed = "", False

    def execute(self, sql: str, parameters: Parameters = ()) -> psycopg.Cursor[_Row]:
        return self._send(_placeholders(sql), _without_nul(parameters))

    def is_down(self) -> bool:
        """Whether the server is gone or still starting. One that refuses this user is up."""
        return PGconn.ping(self._url.encode()) in (Ping.NO_RESPONSE, Ping.REJECT)

    def migrate(self) -> None:
        """Each migration is sent whole, and is one transaction. Another node may send it too."""
        with suppress(psycopg.errors.UniqueViolation):
            self.execute("CREATE TABLE IF NOT EXISTS migrations (name text PRIMARY KEY)")
        applied = self.column("SELECT name FROM migrations")
        for name, script in scripts("cluster").items():
            if name not in applied:
                with suppress(psycopg.errors.UniqueViolation):
                    self._send(f"INSERT INTO migrations VALUES ('{name}'); {script}")

    async def notifications(self, channel: str) -> AsyncIterator[str]:
        """An empty one once it listens, and then each payload while its own connection lasts."""
        with suppress(psycopg.OperationalError):
            async with await psycopg.AsyncConnection.connect(self._url, **_OPTIONS) as listening:
                await listening.execute(f"LISTEN {channel}")
                yield ""
                async for notice in listening.notifies():
                    yield notice.payload

    def transaction(self) -> AbstractContextManager[None]:
        return nullcontext()

    unsynced = transaction

    def empty_log(self) -> None:
        """That is the server's business."""

    def exists(self) -> bool:
        """Whether it has the cluster's tables."""
        return self.value("SELECT to_regclass('cluster')") is not None

    def close(self) -> None:
        self._closed = True
        if connection := self._connection:
            self._connection = None
            connection.close()

    def _send(self, sql: str, parameters: Parameters | None = None) -> psycopg.Cursor[_Row]:
        if self._problem:
            raise UnavailableError(self._problem)
        self._closed, began = False, time.monotonic()
        try:
            self._connection = self._connection or self._connect()
            return self._connection.execute(sql, parameters)
        # The second is how a primary that became a standby answers.
        except (psycopg.OperationalError, ReadOnlySqlTransaction, InsufficientPrivilege) as error:
            raise self._failed(error, time.monotonic() - began) from None

    def _connect(self) -> _Connection:
        return _Connection.connect(self._url, row_factory=_rows, **_OPTIONS)

    def _failed(self, error: Exception, blocked: float) -> UnavailableError:
        cause = str(error).partition("\n")[0] or "no answer in time"
        if not self._problem:
            self._problem = f"Postgres (WORKTOP_CLUSTER) cannot be used: {cause}"
            threading.Thread(target=self._reconnect, args=[blocked], daemon=True).start()
        return UnavailableError(self._problem)

    def _reconnect(self, blocked: float) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None
        # A server that connects but does not answer must not take all of the event loop's time.
        time.sleep(min(blocked, WAIT_SECONDS))
        while not (self._connection or self._closed):
            try:
                self._connection = self._connect()
            except psycopg.OperationalError:
                time.sleep(_RECONNECT_PAUSE)
        self._problem = ""


def connection_to(url: str) -> Postgres:
    """A thread has one, so that a silent server holds up its event loop only once."""
    return _connection_to(url, threading.get_ident())


@cache
def _connection_to(url: str, thread: int) -> Postgres:
    return Postgres(url)


@cache
def _placeholders(sql: str) -> str:
    return re.sub(r"(?<!:):(\w+)", r"%(\1)s", sql.replace("%", "%%").replace("?", "%s"))


def _without_nul(parameters: Parameters) -> Parameters:
    """SQLite's text may hold that character, and Postgres's may not."""

    def clean(value: object) -> object:
        return value.replace("\0", "\ufffd") if isinstance(value, str) else value

    if isinstance(parameters, Mapping):
        return {name: clean(value) for name, value in parameters.items()}
    return list(map(clean, parameters))
