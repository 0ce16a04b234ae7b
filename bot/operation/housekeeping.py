"""Once a day: remove the working folders of long-idle sessions, and rows that are done with."""

import asyncio
import logging
import os
import subprocess
import time
import uuid
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import unquote

from bot.runtime import Runtime
from core import threads
from core.workspace import Workspace
from memory.database.batches import PAUSE

log = logging.getLogger(__name__)

DAY = 24 * 3600
LEAST_MAIL_DAYS = 7
"""A finished row of the inbox tells a redelivery from news, and those come for a day."""
_AFTER_START = 300


async def tidy_daily(service: Runtime) -> None:
    if days := service.settings.keep_days:
        await daily(service, lambda workspace, now: tidy(workspace, days, now))


async def daily(runtime: Runtime, chore: Callable[[Workspace, float], Awaitable[None]]) -> None:
    await asyncio.sleep(_AFTER_START)
    while True:
        for name in filter(runtime.ownership.owns, await threads.run(runtime.workspaces.names)):
            try:
                await chore(runtime.workspaces.named(name), time.time())
            except Exception as error:
                log.warning("%s was not tidied, and is tried again tomorrow: %s", name, error)
        await asyncio.sleep(DAY)


async def expire(workspace: Workspace, now: float) -> None:
    """What goes however long the rest is kept: overheard messages, events, deleted SOPs' uses."""
    workspace.store.overheard.trim(now)
    while workspace.store.job_events.trim(now) or workspace.store.sops.trim_deleted():
        await asyncio.sleep(PAUSE)


async def tidy(workspace: Workspace, days: int, now: float) -> None:
    sessions, since = workspace.store.sessions, now - days * DAY
    old_mail = min(since, now - LEAST_MAIL_DAYS * DAY)
    while sessions.trim_mail(old_mail):
        await asyncio.sleep(PAUSE)
    for scope in await threads.run(list, workspace.folder.glob("scopes/*")):
        trash = scope / "trash"
        # A script may have put a link, or anything else, in the place of work/.
        with suppress(OSError), ExitStack() as opened:
            work = os.open(scope / "home/work", os.O_DIRECTORY | os.O_NOFOLLOW)
            opened.callback(os.close, work)
            for name in await threads.run(_numbered, work):
                with suppress(OSError):
                    untouched = os.lstat(name, dir_fd=work).st_mtime < since
                    if untouched and sessions.idle(unquote(scope.name), name, since):
                        # With no await since the check, no task can have begun in it.
                        trash.mkdir(exist_ok=True)
                        os.rename(name, trash / uuid.uuid4().hex, src_dir_fd=work)
                await asyncio.sleep(0)
        if trash.exists():
            await threads.run(_remove, trash)


def _numbered(folder: int) -> list[str]:
    return [name for name in os.listdir(folder) if name.removeprefix("job-").isdigit()]


def _remove(trash: Path) -> None:
    """Neither program follows a link. Unlike shutil, they manage any depth and any permissions."""
    subprocess.run(["chmod", "-R", "u+rwX", "--", trash], capture_output=True, check=False)
    subprocess.run(["rm", "-rf", "--", trash], capture_output=True, check=True)
