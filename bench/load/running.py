"""The bot's process, and what it uses."""

import asyncio
import os
import re
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.load.stage import Model, Telegram
from tests.waiting import until

OWNER, FIRST_CHAT = 1001, 10_000
_ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Clocks:
    """Seconds: on the wall, and of processor time. `machine` counts all that ran on it."""

    wall: float
    bot: float
    emulators: float
    machine: float

    def __sub__(self, other: "Clocks") -> "Clocks":
        return Clocks(*(value - getattr(other, name) for name, value in vars(self).items()))


@dataclass(frozen=True)
class Running:
    model: Model
    telegram: Telegram
    process: subprocess.Popen[bytes]
    folder: Path

    @property
    def _proc(self) -> Path:
        return Path(f"/proc/{self.process.pid}")

    async def answered(self, patience: float) -> None:
        """Wait until no errand is open, or else give up: what is still open then is lost."""
        deadline = time.monotonic() + patience
        while self.telegram.waiting and time.monotonic() < deadline:
            if self.process.poll() is not None:
                raise RuntimeError(f"The bot exited with code {self.process.returncode}.")
            await asyncio.sleep(0.05)

    def crossed(self) -> int:
        return self.model.crossed + len(self.telegram.wrong)

    def megabytes(self, kind: str = "VmRSS") -> float:
        return int(re.findall(rf"{kind}:\s+(\d+)", (self._proc / "status").read_text())[0]) / 1024

    def descriptors(self) -> int:
        return len(os.listdir(self._proc / "fd"))

    def children(self) -> int:
        found = 0
        for file in self._proc.glob("task/*/children"):
            with suppress(OSError):
                found += len(file.read_text().split())
        return found

    def clocks(self) -> Clocks:
        own = [int(n) for n in (self._proc / "stat").read_text().rpartition(")")[2].split()[11:13]]
        user, nice, system, _, _, irq, soft = map(int, Path("/proc/stat").read_text().split()[1:8])
        bot, machine = (
            ticks / os.sysconf("SC_CLK_TCK")
            for ticks in (sum(own), user + nice + system + irq + soft)
        )
        return Clocks(time.monotonic(), bot, time.process_time(), machine)

    def loop(self, since: float) -> tuple[list[float], float]:
        """How late each of the event loop's ticks came, and the share of the time it was busy."""
        ticks = [tick for tick in self._ticks() if tick[0] > since]
        idle = (ticks[-1][2] - ticks[0][2]) / (ticks[-1][0] - ticks[0][0])
        return [tick[1] for tick in ticks], 1 - idle

    def held(self) -> list[float]:
        """The bytes that SQLite holds now, and the number of blocks that Python does."""
        return self._ticks()[-1][3:]

    def _ticks(self) -> list[list[float]]:
        lines = (self.folder / "ticks").read_text().split("\n")[:-1]
        return [[*map(float, line.split())] for line in lines]


@asynccontextmanager
async def running(chats: int) -> AsyncIterator[Running]:
    """A bot in a new home that admits so many users, once it has done one task for its owner."""
    async with Model() as model, Telegram() as telegram:
        with TemporaryDirectory(prefix="worktop-") as home, open(Path(home, "log"), "w") as log:
            env = {
                "PATH": os.defpath,
                "HOME": home,
                "LANG": "C.UTF-8",
                "PYTHONPATH": str(_ROOT),
                "ANTHROPIC_API_KEY": model.key,
                "ANTHROPIC_BASE_URL": model.url,
                "TELEGRAM_BOT_TOKEN": telegram.token,
                "TELEGRAM_API_URL": telegram.url,
                "WORKTOP_HOME": f"{home}/home",
                "WORKTOP_OWNERS": f"telegram:{OWNER}",
                "WORKTOP_USERS": ",".join(f"telegram:{FIRST_CHAT + n}" for n in range(chats)),
                "WORKTOP_ONLY_HOSTS": "localhost",
                "WORKTOP_MONITOR": "off",
                "WORKTOP_DAY_CAP": "1000000",
            }
            command = [sys.executable, "-m", "bench.load.watched", f"{home}/ticks"]
            process = subprocess.Popen(command, env=env, cwd=home, stdout=log, stderr=log)
            try:
                telegram.ask(OWNER)
                await until(lambda: not telegram.waiting, "the first answer")
                yield Running(model, telegram, process, Path(home))
                if model.refusals:
                    raise RuntimeError(f"The model refused a request: {model.refusals[0]}")
            except Exception as error:
                error.add_note(Path(log.name).read_text()[-3000:])
                raise
            finally:
                process.kill()
                process.wait()


def percentile(values: Iterable[float], share: float) -> float:
    ordered = sorted(values)
    return ordered[min(int(len(ordered) * share), len(ordered) - 1)]


def table(rows: list[dict[str, object]]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(map(str, row.values()) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
