"""`worktop eval`: test the paper's claims with your own model."""

import hashlib
import math
import re
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit

import click

from bot.adapters.terminal.output import printable
from bot.cli.context import EXISTING_FILE
from bot.cli.terminal_session import run_to_end
from bot.commands.command import CommandError
from bot.config import Settings, load_settings
from bot.endpoints import endpoints
from bot.evaluation import comparison, locomo, page, plan, results
from bot.evaluation.results import RESULTS
from bot.evaluation.runner import run_trials
from bot.layout import count
from bot.operation.locks import exclusively
from core.model.client import Model
from core.model.names import SERVICES, split_name
from core.money import TOKENS_PER_DOLLAR, dollars
from core.storage import save_privately
from memory.records.events import Usage

_AT_CEILING = 3
_SAVED = click.Path(exists=True, path_type=Path)
_LOCK = "eval.lock"
"""It stays, and so marks the folder as an evaluation's."""


@click.command("eval")
@click.option("--only", multiple=True, metavar="NAMES", help="Parts, groups, tasks or families.")
@click.option("--list", "list_them", is_flag=True, help="Print the names that --only takes.")
@click.option("--model", metavar="NAME", help="In place of WORKTOP_MODEL, with any prefix.")
@click.option(
    "--out",
    default="worktop-eval",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="The folder for the results. The default is worktop-eval.",
)
@click.option("--max-cost", default=20.0, metavar="DOLLARS", help="The ceiling. The default is 20.")
@click.option(
    "--rounds",
    default=plan.ROUNDS,
    type=click.IntRange(1, 50),
    help="The last to play; by default 9.",
)
@click.option("--memory-on-only", is_flag=True, help="Of evolution: skip the memory-off arm.")
@click.option(
    "--locomo", "file", type=EXISTING_FILE, help="LoCoMo's locomo10.json, which adds recall."
)
@click.option(
    "--questions", default=100, type=click.IntRange(0), help="Of recall; by default 100. 0 is all."
)
@click.option("--seed", default=1, help="Picks the data and the sample of questions.")
@click.option(
    "--seeds",
    default=1,
    type=click.IntRange(1, 50),
    help="Of tasks, hard and team: run each with this many seeds, from --seed on.",
)
@click.option(
    "--report", type=_SAVED, metavar="RUN", help="Print a saved run, or a folder of runs."
)
@click.option("--compare", type=_SAVED, nargs=2, metavar="A B", help="Print two side by side.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before spending.")
def eval(
    only: tuple[str, ...],
    list_them: bool,
    model: str | None,
    out: Path,
    max_cost: float,
    rounds: int,
    memory_on_only: bool,
    file: Path | None,
    questions: int,
    seed: int,
    yes: bool,
    seeds: int = 1,
    report: Path | None = None,
    compare: tuple[Path, Path] | None = None,
) -> None:
    """Measure a model on tasks, evolution, drift, team jobs and recall. Run it again to resume.

    Exits with 0 when every trial has run, passed or not, 1 on an error, and 3 at the ceiling.
    """
    if list_them:
        click.echo(plan.listing())
        return
    if saved := compare or ([report] if report else []):
        _print_saved(saved)
        return
    if not 0 < max_cost < math.inf:
        raise click.UsageError("--max-cost is a number of dollars above 0.")
    picked = _picked(only, file)
    try:
        arms = (t for t in plan.evolution(picked, seed, rounds) if t.memory or not memory_on_only)
        changing = (t for t in plan.drift(picked, seed) if t.round <= rounds)
        trials = [*plan.repeated(picked, seed, seeds), *arms, *changing]
        digest = ""
        if file and "recall" in picked:
            trials += plan.recall(locomo.read(file), seed, questions)
            digest = hashlib.sha256(file.read_bytes()).hexdigest()
        settings = _settings(model, out)
        out.mkdir(parents=True, exist_ok=True)
        with exclusively(out / _LOCK, f"Another run is using {out}. Wait, or change --out."):
            run = results.load(out / RESULTS, _setup(settings, seed), digest)
            sys.exit(_run_remaining(run, trials, settings, out, max_cost, yes))
    except (results.EvaluationError, locomo.LocomoError) as error:
        raise CommandError(printable(str(error))) from None
    except OSError as error:
        remedy = "Check the disk's free space and the folder's rights, then run this again."
        raise CommandError(f"The run in {out} cannot go on: {error}. {remedy}") from None


def _print_saved(paths: Sequence[Path]) -> None:
    try:
        runs = [comparison.pooled(path) for path in paths]
    except (results.EvaluationError, OSError) as error:
        raise CommandError(printable(str(error))) from None
    lines = comparison.compare(*runs) if runs[1:] else comparison.report(*runs)
    click.echo(printable("\n".join(lines)))


def _picked(only: Sequence[str], file: Path | None) -> set[str]:
    picked = set(re.findall(r"[^\s,]+", " ".join(only).lower().replace("_", "-")))
    unknown = ", ".join(sorted(picked - plan.names()))
    if unknown or (only and not picked):
        cause = f"does not know {unknown}" if unknown else "is empty"
        raise click.UsageError(f"--only {cause}. It takes:\n\n{plan.listing()}")
    if "recall" in picked and not file:
        raise click.UsageError(f"Recall needs --locomo FILE. {locomo.SOURCE}")
    return picked or {"tasks", "evolution", "recall"}


def _settings(model: str | None, out: Path) -> Settings:
    settings = load_settings()
    if model is not None and not split_name(model)[1].strip():
        raise click.UsageError("--model needs a name, such as openai:gpt-5.")
    alone = {"fallback_model": None, "learning_model": None, "models": ()}
    settings = settings.model_copy(update={"model": model or settings.model, **alone})
    settings.require_key()
    if out.is_relative_to(settings.home.resolve()):
        raise click.UsageError(f"{out} is inside Worktop's home. Name another folder with --out.")
    if any(out.glob("[!.]*")) and not (out / _LOCK).exists():
        raise click.UsageError(f"{out} holds other files. Name a new or empty folder with --out.")
    return settings


def _setup(settings: Settings, seed: int) -> results.Setup:
    prefix = split_name(settings.model)[0]
    usual = SERVICES[prefix].seller if prefix else "api.anthropic.com"
    return results.Setup(
        model=settings.model,
        server=urlsplit(endpoints(settings)[prefix].base_url or "").hostname or usual,
        seed=seed,
        context_tokens=settings.context_tokens,
        version=version("worktop"),
        effort=settings.effort or "default",
    )


def _run_remaining(
    run: results.Evaluation,
    trials: Sequence[plan.Trial],
    settings: Settings,
    out: Path,
    ceiling: float,
    yes: bool,
) -> int:
    finished = {result.id for result in run.results}
    left = [trial for trial in trials if trial.id not in finished]
    places = iter(range(len(trials) - len(left) + 1, len(trials) + 1))

    def tell(result: results.Result) -> None:
        line = f"[{next(places)}/{len(trials)}] {result.id}: {page.in_brief(result)}."
        click.echo(printable(f"{line} {result.fault}").strip())

    async def work() -> int:
        return 0 if await run_trials(run, left, settings, out, ceiling, tell) else _AT_CEILING

    click.echo(f"Ceiling: {_ceiling(settings, ceiling)}. --max-cost changes it.")
    click.echo(f"{len(left):,} of {count(len(trials), 'trial')} to run on {settings.model}.")
    if run.spent.calls:
        click.echo(f"This run has spent {page.price(run.spent)} so far, which counts.")
    code = _AT_CEILING if left else 0
    try:
        if left and run.spent.charge < ceiling:
            if not yes and sys.stdin and sys.stdin.isatty() and sys.stdout.isatty():
                click.confirm("Go on?", abort=True)
            code = run_to_end(work())
    finally:
        if run.spent.calls:
            _report(run, out)
    if code == _AT_CEILING:
        click.echo("The ceiling is reached. Run this with a higher --max-cost to go on.", err=True)
    elif code:
        click.echo("Interrupted. The same command resumes.", err=True)
    return code


def _ceiling(settings: Settings, ceiling: float) -> str:
    model = settings.model
    priced = Model(name=model, endpoints=endpoints(settings), prices=settings.prices)
    if priced.cost(model, Usage()) is not None:
        return dollars(ceiling)
    tokens = f"{ceiling * TOKENS_PER_DOLLAR:,.0f} tokens"
    return f"{tokens}. {model} has no known price, so {TOKENS_PER_DOLLAR:,} count as a dollar"


def _report(run: results.Evaluation, out: Path) -> None:
    save_privately(out / "report.html", page.page(run).encode())
    click.echo()
    for name, each in page.headlines(run).items():
        cost = "" if each.spend.cost is None else f", {dollars(each.spend.cost)}"
        spend = f"{count(each.spend.calls, 'call')}, {each.spend.tokens:,} tokens{cost}"
        click.echo(f"{name.capitalize()}: {page.score(name, each)}; {spend}")
        click.echo(f"  {page.estimates(name, each)}")
    if run.results:
        click.echo(page.INTERVALS)
    for family, rounds in run.families.items():
        click.echo(printable(f"{family}: {page.savings(rounds)}"))
    for way, counts in run.drift.items():
        click.echo(f"Drift, {way}: {page.tally(counts)}")
    click.echo(f"Results: {out / RESULTS}\nPage: {out / 'report.html'}")
