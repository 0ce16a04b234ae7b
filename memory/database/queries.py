"""The ways to run a statement and read its rows, whichever engine runs it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from memory.codec import from_row

T = TypeVar("T")
Parameters = Sequence[object] | Mapping[str, object]


class Queries(ABC):
    """Parameters are written `?` or `:name`. A row is read by position or by name."""

    @abstractmethod
    def execute(self, sql: str, parameters: Parameters = ()) -> Any:
        """Returns a cursor."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[None]: ...

    @abstractmethod
    def unsynced(self) -> AbstractContextManager[None]:
        """For writes that a power cut may as well lose."""

    @abstractmethod
    def empty_log(self) -> None:
        """Remove what the write-ahead log still holds of deleted rows."""

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def close(self) -> None: ...

    def rows(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        return list(self.execute(sql, parameters).fetchall())

    def row(self, sql: str, parameters: Parameters = ()) -> Any | None:
        return next(iter(self.rows(sql, parameters)), None)

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        row = self.row(sql, parameters)
        return None if row is None else row[0]

    def records(self, kind: type[T], sql: str, parameters: Parameters = ()) -> list[T]:
        return [from_row(kind, row) for row in self.rows(sql, parameters)]

    def record(self, kind: type[T], sql: str, parameters: Parameters = ()) -> T | None:
        return next(iter(self.records(kind, sql, parameters)), None)

    def column(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        return [row[0] for row in self.rows(sql, parameters)]

    def put(self, table: str, key: str, /, **columns: object) -> None:
        """Add a row, or change the one that has the same values in the `key` columns."""
        changes = ", ".join(f"{column} = excluded.{column}" for column in columns)
        sql = f"""
            INSERT INTO {table} ({", ".join(columns)}) VALUES ({", ".join("?" * len(columns))})
            ON CONFLICT ({key}) DO UPDATE SET {changes}"""
        self.execute(sql, list(columns.values()))
