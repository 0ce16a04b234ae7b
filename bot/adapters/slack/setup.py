"""The app's manifest, and a live check of its tokens."""

import json
from typing import Any
from urllib.parse import quote

from bot.adapters import PlatformError
from bot.adapters.slack.api import Api, lacking

SCOPES = {
    "app_mentions:read": "hear mentions",
    "assistant:write": "show its status and Slack's stop button",
    "channels:history": "follow threads in public channels",
    "channels:read": "tell public channels from private ones",
    "chat:write": "answer",
    "commands": "take slash commands",
    "files:read": "read attached files",
    "files:write": "send files",
    "groups:history": "follow threads in private channels",
    "groups:read": "look up private channels",
    "im:history": "hear direct messages",
    "im:read": "look up direct messages",
    "im:write": "send a slash command's files privately",
    "mpim:history": "follow group messages",
    "mpim:read": "look up group messages",
    "users:read": "learn names, time zones and who is a full member",
}
EVENTS = ["agent_session_stopped", "app_mention", "app_uninstalled", "channel_id_changed"]
EVENTS += ["message.channels", "message.groups", "message.im", "message.mpim", "tokens_revoked"]
ABOUT = "Does tasks for you, and keeps what worked."


def manifest(*, events_at: str = "", installs_at: str = "") -> dict[str, Any]:
    """Each is Worktop's public https:// address: for events over HTTP, and for OAuth installs."""
    events = f"{events_at.rstrip('/')}/slack/events"
    command_url, request_url = ({"url": events}, {"request_url": events}) if events_at else ({}, {})
    redirect = {"redirect_urls": [f"{installs_at.rstrip('/')}/slack/oauth_redirect"]}
    commands = [
        ("/sops", "List or show the procedures that Worktop has learned", "[name]"),
        ("/worktop", "Run a Worktop command", "help"),
    ]
    return {
        "display_information": {"name": "Worktop", "description": ABOUT},
        "features": {
            "agent_view": {"agent_description": ABOUT},
            "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
            "bot_user": {"display_name": "Worktop", "always_online": True},
            "slash_commands": [
                {"command": name, "description": does, "usage_hint": hint, "should_escape": True}
                | command_url
                for name, does, hint in commands
            ],
        },
        "oauth_config": {"scopes": {"bot": list(SCOPES)}} | (redirect if installs_at else {}),
        "settings": {
            "event_subscriptions": {"bot_events": list(EVENTS)} | request_url,
            "interactivity": {"is_enabled": True} | request_url,
            "socket_mode_enabled": not events_at,
            "token_rotation_enabled": False,
        }
        | ({"org_deploy_enabled": True} if installs_at else {}),
    }


def creation_link(*, events_at: str = "", installs_at: str = "") -> str:
    """Opens Slack's form for a new app, with the manifest filled in."""
    app = manifest(events_at=events_at, installs_at=installs_at)
    encoded = quote(json.dumps(app, separators=(",", ":")), safe="")
    return f"https://api.slack.com/apps?new_app=1&manifest_json={encoded}"


async def check(bot_token: str, app_token: str, api_url: str) -> tuple[str, list[str]]:
    """Who the bot is, and what will not work. Raises PlatformError if nothing will."""
    if bot_token.startswith("xapp-") or app_token.startswith("xoxb-"):
        raise PlatformError(
            "A Slack token is in the wrong place. SLACK_BOT_TOKEN starts with xoxb-, "
            "and SLACK_APP_TOKEN with xapp-."
        )
    api = Api(bot_token, api_url)
    try:
        team = await api.team()
        # Asking for a URL opens no socket, so a running bot loses no events to this check.
        if app_token:
            await api.socket_url(app_token)
    finally:
        await api.close()
    missing = [scope for scope in SCOPES if team.scopes is not None and scope not in team.scopes]
    warnings = [f"Worktop cannot {SCOPES[scope]}. {lacking(scope)}" for scope in missing]
    if bot_token.startswith("xoxp-"):
        warnings.append("SLACK_BOT_TOKEN is a person's token. Use the one that starts with xoxb-.")
    return f"@{team.bot_name} in {team.name}", warnings
