"""Slack behind the adapter interface."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import IO

from bot.adapters import Adapter, Intake, Received, TryLaterError
from bot.adapters.peers import Peer, Tell
from bot.adapters.private_input import Dialog
from bot.adapters.slack.api import Api, call
from bot.adapters.slack.chats.channels import SlackChats
from bot.adapters.slack.inbound import files
from bot.adapters.slack.inbound.directory import Directory
from bot.adapters.slack.inbound.watching import SlackWatching
from bot.adapters.slack.modals import modal
from bot.adapters.slack.outbound import markup, posting
from bot.adapters.slack.outbound.markup import Part
from bot.adapters.slack.outbound.statuses import Statuses
from bot.adapters.slack.payloads import PLATFORM
from bot.adapters.slack.peers import Peers
from bot.adapters.slack.transport.connection import stay_connected, stay_open
from bot.adapters.slack.transport.receiver import Receiver
from bot.adapters.slack.transport.site import Site
from bot.messages import Activity, Address, Attachment, Button, File, Person
from memory.database import UnavailableError

log = logging.getLogger(__name__)


class SlackAdapter(Adapter[Part], Peer):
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
        self._statuses = Statuses(self._api)
        self.watching = SlackWatching(self._api, self._directory)
        self.chats = SlackChats(self._api, self._directory)
        self._peers: Peers | None = None

    def join(self, intake: Intake, tell: Tell) -> None:
        self._peers = Peers(self._directory, self._statuses, tell)

    def hear(self, news: str) -> None:
        if self._peers:
            self._peers.hear(news)

    def missed_news(self) -> None:
        if self._peers:
            self._peers.missed_news()

    def take_over(self, workspace: str) -> None:
        self._statuses.forget(workspace)

    async def listen(self, intake: Intake) -> None:
        receiver = Receiver(
            self._api, self._directory, self._statuses, self._commands, intake, self._peers
        )
        if not self._app_token:
            receiver.gaps.note()
        async with AsyncExitStack() as stack:
            stack.push_async_callback(receiver.home.close)
            stack.callback(asyncio.create_task(receiver.gaps.fill_after_outages()).cancel)
            if self._site:
                await stack.enter_async_context(self._site.serving(self._api, receiver, intake))
            if self._app_token:
                await stay_connected(self._api, self._app_token, receiver, intake)
            else:
                await stay_open(self._api, receiver, intake)

    async def describe(self, incoming: Received, *, context: bool = False) -> Received:
        try:
            return await self._directory.describe(incoming, context)
        except UnavailableError:  # Without its team's token, a member would pass for a stranger.
            raise
        except Exception:
            log.exception("Slack's answer about %s made no sense", incoming.key)
            return incoming

    async def save(self, source: Address, attachment: Attachment, into: IO[bytes]) -> None:
        await files.save(self._api, await self._api.team(source.workspace), attachment, into)

    def render(self, markdown: str) -> Sequence[Part]:
        return markup.render(markdown)

    def render_mentioning(self, markdown: str, person: Person) -> Sequence[Part]:
        *parts, last = markup.render(markdown)
        return [*parts, replace(last, mention=person.id.partition(":")[2])]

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
        try:
            async with api.acting_in(to.workspace) as team:
                if isinstance(content, File):
                    return await posting.upload(api, team, to, content)
                if to.via:
                    return await posting.answer_privately(api, team, to, content, buttons, replaces)
                forms = posting.forms(content, buttons, to.thread)
                return await posting.post(team, to, forms, replaces)
        except TryLaterError as error:
            # Slack counts each method for the whole workspace, and only posting for its channel.
            posted = not isinstance(content, File) and (to.via or not replaces)
            error.limit = "method in chat" if posted else "method in workspace"
            raise

    async def open_dialog(self, at: Address, trigger: str, dialog: Dialog) -> None:
        async with self._api.acting_in(at.workspace) as team:
            await call(team.client.views_open(trigger_id=trigger, view=modal(at, dialog)))

    async def signal(self, to: Address, activity: Activity) -> bool:
        return await self._statuses.show(to, activity)

    async def close(self) -> None:
        await self._api.close()
