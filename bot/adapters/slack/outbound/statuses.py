"""The status that Slack shows in a thread, with its own stop button while the agent works."""

import time

from cachetools import TTLCache

from bot.adapters import PlatformError, TryLaterError
from bot.adapters.slack.api import Api, call
from bot.adapters.slack.failures import NotInstalledError, RefusedError
from bot.messages import Activity, Address

STATUSES = {"working": "processing", "waiting": "suspended", "idle": "active"}
STATUS_SECONDS = 2.0


class Statuses:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._statuses: TTLCache[Address, Activity] = TTLCache(10_000, ttl=1800)
        self._no_status_until: TTLCache[str, float] = TTLCache(10_000, ttl=3600)

    async def show(self, to: Address, activity: Activity) -> bool:
        await self._set_status(to, activity)
        return self._statuses.get(to) == activity

    async def _set_status(self, to: Address, activity: Activity) -> None:
        paused = time.monotonic() < self._no_status_until.get(to.workspace, 0)
        # A status that is showing must be taken down, even during a pause.
        must_end = self._statuses.get(to) == "working"
        if not to.thread or self._statuses.get(to) == activity or (paused and not must_end):
            return
        try:
            client = (await self._api.team(to.workspace)).client
            setting = client.agents_sessions_setStatus(
                channel_id=to.chat, thread_ts=to.thread, status=STATUSES[activity]
            )
            await call(setting, STATUS_SECONDS)
        except TryLaterError as error:
            self._no_status_until[to.workspace] = time.monotonic() + (error.after or 0)
            return
        except NotInstalledError:
            return
        except PlatformError as error:
            # Unless it is about this one thread, the app is no agent, or its plan has none.
            code = error.code if isinstance(error, RefusedError) else ""
            if not any(word in code for word in ("channel", "thread", "archived", "session_")):
                self._no_status_until[to.workspace] = float("inf")
                return
        self._statuses[to] = activity
