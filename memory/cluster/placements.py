"""Who runs each workspace. An owner's every write names its epoch, so a deposed one's fails."""

from collections.abc import Collection
from dataclasses import dataclass

from memory.cluster.postgres import Postgres
from memory.database.schema import scripts

CHANNEL = "worktop_placements"
"""Is notified of a workspace's name when it has mail, or is claimed or reserved.

A payload with a space in it is no name, but a topic and its news.
"""
MIGRATIONS = len(scripts("workspace"))
_RETURNING = "RETURNING *, reserved > unix_time() AS wanted"
_NOTIFYING = f"{_RETURNING}, pg_notify('{CHANNEL}', name)"
_MINE = "name = :name AND epoch = :epoch AND node IS NOT NULL"
_EPOCH_STEP = 1_000_000
"""An epoch is a time in nanoseconds. Its owner's replicas are numbered from it."""


@dataclass(frozen=True)
class Placement:
    """The migration explains each column."""

    name: str
    listener: bool
    epoch: int
    node: str | None
    seen: float
    replica: int
    position: int
    confirmed: float
    migrations: int
    mail: int
    due: float
    wanted: bool
    """The command line has reserved it."""


class Placements:
    def __init__(self, db: Postgres) -> None:
        self._db = db

    def add(self, name: str, *, listener: bool = False) -> None:
        sql = "INSERT INTO placements (name, listener) VALUES (?, ?) ON CONFLICT DO NOTHING"
        self._db.execute(sql, [name, listener])

    def get(self, name: str) -> Placement | None:
        sql = "SELECT *, reserved > unix_time() AS wanted FROM placements WHERE name = ?"
        return self._db.record(Placement, sql, [name])

    def all(self) -> list[Placement]:
        sql = "SELECT *, reserved > unix_time() AS wanted FROM placements ORDER BY name"
        return self._db.records(Placement, sql)

    def workspaces(self, prefix: str = "") -> list[str]:
        sql = "SELECT name FROM placements WHERE NOT listener AND starts_with(name, ?) ORDER BY 1"
        return self._db.column(sql, [prefix])

    def watches(self, name: str, chat: str) -> bool:
        sql = "SELECT 1 FROM placements WHERE name = ? AND ? = ANY(watched)"
        return self._db.row(sql, [name, chat]) is not None

    def runs_elsewhere(self, name: str, node: str) -> bool:
        sql = "SELECT 1 FROM placements WHERE name = ? AND node != ?"
        return self._db.row(sql, [name, node]) is not None

    def overdue(self, seconds: float) -> list[tuple[str, int]]:
        """The name and epoch of each that should be running, and has not been for so long."""
        sql = f"""
            SELECT name, epoch FROM placements WHERE migrations <= {MIGRATIONS}
            AND CASE WHEN node IS NULL THEN due ELSE seen END < unix_time() - ?"""
        return [(name, epoch) for name, epoch in self._db.rows(sql, [seconds])]

    def claim(self, name: str, epoch: int, node: str) -> Placement | None:
        """None if it has a later owner, is reserved, or was migrated by a newer Worktop."""
        sql = f"""
            UPDATE placements SET epoch = :epoch, node = :node, seen = unix_time()
            WHERE name = :name AND epoch < :epoch AND reserved < unix_time()
            AND migrations <= {MIGRATIONS} {_NOTIFYING}"""
        return self._one(sql, name=name, epoch=epoch, node=node)

    def reserve(self, name: str, seconds: float) -> Placement | None:
        """Ask its owner to let go, and every node to stay away for so long."""
        sql = f"""UPDATE placements SET reserved = unix_time() + :seconds
            WHERE name = :name {_NOTIFYING}"""
        return self._one(sql, name=name, seconds=seconds)

    def borrow(self, name: str, node: str, silence: float) -> Placement | None:
        """Claim it for the command line, unless an owner was heard within so many seconds."""
        sql = f"""
            UPDATE placements SET epoch = epoch + {_EPOCH_STEP}, node = :node, seen = unix_time()
            WHERE name = :name AND (node IS NULL OR seen < unix_time() - :silence)
            AND migrations <= {MIGRATIONS} {_NOTIFYING}"""
        return self._one(sql, name=name, node=node, silence=silence)

    def postpone(self, name: str, seconds: float, silence: float) -> None:
        """Let it sleep unclaimed, unless an owner was heard within `silence` seconds."""
        sql = """
            UPDATE placements SET node = NULL, due = unix_time() + ?
            WHERE name = ? AND (node IS NULL OR seen < unix_time() - ?)"""
        self._db.execute(sql, [seconds, name, silence])

    def renew(self, name: str, epoch: int) -> Placement | None:
        sql = f"UPDATE placements SET seen = unix_time() WHERE {_MINE} {_RETURNING}"
        return self._one(sql, name=name, epoch=epoch)

    def confirm(
        self, name: str, epoch: int, replica: int, position: int, watched: Collection[str] | None
    ) -> Placement | None:
        """The fence: the next owner starts from this replica, at this position or later."""
        # One that was given up on may arrive late, and must not name a replica that is deleted.
        sql = f"""
            UPDATE placements SET replica = :replica, position = :position,
                watched = coalesce(:watched, watched),
                migrations = {MIGRATIONS}, seen = unix_time(), confirmed = unix_time()
            WHERE {_MINE} AND (replica, position) <= (:replica, :position) {_RETURNING}"""
        chats = None if watched is None else list(watched)
        shipped = {"replica": replica, "position": position, "watched": chats}
        return self._one(sql, name=name, epoch=epoch, **shipped)

    def release(self, name: str, epoch: int, due: float, mail: int) -> Placement | None:
        """Let it sleep until `due`, unless it was sent more than so much mail."""
        sql = f"""
            UPDATE placements SET node = NULL, due = CASE WHEN mail = :mail THEN :due ELSE 0 END
            WHERE {_MINE} {_RETURNING}"""
        return self._one(sql, name=name, epoch=epoch, due=due, mail=mail)

    def _one(self, sql: str, **parameters: object) -> Placement | None:
        return self._db.record(Placement, sql, parameters)
