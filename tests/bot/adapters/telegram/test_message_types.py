"""Each row of the table in docs/telegram.md, and what the bot gets for it."""

import inspect
import re
from pathlib import Path

import pytest
from telegram import Update
from telegram.constants import MessageType

from bot.adapters.telegram import content
from bot.adapters.telegram.polling import UPDATES
from bot.messages import Press
from tests.emulators.telegram import BOT

ANN = {"id": 7, "is_bot": False, "first_name": "Ann"}
NEWS = {"id": -200, "type": "channel", "title": "News"}
PLACE = {"latitude": 52.5, "longitude": 13.4}
PHOTO = [{"file_id": "p", "width": 9, "height": 9}]
ORIGIN = {"type": "user", "sender_user": ANN, "date": 1}
FORMATS = [
    {"type": "text_link", "offset": 3, "length": 4, "url": "https://example.org/x"},
    {"type": "bold", "offset": 3, "length": 2},
    {"type": "code", "offset": 8, "length": 2},
    {"type": "strikethrough", "offset": 11, "length": 3},
    {"type": "pre", "offset": 15, "length": 5, "language": "py"},
]
RICH = [
    {"type": "heading", "text": "Plan"},
    {"type": "paragraph", "text": ["See ", {"type": "url", "text": "it", "url": "https://a.b/"}]},
    {"type": "list", "items": [{"label": "1.", "blocks": [{"type": "paragraph", "text": "Go"}]}]},
    {"type": "table", "cells": [[{"text": "a"}, {"text": {"type": "bold", "text": "b"}}]]},
    {"type": "photo", "photo": PHOTO, "caption": {"text": "A map"}},
]


def say(*text, **fields):
    return lambda tg: tg.say(*text, **fields)


def media(kind, name=""):
    return lambda tg: tg.send_file(name, b"1", kind=kind)


def each(*plays):
    return lambda tg: [play(tg) for play in plays]


def press(tg):
    message = tg.chat().post(BOT, None, text="Sure?")
    tg.push(callback_query={"id": "1", "from": ANN, "message": message, "data": "yes"})


def service(tg):
    for kind in content.SERVICE - {"migrate_to_chat_id"}:
        tg.say(**{kind: {}})


def other_updates(tg):
    kinds = set(inspect.signature(Update).parameters) - {"update_id", "api_kwargs", *UPDATES}
    for kind in kinds:  # Pushed before the first poll, which ends the subscription to them.
        tg.push(**{kind: tg.chat().post(ANN, None, text="hello")})
    assert len(tg.pending) == len(kinds)


# The row's first cell: how to play it, and what must show in what the bot gets.
CASES = {
    "Text": (say("hello", effect_id="5"), "text: hello"),
    "Formatted text": (
        say("😀 this ls old\nx = 1", entities=FORMATS),
        "text: 😀 [this](https://example.org/x) `ls` ~~old~~\n```py\nx = 1\n```",
    ),
    "Command": (say("/sops@worktop_bot show a"), "text: /sops show a"),
    "Command for another bot": (say("/sops@other_bot"),),
    "Mention alone": (say("@worktop_bot"), "what you would like done"),
    "Long paste": (say("x" * 2600), "linger: 2.0"),
    "Photo": (media("photo"), "photo-1000.jpg file0 image/jpeg"),
    "Live photo": (say(live_photo={"file_id": "v"}, photo=PHOTO), "photo-1000.jpg p"),
    "Document": (
        each(media("document", "q3.xlsx"), lambda tg: tg.send_file("", b"1", mime="text/csv")),
        "q3.xlsx",
        "document-1001.csv",
    ),
    "Video, video note, animation, audio": (
        each(*map(media, ["video", "video_note", "animation", "audio"])),
        *["video-1000.mp4", "video_note-1001.mp4", "animation-1002.mp4", "audio-1003.mp3"],
    ),
    "Voice note": (media("voice"), "voice-1000.ogg file0 audio/ogg voice"),
    "Album": (lambda tg: tg.album({"a": b"1", "b": b"2"}), "1000.jpg", "1001.jpg", "linger: 1.0"),
    "Forwarded message": (
        each(
            say("/stop", forward_origin=ORIGIN),
            say(caption="Look", photo=PHOTO, forward_origin={"type": "channel", "chat": NEWS}),
            say("old", forward_date=1, forward_from=ANN),
        ),
        *["from Ann: /stop", "from News: Look", "from Ann: old", "linger: 0.7"],
    ),
    "Message through an inline bot": (
        say("Cats", via_bot=ANN, reply_markup={"inline_keyboard": [[{"text": "Go", "url": "u"}]]}),
        "sent through Ann: Cats",
        "Go u",
    ),
    "Reply": (
        say("why?", reply_to_message={"message_id": 3, "from": ANN, "location": PLACE}),
        "in reply to Ann: a location: latitude: 52.5",
    ),
    "Reply that quotes a part": (say("why?", quote={"text": "so"}), "reply quotes: so"),
    "Reply to another chat": (
        say("read", external_reply={"origin": ORIGIN, "photo": PHOTO}),
        "in reply to Ann: file: photo-quoted.jpg",
        "photo-quoted.jpg p",
    ),
    "Reply to a story": (say("nice", reply_to_story={"chat": NEWS}), "in reply to News: a story"),
    "Location": (say(location=PLACE), "a location: latitude: 52.5\nlongitude: 13.4"),
    "Venue": (
        say(location=PLACE, venue={"title": "Zoo", "address": "Park 1", "location": PLACE}),
        "a venue: title: Zoo\naddress: Park 1\nlatitude: 52.5",
    ),
    "Contact": (say(contact={"first_name": "Bo", "phone_number": "+1 555"}), "Bo", "+1 555"),
    "Poll": (
        say(poll={"question": "When?", "options": [{"text": "Noon", "voter_count": 2}]}),
        "When?\n- Noon (2 votes)",
    ),
    "Dice": (say(dice={"emoji": "🎲", "value": 4}), "🎲\nvalue: 4"),
    "Sticker": (say(sticker={"file_id": "s", "emoji": "👍"}), "a sticker: emoji: 👍"),
    "Checklist": (
        say(checklist={"tasks": [{"text": "Pack", "completion_date": 5}, {"text": "Go"}]}),
        "- [x] Pack\n- [ ] Go",
    ),
    "Rich message": (
        say(rich_message={"blocks": RICH}),
        "Plan\nSee [it](https://a.b/)\n1. Go\na | b\nA map",
        "photo-1000-1-5.jpg p",
    ),
    "Game, invoice, giveaway": (
        each(
            say(game={"title": "Chess"}),
            say(invoice={"total_amount": 990, "currency": "EUR"}),
            say(giveaway={"prize_description": "A mug"}),
            say(giveaway_winners={"winner_count": 3}),
        ),
        *["Chess", "smallest unit: 990\ncurrency: EUR", "A mug", "winner count: 3"],
    ),
    "Story, paid media, passport data, unknown kind": (
        each(*(say(**{kind: {"id": 1}}) for kind in [*content.UNUSABLE, "hologram"])),
        "cannot read that kind",
    ),
    "Paid media with a caption": (say(paid_media={"star_count": 1}, caption="Hi"), "hidden from"),
    "Edit": (lambda tg: tg.edit(tg.chat().post(ANN, None), "new"), "text: new"),
    "Live location update": (lambda tg: tg.edit(tg.chat().post(ANN, None), location=PLACE),),
    "Button press": (press, "yes"),
    "Anonymous admin, or a channel as sender": (
        each(
            say("/sops", chat=-1, sender_chat={"id": -1}, **{"from": ANN | {"is_bot": True}}),
            say("/sops", chat=-1, sender_chat=NEWS),
        ),
    ),
    "Another bot": (say("hello", **{"from": ANN | {"is_bot": True}}),),
    "Direct messages of a channel": (
        lambda tg: tg.push(
            message=tg.chat(-1).post(ANN, None, text="/sops")
            | {"chat": {"id": -1, "type": "supergroup", "is_direct_messages": True}}
        ),
    ),
    "Group upgraded to a supergroup": (lambda tg: tg.migrate(-5, -1005),),
    "Service message": (service,),
    "Any other update": (other_updates,),
}

DOC = (Path(__file__).parents[4] / "docs" / "telegram.md").read_text()
TABLE = DOC.partition("## Message types")[2].partition("\n## ")[0]
OUTCOMES = dict(re.findall(r"^\| (.+?) \| (.+?) \|", TABLE, re.MULTILINE)[1:])


def outcome(incoming):
    if isinstance(incoming, Press):
        return "press"
    if not re.fullmatch(r"telegram:\d+", incoming.sender.id):
        return "stranger"
    found = {
        "text": incoming.text,
        "quote": incoming.quotes,
        "file": incoming.attachments,
        "edit": incoming.edited,
        "notice": incoming.unreadable,
    }
    return ", ".join(name for name, value in found.items() if value)


def shown(incoming):
    if isinstance(incoming, Press):
        return incoming.data
    lines = [f"text: {incoming.text}", f"linger: {incoming.linger}", incoming.unreadable]
    lines += [f"{quote.source}: {quote.text}" for quote in incoming.quotes]
    lines += [
        f"{a.name} {a.handle} {a.media_type} {'voice' * a.voice}" for a in incoming.attachments
    ]
    return "\n".join(lines)


def test_the_table_and_the_cases_are_the_same():
    assert list(OUTCOMES) == list(CASES)


def test_the_library_has_no_kind_of_message_that_was_never_sorted():
    """A kind that an upgrade adds counts as a service message until content.py says otherwise."""
    assert len(MessageType) == 79


@pytest.mark.parametrize("row", CASES)
async def test_the_outcome_is_the_documented_one(tg, listen, inbox, row):
    play, *expected = CASES[row]
    play(tg)
    assert tg.pending
    listen()
    taken = await inbox.take()
    outcomes = {word for each in taken for word in outcome(each).split(", ")}
    if inbox.moves:
        assert set(inbox.moves) == {("telegram", "-5", "-1005")}
        outcomes.add("move")
    assert (outcomes or {"ignored"}) == set(OUTCOMES[row].split(", "))
    for words in expected:
        assert words in "\n".join(map(shown, taken))
