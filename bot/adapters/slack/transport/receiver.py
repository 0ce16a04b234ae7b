"""The Bolt app, which stores what Slack delivers and only then acknowledges it."""

import logging
import re
import time
from collections.abc import Collection

from slack_bolt import BoltResponse
from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_bolt.error import BoltUnhandledRequestError

from bot.adapters import Intake
from bot.adapters.slack.api import Api, Team, sdk_log
from bot.adapters.slack.failures import NotInstalledError
from bot.adapters.slack.home import HomeTab
from bot.adapters.slack.inbound.app_posts import AppPosts
from bot.adapters.slack.inbound.directory import Directory
from bot.adapters.slack.inbound.gaps import Gaps
from bot.adapters.slack.inbound.reader import Reader, organisation_of, workspace_of
from bot.adapters.slack.inbound.watching import offer_post, offer_reaction
from bot.adapters.slack.modals import submitted
from bot.adapters.slack.outbound.statuses import Statuses
from bot.adapters.slack.payloads import PLATFORM, Json, record, string
from bot.adapters.slack.peers import Peers
from bot.adapters.watching import Observer
from bot.messages import Address, Incoming, Message
from memory.database import UnavailableError

log = logging.getLogger(__name__)

REVOKED = "The Slack app was uninstalled or its token revoked. Reinstall it, and set the new token."


class Receiver:
    def __init__(
        self,
        api: Api,
        directory: Directory,
        statuses: Statuses,
        commands: Collection[str],
        intake: Intake,
        peers: Peers | None = None,
    ) -> None:
        self._peers = peers
        self._api, self._directory, self._commands, self._intake = api, directory, commands, intake
        self._statuses, self.gaps = statuses, Gaps(api, intake, self._take_missed)
        self._last_event, self._app_posts = time.monotonic(), AppPosts(directory)
        self.home = HomeTab(api, directory, intake)
        self._observer = intake if isinstance(intake, Observer) else None

        async def authorize(enterprise_id: str | None, team_id: str | None) -> AuthorizeResult:
            # Bolt makes no call of its own, so it needs no token.
            return AuthorizeResult(enterprise_id=enterprise_id, team_id=team_id)

        self.app = AsyncApp(
            name="worktop",
            logger=sdk_log,
            client=api.client(),
            authorize=authorize,
            process_before_response=True,
            raise_error_for_unhandled_request=True,
            request_verification_enabled=False,  # `Site` does it, before the body is parsed.
            ignoring_self_events_enabled=False,
            attaching_conversation_kwargs_enabled=False,
        )
        for register in (self.app.event, self.app.command, self.app.action, self.app.view):
            register(re.compile(".*"))(self._receive)
        self.app.error(self._failed)

    async def _failed(self, error: Exception, body: Json) -> BoltResponse:
        if isinstance(error, BoltUnhandledRequestError | NotInstalledError):
            return BoltResponse(status=200)
        log.error("A Slack event was not stored, so Slack will send it again", exc_info=error)
        # Slack's retries may end before the fault does.
        if isinstance(error, UnavailableError):
            self.gaps.note_unstored(workspace_of(body), record(body.get("event")))
        elif not self.gaps:
            self.gaps.note()
        return BoltResponse(status=500)

    async def _receive(self, body: Json, ack: AsyncAck) -> None:
        self._last_event, workspace = time.monotonic(), self._workspace(body)
        reader = self._reader(workspace, team := await self._api.team(workspace))
        event = record(body.get("event"))
        self._directory.channels.note_event(body)
        if self._peers:
            self._peers.share_channel(body)
        match event.get("type") or body.get("type"):
            case "message" | "app_mention" as kind:
                message = await self._app_posts.read(team, reader, event)
                if message and self._peers:  # First, since its owner may take it at once.
                    self._peers.share_twin(message, whole=kind == "message")
                if message and self._offer(message):
                    self._directory.note_twin(message, whole=kind == "message")
                if kind == "message" and self._observer and not (message and message.addressed):
                    offer_post(self._observer, reader.workspace, reader.bot_user, body)
            case "reaction_added" if self._observer:
                offer_reaction(self._observer, reader.workspace, reader.bot_user, event)
            case "app_home_opened":
                self.home.opened(reader.workspace, event)
            case "block_actions" if string(body.get("view"), "type") == "home":
                self.home.pressed(reader.workspace, body)
            case "block_actions":
                self._offer(reader.press(body))
            case "view_submission":
                self._offer(submitted(reader.workspace, body))
            case "agent_session_stopped":
                self._offer(stop := reader.stop(body))
                # Slack leaves this to the app, even with no task. One that goes on signals again.
                await self._statuses.show(stop.address, "idle")
                if self._peers:
                    self._peers.share_status(stop.address.workspace)
            case "tokens_revoked" if not record(event.get("tokens")).get("bot"):
                pass
            case "tokens_revoked" | "app_uninstalled":
                self._uninstalled(organisation_of(body) or workspace, body.get("event_time"))
            case _ if "command" in body:
                self._offer(reader.command(body))
        await ack()

    def _workspace(self, body: Json) -> str:
        workspace, organisation = workspace_of(body), organisation_of(body)
        if not (teams := self._api.teams) or not organisation:
            return workspace or (string(body, "enterprise_id") if teams else "")
        # In a channel shared with outsiders, an event or a press may name one of their teams.
        foreign = body.get("is_ext_shared_channel") and body.get("enterprise_id") != organisation
        if workspace and not foreign and "actions" not in body and "view" not in body:
            teams.note_organisation(workspace, organisation)
        return workspace if teams.organisation(workspace) == organisation else organisation

    def _uninstalled(self, team: str, moment: object) -> None:
        if not (teams := self._api.teams) or not (found := teams.serving(team)):
            self._intake.trouble(PLATFORM, REVOKED)
            return
        # Slack retries for up to a day, and the team may have installed again since.
        stale = isinstance(moment, int) and 1 < found.time - moment < 24 * 3600
        if found.team == team and not stale:
            teams.uninstall(team)
            log.info("The Slack team %s uninstalled Worktop, and its token is erased", team)

    def quiet_for(self) -> float:
        return time.monotonic() - self._last_event

    def _reader(self, workspace: str, team: Team) -> Reader:
        channels, follows = self._directory.channels, self._intake.follows
        return Reader(workspace or team.id, team.bot_user, self._commands, channels, follows)

    def _take_missed(self, team: Team, address: Address, raw: Json) -> None:
        self._offer(self._reader(address.workspace, team).message(address.chat, raw))

    def _offer(self, incoming: Incoming | None) -> bool:
        if incoming is None:
            return False
        overheard = isinstance(incoming, Message) and not incoming.addressed
        if overheard and not self._intake.follows(incoming.address):
            return False
        self._intake.accept(incoming)
        return True
