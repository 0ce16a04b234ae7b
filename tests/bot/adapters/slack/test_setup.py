import json
import re
from pathlib import Path

import pytest
from yarl import URL

from bot.adapters import PlatformError
from bot.adapters.slack import check, creation_link, manifest

MANUAL = Path(__file__).parents[4] / "docs" / "slack.md"


def test_the_manual_and_the_link_hold_the_manifest():
    printed = re.search(r"(?s)```json\n(.*?)```", MANUAL.read_text())[1]
    linked = URL(creation_link()).query["manifest_json"]
    assert json.loads(printed) == json.loads(linked) == manifest()


def test_the_manifest_has_a_form_for_http_and_for_many_teams():
    site = "https://worktop.example.com"
    app = manifest(events_at=f"{site}/", installs_at=site)
    settings, commands = app["settings"], app["features"]["slash_commands"]
    urls = {settings[part]["request_url"] for part in ("event_subscriptions", "interactivity")}
    assert urls | {command["url"] for command in commands} == {f"{site}/slack/events"}
    assert app["oauth_config"]["redirect_urls"] == [f"{site}/slack/oauth_redirect"]
    assert settings["org_deploy_enabled"] and not settings["socket_mode_enabled"]
    assert manifest(installs_at=site)["settings"]["socket_mode_enabled"]
    assert (
        json.loads(URL(creation_link(events_at=site, installs_at=site)).query["manifest_json"])
        == app
    )


async def test_an_app_made_from_the_manifest_passes(slack):
    slack.scopes = set(manifest()["oauth_config"]["scopes"]["bot"])
    assert await check(slack.bot_token, slack.app_token, slack.url) == ("@worktop in Home", [])
    assert slack.connections == 0


async def test_a_scope_that_was_never_granted_is_named_with_its_remedy(slack):
    slack.scopes.remove("im:history")
    _, [warning] = await check(slack.bot_token, slack.app_token, slack.url.rstrip("/"))
    assert "im:history" in warning and "direct messages" in warning and "reinstall" in warning


async def test_wrong_tokens_are_told_apart(slack):
    for bot_token, app_token, words in [
        ("xoxb-wrong", slack.app_token, "refused SLACK_BOT_TOKEN"),
        (slack.bot_token, "xapp-wrong", "refused SLACK_APP_TOKEN"),
        (slack.app_token, slack.bot_token, "wrong place"),
    ]:
        with pytest.raises(PlatformError, match=words):
            await check(bot_token, app_token, slack.url)
