"""The Bolt app, which stores what Slack delivers and only then acknowledges it."""

import asyncio
import logging
import re
from collections.abc import Collection
from dataclasses import replace

from slack_bolt import BoltResponse
from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_bolt.error import BoltUnhandledRequestError

from bot.adapters import Intake, PlatformError, TryLaterError
from bot.adapters.slack.api import Api, ShutOutError, Team, sdk_log
from bot.adapters.slack.content import Json, record, string
from bot.adapters.slack.directory import Directory
from bot.adapters.slack.incoming import PLATFORM, Reader, seconds, workspace_of
from bot.messages import Address, Incoming, Message

log = logging.getLogger(__name__)

REVOKED = "The Slack app was uninstalled or its token revoked. Reinstall it, and set the new token."


class Receiver:
    def __init__(
        self, api: Api, directory: Directory, commands: Collection[str], intake: Intake
    ) -> None:
        self._api, self._directory, self._commands, self._intake = api, directory, commands, intake
        self._gaps: dict[Address, float] = {}

        async def authorize(enterprise_id: str | None, team_id: str | None) -> AuthorizeResult:
            token = (await api.team(team_id or "")).client.token
            return AuthorizeResult(enterprise_id=enterprise_id, team_id=team_id, bot_token=token)

        self.app = AsyncApp(
            name="worktop",
            logger=sdk_log,
            client=api.client(),
            authorize=authorize,
            process_before_response=True,
            raise_error_for_unhandled_request=True,
            ignoring_self_events_enabled=False,
            attaching_conversation_kwargs_enabled=False,
        )
        for register in (self.app.event, self.app.command, self.app.action):
            register(re.compile(".*"))(self._receive)
        self.app.error(self._failed)

    async def _failed(self, error: Exception) -> BoltResponse:
        if isinstance(error, BoltUnhandledRequestError):
            return BoltResponse(status=200)
        log.error("A Slack event was not stored, so Slack will send it again", exc_info=error)
        return BoltResponse(status=500)

    async def _receive(self, body: Json, ack: AsyncAck) -> None:
        workspace = workspace_of(body)
        reader = self._reader(workspace, await self._api.team(workspace))
        event = record(body.get("event"))
        self._directory.channels.note_event(body)
        match event.get("type") or body.get("type"):
            case "message" | "app_mention" as kind:
                if (message := reader.event(event)) and self._offer(message):
                    self._directory.note_twin(message, whole=kind == "message")
            case "block_actions":
                self._offer(reader.press(body))
            case "agent_session_stopped":
                self._offer(reader.stop(body))
            case "channel_id_changed":
                old, new = string(event, "old_channel_id"), string(event, "new_channel_id")
                self._intake.moved(PLATFORM, old, new)
            case "tokens_revoked" if not record(event.get("tokens")).get("bot"):
                pass
            case "tokens_revoked" | "app_uninstalled":
                self._intake.trouble(PLATFORM, REVOKED)
            case _ if "command" in body:
                self._offer(reader.command(body))
        await ack()

    def _reader(self, workspace: str, team: Team) -> Reader:
        return Reader(workspace or team.id, team.bot_user, self._commands, self._directory.channels)

    def _offer(self, incoming: Incoming | None) -> bool:
        if incoming is None:
            return False
        overheard = isinstance(incoming, Message) and not incoming.addressed
        if overheard and not self._intake.follows(incoming.address):
            return False
        self._intake.accept(incoming)
        return True

    def note_gaps(self) -> None:
        """Call before connecting: once a new message is stored, it hides the gap before it."""
        ends: dict[Address, float] = {}
        try:
            active = self._intake.active(PLATFORM)
        except Exception:
            log.exception("Connecting to Slack without catching up")
            return
        for address, last in active:
            if address.thread:
                ends[replace(address, via="")] = last
            chat = replace(address, thread="", via="")
            ends[chat] = max(last, ends.get(chat, 0))
        self._gaps = dict(sorted((ends | self._gaps).items(), key=lambda gap: -gap[1]))

    async def catch_up(self) -> None:
        """Fetch what was said in the gaps, latest first. What fails is left for the next time."""
        for number, (address, since) in enumerate(list(self._gaps.items())):
            # Slack allows about 50 such calls a minute, and new tasks need some for their context.
            await asyncio.sleep(2 if number >= 20 else 0)
            try:
                await self._fill(address, since)
            except TryLaterError:
                continue
            except PlatformError as error:
                log.warning("Could not catch up on Slack's %s: %s", address.conversation, error)
                if isinstance(error, ShutOutError) and error.bad_token:
                    self._intake.trouble(PLATFORM, str(error))
                    return
            except Exception:
                log.exception("Could not store what was missed in %s", address.conversation)
                continue
            del self._gaps[address]

    async def _fill(self, address: Address, since: float) -> None:
        team = await self._api.team(address.workspace)
        missed: list[Json] = []
        cursor, pause = None, 1.0
        while cursor != "":
            try:
                page, cursor = await self._api.history(address, cursor, oldest=f"{since:.6f}")
                missed += page
            except TryLaterError as error:
                if pause > 8 and error.after is None:
                    raise
                await asyncio.sleep(pause if error.after is None else error.after)
                pause *= 2
        reader = self._reader(address.workspace, team)
        for raw in sorted(missed, key=lambda raw: seconds(string(raw, "ts"))):
            if seconds(string(raw, "ts")) > since:
                self._offer(reader.message(address.chat, raw))
