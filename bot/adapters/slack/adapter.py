"""Slack behind the adapter interface."""

import logging
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext

from cachetools import TTLCache

from bot.adapters import Intake, PlatformError, Received, TryLaterError
from bot.adapters.slack import files, markup, outgoing
from bot.adapters.slack.api import Api, NotInstalledError, RefusedError, call
from bot.adapters.slack.connection import stay_connected, stay_open
from bot.adapters.slack.directory import LOOKUP_SECONDS, Directory
from bot.adapters.slack.incoming import PLATFORM
from bot.adapters.slack.markup import Part
from bot.adapters.slack.receiver import Receiver
from bot.adapters.slack.site import Site
from bot.messages import Activity, Address, Attachment, Button, File

log = logging.getLogger(__name__)

STATUSES = {"working": "processing", "waiting": "suspended", "idle": "active"}


class SlackAdapter:
    platform = PLATFORM
    threads = True

    def __init__(
        self,
        bot_token: str,
        app_token: str,
        api_url: str,
        commands: Mapping[str, str],
        site: Site | None = None,
    ) -> None:
        self._api = Api(bot_token, api_url, site.oauth.teams if site and site.oauth else None)
        self._app_token, self._site = app_token, site
        self._commands = {name.lstrip("/") for name in commands}
        self._directory = Directory(self._api)
        self._statuses: TTLCache[Address, Activity] = TTLCache(10_000, ttl=1800)
        self._no_status_until: TTLCache[str, float] = TTLCache(10_000, ttl=3600)

    async def listen(self, intake: Intake) -> None:
        receiver = Receiver(self._api, self._directory, self._commands, intake)
        if not self._app_token:
            receiver.note_gaps()
        async with self._site.serving(self._api, receiver, intake) if self._site else nullcontext():
            if self._app_token:
                await stay_connected(self._api, self._app_token, receiver, intake)
            else:
                await stay_open(self._api, receiver, intake)

    async def describe(self, incoming: Received, *, context: bool = False) -> Received:
        try:
            return await self._directory.describe(incoming, context)
        except Exception:
            log.exception("Slack's answer about %s made no sense", incoming.key)
            return incoming

    async def download(self, source: Address, attachment: Attachment) -> bytes:
        return await files.download(self._api, await self._api.team(source.workspace), attachment)

    def render(self, markdown: str) -> Sequence[Part]:
        return markup.render(markdown)

    async def send(
        self,
        to: Address,
        content: Part | File,
        *,
        buttons: Sequence[Button] = (),
        reply_to: str = "",
        replaces: str = "",
    ) -> str:
        api = self._api
        async with api.acting_in(to.workspace) as team:
            if isinstance(content, File):
                return await outgoing.upload(api, team, to, content)
            if to.via:
                return await outgoing.answer_privately(api, team, to, content, buttons, replaces)
            return await outgoing.post(team, to, outgoing.forms(content, buttons), replaces)

    async def signal(self, to: Address, activity: Activity) -> bool:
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
            await call(setting, LOOKUP_SECONDS)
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

    async def close(self) -> None:
        await self._api.close()
