"""MiniWoB++ tasks, solved by scripted policies. This tests the tools, not a model.

Usage: python -m bench.web.miniwob HTML_FOLDER [--seeds 1 2 ...] [--tasks NAME ...]
"""

import argparse
import asyncio
from pathlib import Path

from aiohttp import web

from bench.web.policies import POLICIES, Player
from bench.web.rig import rig
from core.browser.browser import BrowserError

START = "core.EPISODE_MAX_TIME = 1e6; Math.seedrandom(args[0]); core.startEpisodeReal()"


async def main(folder: Path, tasks: list[str], seeds: list[str]) -> None:
    app = web.Application()
    app.router.add_static("/", folder)
    total = 0
    async with rig(app) as (browser, place, site):
        for task in tasks:
            solved = 0
            for seed in seeds:
                player = Player(browser, place)
                await browser.scan(place, url=f"{site}/miniwob/{task}.html")
                await browser.execute(place, START, args=[seed])
                await player.look()
                try:
                    await POLICIES[task](player)
                except (BrowserError, LookupError, ValueError) as error:
                    print(f"{task}, seed {seed}: {error!r}\n{player.view}\n")
                solved += (await browser.execute(place, "WOB_RAW_REWARD_GLOBAL")).value == "1"
            total += solved
            print(f"{task:24} {solved} of {len(seeds)}", flush=True)
    print(f"{'all':24} {total} of {len(tasks) * len(seeds)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="miniwob/html in the miniwob package")
    parser.add_argument("--tasks", nargs="+", choices=POLICIES, default=list(POLICIES))
    parser.add_argument("--seeds", nargs="+", default=list("12345"))
    asyncio.run(main(**vars(parser.parse_args())))
