"""How reading a channel grows with its messages: python -m bench.reading [MESSAGES...]

It times what `agent chat read` does, from the check of access to the printed lines, against the
Slack emulator. The emulator's own time is taken off. The baseline is the first size.
"""

import asyncio
import sys
import time
from datetime import UTC
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.adapters.slack.adapter import SlackAdapter
from bot.features.chat import transcript
from bot.messages import Address
from bot.runtime.adapters import Adapters
from bot.runtime.audience import Audience
from core.secrets.masking import Masker
from memory.installation import Installation
from tests.emulators.slack import ANN, PUBLIC, TEAM, SlackEmulator, dm_of

PEOPLE, ROUNDS = 100, 5


class TimedSlack(SlackEmulator):
    spent = 0.0

    def _call(self, *call):
        began = time.process_time()
        answer = super()._call(*call)
        self.spent += time.process_time() - began
        return answer


def fill(slack: TimedSlack, messages: int) -> None:
    """One message in 500 starts a thread of ten replies."""
    for number in range(PEOPLE):
        slack.add_user(f"U1{number}", f"Member {number}")
    root = ""
    for number in range(messages):
        ts, text = slack.new_ts(), f"Order {number} is late, <@U1{number % 7}>. Can you look at it?"
        root = root if number % 500 else ts
        message = {"type": "message", "ts": ts, "user": f"U1{number % PEOPLE}", "text": text}
        reply = {"thread_ts": root} if 0 < number % 500 <= 10 else {}
        slack.channels[PUBLIC].messages[ts] = message | reply


async def read(slack: TimedSlack, installation: Installation, messages: int) -> float:
    adapter = SlackAdapter(slack.bot_token, slack.app_token, slack.url, {})
    began, slack.spent = time.process_time(), 0
    here = Address("slack", TEAM, dm_of(ANN))
    audience = await Audience.of(Adapters([adapter], installation), here, f"slack:{ANN}")
    there = await audience.readable("#general")
    history = await adapter.chats.history(there.address, 1, time.time() + 60)
    found = transcript.matching(history, "late", Masker({}), lambda _, text: text)
    lines = transcript.as_lines(there.name, found, 1, UTC)
    took = time.process_time() - began - slack.spent
    await adapter.close()
    if lines.count("is late, @Member") != messages or history.left_out:
        sys.exit(f"The read is not whole: {history.left_out}")
    return took


async def main(sizes: list[int]) -> None:
    times = []
    with TemporaryDirectory() as folder:
        installation = Installation(Path(folder, "installation.db"))
        for size in sizes:
            async with TimedSlack() as slack:
                fill(slack, size)
                times.append(min([await read(slack, installation, size) for _ in range(ROUNDS)]))
            print(
                f"{size:7,} messages {times[-1] * 1000:7.1f} ms of processor time, "
                f"{times[-1] / times[0]:4.1f} times the first, {len(slack.calls) // ROUNDS} calls"
            )
        installation.close()


if __name__ == "__main__":
    asyncio.run(main([int(size) for size in sys.argv[1:] or ["1000", "10000"]]))
