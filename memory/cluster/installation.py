"""What spans workspaces, in Postgres."""

import asyncio
import logging
from collections import deque
from contextlib import suppress

from memory.cipher import Cipher
from memory.cluster.postgres import connection_to
from memory.database import UnavailableError
from memory.database.queries import Parameters
from memory.installation import Installation

log = logging.getLogger(__name__)

_PAUSE = 0.25


class ClusterInstallation(Installation):
    def __init__(self, url: str, cipher: Cipher) -> None:
        super().__init__(connection_to(url), cipher)
        self._unwritten = deque[tuple[str, Parameters]]()

    def pairing_code(self, new: str = "") -> str:
        if new:
            self.db.execute("UPDATE cluster SET pairing_code = ? WHERE pairing_code = ''", [new])
        return self.db.value("SELECT pairing_code FROM cluster") or ""

    def end_pairing(self) -> None:
        self.db.execute("UPDATE cluster SET pairing_code = ''")

    def check_writable(self) -> None:
        self._catch_up()
        self.db.execute("UPDATE cluster SET id = id WHERE false")

    async def wait_until_usable(self) -> None:
        while True:
            with suppress(UnavailableError):
                return self.check_writable()
            await asyncio.sleep(_PAUSE)

    def close(self) -> None:
        try:
            self._catch_up()
        except UnavailableError as error:
            log.warning("%d charges and audit entries are lost: %s", len(self._unwritten), error)
        super().close()

    def _append(self, sql: str, parameters: Parameters) -> None:
        """It waits out an outage here, since failing would lose a paid reply or break a script."""
        self._unwritten.append((sql, parameters))
        with suppress(UnavailableError):
            self._catch_up()

    def _catch_up(self) -> None:
        while self._unwritten:
            self.db.execute(*self._unwritten[0])
            self._unwritten.popleft()
