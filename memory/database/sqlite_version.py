"""What the version of the host's SQLite means for Worktop."""

import sqlite3

LEAST = (3, 36)
"""3.35 brought RETURNING and upserts without a target, and 3.36 `serialize` in every build."""

REMEDY = (
    "Install Worktop on a Python that brings its own SQLite, with "
    "`uv tool install --managed-python .` in its folder, or use the Docker image."
)


class OldSQLiteError(Exception):
    def __init__(self) -> None:
        super().__init__(
            f"Worktop needs SQLite {LEAST[0]}.{LEAST[1]} or later, and this Python has "
            f"{sqlite3.sqlite_version}. {REMEDY}"
        )


def require() -> None:
    if sqlite3.sqlite_version_info < LEAST:
        raise OldSQLiteError


def has_wal_reset_bug() -> bool:
    """See sqlite.org/wal.html#walresetbug. The fix was also added to two older series."""
    version = sqlite3.sqlite_version_info
    return version < {(3, 44): (3, 44, 6), (3, 50): (3, 50, 7)}.get(version[:2], (3, 51, 3))
