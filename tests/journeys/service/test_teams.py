"""Slack over HTTP and in many teams, through the whole service. The model is scripted."""

import json
import socket
import time

import aiohttp
import pytest

from bot.adapters.slack.transport import connection
from tests.emulators.anthropic import call, say
from tests.emulators.slack import ANN, dm_of
from tests.rig.chats import SlackConversation
from tests.rig.world import text_of
from tests.waiting import until

RED, BLUE, ORG = "T0RED", "T0BLUE", "E0ORG"
RED_BOSS, RED_HAND, BLUE_BOSS, BLUE_HAND = "U0REDBOSS", "U0REDHAND", "U0BLUEBOSS", "U0BLUEHAND"


pytestmark = pytest.mark.filterwarnings("ignore:BasicAuth is deprecated")  # Inside Slack's SDK.


class Thread(SlackConversation):
    """Of anyone, by their Slack id."""

    async def say(self, text, **how):
        write = self.platform.mention if self.shared else self.platform.say
        thread = self.root.thread if self.root else ""
        post = await write(text, user=how.get("who", self.who), channel=self.channel, thread=thread)
        self.root = self.root or post
        return post


def thread(world, user, channel=None):
    return Thread(world.slack, user, bool(channel), channel=channel or dm_of(user))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def open_site(world, *, over_http=True):
    slack, port = world.slack, free_port()
    slack.site, slack.over_http = f"http://127.0.0.1:{port}", over_http
    world.settings |= {"slack_listen": port, "slack_signing_secret": slack.signing_secret}
    if over_http:
        del world.settings["slack_app_token"]
    world.model.script = lambda request: say("Done.")
    return world


def distribute(world, *, over_http=True, enterprise=""):
    """The installation's owner, Ann, is in the team of SLACK_BOT_TOKEN."""
    slack = open_site(world, over_http=over_http).slack
    slack.add_team(RED, RED_BOSS, RED_HAND, enterprise=enterprise)
    slack.add_team(BLUE, BLUE_BOSS, BLUE_HAND, enterprise=enterprise)
    world.settings |= {"slack_client_id": slack.client_id, "teams": enterprise or f"{RED},{BLUE}"}
    world.settings["slack_client_secret"] = slack.client_secret
    return world


@pytest.fixture
async def teams(on_slack):
    await distribute(on_slack).start()
    for team, installer in ((RED, RED_BOSS), (BLUE, BLUE_BOSS)):
        assert (await on_slack.slack.install(team, installer)).status == 200
    return on_slack


def on_disk(world, token):
    files = (file for file in world.home.rglob("*") if file.is_file())
    return [file.name for file in files if token.encode() in file.read_bytes()]


async def test_one_team_is_served_over_http(on_slack):
    world, slack = open_site(on_slack), on_slack.slack
    world.model.script = [call("ask_user", question="Which?", candidates=["A", "B"]), say("Done.")]
    await world.start()

    challenge = json.dumps({"type": "url_verification", "challenge": "say this"})
    status, answer = await slack.post(challenge)
    assert (status, json.loads(answer)) == (200, {"challenge": "say this"})
    chat = world.chat(shared=True)
    await chat.press(await chat.asks("Choose, café ☕", "Which?"), "B")
    await chat.sees("Done.")
    await slack.slash("/worktop usage")
    await until(lambda: any("2 calls" in sent.text for sent in slack.sent))

    await slack.redeliver(*slack.envelopes)
    await world.settled()
    assert len(world.model.requests) == 2 and slack.connections == 0
    assert "café ☕" in text_of(world.model.requests[0])
    assert sum("2 calls" in sent.text for sent in slack.sent) == 1


async def test_only_what_slack_signed_is_taken_and_only_what_is_stored_gets_200(
    on_slack, monkeypatch
):
    world, slack = await open_site(on_slack).start(), on_slack.slack
    owner = world.chat()
    await owner.asks("/help", "!sops")

    def full(incoming):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(world.service.reception, "accept", full)
        chat = world.chat()
        await chat.say("Do it")
    [envelope] = slack.unacked
    body = json.dumps(slack.envelopes[envelope]["payload"])

    assert (await slack.post(body, secret="another"))[0] == 401
    assert (await slack.post(body, age=301))[0] == 401
    assert (await slack.post(body, headers={"X-Slack-Signature": ""}))[0] == 401
    certificate_test = {"kind": "application/x-www-form-urlencoded", "secret": "none"}
    assert await slack.post("ssl_check=1&token=old", **certificate_test) == (200, "")
    assert [(await slack.post(junk))[0] for junk in ("{", "[1]")] == [400, 400]
    await until(lambda: any("SLACK_SIGNING_SECRET" in sent.text for sent in slack.sent))
    assert not world.model.requests

    await slack.redeliver()
    await chat.sees("Done.")


async def test_what_was_missed_while_the_port_was_shut_is_fetched(on_slack):
    world = await open_site(on_slack).start()
    chat = world.chat()
    await chat.asks("First", "Done.")
    await world.stop()
    await chat.say("Second")

    await world.start()

    await chat.sees("Done.")
    assert "Second" in text_of(world.model.requests[-1])


@pytest.mark.parametrize("over_http", [True, False])
async def test_events_that_stop_on_a_connection_that_looks_well_are_fetched(
    on_slack, monkeypatch, over_http
):
    monkeypatch.setattr(connection, "QUIET_SECONDS", 0.3)
    world, slack = await (open_site(on_slack) if over_http else on_slack).start(), on_slack.slack
    world.model.script = lambda request: say("Done.")
    chat = world.chat(shared=True)
    await chat.asks("First", "Done.")

    slack.dropping = True
    await chat.asks("Second", "Done.")

    assert "Second" in text_of(world.model.requests[-1]) and len(world.model.requests) == 2
    assert over_http or slack.connections > 1


async def test_a_cut_socket_is_rebuilt_and_the_thread_caught_up(on_slack):
    on_slack.model.script = [call("ask_user", question="Which file?"), say("Done.")]
    world, slack = await on_slack.start(), on_slack.slack
    chat = world.chat(shared=True)
    await chat.asks("Tidy it", "Which file?")

    slack.dropping = True
    await chat.say("the second", mention=False)
    slack.cut()

    await chat.sees("Done.")
    assert slack.connections == 2 and "the second" in text_of(world.model.requests[-1])


async def test_a_team_installs_only_once_an_owner_allows_it(on_slack):
    world, slack = await distribute(on_slack).start(teams=""), on_slack.slack
    owner = thread(world, ANN)
    await owner.asks("!allow team", "No team may install.")

    refused = await slack.install(RED, RED_BOSS)
    assert refused.status == 403 and f"!allow team {RED}" in refused.text
    assert slack.token_of(RED) in slack.revoked and not on_disk(world, slack.token_of(RED))
    await until(lambda: any(f"{RED} was refused" in sent.text for sent in slack.sent))
    await thread(world, RED_BOSS).say("Hello")
    await world.settled()
    assert not world.service.workspaces.exists(f"slack-{RED}")

    await owner.asks(f"!allow team {RED.lower()}", f"`{RED}` may install")
    assert (await slack.install(RED, RED_BOSS, same_browser=False)).status == 400
    page = await slack.install(RED, RED_BOSS)
    assert page.status == 200 and (await slack.visit(page.url, page.cookie)).status == 401
    await thread(world, RED_BOSS).asks("Hello", "Done.")
    assert on_disk(world, slack.token_of(RED))

    await owner.asks(f"!allow team {RED} remove", "No team may install.")
    assert not on_disk(world, slack.token_of(RED))


async def test_an_install_that_slack_breaks_off_can_be_tried_again(teams):
    teams.slack.fail("oauth.v2.access", cut=True)
    page = await teams.slack.install(RED, RED_BOSS)
    assert page.status == 502 and "Start the install again" in page.text
    assert (await teams.slack.install(RED, RED_BOSS)).status == 200


async def test_an_installer_owns_one_team_and_nothing_else(teams):
    red, blue, owner = thread(teams, RED_BOSS), thread(teams, BLUE_BOSS), thread(teams, ANN)
    await red.asks("!memory add the red vault is in Oslo", "Oslo")
    await blue.asks("Where is the vault?", "Done.")
    assert "Oslo" not in text_of(teams.model.requests[-1])

    await red.asks(f"!allow slack:* {BLUE_HAND}", "admitted to this team")
    await thread(teams, RED_HAND).asks("Hello", "Done.")
    await thread(teams, BLUE_HAND).asks("Hello", "private")
    await teams.slack.install(RED, RED_HAND)
    await thread(teams, RED_HAND).asks("!allow", "Only an owner can")

    listed = (await blue.asks("!allow", "admits someone")).text
    assert BLUE_BOSS in listed and not any(other in listed for other in (ANN, RED_BOSS, "slack:*"))
    usage = (await blue.asks("!usage", "This team's cap")).text
    assert "1 call," in usage and "installation" not in usage
    for command in (
        "!usage lift",
        f"!usage lift slack-{BLUE}",
        "!allow everywhere",
        f"!allow {BLUE_BOSS} owner everywhere",
        f"!allow team {RED} remove",
        "!allow team",
    ):
        await blue.asks(command, "Only an owner of the whole installation")
    await blue.asks("!allow telegram:1009", "not in Slack")
    await blue.asks(f"!allow {ANN} remove", "still admitted")

    await owner.asks("!allow slack:* everywhere", "`slack:*` is admitted.")
    await thread(teams, BLUE_HAND).asks("Hello", "Done.")
    assert not teams.slack.refused


async def test_a_teams_cap_pauses_that_team_until_the_installation_lifts_it(teams):
    teams.service.installation.charge((f"slack-{RED}",), 100)
    red = thread(teams, RED_BOSS)

    await red.asks("Hello", "WORKTOP_TEAM_DAY_CAP")
    await red.asks("Continue", "WORKTOP_TEAM_DAY_CAP")
    assert not teams.model.requests
    await thread(teams, BLUE_BOSS).asks("Hello", "Done.")

    await thread(teams, ANN).asks(f"!usage lift slack-{RED}", "Lifted")
    await red.asks("Continue", "Done.")


async def test_one_team_alone_has_no_team_cap(on_slack):
    world = await open_site(on_slack).start()
    world.service.installation.charge(("slack-T0HOME",), 100)
    await world.chat().asks("Hello", "Done.")


@pytest.mark.parametrize("told", [True, False])
async def test_uninstalling_erases_the_token_and_ends_what_was_queued(teams, told):
    slack, token = teams.slack, teams.slack.token_of(RED)
    slack.fail("chat.postMessage", retry_after=0, times=float("inf"))
    await thread(teams, RED_BOSS).say("!help")
    await until(lambda: slack.calls_to("chat.postMessage"))

    await slack.uninstall(RED, tell=told)
    assert bool(on_disk(teams, token)) != told
    slack.heal()
    await teams.settled()

    assert not on_disk(teams, token) and not slack.sent
    assert not teams.store(f"slack-{RED}").outbox.conversations_waiting()
    await thread(teams, BLUE_BOSS).asks("Hello", "Done.")


async def test_a_late_word_of_an_uninstall_spares_the_next_install(teams):
    slack = teams.slack
    envelopes = await slack.uninstall(RED)
    await slack.install(RED, RED_HAND)
    for envelope in envelopes:
        slack.envelopes[envelope]["payload"]["event_time"] = int(time.time()) - 60

    await slack.redeliver(*envelopes)

    await thread(teams, RED_HAND).asks("!allow", f"`slack:{RED_HAND}` (owner)")
    await thread(teams, RED_BOSS).asks("!allow", "Only an owner can")


@pytest.mark.parametrize("over_http", [True, False])
async def test_an_organisation_installs_once_and_each_workspace_is_its_own(
    on_slack, over_http, caplog
):
    world, slack = distribute(on_slack, over_http=over_http, enterprise=ORG), on_slack.slack
    del world.settings["slack_bot_token"]
    world.model.script = [call("ask_user", question="Which?", candidates=["A", "B"]), say("Done.")]
    await world.start()
    assert (await slack.install(ORG, RED_BOSS)).status == 200
    red, blue = thread(world, RED_BOSS, "C0RED"), thread(world, RED_BOSS, "C0BLUE")
    await red.asks("!memory add the red vault is in Oslo", "Oslo")
    await red.asks(f"!allow {BLUE_HAND}", "admitted")
    await thread(world, BLUE_HAND).asks("Hello", "private")
    question = await blue.asks("Where is the vault?", "Which?")
    await world.settled()

    await world.start()
    await slack.press(question, "B", user=RED_BOSS)

    await blue.sees("Done.")
    assert "Oslo" not in text_of(world.model.requests[-1])
    assert world.service.workspaces.names("slack") == [f"slack-{BLUE}", f"slack-{RED}"]
    assert not slack.refused
    await slack.uninstall(ORG)
    await world.settled()
    assert not on_disk(world, slack.token_of(ORG)) and "SLACK_BOT_TOKEN" not in caplog.text


async def test_a_channel_shared_with_an_organisation_stays_out_of_the_other_team(teams):
    slack = teams.slack
    slack.add_team("T0GRID", "U0GRIDBOSS", enterprise=ORG)
    slack.add_channel("C0BOTH", external=True, team="T0GRID")
    await thread(teams, ANN).asks(f"!allow team {ORG}", "may install")
    await slack.install(ORG, "U0GRIDBOSS")

    await thread(teams, RED_BOSS, "C0BOTH").say("Hello")
    await teams.settled()

    assert not teams.model.requests and not teams.service.workspaces.exists(f"slack-{RED}")
    await thread(teams, "U0GRIDBOSS", "C0BOTH").asks("Hello", "Done.")


async def test_the_program_serves_teams_reports_health_and_keeps_its_tokens_to_itself(on_slack):
    world, slack, port = distribute(on_slack), on_slack.slack, free_port()
    await world.launch(monitor=port)
    async with aiohttp.request("GET", f"http://127.0.0.1:{port}/health") as health:
        assert (await health.json())["platforms"]["slack"]["ok"]
    await slack.install(RED, RED_BOSS)
    token = slack.token_of(RED)
    slack.fail("users.info", f"no_such_token {token}", times=9)
    await thread(world, RED_BOSS).asks("!help", "!sops")
    assert "no_such_token [secret:" in world.log.read_text() and token not in world.log.read_text()
    assert not list(world.folder.glob(".bolt*"))

    world.settings["home"] = world.folder / "another"
    code, _, errors = await world.cli("run")
    assert code == 2 and "running with this SLACK_BOT_TOKEN" in errors
    assert slack.bot_token not in errors


async def test_an_idle_port_is_heard(on_slack, monkeypatch):
    monkeypatch.setattr(connection, "PING_SECONDS", 0.02)
    heard = (await open_site(on_slack).start()).service.last_heard
    first = await until(lambda: heard.get("slack"))
    await until(lambda: heard["slack"] > first)


async def test_a_refused_token_ends_a_slack_whose_port_is_still_open(on_slack, monkeypatch):
    monkeypatch.setattr(connection, "PING_SECONDS", 0.02)
    world, chat = await open_site(on_slack).start(), on_slack.chat()
    await chat.asks("/status", "Nothing is running")

    world.slack.revoked.add(world.slack.bot_token)
    await chat.say("Do it")

    await until(world._serving.done, "the service to give up")
    world.slack.revoked.clear()
    await world.start()
    await chat.sees("Done.")


async def test_a_port_that_is_taken_is_named(on_slack, caplog):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        open_site(on_slack).slack.site = ""
        await on_slack.start(slack_listen=taken.getsockname()[1])
        await until(lambda: "Set SLACK_LISTEN" in caplog.text)


@pytest.mark.parametrize("fault", ["switched off", "missing"])
async def test_many_teams_are_not_served_without_a_sandbox(on_slack, fault):
    world = distribute(on_slack)
    if fault == "missing":
        environment = world.environment() | {"PATH": str(world.folder)}
        world.environment = lambda: environment
    else:
        world.settings["sandbox"] = "none"

    code, _, errors = await world.cli("run")

    assert code == 2 and "only with a working sandbox" in errors


async def test_a_telegram_token_serves_one_home_at_a_time(on_telegram):
    await on_telegram.launch(monitor="off")
    on_telegram.settings["home"] = on_telegram.folder / "another"

    code, _, errors = await on_telegram.cli("run")

    assert code == 2 and "running with this TELEGRAM_BOT_TOKEN" in errors
