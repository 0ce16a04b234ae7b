"""Run both programs by turns, print the medians as a Markdown table, and draw the chart."""

import argparse
import asyncio
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench.peers import runs
from bench.peers.chart import draw
from bench.peers.programs import NANOBOT, WORKTOP, Program, install_nanobot


@dataclass(frozen=True)
class Row:
    """Worktop's aim is `most`, or a `share` of the peer's figure."""

    figure: str
    label: str
    form: str = "{:,.0f}"
    most: float = 0
    share: float = 0


PROGRAMS = (WORKTOP, NANOBOT)
ROWS = (
    Row("hello", '"Hello", characters', most=5100),
    Row("total", "Long task: total sent", most=2_200_000),
    Row("largest", "Long task: largest request", most=90_000),
    Row("cost", "Long task: cost", most=590_000),
    Row("learning", "The learning call after it", most=20_000),
    Row("thanks", '"Thanks" after it', most=30_000),
    Row("read", "Overhead of a step that reads a file", "{:.1f} ms", share=0.5),
    Row("script", "Overhead of a step that runs Python", "{:.1f} ms", share=0.5),
    Row("growth", "Overhead near step 400, against step 10", "{:.2f}", most=1.1),
    Row("poll", "Start to first poll", "{:.2f} s", share=0.5),
    Row("answer", "Start to first answer", "{:.2f} s", share=1),
    Row("memory", "Memory after the task", "{:.0f} MB", share=0.75),
)


def line(row: Row, ours: float, theirs: float) -> str:
    aim = row.form.format(row.most) if row.most else f"ratio {row.share}"
    met = "yes" if ours <= (row.most or row.share * theirs) else "**no**"
    peer = (row.form.format(theirs), f"{ours / theirs:.2f}") if theirs else ("none made", "")
    return f"| {' | '.join([row.label, row.form.format(ours), *peer, aim, met])} |"


async def measure(repeats: int, marathons: int, chart: Path) -> None:
    samples: dict[tuple[str, str], list[float]] = defaultdict(list)
    sizes, bare = {}, []

    def keep(program: Program, figures: dict[str, float]) -> None:
        for figure, value in figures.items():
            samples[program.name, figure].append(value)

    for repeat in range(repeats):
        print(f"Round {repeat + 1} of {repeats}", file=sys.stderr)
        for program in PROGRAMS:
            bare.append(runs.bare_run())
            figures, sizes[program.name] = await runs.long_task(program)
            keep(program, figures)
        for run in (runs.hello, runs.marathon) if repeat < marathons else (runs.hello,):
            for program in PROGRAMS:
                keep(program, await run(program))
    for program in PROGRAMS:
        samples[program.name, "script"] = [median(samples[program.name, "script"]) - median(bare)]
    print(f"| Measure | Worktop | {NANOBOT.name} | Ratio | Aim, at most | Met |")
    print("|---|--:|--:|--:|--:|---|")
    for row in (row for row in ROWS if samples[WORKTOP.name, row.figure]):
        print(line(row, *(median(samples[each.name, row.figure]) for each in PROGRAMS)))
    print(f"\nThe script alone took {median(bare):.1f} ms, which its step's overhead leaves out.")
    chart.write_text(draw(sizes))
    print(f"The chart is in {chart}", file=sys.stderr)


parser = argparse.ArgumentParser(prog="python -m bench.peers", description=__doc__)
parser.add_argument("--repeats", type=int, default=5, help="rounds; 5 unless told")
parser.add_argument("--marathons", type=int, default=3, help="rounds with the 400-step task; 3")
parser.add_argument("--chart", type=Path, default=Path(__file__).parents[2] / "docs/requests.svg")
options = parser.parse_args()
if options.repeats < 1:
    parser.error("--repeats must be at least 1")
install_nanobot()
asyncio.run(measure(options.repeats, options.marathons, options.chart))
