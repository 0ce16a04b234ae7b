"""What a node and the command line both stand on: Postgres, Litestream and the replica store."""

import asyncio
import os
import socket
from pathlib import Path

from bot.cluster.litestream import Litestream
from bot.cluster.marker import Marker, marker_of
from bot.cluster.replicas import Replicas
from bot.config import given_variables
from bot.settings import CommonSettings, SettingsError
from memory.cipher import Cipher
from memory.cluster.placements import Placement
from memory.cluster.store import ClusterStore, NodeRow
from memory.database import UnavailableError

REPLICAS = "replicas"
"""Their folder in the home, unless WORKTOP_REPLICA_URL names another place."""


class ReplicaLostError(UnavailableError):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"The replica store lacks what was last confirmed of {name}, so that waits. "
            "Check that WORKTOP_REPLICA_URL is the same on every node, or restore a backup."
        )


class Engines:
    def __init__(self, settings: CommonSettings, marker: Marker) -> None:
        self.settings, self.marker = settings, marker
        self.node = f"{socket.gethostname()}-{os.getpid()}"
        cipher = Cipher(marker.key + settings.secret_key, marker.key + settings.previous_secret_key)
        self.store = ClusterStore(settings.cluster, cipher)
        variables, url = given_variables(), settings.replica_url or str(settings.home / REPLICAS)
        self.replicas = Replicas(url, variables)
        self.litestream = Litestream(variables, plain_http="endpoint=http:" in url)

    def live_nodes(self) -> list[NodeRow]:
        return [n for n in self.store.nodes() if n.silent < self.settings.heartbeat_seconds]

    async def restore(self, row: Placement, to: Path) -> None:
        """Write a workspace's database, as confirmed or later. A new workspace has none."""
        to.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        if row.replica:
            if (
                await asyncio.to_thread(self.replicas.position, row.name, row.replica)
                < row.position
            ):
                raise ReplicaLostError(row.name)
            await self.litestream.restore(self.replicas.url(row.name, row.replica), to)


def join(settings: CommonSettings) -> Engines:
    """Connect to a cluster that has been set up. Raises SettingsError or UnavailableError."""
    if (marker := marker_of(settings.home)) and not marker.ready:
        raise SettingsError(
            f"`worktop cluster init` or `leave` has not finished with {settings.home}. "
            "Wait for it, or run the one that you want again."
        )
    if not marker:
        raise SettingsError(
            f"WORKTOP_CLUSTER is set, but {settings.home} is no cluster's home yet. Run "
            "`worktop cluster init` once, or set WORKTOP_HOME to the volume that the nodes share."
        )
    engines = Engines(settings, marker)
    if engines.store.cluster_id() != marker.id:
        raise SettingsError(
            f"The database that WORKTOP_CLUSTER names does not belong to {settings.home}. "
            "Give every node the same two settings."
        )
    engines.store.db.migrate()
    return engines
