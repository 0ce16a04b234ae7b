"""What a run has found so far. `results.json` is both its report and its place to resume from."""

import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import get_args

from pydantic import BaseModel, computed_field

from bot.evaluation import intervals
from bot.evaluation.drift.judging import Judgement
from bot.evaluation.intervals import Estimate
from bot.evaluation.plan import Part
from core.money import TOKENS_PER_DOLLAR
from core.storage import save_privately

RESULTS = "results.json"
NOT_PLAYED = "not played"


class EvaluationError(Exception):
    """Stops the run, with the cause and the remedy. No finished result is lost."""


class Spend(BaseModel, frozen=True):
    calls: int = 0
    tokens: int = 0
    cost: float | None = 0
    """Dollars, or None where a price is not known."""
    characters: int = 0
    """Of the requests: system prompt, tools and messages, as JSON. Older results have 0."""

    def __add__(self, other: "Spend") -> "Spend":
        cost = None if self.cost is None or other.cost is None else self.cost + other.cost
        return Spend(
            calls=self.calls + other.calls,
            tokens=self.tokens + other.tokens,
            cost=cost,
            characters=self.characters + other.characters,
        )

    @property
    def charge(self) -> float:
        """The dollars that count towards the ceiling."""
        return self.tokens / TOKENS_PER_DOLLAR if self.cost is None else self.cost


class Setup(BaseModel, frozen=True):
    """Results that differ in any of these do not belong together."""

    model: str
    server: str
    seed: int
    context_tokens: int
    version: str
    effort: str = "default"


class ScriptCall(BaseModel, frozen=True):
    """A successful run of an SOP's script."""

    sop: str
    args: tuple[str, ...]
    round: int


class Result(BaseModel, frozen=True):
    id: str
    part: Part
    group: str
    round: int
    memory: bool
    score: float
    """1 or 0, and for recall the answer's F1."""
    fault: str
    request: str = ""
    answer: str = ""
    expected: str = ""
    """The reference answer of a recall question."""
    spend: Spend
    learning: Spend = Spend()
    """The part of `spend` that went on learning."""
    sops: tuple[str, ...] = ()
    """The SOPs that it read or replayed."""
    seconds: float = 0
    home: str
    replay: bool | None = None
    """It ran a saved script, and wrote none. Older results do not say."""
    script: ScriptCall | None = None
    """The last run of a script that memory holds after this trial."""
    change: str = ""
    no_model: bool = False
    judgement: Judgement | None = None
    """Only a drift round has one. A `/sops run` that had no script to run has none."""
    confirmations: int | None = None
    """How many approvals and proposals the user of a team's job was asked for."""
    questions: int | None = None
    seed: int | None = None
    """None for the run's first seed, which is in its setup."""
    compactions: int | None = None
    """Older results do not say."""

    @property
    def name(self) -> str:
        """The id without its seed."""
        return self.id.partition("@")[0]

    @property
    def success(self) -> float:
        """Where the input changed, a warning is as good as the right result."""
        return self.judgement != "wrong in silence" if self.part == "drift" else self.score


def clusters(
    results: Sequence[Result], measure: Callable[[Result], float]
) -> dict[str, list[float]]:
    """The trials of one task belong together, and so do the rounds of one family."""
    found = dict[str, list[float]]()
    for result in results:
        found.setdefault(result.group if result.round else result.name, []).append(measure(result))
    return found


class Summary(BaseModel, frozen=True):
    trials: int
    score: float
    spend: Spend
    tasks: int | None = None
    """The different tasks, families or questions among the trials."""
    rate: Estimate | None = None
    calls: Estimate | None = None
    """For one trial, as are `tokens` and `cost`."""
    tokens: Estimate | None = None
    cost: Estimate | None = None

    @classmethod
    def of(cls, results: Sequence[Result]) -> "Summary":
        spend = sum((result.spend for result in results), Spend())
        scores = clusters(results, lambda r: r.success).values()

        def mean(measure: Callable[[Result], float]) -> Estimate:
            return intervals.mean(clusters(results, measure).values())

        return cls(
            trials=len(results),
            score=(rate := intervals.rate(scores)).value,
            spend=spend,
            tasks=len(scores),
            rate=rate,
            calls=mean(lambda r: r.spend.calls),
            tokens=mean(lambda r: r.spend.tokens),
            cost=None if spend.cost is None else mean(lambda r: r.spend.charge),
        )


class Rounds(BaseModel, frozen=True):
    """What a family's rounds with memory on come to."""

    second_to_first: float | None
    """The characters sent in round 2, for each one in round 1."""
    first_replay: int | None

    @classmethod
    def of(cls, results: Sequence[Result]) -> "Rounds":
        sent = {result.round: result.spend.characters for result in results}
        return cls(
            second_to_first=round(sent[2] / sent[1], 2) if sent.get(1) and sent.get(2) else None,
            first_replay=min((result.round for result in results if result.replay), default=None),
        )


class Evaluation(BaseModel):
    """The content of `results.json`."""

    setup: Setup
    locomo_sha256: str = ""
    port: int = 0
    spent: Spend = Spend()
    """All calls so far, also those of trials that were interrupted."""
    results: list[Result] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def summary(self) -> dict[str, Summary]:
        return {name: Summary.of(group) for name, group in self.groups().items()}

    @computed_field  # type: ignore[prop-decorator]
    @property
    def families(self) -> dict[str, Rounds]:
        known = [r for r in self.of("evolution") if r.memory and r.replay is not None]
        names = dict.fromkeys(result.group for result in known)
        return {name: Rounds.of([r for r in known if r.group == name]) for name in names}

    @computed_field  # type: ignore[prop-decorator]
    @property
    def drift(self) -> dict[str, dict[str, int]]:
        """How the changed rounds ended, for each way of playing them."""
        counts = dict[str, dict[str, int]]()
        for result in self.of("drift"):
            if result.change:
                way = "no model" if result.no_model else "agent"
                own = counts.setdefault(way, dict.fromkeys(get_args(Judgement), 0))
                outcome = result.judgement or NOT_PLAYED
                own[outcome] = own.get(outcome, 0) + 1
        return dict(sorted(counts.items()))

    def groups(self) -> dict[str, list[Result]]:
        groups = dict[str, list[Result]]()
        for result in self.results:
            for name in _summaries_of(result):
                groups.setdefault(name, []).append(result)
        return dict(sorted(groups.items()))

    def of(self, part: Part) -> list[Result]:
        return [result for result in self.results if result.part == part]

    def save(self, file: Path) -> None:
        save_privately(file, self.model_dump_json(indent=1).encode())


def read(file: Path, remedy: str) -> Evaluation:
    try:
        return Evaluation.model_validate(json.loads(file.read_bytes()))
    except (RecursionError, ValueError):
        cause = f"{file} is damaged, or is no run of `worktop eval`."
        raise EvaluationError(f"{cause} {remedy}") from None


def load(file: Path, setup: Setup, locomo_sha256: str) -> Evaluation:
    """The run to resume, or a new one."""
    remedy = "name another folder with --out."
    if not file.exists():
        return Evaluation(setup=setup, locomo_sha256=locomo_sha256)
    run = read(file, f"Move it away to start again, or {remedy}")
    for (name, then), (_, now) in zip(run.setup, setup, strict=True):
        if then != now:
            cause = f"{file} holds results for the {name} {then}, and this run has {now}."
            raise EvaluationError(f"{cause} Go back to that to resume, or {remedy}")
    if locomo_sha256 and run.of("recall") and locomo_sha256 != run.locomo_sha256:
        raise EvaluationError(
            f"{file} holds results for another LoCoMo file. Give that, or {remedy}"
        )
    run.locomo_sha256 = locomo_sha256 or run.locomo_sha256
    return run


def _summaries_of(result: Result) -> Iterable[str]:
    if result.part == "evolution":
        return [f"evolution, memory {'on' if result.memory else 'off'}"]
    if result.part == "drift":
        way = "no model" if result.no_model else "agent"
        return [f"drift, {way}"] if result.change and result.judgement else []
    if result.part == "team":
        return [result.part]
    return [result.part, f"{result.part}, {result.group}"]
