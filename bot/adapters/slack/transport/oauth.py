"""Bolt's OAuth flow, with its stores in the installation's database."""

from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import web
from slack_bolt.oauth.async_oauth_flow import AsyncOAuthFlow
from slack_bolt.oauth.async_oauth_settings import AsyncOAuthSettings
from slack_sdk.oauth.installation_store import Installation
from slack_sdk.oauth.installation_store.async_installation_store import AsyncInstallationStore
from slack_sdk.oauth.state_store.async_state_store import AsyncOAuthStateStore

from bot.adapters import Intake, PlatformError
from bot.adapters.slack.api import Api, call, sdk_log
from bot.adapters.slack.payloads import PLATFORM
from bot.adapters.slack.setup import SCOPES
from memory.installation.teams import Install, Teams

STATE_SECONDS = 600


@dataclass(frozen=True)
class OAuth:
    teams: Teams
    client_id: str
    client_secret: str = field(repr=False)
    redirect_uri: str | None = None

    def flow(self, api: Api, intake: Intake) -> AsyncOAuthFlow:
        stores = _Stores(self.teams, api, intake)
        # Bolt would take what is left out here from the environment, user scopes included.
        settings = AsyncOAuthSettings(
            client_id=self.client_id,
            client_secret=self.client_secret,
            scopes=list(SCOPES),
            user_scopes=[],
            redirect_uri=self.redirect_uri,
            install_path="/slack/install",
            redirect_uri_path="/slack/oauth_redirect",
            authorization_url=str(api.url.with_path("/oauth/v2/authorize")),
            installation_store=stores,
            state_store=stores,
            state_expiration_seconds=STATE_SECONDS,
        )
        return AsyncOAuthFlow(client=api.client(), logger=sdk_log, settings=settings)


class _Stores(AsyncInstallationStore, AsyncOAuthStateStore):
    """Bolt only writes installs. `Api.team` reads them."""

    def __init__(self, teams: Teams, api: Api, intake: Intake) -> None:
        self._teams, self._api, self._intake = teams, api, intake

    async def async_issue(self, *args: object, **kwargs: object) -> str:
        return self._teams.issue_state(STATE_SECONDS)

    async def async_consume(self, state: str) -> bool:
        return self._teams.consume_state(state)

    async def async_save(self, installation: Installation) -> None:
        enterprise, token = installation.enterprise_id or "", installation.bot_token
        team = enterprise if installation.is_enterprise_install else installation.team_id
        if not (team and token and installation.bot_user_id and installation.user_id):
            raise web.HTTPBadGateway(text="Slack's answer was incomplete. Start the install again.")
        install = Install(team, enterprise, token, installation.bot_user_id)
        if self._teams.permits(install):
            self._teams.install(install, f"{PLATFORM}:{installation.user_id}")
            return
        if token != self._api.bot_token:
            with suppress(PlatformError):
                await call(self._api.client(token).auth_revoke())
        remedy = f"An owner can allow it with `!allow team {team}`, or in WORKTOP_TEAMS."
        self._intake.trouble(PLATFORM, f"The Slack team {team} was refused an install. {remedy}")
        raise web.HTTPForbidden(
            text=f"This Worktop is private, and your team is not allowed yet. {remedy} "
            "Then install it again."
        )
