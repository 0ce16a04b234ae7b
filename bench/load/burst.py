"""Many new chats write at the same moment: `python -m bench.load.burst 200 2000`."""

import argparse
import asyncio
import os

from bench.load.running import FIRST_CHAT, percentile, running, table


async def burst(chats: int) -> dict[str, object]:
    async with running(chats) as bot:
        load, before = os.getloadavg()[0], bot.clocks()
        errands = [bot.telegram.ask(FIRST_CHAT + n) for n in range(chats)]
        await bot.answered(patience=60 + chats / 4)
        used, (lags, _) = bot.clocks() - before, bot.loop(before.wall)
        return {
            "Chats": f"{chats:,}",
            "All answered in": f"{used.wall:.1f} s",
            "Unanswered": len(bot.telegram.waiting),
            "Crossed": bot.crossed(),
            "Peak memory": f"{bot.megabytes('VmHWM'):.0f} MB",
            "Bot's CPU a task": f"{1000 * used.bot / chats:.0f} ms",
            "First sign, p95": f"{percentile((e.sign or used.wall for e in errands), 0.95):.1f} s",
            "Loop lag, p95 and most": f"{percentile(lags, 0.95):.2f} s, {max(lags):.2f} s",
            "Load before": f"{load:.1f}",
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chats", type=int, nargs="*", default=[200, 2000])
    print(table([asyncio.run(burst(chats)) for chats in parser.parse_args().chats]))
