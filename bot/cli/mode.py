"""How a command reaches the workspaces: on one machine directly, and in a cluster as a guest.

The cluster's libraries are imported only where there is one.
"""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path

import click

from bot.adapters.platform import Findings
from bot.cluster.marker import marker_of
from bot.config import Settings, load_settings
from bot.runtime import Hosting
from bot.runtime.workspaces import Workspaces
from bot.settings import CommonSettings
from core.workspace import Workspace
from memory.installation import Installation

Databases = Mapping[str, Callable[[Path], None]]
"""A cluster's databases: for the path that each would have in the home, a function to copy it."""

_tell = partial(click.echo, err=True)


def workspace_names(settings: CommonSettings) -> list[str]:
    if not settings.cluster:
        return Workspaces(settings.home, {}).names()
    from bot.cluster.operate.reading import joined

    with joined(settings) as engines:
        return engines.store.placements.workspaces()


def installation(settings: CommonSettings) -> Installation:
    """A database that is not this home's is refused, or it would pass for an empty record."""
    if settings.cluster:
        from bot.cluster.engines import join

        join(settings)
    return settings.installation()


def open_workspace(settings: CommonSettings, name: str, *, writes: bool) -> Workspace:
    """It stays open until the command ends. `writes` is whether that may change the database."""
    if not settings.cluster:
        return Workspaces(settings.home, settings.tokens(), settings.cipher).named(name)
    from bot.cluster.operate.borrowing import borrowed_in_thread
    from bot.cluster.operate.reading import snapshot

    opened = borrowed_in_thread(settings, name, _tell) if writes else snapshot(settings, name)
    return click.get_current_context().with_resource(opened)


def hosting(
    settings: CommonSettings, name: str
) -> AbstractAsyncContextManager[tuple[CommonSettings, Hosting | None]]:
    """The settings and the hosting for a service that runs tasks in this workspace."""
    if not settings.cluster:
        return nullcontext((settings, None))
    from bot.cluster.operate.borrowing import hosted

    return hosted(settings, name, _tell)


@contextmanager
def backup_sources(home: Path) -> Iterator[tuple[Databases, list[str]]]:
    """The databases outside the home, and what a backup will lack. One machine reads no setting."""
    if not marker_of(home):
        yield {}, []
        return
    from bot.cluster.operate import backup
    from bot.cluster.operate.reading import joined

    with joined(load_settings()) as engines:
        lacking = backup.untaken_mail(engines)
        yield backup.databases(engines), lacking


def engine_checks(settings: Settings) -> Sequence[Callable[[Settings], Awaitable[Findings]]]:
    if not settings.cluster:
        return ()
    from bot.cluster.operate.checks import CHECKS

    return CHECKS
