"""Slack's description."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bot.adapters import Adapter
from bot.adapters.platform import Findings, Platform, TeamRules
from bot.adapters.slack.payloads import PLATFORM
from bot.adapters.slack.settings import SlackSettings, conflicts, team_id

EVERY_MEMBER = f"{PLATFORM}:*"
_VITAL_SCOPES = ("app_mentions:read", "chat:write", "im:history")
_INSTRUCTIONS = """Open this link, which fills in the manifest above, and create the app:

{}

Install it, and copy its bot token (xoxb-) from OAuth & Permissions. Then, under Basic
Information, make an app-level token (xapp-) with the scope connections:write."""


def _adapter(settings: SlackSettings, menu: Mapping[str, str]) -> Adapter[Any]:
    from bot.adapters.slack.adapter import SlackAdapter
    from bot.adapters.slack.transport.oauth import OAuth
    from bot.adapters.slack.transport.site import Site

    oauth, app_token = None, settings.slack_app_token
    if settings.takes_installs:
        teams = settings.installation().teams(settings.teams)
        oauth = OAuth(
            teams,
            settings.slack_client_id,
            settings.slack_client_secret,
            settings.slack_redirect_uri,
        )
    secret = "" if app_token else settings.slack_signing_secret
    site = Site(settings.slack_listen, secret, oauth) if secret or oauth else None
    return SlackAdapter(settings.slack_bot_token, app_token, settings.slack_api_url, menu, site)


def _locks(settings: SlackSettings) -> dict[str, str]:
    fields = ["slack_bot_token", "slack_app_token"]
    if settings.takes_installs:
        fields.append("slack_client_id")
    return dict.fromkeys(fields, settings.slack_api_url)


def _setup(settings: SlackSettings) -> tuple[str, list[str]]:
    over_http = settings.slack_signing_secret and not settings.slack_app_token
    fields = ["slack_bot_token"] if over_http else ["slack_bot_token", "slack_app_token"]
    if settings.serves_slack:
        return "", fields
    from bot.adapters.slack.setup import creation_link, manifest

    instructions = _INSTRUCTIONS.format(creation_link())
    return f"\n{json.dumps(manifest(), indent=2)}\n\n{instructions}", fields


async def slack(settings: SlackSettings) -> Findings:
    if not settings.slack_bot_token:
        untried = "Each team brings its own token, so none was tried. Install the app to try it."
        return [("warning", untried)] if settings.takes_installs else []
    from bot.adapters.slack.setup import check

    tokens = settings.slack_bot_token, settings.slack_app_token
    name, warnings = await check(*tokens, settings.slack_api_url)
    found: Findings = [("ok", f"The bot is {name}.")]
    for text in warnings:
        found.append(("failed" if any(s in text for s in _VITAL_SCOPES) else "warning", text))
    return found


SLACK = Platform(
    name=PLATFORM,
    title="Slack",
    user_id=r"[UW][A-Z0-9_]+|\*",
    example_user="U01AB",
    example_workspace="T01",
    prefix="!",  # Slack takes no slash command in a thread.
    help="Outside threads, `/sops` and `/worktop COMMAND` work too.",
    privately=lambda chat, person: replace(chat, via=f"{person.partition(':')[2]} "),
    teams=TeamRules(
        every_member=EVERY_MEMBER,
        parse_id=team_id,
        id_hint="Give a team's id such as `T01AB`, or an organisation's `E01AB`.",
        may_install=lambda settings: settings.teams,
        install_variable="SLACK_CLIENT_ID",
        serves_many=lambda settings: settings.takes_installs,
    ),
    settings=SlackSettings,
    configured=lambda settings: settings.serves_slack,
    conflicts=conflicts,
    adapter=_adapter,
    locks=_locks,
    setup=_setup,
    check=slack,
    pairing_hint="In Slack, send it as a direct message that reads: !pair {code}",
    no_code_hint=" In Slack, check that the app's Messages tab is on.",
    no_message_hint=" If Slack offers no box for one, turn on the Messages tab.",
    token_shape=r"xox[a-z][.-][\w.-]+",
    loggers=["slack_bolt", "slack_sdk"],
)
