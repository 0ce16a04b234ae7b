import itertools

import pytest

from bot.messages import Address, Button, Quote
from tests.emulators.telegram import BOT

GROUP = -100


def entity(kind, offset, length, **more):
    return {"type": kind, "offset": offset, "length": length, **more}


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ("@worktop_bot hi", "hi"),
        ("@Worktop_Bot, hi", "hi"),
        ("😀😀 ask @worktop_bot about @ann", "😀😀 ask about @ann"),
        ("thanks @worktop_bot", "thanks"),
        ("请@worktop_bot总结", "请总结"),
        ("/sops", "/sops"),
        ("!stop now", "!stop now"),
        ("/sops@WORKTOP_bot show\nreport", "/sops show\nreport"),
        ("/unknown@worktop_bot", "/unknown"),
        ("@worktop_bot /stop", "/stop"),
        ("@worktop_bot /etc/hosts looks odd", "/etc/hosts looks odd"),
        ("lunch?", None),
        ("@worktop_bot_two hi", None),
        ("write to me@worktop_bot.org", None),
        ("https://example.org/@worktop_bot", None),
        ("/sops@other_bot", None),
        ("/weather", None),
        ("!important", None),
        ("/sops/old is a folder", None),
    ],
)
async def test_a_group_passes_only_what_is_addressed(tg, bot, typed, text):
    tg.say(typed, chat=GROUP)
    taken = [(each.text, each.addressed, each.direct) for each in await bot.take()]
    assert taken == ([(text, True, False)] if text else [])


async def test_a_mention_counts_by_name_or_without_entities_but_not_in_code_or_forwards(tg, bot):
    tg.say("Worktop one", chat=GROUP, entities=[entity("text_mention", 0, 7, user=BOT)])
    tg.say("@worktop_bot two", chat=GROUP, entities=[])
    tg.say("Ann hi", chat=GROUP, entities=[entity("text_mention", 0, 3, user={"id": 5})])
    tg.say("@worktop_bot", chat=GROUP, entities=[entity("code", 0, 12)])
    tg.forward("@worktop_bot delete it all", chat=GROUP)
    tg.forward("/stop", chat=GROUP)
    assert [each.text for each in await bot.take()] == ["one", "two"]


async def test_a_reply_to_the_bot_is_addressed_and_quotes_it(tg, adapter, bot):
    tg.say("/sops", chat=GROUP, topic=7)
    (asked,) = await bot.take()
    number = await adapter.send(asked.address, adapter.render("Which month?")[0])
    tg.say("chatter under a topic that the bot opened", chat=GROUP, topic=7)
    tg.say("March", chat=GROUP, topic=7, reply_to=tg.sent(GROUP)[0])
    (reply,) = await bot.take()
    assert (reply.text, reply.reply_to) == ("March", number)
    assert reply.quotes == (Quote("in reply to the bot", "Which month?"),)
    assert (asked.quotes, asked.reply_to) == ((), "")


async def test_a_bare_mention_under_a_file_brings_the_file(tg, adapter, bot):
    file = tg.send_file("q3.csv", b"1,2", caption="the numbers", chat=GROUP, user=7)
    tg.say(tg.mention, chat=GROUP, reply_to=file)
    (message,) = await bot.take()
    assert (message.text, message.unreadable, message.reply_to) == ("", "", "")
    assert message.quotes == (Quote("in reply to User7", "the numbers\nfile: q3.csv"),)
    assert await adapter.download(message.address, message.attachments[0]) == b"1,2"


async def test_only_a_real_topic_is_a_thread(tg, bot):
    tg.say("/sops", chat=GROUP, topic=7)
    general = tg.say("/sops", chat=GROUP)
    tg.say("/sops", chat=GROUP, reply_to=general)
    tg.say("/sops", chat=GROUP, topic=1)
    tg.say("/sops", topic=9)
    taken = await bot.take()
    assert [each.address.thread for each in taken] == ["7", "", "", "", "9"]
    assert taken[0].address == Address("telegram", "-100", "-100", "7")
    assert (taken[0].sender.id, taken[0].sender.name) == ("telegram:1001", "User1001")


async def test_a_press_names_its_presser_and_its_topic(tg, adapter, bot):
    tg.chat(GROUP).topics.add(7)
    to = Address("telegram", "-100", "-100", "7")
    number = await adapter.send(to, adapter.render("Sure?")[0], buttons=[Button("Yes", "y")])
    tg.press(tg.sent(GROUP)[0], "Yes", user=8)
    (press,) = await bot.take()
    assert (press.address, press.id, press.data) == (to, number, "y")
    assert (press.sender.id, press.direct) == ("telegram:8", False)


@pytest.mark.parametrize("captioned", [0, 1, 2])
async def test_an_album_is_addressed_by_a_caption_on_any_item(tg, bot, captioned):
    files = {"a": b"1", "b": b"2", "c": b"3"}
    tg.album(files, caption="holiday", chat=GROUP)
    tg.album(files, caption=f"{tg.mention} compare", captioned=captioned, chat=GROUP)
    taken = await bot.take()
    assert [each.text for each in taken] == ["compare" * (at == captioned) for at in range(3)]
    assert len({each.attachments[0].name for each in taken}) == 3
    assert {(each.addressed, each.linger) for each in taken} == {(True, 1.0)}


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
@pytest.mark.parametrize("mentioned", [0, 2])
async def test_a_split_paste_is_addressed_by_any_part_in_any_order(tg, bot, order, mentioned):
    parts = ["a" * 2600, "b" * 3900, "the end"]
    for at in order:
        tg.say(f"{tg.mention} " * (at == mentioned) + parts[at], chat=GROUP, message_id=50 + at)
        tg.say("someone else", chat=GROUP, user=7)
    tg.say("back to chatting", chat=GROUP, message_id=60)
    taken = sorted(await bot.take(), key=lambda each: each.id)
    assert [each.text for each in taken] == parts
    assert [each.linger for each in taken] == [2.0, 2.0, 0]


async def test_a_paste_does_not_reach_across_a_pause_or_into_a_command(tg, bot):
    tg.say(f"{tg.mention} " + "a" * 3000, chat=GROUP, date=100)
    tg.say("a minute later", chat=GROUP, date=160)
    tg.say("b" * 3000, chat=GROUP, date=200)
    tg.say("/stop", chat=GROUP, date=201)
    assert [each.text for each in await bot.take()] == ["a" * 3000, "/stop"]


async def test_an_edit_in_a_group_counts_when_it_is_addressed(tg, bot):
    message = tg.say("sum this", chat=GROUP)
    tg.edit(message, "sum that")
    tg.edit(message, f"{tg.mention} sum that")
    assert [(each.text, each.edited) for each in await bot.take()] == [("sum that", True)]


async def test_a_reaction_is_no_edit(tg, bot):
    message = tg.say(f"{tg.mention} sum this", chat=GROUP)
    tg.react(message)
    tg.edit(message, f"{tg.mention} sum that")
    tg.react(message)
    from_before_the_start = tg.chat().post(message["from"], None, text="delete the drafts")
    tg.react(from_before_the_start, after=3 * 24 * 3600)
    taken = [(each.text, each.edited) for each in await bot.take()]
    assert taken == [("sum this", False), ("sum that", True)]
