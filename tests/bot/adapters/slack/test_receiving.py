from dataclasses import replace

import pytest

from bot.messages import STOP, Address, Button, Person
from memory.scope import Scope
from tests.emulators.slack import (
    ANN,
    BOB,
    BOT,
    GROUP_DM,
    PRIVATE,
    PUBLIC,
    SHARED,
    TEAM,
    Upload,
    dm_of,
)
from tests.waiting import until

ORDERS = [("message", "app_mention"), ("app_mention", "message")]
SHEET = Upload("sales.csv", b"a,b\n1,2\n", "text/csv")


async def test_a_mention_is_stored_with_no_call_to_slack(slack, bot):
    calls = len(slack.calls)
    post = await slack.mention("is 1 < 2 && 3 > 2?")
    [message] = await bot.settled()
    assert message.address == Address("slack", TEAM, PUBLIC, post.ts)
    assert (message.id, message.sent_at) == (post.ts, float(post.ts))
    assert (message.text, message.sender) == ("is 1 < 2 && 3 > 2?", Person(f"slack:{ANN}"))
    assert message.addressed and not message.direct and not message.reply_to
    assert len(slack.calls) == calls


@pytest.mark.parametrize("twins", [*ORDERS, ("app_mention",)])
async def test_twins_are_one_message_with_its_files_and_scope(slack, bot, twins):
    await slack.mention("sum it", files=[SHEET], twins=twins)
    message = await bot.last()
    assert len(bot.inbox.all) == 1 and len(bot.inbox.offered) == len(twins)
    assert (message.text, message.scope) == ("sum it", Scope())
    assert await bot.adapter.download(message.address, message.attachments[0]) == SHEET.data


async def test_a_restart_between_storing_and_describing_loses_no_file(slack, bot):
    root = await slack.say("figures below")
    await slack.reply(root, "sum it", mention=True, files=[SHEET], twins=ORDERS[1])
    await bot.settled()
    await bot.restart()
    message = await bot.last()
    assert ([file.name for file in message.attachments], message.scope) == (["sales.csv"], Scope())


async def test_redeliveries_keep_their_keys_across_a_restart(slack, bot):
    post = await slack.mention("hello")
    [message] = await bot.settled()
    await bot.send(message.address, "Sure?", buttons=[Button("Yes", "y")])
    others = [await slack.slash("/sops"), await slack.press(slack.sent[0], "Yes")]
    others.append(await slack.stop(post))
    assert len(await bot.settled()) == 4
    await bot.restart()
    await slack.redeliver(*post.envelopes, *others)
    assert len(await bot.settled()) == 4
    assert len(bot.inbox.offered) == 10


async def test_what_cannot_be_stored_is_not_acknowledged(slack, bot):
    bot.inbox.full = True
    post, command = await slack.dm("keep this"), await slack.slash("/sops")
    later = await slack.event({"type": "reaction_added"})
    await until(lambda: later in slack.acked)
    assert slack.unacked == [*post.envelopes, command]
    bot.inbox.full = False
    await slack.redeliver()
    assert [message.text for message in await bot.settled()] == ["keep this", "/sops"]


async def test_whatever_is_ignored_is_acknowledged_too(slack, bot):
    await slack.event({"type": "app_home_opened", "user": ANN, "tab": "messages"})
    await slack.event({"type": "message", "channel": PUBLIC, "text": None, "blocks": 3})
    await slack.event({"type": "message", "subtype": "message_changed", "message": {}})
    await slack.deliver("interactive", {"type": "shortcut", "callback_id": "x", "user": {}})
    await slack.deliver("interactive", {"type": "block_actions", "actions": [{"action_id": "a"}]})
    await slack.deliver("events_api", {"type": "app_rate_limited", "team_id": TEAM})
    assert await bot.settled() == []
    assert len(slack.acked) == 6


async def test_only_threads_where_the_bot_was_addressed_are_overheard(slack, bot):
    chatter, asked = await slack.say("lunch?"), await slack.mention("count them")
    await slack.reply(chatter, "yes")
    await slack.reply(asked, "the blue ones", user=BOB)
    _, overheard = await bot.settled()
    assert (overheard.text, overheard.addressed) == ("the blue ones", False)
    assert overheard.address.thread == asked.ts != overheard.id


async def test_only_known_bang_commands_address_the_bot(slack, bot):
    for text in ("!great", "!stopwatch", "!stop", f"!allow <@{BOB}>"):
        await slack.say(text)
    assert [m.text for m in await bot.settled()] == ["!stop", f"!allow slack:{BOB}"]


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        (f"<@{BOT}>: hi", "hi"),
        (f"please <@{BOT}|worktop> look", "please look"),
        (f"<@{BOT}>", ""),
        (f"<@{BOT}> write &lt; as it is", "write &lt; as it is"),
        (f"<@{BOT}> run <http://report.py|report.py>", "run report.py"),
        (f"<@{BOT}> mail <mailto:a@example.org|a@example.org>", "mail a@example.org"),
        (f"<@{BOT}> <https://example.org/?a=1&amp;b|this>", "[this](https://example.org/?a=1&b)"),
        (f"<@{BOT}> <!here> <!subteam^S1|@ops> <!date^1^{{date}}|1 May>", "@here @ops 1 May"),
        (f"<@{BOT}> ask <@{BOB}> in <#{PUBLIC}|> or <#C9|dev>", "ask @Bob in #general or #dev"),
        (f"<@{BOT}> see <#{PRIVATE}>", f"see #{PRIVATE}"),
    ],
)
async def test_text_reads_as_it_was_typed(slack, bot, typed, read):
    await slack.say(typed)
    message = await bot.last()
    assert (message.text, message.addressed, message.unreadable) == (read, True, "")


async def test_words_that_are_only_in_the_text_or_only_in_the_blocks_are_both_read(slack, bot):
    table = {"type": "table", "rows": [[{"type": "raw_text", "text": "Oslo"}]]}
    await slack.mention("sort this", blocks=[table])
    assert (await bot.last()).text == "sort this\n| Oslo |"


@pytest.mark.parametrize("twins", ORDERS)
async def test_each_edit_has_one_key_of_its_own(slack, bot, twins):
    post = await slack.mention("for May")
    await slack.edit(post, f"<@{BOT}> for June", twins=twins)
    await slack.unfurl(post, title="A preview")
    await slack.edit(post, f"<@{BOT}> for July", twins=twins)
    assert [(m.text, m.edited, m.id, m.address.thread) for m in await bot.settled()] == [
        (f"for {month}", month != "May", post.ts, post.ts) for month in ("May", "June", "July")
    ]


async def test_the_rest_of_a_long_paste_is_waited_for(slack, bot):
    root = await slack.dm("here comes the log")
    await slack.reply(root, "line\n" * 790)
    assert [message.linger > 0 for message in await bot.settled()] == [False, True]


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("/sops", "/sops"),
        ("/sops show a&b", "/sops show a&b"),
        ("/worktop", "/help"),
        ("/worktop /stop", "/stop"),
        (f"/worktop allow <@{BOB}|bob>", f"/allow slack:{BOB}"),
    ],
)
async def test_slash_commands(slack, bot, typed, read):
    await slack.slash(typed)
    message = await bot.last()
    assert (message.text, message.id, message.address.thread) == (read, "", "")
    assert message.addressed and "/respond/" in message.address.via


async def test_presses_belong_to_the_thread_of_their_message(slack, bot):
    post = await slack.dm("go")
    asked = await bot.last()
    [held_by] = await bot.send(asked.address, "Which?", buttons=[Button("A", "q:1")])
    await slack.press(slack.sent[0], "A")
    await slack.stop(post)
    _, press, stop = await bot.settled()
    assert (press.address, press.id, press.data) == (asked.address, held_by, "q:1")
    assert (stop.address, stop.data, stop.sender.id) == (asked.address, STOP, f"slack:{ANN}")
    assert press.direct and stop.direct


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize(
    ("channel", "scope"),
    [
        (PUBLIC, Scope()),
        (PRIVATE, Scope(PRIVATE)),
        (GROUP_DM, Scope(GROUP_DM)),
        (dm_of(ANN), Scope(dm_of(ANN))),
        (SHARED, Scope(SHARED, reads_shared=False)),
    ],
)
async def test_a_channel_has_one_scope_however_it_speaks(slack, bot, channel, scope, restart):
    await slack.mention("hi", channel=channel)
    [message] = await bot.settled()
    await bot.send(message.address, "Sure?", buttons=[Button("Yes", "y")])
    if restart:
        await bot.restart()
    await slack.slash("/sops", channel=channel)
    await slack.press(slack.sent[0], "Yes")
    described = [await bot.adapter.describe(each) for each in await bot.settled()]
    assert [(each.scope, each.direct) for each in described] == [(scope, channel[0] == "D")] * 3
    assert len(slack.calls_to("conversations.info")) == restart


async def test_a_channel_that_changes_gets_its_new_scope_at_once(slack, bot):
    await slack.mention("before")
    slack.channels[PUBLIC].external = True
    await slack.say("welcome, partners")
    await slack.slash("/sops")
    assert (await bot.last()).scope == Scope(PUBLIC, reads_shared=False)


async def test_each_workspace_of_a_grid_keeps_its_own_address(slack, bot):
    slack.enterprise = "E0GRID"
    slack.add_channel("C0SECOND", team="T0SECOND")
    slack.add_user("U0EVE", "Eve", team_id="T0THIRD", enterprise_user={"enterprise_id": "E0GRID"})
    await bot.restart()
    await slack.mention("hi", channel="C0SECOND", user="U0EVE")
    message = await bot.last()
    await bot.send(message.address, "Sure?", buttons=[Button("Yes", "y")])
    await slack.press(slack.sent[0], "Yes")
    await slack.slash("/sops", channel="C0SECOND")
    places = {replace(each.address, thread="", via="") for each in await bot.settled()}
    assert places == {Address("slack", "T0SECOND", "C0SECOND")}
    assert message.sender.full_member


async def test_a_command_in_a_dm_between_two_people_is_not_direct(slack, bot):
    slack.add_channel("D0COLLEAGUES", "im", has_bot=False)
    await slack.slash("/sops", channel="D0COLLEAGUES")
    command = await bot.last()
    assert (command.direct, command.scope) == (False, Scope("D0COLLEAGUES"))


@pytest.mark.parametrize("sender", ["USLACK", "USLACKBOT"])
async def test_slacks_own_notices_are_no_messages(slack, bot, sender):
    slack.add_user(sender, "Slack")
    await slack.dm("You have been removed from #general", user=sender)
    assert await bot.settled() == []


async def test_blocks_that_only_spell_the_text_otherwise_do_not_double_it(slack, bot):
    def run(text, **style):
        return {"type": "text", "text": text, "style": style}

    def section(*runs):
        return {"type": "rich_text_section", "elements": list(runs)}

    steps = {"type": "rich_text_list", "style": "ordered", "indent": 1}
    steps["elements"] = [section(run("wash")), section(run("dry"))]
    elements = [section(run("only ", italic=True), run("these")), steps]
    typed = "_only_ these\n    a. wash\n    b. dry"
    await slack.dm(typed, blocks=[{"type": "rich_text", "elements": elements}])
    assert (await bot.last()).text == typed


async def test_a_button_keeps_its_thread_when_the_root_is_deleted(slack, bot):
    post = await slack.mention("go")
    asked = await bot.last()
    await slack.delete(post)
    await bot.send(asked.address, "Which?", buttons=[Button("A", "q:1")])
    await slack.press(slack.sent[0], "A")
    assert (slack.sent[0].thread, (await bot.last()).address) == ("", asked.address)
