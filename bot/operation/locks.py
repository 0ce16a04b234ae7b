"""Locks, so that only one process uses a home, a session or a token."""

import errno
import fcntl
import hashlib
import socket
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from bot.settings import CommonSettings, SettingsError


@contextmanager
def sole_user_of_tokens(settings: CommonSettings) -> Iterator[None]:
    """Two bots on one token would each get half of the messages, whatever their homes."""
    servers = {f: url for each in settings.platforms for f, url in each.locks(settings).items()}
    with ExitStack() as held:
        for field, url in servers.items():
            if not getattr(settings, field):
                continue
            name = hashlib.sha256(f"{field} {url} {getattr(settings, field)}".encode()).hexdigest()
            try:
                # An abstract socket has no file, and goes with its process. Only Linux has them.
                held.enter_context(socket.socket(socket.AF_UNIX)).bind(f"\0worktop-{name}")
            except OSError as error:
                if error.errno == errno.EADDRINUSE:
                    raise SettingsError(
                        "Another Worktop on this machine is running with this "
                        f"{settings.variable(field)}. Stop it, or give this one a bot of its own."
                    ) from None
        yield


@contextmanager
def alone_in(home: Path, refusal: str) -> Iterator[None]:
    """Hold all of the home's locks, so that no bot, node or command runs meanwhile."""
    with ExitStack() as stack:
        for lock in {home / "locks" / "run", *home.glob("locks/*")}:
            stack.enter_context(exclusively(lock, refusal))
        yield


def exclusively(lock: Path, refusal: str) -> AbstractContextManager[None]:
    return _held(lock, fcntl.LOCK_EX, refusal)


def shared(lock: Path, refusal: str) -> AbstractContextManager[None]:
    return _held(lock, fcntl.LOCK_SH, refusal)


@contextmanager
def _held(lock: Path, how: int, refusal: str) -> Iterator[None]:
    for folder in (lock.parent.parent, lock.parent):  # The first is Worktop's home.
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    with lock.open("a+") as file:
        try:
            fcntl.flock(file, how | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SettingsError(refusal) from None
        yield
