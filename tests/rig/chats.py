"""One way to play people on either platform, so that a story is written once."""

from dataclasses import dataclass, field

from tests.emulators.slack import ANN, BOB, PUBLIC, Upload, dm_of
from tests.waiting import until

OWNER, USER, OTHER, STRANGER = "owner", "user", "other", "stranger"
TELEGRAM_IDS = {OWNER: 1001, USER: 1002, OTHER: 1003, STRANGER: 1009}
SLACK_IDS = {OWNER: ANN, USER: BOB, OTHER: "U0OTHER", STRANGER: "U0STRANGER"}


@dataclass
class Conversation:
    """`who` speaks unless a message names someone else. A shared one is a group or a channel."""

    platform: object
    who: str
    shared: bool
    read: list = field(default_factory=list)

    def texts(self):
        return [sent.text for sent in self.sent()]

    def holding(self, words):
        return [sent for sent in self.sent() if words in sent.text and "Working…" not in sent.text]

    async def sees(self, words, *, but=()):
        """Wait for a message that holds these words and was not returned before."""

        def news():
            old = set(map(id, [*self.read, *but]))
            return next((sent for sent in self.holding(words) if id(sent) not in old), None)

        try:
            self.read.append(await until(news))
        except AssertionError:
            raise AssertionError(f"{words!r} never came. The chat has: {self.texts()}") from None
        return self.read[-1]

    async def asks(self, text, expecting, **how):
        """A message that was there already is no reply, and would let the test run ahead."""
        earlier = self.holding(expecting)
        await self.say(text, **how)
        return await self.sees(expecting, but=earlier)


@dataclass
class TelegramConversation(Conversation):
    chat: int = 0
    topic: int | None = None
    first_buttons: dict = field(default_factory=dict)

    def id_of(self, who):
        return f"telegram:{TELEGRAM_IDS[who]}"

    async def say(self, text, *, who=None, mention=True, files=None, reply_to=None):
        tg = self.platform
        where = {"user": TELEGRAM_IDS[who or self.who], "chat": self.chat, "topic": self.topic}
        if self.shared and mention and not text.startswith(("/", "!")):
            text = f"{tg.mention} {text}"
        if files and len(files) > 1:
            return tg.album(files, caption=text, kind="document", **where)
        for name, data in (files or {}).items():
            return tg.send_file(name, data, caption=text, **where)
        return tg.say(text, reply_to=reply_to, **where)

    async def press(self, sent, label, *, who=None, stale=False):
        buttons = self.first_buttons[sent.id] if stale else sent.buttons
        self.first_buttons[sent.id] = dict(buttons)
        self.platform.press(sent, user=TELEGRAM_IDS[who or self.who], data=buttons[label])

    def sent(self):
        return [sent for sent in self.platform.sent(self.chat) if sent.topic == self.topic]

    def files(self):
        return {sent.name: sent.data for sent in self.sent() if sent.kind != "text"}


@dataclass
class SlackConversation(Conversation):
    """A thread, which the first message opens."""

    channel: str = PUBLIC
    root: object = None

    def id_of(self, who):
        return f"slack:{SLACK_IDS[who]}"

    async def say(self, text, *, who=None, mention=True, files=None, reply_to=None):
        slack = self.platform
        if text.startswith("/"):
            text = f"!{text[1:]}"
        write = slack.mention if self.shared and mention else slack.say
        post = await write(
            text,
            user=SLACK_IDS[who or self.who],
            channel=self.channel,
            thread=self.root.thread if self.root else "",
            files=[Upload(name, data) for name, data in (files or {}).items()],
        )
        self.root = self.root or post
        return post

    async def press(self, sent, label, *, who=None, stale=False):
        user = SLACK_IDS[who or self.who]
        await self.platform.press(sent, label, user=user, version=0 if stale else -1)

    def sent(self):
        return self.platform.sent_in(self.root) if self.root else []

    def files(self):
        return {sent.file.name: sent.file.data for sent in self.sent() if sent.file}


def on_telegram(tg, who=OWNER, *, shared=False, chat=None, topic=None):
    chat = chat or (-100 if shared else TELEGRAM_IDS[who])
    return TelegramConversation(tg, who, chat < 0, chat=chat, topic=topic)


def on_slack(slack, who=OWNER, *, shared=False, channel=None):
    where = channel or (PUBLIC if shared else dm_of(SLACK_IDS[who]))
    return SlackConversation(slack, who, shared or channel is not None, channel=where)
