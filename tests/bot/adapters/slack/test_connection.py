import asyncio

import pytest

from bot.adapters import UnreachableError
from bot.adapters.slack.api import Api
from bot.adapters.slack.inbound.gaps import Gaps
from bot.adapters.slack.transport import connection
from memory.database import UnavailableError
from tests.emulators.slack import BOB
from tests.waiting import until


@pytest.fixture(autouse=True)
def quick_pings(monkeypatch):
    monkeypatch.setattr(connection, "PING_SECONDS", 0.2)


def texts(bot):
    return [message.text for message in bot.inbox.all]


async def test_an_idle_socket_is_heard_through_its_pongs(slack, bot):
    await until(lambda: bot.inbox.beats >= 3)
    assert slack.acked == []


@pytest.mark.parametrize("fault", ["cut", "silence", "disconnect"])
async def test_a_lost_socket_is_rebuilt(slack, bot, fault):
    if waiting := getattr(slack, fault)():
        await waiting
    await slack.dm("are you there?")
    await bot.settled()
    assert texts(bot) == ["are you there?"] and slack.connections >= 2


async def test_an_outage_is_waited_out_without_claiming_to_hear(slack, bot):
    slack.fail("apps.connections.open", status=503, body="<h1>Down</h1>", times=2)
    slack.fail("apps.connections.open", body={"ok": True})
    slack.fail("apps.connections.open", "a_new_kind_of_error")
    slack.fail("apps.connections.open", body={"ok": True, "url": f"{slack.origin}/link/spent"})
    slack.cut()
    await until(lambda: len(slack.calls_to("apps.connections.open")) >= 2)
    beats = bot.inbox.beats
    await until(lambda: len(slack.calls_to("apps.connections.open")) >= 5)
    assert bot.inbox.beats == beats
    await slack.dm("back?")
    assert len(await bot.settled()) == 1


@pytest.mark.parametrize("restart", [False, True])
async def test_what_was_said_during_an_outage_is_fetched_once(slack, bot, restart):
    asked = await slack.mention("start")
    await bot.settled()
    slack.dropping, slack.page_size = True, 1
    await slack.reply(asked, "missed")
    await slack.reply(asked, "missed too", user=BOB)
    await slack.say("not for the bot")
    await slack.mention("a new task")
    slack.dropping = False
    slack.fail("conversations.replies", retry_after=0)
    slack.cut()
    await slack.reply(asked, "arrives first")
    if restart:
        await bot.restart()
    await until(lambda: len(bot.inbox.all) == 5)
    assert set(texts(bot)) == {"start", "missed", "missed too", "a new task", "arrives first"}


async def test_a_gap_outlives_a_socket_that_dies_while_catching_up(slack, bot):
    asked = await slack.dm("start")
    await bot.settled()
    await slack.reply(asked, "missed", twins=())
    slack.fail("conversations.replies", hang=True)
    slack.cut()
    await until(lambda: slack.calls_to("conversations.replies"))
    await slack.reply(asked, "live")
    await bot.settled()
    slack.cut()
    await until(lambda: "missed" in texts(bot))


async def test_a_locked_database_at_reconnection_does_not_end_listening(slack, bot, monkeypatch):
    def locked(platform):
        raise RuntimeError("database is locked")

    monkeypatch.setattr(bot.inbox, "active", locked)
    slack.cut()
    await slack.dm("still there?")
    assert len(await bot.settled()) == 1


def outage(bot, monkeypatch):
    """Nothing can be stored or read. Returns the list of what was tried."""
    tried = []

    def fail(what):
        tried.append(what)
        raise UnavailableError("Postgres is down.")

    for name in ("accept", "active", "follows"):
        monkeypatch.setattr(bot.inbox, name, fail)
    return tried


async def test_a_gap_is_fetched_though_a_server_was_down_at_reconnection(slack, bot):
    asked = await slack.dm("start")
    await bot.settled()
    await slack.reply(asked, "missed", twins=())
    with pytest.MonkeyPatch.context() as patch:
        tried = outage(bot, patch)
        slack.cut()
        await until(lambda: tried)
        await slack.reply(asked, "later")
    await until(lambda: {"missed", "later"} <= set(texts(bot)), timeout=10)


async def test_what_an_outage_kept_out_is_fetched_though_slack_never_sends_it_again(slack, bot):
    asked = await slack.dm("start")
    await bot.settled()
    with pytest.MonkeyPatch.context() as patch:
        tried = outage(bot, patch)
        await slack.reply(asked, "in a thread")
        await slack.dm("a new request")
        await until(lambda: len(tried) >= 2)
    await slack.reply(asked, "later")
    await until(lambda: {"in a thread", "a new request"} <= set(texts(bot)), timeout=10)
    assert len(slack.unacked) == 2 and slack.connections == 1


@pytest.mark.parametrize("setting", ["SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"])
async def test_a_bad_token_is_named_at_the_start(slack, adapter, bot, setting):
    slack.revoked.add(slack.bot_token if "BOT" in setting else slack.app_token)
    with pytest.raises(UnreachableError, match=setting):
        await adapter.listen(bot.inbox)


async def test_a_token_revoked_while_listening_is_told(slack, bot):
    await slack.event({"type": "tokens_revoked", "tokens": {"oauth": [BOB]}})
    await bot.settled()
    assert bot.inbox.troubles == []
    await slack.event({"type": "tokens_revoked", "tokens": {"bot": ["U0BOT"]}})
    await bot.settled()
    [trouble] = set(bot.inbox.troubles)
    assert "Reinstall" in trouble
    slack.revoked.add(slack.app_token)
    await slack.disconnect("link_disabled")
    with pytest.raises(UnreachableError, match="SLACK_APP_TOKEN"):
        await bot.listening


async def test_stopping_leaves_no_task_behind(slack, adapter, bot):
    await bot.stop()

    def ours():
        return [task for task in asyncio.all_tasks() if "slack_sdk" in repr(task)]

    await until(lambda: not ours())
    await bot.start()
    assert ours()


async def test_nothing_is_heard_until_slack_says_who_the_bot_is(slack, bot):
    slack.fail("auth.test", body={"ok": True}, times=2)
    await bot.restart()
    await slack.mention("hello")
    assert [message.text for message in await bot.settled()] == ["hello"]


async def test_an_event_that_is_kept_out_while_its_gap_is_fetched_is_fetched_next(slack, bot):
    await slack.dm("first")
    [first], taken = await bot.settled(), []
    api = Api(slack.bot_token, slack.url)
    gaps = Gaps(api, bot.inbox, lambda team, address, raw: taken.append(raw["text"]))
    event = {"type": "message", "channel": first.address.chat, "ts": first.id}
    gaps.note_unstored(first.address.workspace, event)
    history = api.history

    async def overtaken(*arguments, **span):
        page, api.history = await history(*arguments, **span), history
        await slack.dm("second")
        gaps.note_unstored(first.address.workspace, event | {"ts": (await bot.settled())[-1].id})
        return page

    api.history = overtaken
    await gaps.fill()
    await gaps.fill()
    await api.close()
    assert "second" in taken and not gaps
