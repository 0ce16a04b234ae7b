"""What `init` and `leave` share.

While the marker is not ready, nothing else uses the home, and one rule holds: a database that lies
in the home is the true one. So either command can go on from wherever either was interrupted.
"""

from pathlib import Path

from bot.cluster.engines import Engines
from bot.settings import SettingsError
from core.workspace import DATABASE


def require_own_database(engines: Engines) -> None:
    marker, found, home = engines.marker, engines.store.cluster_id(), engines.settings.home
    if found == marker.id:
        return
    if marker.ready or marker.holds_data:
        raise SettingsError(
            f"The database that WORKTOP_CLUSTER names does not belong to {home}, so nothing was "
            "changed. Name the one that `worktop cluster init` was first run with."
        )
    if found:
        raise SettingsError(
            "The database that WORKTOP_CLUSTER names belongs to another home, so nothing was "
            "changed. Set WORKTOP_HOME to that one, or name a new, empty database."
        )


def workspace_databases(home: Path) -> list[Path]:
    return sorted(home.glob(f"workspaces/*/{DATABASE}"))


def remove_logs(database: Path) -> None:
    """SQLite would apply one that was left behind to the next file of that name."""
    for log in database.parent.glob(f"{database.name}-*"):
        log.unlink()
