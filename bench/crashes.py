"""Crash the bot at every write of a journey, and play every fault: python -m bench.crashes

The model is scripted, and the platforms are emulators: this proves the machinery, not task success.
"""

import argparse
import asyncio
import random
import subprocess
import sys
import traceback
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.rig.crashes import Outcome, survive

FAULTS = Path(__file__).parent.parent / "tests/journeys/service/test_faults.py"


async def attempt(places: asyncio.Semaphore, platform: str, **crash: float) -> Outcome | None:
    async with places:
        with TemporaryDirectory() as folder:
            try:
                return await survive(Path(folder), platform, **crash)
            except AssertionError:
                print(f"FAILED on {platform} with {crash}\n{traceback.format_exc()}", flush=True)
                return None


def report(label: str, outcomes: list[Outcome | None]) -> int:
    good = [outcome for outcome in outcomes if outcome and outcome.crashed]
    failed = outcomes.count(None)
    print(
        f"{label}: survived {len(good)} of {len(good) + failed} crashes"
        f" ({len(outcomes) - len(good) - failed} more runs ended before theirs);"
        f" steps cut off {sum(each.unknown for each in good)},"
        f" messages repeated {sum(each.repeated for each in good)},"
        f" progress messages left {sum(each.stray for each in good)}",
        flush=True,
    )
    return failed


async def sweep(kills: int, seed: int, at_once: int) -> int:
    places, chance, failed = asyncio.Semaphore(at_once), random.Random(seed), 0
    for platform in ("telegram", "slack"):
        if not (clean := await attempt(places, platform)):
            return 1
        runs = [attempt(places, platform, at_point=point) for point in range(clean.points)]
        failed += report(f"{platform}, at each write", await asyncio.gather(*runs))
        moments = [chance.uniform(0, clean.seconds) for _ in range(kills)]
        runs = [attempt(places, platform, after_seconds=moment) for moment in moments]
        failed += report(f"{platform}, at random moments", await asyncio.gather(*runs))
    return failed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20, help="at random moments, on each platform")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--at-once", type=int, default=4)
    failed = asyncio.run(sweep(**vars(parser.parse_args())))
    print("Faults:", flush=True)
    faults = subprocess.run([sys.executable, "-m", "pytest", "-q", FAULTS], check=False)
    sys.exit(bool(failed or faults.returncode))
