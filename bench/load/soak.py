"""Steady work while the model and Telegram keep failing: `python -m bench.load.soak`."""

import argparse
import asyncio
import os
import random
import sys
from collections.abc import Callable
from functools import partial

from bench.load.capacity import offer
from bench.load.running import FIRST_CHAT, Running, running, table
from tests.emulators.anthropic import faults

CHATS = 200
"""More than the bot keeps open, so that databases are closed and opened all the time."""
ROUNDS = 6
_FAULT_EVERY = 2


def mishaps(bot: Running, dice: random.Random) -> list[Callable[[], object]]:
    telegram = bot.telegram

    def block() -> None:
        chat = telegram.chat(dice.choice([*telegram.waiting] or [FIRST_CHAT]))
        chat.blocked = True
        asyncio.get_running_loop().call_later(3, setattr, chat, "blocked", False)

    def outage() -> None:
        telegram.fail("*", times=10_000)
        asyncio.get_running_loop().call_later(3, telegram.heal)

    of_model = (faults.overloaded(), faults.server_error(), faults.rate_limited(1))
    of_model += (faults.cut(), faults.early_end(), faults.stream_error(), faults.delay(5))
    of_telegram = (
        telegram.fail,
        telegram.cut,
        partial(telegram.fail, status=429, retry_after=2),
        partial(telegram.garble, body="<html>Bad gateway</html>"),
    )
    methods = ("getUpdates", "sendMessage", "editMessageText")
    return [
        *(partial(bot.model.faults.append, fault) for fault in of_model),
        *(partial(fault, method) for fault in of_telegram for method in methods),
        *(telegram.redeliver, block, outage),
    ]


async def soak(minutes: float, rate: float) -> list[dict[str, object]]:
    rows, dice, injected = list[dict[str, object]](), random.Random(1), 0
    async with running(CHATS) as bot:
        for chat in range(CHATS):
            bot.telegram.ask(FIRST_CHAT + chat)
        await bot.answered(patience=600)
        kinds, seconds = mishaps(bot, dice), 60 * minutes / ROUNDS
        for number in range(ROUNDS + 1):
            if number:
                work = asyncio.create_task(offer(bot, rate, seconds, CHATS, dice))
                while not (await asyncio.wait([work], timeout=_FAULT_EVERY))[0]:
                    dice.choice(kinds)()
                    injected += 1
                work.result()
                await bot.answered(patience=120)
            await asyncio.sleep(6)  # The counts are taken at rest.
            in_sqlite, blocks = bot.held()
            rows += [
                {
                    "Minute": f"{number * minutes / ROUNDS:g}",
                    "Tasks": f"{len(bot.telegram.errands):,}",
                    "Faults": injected,
                    "Lost": len(bot.telegram.waiting),
                    "Crossed or repeated": bot.crossed(),
                    "Memory": f"{bot.megabytes():.0f} MB",
                    "Of that, SQLite's": f"{in_sqlite / 2**20:.0f} MB",
                    "Python's blocks": f"{blocks / 1000:,.0f}k",
                    "Descriptors": bot.descriptors(),
                    "Children": bot.children(),
                    "Load": f"{os.getloadavg()[0]:.1f}",
                }
            ]
            print(*rows[-1].values(), *bot.telegram.wrong[:3], sep="  ", file=sys.stderr)
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--rate", type=float, default=2, help="tasks a second")
    args = parser.parse_args()
    print(table(asyncio.run(soak(args.minutes, args.rate))))
