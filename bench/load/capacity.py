"""Raise the rate of tasks until the bot falls behind: `python -m bench.load.capacity`."""

import argparse
import asyncio
import os
import random
import time

from bench.load.running import FIRST_CHAT, Running, percentile, running, table
from bench.load.stage import THINKING, Errand

CHATS = 400
SLOWEST = 3 * THINKING + 1.5
"""A rate holds while 95 in 100 answers take at most twice the model's own time."""


async def offer(
    bot: Running, rate: float, seconds: float, chats: int, dice: random.Random
) -> list[Errand]:
    """Tasks arrive at random moments, each from a chat that is not waiting for an answer."""
    errands, due, end = [], time.monotonic(), time.monotonic() + seconds
    while (due := due + dice.expovariate(rate)) < end:
        await asyncio.sleep(due - time.monotonic())
        if free := sorted(set(range(FIRST_CHAT, FIRST_CHAT + chats)) - bot.telegram.waiting.keys()):
            errands.append(bot.telegram.ask(dice.choice(free)))
    return errands


async def climb(rates: range, seconds: float) -> list[dict[str, object]]:
    rows, dice = list[dict[str, object]](), random.Random(1)
    print(f"Load before: {os.getloadavg()[0]:.1f}\n")
    async with running(CHATS) as bot:
        for chat in range(CHATS):  # So that no rate pays for creating the workspaces.
            bot.telegram.ask(FIRST_CHAT + chat)
        await bot.answered(patience=600)
        for rate in rates:
            await asyncio.sleep(1)
            before, calls = bot.clocks(), bot.telegram.calls.copy()
            errands = await offer(bot, rate, seconds, CHATS, dice)
            used, (lags, busy) = bot.clocks() - before, bot.loop(before.wall)
            await bot.answered(patience=120)
            if bot.telegram.waiting or bot.crossed():
                raise RuntimeError(f"{len(bot.telegram.waiting)} lost, {bot.crossed()} crossed.")
            calls, slow = bot.telegram.calls - calls, percentile((e.seconds for e in errands), 0.95)
            written = (calls["sendMessage"] + calls["editMessageText"]) / len(errands)
            cores = (used.bot, used.emulators, used.machine - used.bot - used.emulators)
            rows += [
                {
                    "Tasks a second": f"{len(errands) / seconds:.1f}",
                    "Holds": "yes" if slow <= SLOWEST else "no",
                    "First sign, p95": f"{percentile((e.sign for e in errands), 0.95):.2f} s",
                    "Answer, p95": f"{slow:.1f} s",
                    "Loop busy": f"{busy:.0%}",
                    "Loop lag, p95": f"{1000 * percentile(lags, 0.95):.0f} ms",
                    "Cores: bot, emulators, rest": ", ".join(f"{c / used.wall:.2f}" for c in cores),
                    "Sends and edits a task": f"{written:.1f}",
                }
            ]
            if slow > SLOWEST:
                break
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--step", type=int, default=4, help="tasks a second added at each rate")
    parser.add_argument("--seconds", type=float, default=15, help="how long each rate lasts")
    args = parser.parse_args()
    print(table(asyncio.run(climb(range(args.step, 101, args.step), args.seconds))))
