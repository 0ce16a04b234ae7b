"""A workspace's files of credentials. Every one is named `*secrets.json`, so that all are found."""

import json
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from core.storage import locked, save_privately
from memory.cipher import Cipher

PATTERN = "*secrets.json"

Row = dict[str, Any]


class SecretsFile:
    """A JSON list of rows, each with a text called `value`, which is encrypted on the disk."""

    def __init__(self, path: Path, cipher: Cipher) -> None:
        self.path, self._cipher = path, cipher

    def locked(self) -> AbstractContextManager[None]:
        """Read and then write within this, since the command line or another node may write too."""
        return locked(self.path.with_name("secrets.lock"))

    def read(self) -> list[Row]:
        """Raises SecretKeyError."""
        return [row | {"value": self._cipher.decrypt(row["value"])} for row in self.stored()]

    def write(self, rows: Iterable[Row]) -> None:
        self._store([row | {"value": self._cipher.encrypt(row["value"])} for row in rows])

    def rewrite(self, change: Callable[[str], str | None]) -> None:
        """Replace each value as it is stored. None drops its row."""
        with self.locked():
            old = self.stored()
            new = [row | {"value": value} for row in old if (value := change(row["value"]))]
            if new != old:
                self._store(new)

    def stored(self) -> list[Row]:
        try:
            rows: list[Row] = json.loads(self.path.read_bytes())
        except FileNotFoundError:
            return []
        return rows

    def _store(self, rows: list[Row]) -> None:
        save_privately(self.path, json.dumps(rows, indent=2).encode())
