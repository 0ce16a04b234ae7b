import pytest
from yarl import URL

from bot.adapters import PlatformError, TryLaterError
from bot.adapters.slack.inbound import directory, files
from bot.messages import Address, Attachment, Person, Quote
from memory.scope import Scope
from tests.emulators.slack import (
    ANN,
    BOB,
    GUEST,
    OUTSIDER,
    PUBLIC,
    SHARED,
    TEAM,
    SlackEmulator,
    Upload,
)

REPORT = Upload("report.pdf", b"%PDF-1.7 figures", "application/pdf")
OPTIONAL = ("users.info", "conversations.info", "conversations.replies", "files.info")


async def test_a_sender_is_looked_up_once(slack, bot):
    for _ in range(2):
        await slack.dm("hi")
        assert (await bot.last()).sender == Person(f"slack:{ANN}", "Ann", True, "Europe/Oslo")
    assert len(slack.calls_to("users.info")) == 1


@pytest.mark.parametrize("user", [GUEST, OUTSIDER, "U0UNKNOWN"])
async def test_guests_outsiders_and_unknowns_are_no_full_members(slack, bot, user):
    await slack.mention("hi", user=user, channel=SHARED)
    message = await bot.last()
    assert (message.sender.full_member, message.address.workspace) == (False, TEAM)


async def test_a_reply_to_a_report_sees_the_thread_before_it(slack, bot):
    await bot.send(Address("slack", TEAM, PUBLIC), "1. Sales\n2. **Costs** < plan")
    report = slack.sent[0]
    await slack.reply(report, f"<@{ANN}> see the file", user=BOB, files=[REPORT])
    await slack.reply(report, "deployed", user=None, bot_id="B9", username="CI")
    await slack.reply(report, "expand point 2", mention=True)
    await slack.reply(report, "said afterwards", user=BOB)
    message = (await bot.settled())[0]
    assert (await bot.adapter.describe(message)).quotes == ()
    message = await bot.adapter.describe(message, context=True)
    assert message.text == "expand point 2"
    assert [(quote.source, quote.text.replace("*", "")) for quote in message.quotes] == [
        ("earlier in the thread, you", "1. Sales\n2. Costs < plan"),
        ("earlier in the thread, Bob", "@Ann see the file\n(file: report.pdf)"),
        ("earlier in the thread, CI (a bot)", "deployed"),
    ]
    assert await bot.adapter.download(message.address, message.attachments[0]) == REPORT.data


async def test_a_long_thread_gives_its_root_and_its_last_replies(slack, bot):
    slack.page_size = 15
    root = await slack.say("the root")
    for number in range(50):
        await slack.reply(root, f"reply {number}", twins=())
    await slack.reply(root, "sum up", mention=True)
    quotes = (await bot.last(context=True)).quotes
    assert [quote.text for quote in quotes] == ["the root", *(f"reply {n}" for n in range(20, 50))]


@pytest.mark.parametrize(
    "fault",
    [
        {"error": "missing_scope"},
        {"retry_after": 60},
        {"hang": True},
        {"cut": True},
        {"body": "<h1>Bad gateway</h1>", "status": 502},
        {"body": ["odd"]},
        {"body": {"ok": True}},
        {"body": {"ok": True, "user": [], "channel": "C1", "messages": [3, {}], "file": None}},
    ],
    ids=str,
)
async def test_no_failed_lookup_blocks_a_task_or_widens_its_scope(slack, bot, monkeypatch, fault):
    monkeypatch.setattr(directory, "LOOKUP_SECONDS", 0.03)
    for method in OPTIONAL:
        slack.fail(method, times=99, **fault)
    root = await slack.say("context", twins=())
    await slack.reply(root, f"ask <@{BOB}>", mention=True, twins=("app_mention",))
    message = await bot.last(context=True)
    assert (message.text, message.scope) == (f"ask @{BOB}", Scope(PUBLIC))
    assert message.sender == Person(f"slack:{ANN}")
    slack.heal()
    monkeypatch.undo()
    message = await bot.last(context=True)
    assert (message.scope, message.sender.full_member) == (Scope(), True)
    assert message.quotes == (Quote("earlier in the thread, Ann", "context"),)


async def test_a_stub_from_a_shared_channel_is_resolved(slack, bot):
    await slack.mention("read it", channel=SHARED, files=[REPORT])
    [stub] = (await bot.settled())[0].attachments
    message = await bot.last()
    [file] = message.attachments
    assert (file.name, file.size, file.media_type) == ("report.pdf", 16, "application/pdf")
    assert await bot.adapter.download(message.address, stub) == REPORT.data


@pytest.mark.parametrize("channel", [PUBLIC, SHARED])
@pytest.mark.parametrize("upload", [REPORT, Upload("page.html", b"<html>mine</html>", "text/html")])
async def test_a_sign_in_page_is_never_taken_for_the_file(slack, bot, channel, upload):
    await slack.mention("read it", channel=channel, files=[upload])
    [message] = await bot.settled()
    assert await bot.adapter.download(message.address, message.attachments[0]) == upload.data
    slack.scopes.remove("files:read")
    with pytest.raises(PlatformError, match="files:read"):
        await bot.adapter.download(message.address, message.attachments[0])


async def test_failed_downloads_say_why(slack, bot, monkeypatch):
    await slack.dm("read it", files=[REPORT])
    [message] = await bot.settled()
    [file] = message.attachments

    async def fails(kind, words, attachment=file):
        with pytest.raises(kind, match=words):
            await bot.adapter.download(message.address, attachment)

    await fails(PlatformError, "50 MB", Attachment("film.mp4", file.handle, size=200 << 20))
    assert slack.calls_to("download") == []
    slack.fail("download", status=503)
    await fails(TryLaterError, "busy or down")
    monkeypatch.setattr(files, "MOST_BYTES", 10)
    await fails(PlatformError, "over the limit", Attachment("undeclared.pdf", file.handle))
    monkeypatch.undo()
    slack.files.clear()
    await fails(PlatformError, "no longer has report.pdf")


async def test_another_server_never_sees_the_token(slack, bot):
    async with SlackEmulator() as elsewhere:
        link = f"{elsewhere.origin}/files/F1"
        await slack.dm("read it", files=[{"id": "F1", "name": "a.txt", "url_private": link}])
        [message] = await bot.settled()
        with pytest.raises(PlatformError, match="Upload the file itself"):
            await bot.adapter.download(message.address, message.attachments[0])
        assert elsewhere.calls == []
        # The other server would hand its copy over to anyone who showed the token.
        await slack.dm("and this", files=[REPORT])
        [file] = (await bot.last()).attachments
        elsewhere.files = slack.files
        slack.fail("download", redirect=file.handle.replace(slack.origin, elsewhere.origin))
        with pytest.raises(PlatformError, match="sign in"):
            await bot.adapter.download(message.address, file)
        assert len(elsewhere.calls) == 1


@pytest.mark.parametrize(
    ("url", "trusted"),
    [
        ("https://files.slack.com/files-pri/T1-F1/a.pdf", True),
        ("https://gateway.example/files/F1", True),
        ("http://gateway.example/files/F1", False),
        ("http://files.slack.com/a.pdf", False),
        ("https://notslack.com/a.pdf", False),
        ("https://files.slack.com.example.org/a.pdf", False),
        ("https://files.slack.com@example.org/a.pdf", False),
        ("F1", False),
    ],
)
def test_which_hosts_may_have_the_token(url, trusted):
    assert files.trusted(URL(url), URL("https://gateway.example/api/")) is trusted


async def test_a_channels_name_is_asked_for_again_after_a_failed_lookup(slack, bot):
    await slack.dm(f"sum up <#{PUBLIC}>")
    slack.fail("conversations.info", times=99, body="<h1>Bad gateway</h1>", status=502)
    assert (await bot.last()).text == f"sum up #{PUBLIC}"
    slack.heal()
    assert (await bot.last()).text == "sum up #general"
