"""A cluster's Postgres database, and everything in it but the installation."""

from dataclasses import dataclass

from memory.cipher import Cipher
from memory.cluster.mail import Conversations, Mail
from memory.cluster.placements import CHANNEL, MIGRATIONS, Placements
from memory.cluster.postgres import connection_to


@dataclass(frozen=True)
class NodeRow:
    name: str
    version: str
    silent: float
    """The seconds since it was last heard."""
    migrations: int
    """How many of the workspaces' migrations it knows."""


class ClusterStore:
    def __init__(self, url: str, mail_cipher: Cipher) -> None:
        self.db = db = connection_to(url)
        self.placements = Placements(db)
        self.mail = Mail(db, mail_cipher)
        self.conversations = Conversations(db)

    def cluster_id(self) -> str | None:
        """None if no cluster was made in this database."""
        return self.db.value("SELECT id FROM cluster") if self.db.exists() else None

    def now(self) -> float:
        """By the server's clock."""
        return float(self.db.value("SELECT unix_time()"))

    def set_cluster_id(self, cluster: str) -> None:
        self.db.put("cluster", "id", id=cluster)

    def tell_nodes(self, topic: str, news: str) -> None:
        """Those that listen now hear it, in order with the notices of mail."""
        self.db.execute(f"SELECT pg_notify('{CHANNEL}', ?)", [f"{topic} {news}"])

    def count_in_minute(self, name: str) -> int:
        sql = """
            INSERT INTO rates VALUES (?, unix_time() + 60, 1) ON CONFLICT (name) DO UPDATE SET
                count = CASE WHEN rates.ends < unix_time() THEN 1 ELSE rates.count + 1 END,
                ends = CASE WHEN rates.ends < unix_time() THEN excluded.ends ELSE rates.ends END
            RETURNING count"""
        return int(self.db.value(sql, [name]))

    def trim(self) -> None:
        self.conversations.trim()
        self.db.execute("DELETE FROM rates WHERE ends < unix_time()")

    def note_node(self, name: str, version: str) -> None:
        sql = """
            INSERT INTO nodes (name, version, seen, migrations) VALUES (?, ?, unix_time(), ?)
            ON CONFLICT (name) DO UPDATE SET version = excluded.version, seen = excluded.seen,
                migrations = excluded.migrations"""
        self.db.execute(sql, [name, version, MIGRATIONS])

    def remove_node(self, name: str) -> None:
        self.db.execute("DELETE FROM nodes WHERE name = ?", [name])

    def nodes(self) -> list[NodeRow]:
        sql = "SELECT *, unix_time() - seen AS silent FROM nodes ORDER BY name"
        return self.db.records(NodeRow, sql)
