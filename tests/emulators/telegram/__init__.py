"""A strict stand-in for Telegram's Bot API, on loopback.

    async with TelegramEmulator() as tg:      # give the bot tg.url and tg.token
        tg.say("hello")                       # user 1001, in their private chat
        tg.say("@worktop_bot hi", user=7, chat=-100, topic=5)
        tg.sent(1001)[-1].text                # what the bot sent, as it stands after edits
        tg.fail("sendMessage", 429, retry_after=3)

`people.py` plays the users, `server.py` answers the bot, and `rules.py` holds the limits.
"""

from tests.emulators.telegram.chats import Sent
from tests.emulators.telegram.people import TelegramEmulator
from tests.emulators.telegram.server import BOT

__all__ = ["BOT", "Sent", "TelegramEmulator"]
