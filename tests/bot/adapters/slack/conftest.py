import asyncio
from contextlib import suppress

import pytest

from bot.adapters.slack.adapter import SlackAdapter
from bot.adapters.slack.inbound import directory
from bot.adapters.slack.transport import connection
from tests.emulators.slack import SlackEmulator
from tests.waiting import until

COMMANDS = {"sops": "List procedures", "stop": "Stop", "help": "Help", "allow": "Admit someone"}


class Inbox:
    """The bot's side of the interface, which keeps the first delivery of each key."""

    def __init__(self):
        self.stored = {}
        self.offered = []
        self.troubles = []
        self.beats = 0
        self.full = False

    @property
    def all(self):
        return list(self.stored.values())

    def accept(self, incoming):
        if self.full:
            raise OSError("No space left on device")
        self.offered.append(incoming)
        self.stored.setdefault((incoming.address.workspace, incoming.key), incoming)

    def follows(self, address):
        return any(m.address == address and getattr(m, "addressed", False) for m in self.all)

    def active(self, platform):
        return list({m.address: m.sent_at for m in self.all if hasattr(m, "sent_at")}.items())

    def heard(self, platform):
        self.beats += 1

    def trouble(self, platform, problem):
        self.troubles.append(problem)


class Bot:
    """An adapter that listens, and can be restarted on the same inbox."""

    def __init__(self, slack):
        self.slack, self.inbox = slack, Inbox()

    async def start(self):
        self.adapter = new_adapter(self.slack)
        self.listening = asyncio.create_task(self.adapter.listen(self.inbox))
        await until(lambda: self.slack.connected, "the socket")

    async def stop(self):
        self.listening.cancel()
        with suppress(asyncio.CancelledError):
            if not self.listening.done():
                await self.listening
        await self.adapter.close()
        self.slack.cut()

    async def restart(self):
        await self.stop()
        await self.start()

    async def settled(self):
        """Everything stored, once every envelope has been acknowledged."""
        await until(lambda: not self.slack.unacked, "acknowledgements")
        return self.inbox.all

    async def last(self, **how):
        return await self.adapter.describe((await self.settled())[-1], **how)

    async def send(self, to, markdown, **how):
        return [await self.adapter.send(to, part, **how) for part in self.adapter.render(markdown)]


def new_adapter(slack):
    return SlackAdapter(slack.bot_token, slack.app_token, slack.url, COMMANDS)


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(connection, "FIRST_PAUSE", 0.01)
    monkeypatch.setattr(directory, "TWIN_SECONDS", 0.02)


@pytest.fixture
async def slack():
    async with SlackEmulator() as slack:
        yield slack


@pytest.fixture
async def adapter(slack):
    """An adapter that is not listening."""
    adapter = new_adapter(slack)
    yield adapter
    await adapter.close()


@pytest.fixture
async def bot(slack):
    bot = Bot(slack)
    await bot.start()
    yield bot
    await bot.stop()
