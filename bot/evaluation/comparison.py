"""Saved runs as text: one with its intervals, or two side by side."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from bot.evaluation import intervals, page
from bot.evaluation.intervals import Estimate
from bot.evaluation.results import (
    RESULTS,
    Evaluation,
    EvaluationError,
    Result,
    Spend,
    Summary,
    clusters,
    read,
)
from bot.layout import aligned, count
from core.money import dollars

_MOST_NAMES = 8


def pooled(path: Path) -> Evaluation:
    """A run's file or folder, or a folder of runs that share out one model's trials."""
    files = [path] if path.is_file() else [*path.glob(RESULTS)] or sorted(path.glob(f"*/{RESULTS}"))
    if not files:
        raise EvaluationError(f"{path} holds no {RESULTS}. Name a folder that --out has filled.")
    runs = [read(file, "Leave it out.") for file in files]
    found, remedy = dict[tuple[str, int], Result](), "Move one of them out of the folder."
    for file, run in zip(files, runs, strict=True):
        for (name, first), (_, own) in zip(runs[0].setup, run.setup, strict=True):
            if name != "seed" and own != first:
                cause = f"{files[0]} has the {name} {first}, and {file} has {own}."
                raise EvaluationError(f"{cause} {remedy}")
        for result in run.results:
            seed = run.setup.seed if result.seed is None else result.seed
            if (result.name, seed) in found:
                cause = f"Two runs in {path} have {result.name} with the seed {seed}."
                raise EvaluationError(f"{cause} {remedy}")
            found[result.name, seed] = result.model_copy(update={"seed": seed})
    if not found:
        raise EvaluationError(f"No trial has finished in {path}. Resume that run first.")
    spent = sum((run.spent for run in runs), Spend())
    return runs[0].model_copy(update={"results": list(found.values()), "spent": spent})


def report(run: Evaluation) -> Iterator[str]:
    yield _about(run)
    for name, each in run.summary.items():
        yield f"{name.capitalize()}: {page.score(name, each)}\n  {page.estimates(name, each)}"
    for result in run.results:
        if result.part in ("tasks", "hard", "team") and not result.score:
            yield f"{result.name} failed with the seed {result.seed}: {result.fault}"
        if result.compactions:
            yield f"{result.name} had {page.compactions(result)} with the seed {result.seed}."
    yield page.INTERVALS


def compare(first: Evaluation, second: Evaluation) -> Iterator[str]:
    yield f"A: {_about(first)}\nB: {_about(second)}"
    for (name, a), (_, b) in zip(first.setup, second.setup, strict=True):
        if a != b and name in ("context_tokens", "version", "effort"):
            yield f"The {name} differs: A has {a}, and B has {b}."
    if first.of("recall") and second.of("recall") and first.locomo_sha256 != second.locomo_sha256:
        yield "The LoCoMo files differ, so a question's number may not mean the same question."
    own, other = first.groups(), second.groups()
    for name in (name for name in page.HEADLINES if name in own or name in other):
        yield f"\n{name.capitalize()}"
        yield from _part(name, own.get(name, []), other.get(name, []))
    yield f"\n{page.INTERVALS} A difference is B less A, task by task."


def _about(run: Evaluation) -> str:
    return f"{run.setup.model} at {run.setup.server}, {_seeds(run.results)}"


def _seeds(results: Sequence[Result]) -> str:
    seeds = sorted({result.seed or 0 for result in results})
    return f"{'seed' if len(seeds) == 1 else 'seeds'} {', '.join(map(str, seeds))}"


def _part(name: str, a: Sequence[Result], b: Sequence[Result]) -> Iterator[str]:
    shared = {result.name for result in a} & {result.name for result in b}
    for side, results in (("A", a), ("B", b)):
        if alone := sorted({result.name for result in results} - shared):
            listed = ", ".join(alone[:_MOST_NAMES]) + (" and more" if alone[_MOST_NAMES:] else "")
            yield f"  The tasks differ. Left out, as only {side} has them: {listed}."
    if not shared:
        return
    a, b = ([result for result in results if result.name in shared] for results in (a, b))
    if {(r.name, r.seed) for r in a} != {(r.name, r.seed) for r in b}:
        yield f"  The seeds differ, and so does the data: A has {_seeds(a)}, and B {_seeds(b)}."

    def row(
        title: str, measure: Callable[[Result], float], show: Callable[[float], str]
    ) -> tuple[str, ...]:
        own, other, rates = clusters(a, measure), clusters(b, measure), show is page.percent
        estimate = intervals.rate if rates else intervals.mean
        gap = intervals.difference([(own[key], other[key]) for key in own], rates=rates)
        sides = (page.interval(estimate(each.values()), show) for each in (own, other))
        return (title, *sides, page.interval(gap, _signed(show)), _verdict(gap))

    rows = [
        ("", "A", "B", "Difference", ""),
        ("Trials", *(page.trials(name, Summary.of(each)) for each in (a, b)), "", ""),
        row(page.measure(name), lambda r: r.success, page.percent),
        row("Calls a trial", lambda r: r.spend.calls, "{:.1f}".format),
        row("Tokens a trial", lambda r: r.spend.tokens, "{:,.0f}".format),
    ]
    if priced := all(result.spend.cost is not None for result in (*a, *b)):
        rows.append(row("Cost a trial", lambda r: r.spend.charge, dollars))
    yield from (f"  {line}" for line in aligned(rows))
    if not priced:
        yield "  Costs are left out, since a price is not known."
    if len(shared) < 6:
        yield f"  {count(len(shared), 'task')} can show little. Run more of them."


def _signed(show: Callable[[float], str]) -> Callable[[float], str]:
    return lambda value: ("-" if value < 0 else "+") + show(abs(value))


def _verdict(gap: Estimate) -> str:
    if gap.low is None or gap.high is None:
        return "too few tasks to tell"
    if gap.low <= 0 <= gap.high:
        return "within the noise"
    return "B is higher" if gap.low > 0 else "B is lower"
