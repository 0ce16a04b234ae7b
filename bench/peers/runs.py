"""What is done to a program, and the figures that come of it."""

import asyncio
import itertools
import json
import os
import re
import subprocess
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench.peers.programs import BARE_PYTHON, Program
from bench.peers.stage import Exchange, Json, Model, Telegram, printer, writer
from tests.emulators.anthropic import call
from tests.waiting import until

LONG_TASK, MARATHON = 40, 400
_QUIET = 1.0
"""Seconds after an answer, for whatever a program does next, such as learning."""


@dataclass(frozen=True)
class Running:
    model: Model
    telegram: Telegram
    pid: int
    started: float

    async def answered(self, count: int) -> None:
        await until(lambda: len(self.telegram.answers) >= count, "the answer", timeout=600)
        await asyncio.sleep(_QUIET)

    async def ask(self, text: str, calls: Sequence[Json] = ()) -> list[Exchange]:
        first, self.model.step, self.model.calls = len(self.model.exchanges), 0, calls
        self.telegram.say(text)
        await self.answered(len(self.telegram.answers) + 1)
        if self.model.step != len(calls) or self.model.refusals:
            raise RuntimeError(
                f"{self.model.step} of {len(calls)} steps ran. {self.model.refusals}"
            )
        return self.model.exchanges[first:]


@asynccontextmanager
async def _running(program: Program, waiting: str = "") -> AsyncIterator[Running]:
    async with Model() as model, Telegram() as telegram:
        with TemporaryDirectory() as home, open(Path(home, "log"), "w+") as log:
            command, settings = program.launch(Path(home), model, telegram)
            env = {"PATH": os.defpath, "HOME": home, "LANG": "C.UTF-8"} | settings
            if waiting:
                telegram.say(waiting)
            started = time.perf_counter()
            process = subprocess.Popen(command, env=env, cwd=home, stdout=log, stderr=log)
            try:
                await until(lambda: telegram.first_poll, "the first poll")
                yield Running(model, telegram, process.pid, started)
            except Exception as error:
                error.add_note(Path(log.name).read_text()[-3000:])
                raise
            finally:
                process.kill()
                process.wait()


async def hello(program: Program) -> dict[str, float]:
    """A first start in an empty home, with a message waiting."""
    async with _running(program, "Hello") as bot:
        await bot.answered(1)
        return {
            "hello": sum(size(each.body) for each in bot.model.exchanges),
            "poll": bot.telegram.first_poll - bot.started,
            "answer": bot.telegram.answers[0] - bot.started,
        }


async def long_task(program: Program) -> tuple[dict[str, float], list[int]]:
    """The figures, and the size of the request that led to each step."""
    async with _running(program) as bot:
        calls = [program.run(printer(step)) for step in range(1, LONG_TASK + 1)]
        exchanges = await bot.ask("Print the forty batches of words, one at a time.", calls)
        memory = _megabytes(bot.pid)
        thanks = await bot.ask("Thanks")
        learning = bot.model.learning_requests
    work = [each.body for each in exchanges if each.body not in learning]
    if not all(_output(step) in json.dumps(work) for step in (1, LONG_TASK)):
        raise RuntimeError(f"{program.name} did not show the model what the steps printed.")
    figures = {
        "total": sum(map(size, work)),
        "largest": max(map(size, work)),
        "cost": cost(work),
        "learning": sum(map(size, learning)),
        "thanks": sum(size(each.body) for each in thanks),
        "script": median(_step_times(exchanges)),
        "memory": memory,
    }
    return figures, [size(each.body) for each in exchanges if each.step]


async def marathon(program: Program) -> dict[str, float]:
    async with _running(program) as bot:
        reads = [call(program.reader, path=f"{number}.txt") for number in range(MARATHON)]
        exchanges = await bot.ask("Read each batch.", [program.run(writer(MARATHON)), *reads])
    if _output(MARATHON - 1)[:20] not in json.dumps([each.body for each in exchanges[-3:]]):
        raise RuntimeError(f"{program.name} did not show the model the last file.")
    times = _step_times(exchanges)
    return {"read": median(times), "growth": median(times[-40:]) / median(times[9:49])}


def size(body: Json) -> int:
    return len(_prompt(body))


def cost(bodies: Sequence[Json]) -> float:
    """A tenth for what repeats the request before, wherever the cache markers stand."""
    texts = [re.sub(r',"cache_control":\{[^}]*\}', "", _prompt(body)) for body in bodies]
    repeated = sum(map(len, map(os.path.commonprefix, itertools.pairwise(texts))))
    return 0.1 * repeated + 1.25 * (sum(map(size, bodies)) - repeated)


def _prompt(body: Json) -> str:
    parts = {name: body.get(name, []) for name in ("tools", "system", "messages")}
    return json.dumps(parts, ensure_ascii=False, separators=(",", ":"))


def _step_times(exchanges: Sequence[Exchange]) -> list[float]:
    """Milliseconds from a reply to the next request, which leaves out the emulator's own work."""
    pairs = itertools.pairwise(exchanges)
    return [1000 * (after.arrived - each.answered) for each, after in pairs if each.step]


def _output(step: int) -> str:
    return subprocess.check_output([*BARE_PYTHON, printer(step)], text=True, env={}).strip()


def bare_run() -> float:
    """What a step's script takes with no agent around it."""

    def once(step: int) -> float:
        began = time.perf_counter()
        _output(step)
        return 1000 * (time.perf_counter() - began)

    return median(map(once, range(15)))


def _megabytes(pid: int) -> float:
    """The resident memory of a process and its descendants."""
    folder = Path(f"/proc/{pid}")
    resident = re.findall(r"VmRSS:\s+(\d+)", (folder / "status").read_text())
    children = " ".join(file.read_text() for file in folder.glob("task/*/children")).split()
    return sum(map(int, resident)) / 1024 + sum(_megabytes(int(child)) for child in children)
