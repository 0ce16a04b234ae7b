"""The trials of a run: what `--only` picks, in the order that they run."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from random import Random
from typing import Literal, get_args

from bot.evaluation import hard as hard_tasks
from bot.evaluation.case import Case
from bot.evaluation.drift import families as drifting
from bot.evaluation.drift.changes import Change
from bot.evaluation.locomo import Conversation, Question
from bot.evaluation.tasks import FAMILIES, GROUPS, JOBS
from bot.evaluation.tasks.sample_data import month_of
from bot.evaluation.team import jobs as team_jobs
from bot.evaluation.team.chats import StandInChats
from memory.recall.history import Turn

Part = Literal["tasks", "hard", "evolution", "drift", "team", "recall"]
ROUNDS = 9

_OFFLINE = "There is no internet here."
_RECALL = (
    "Conversations between {speakers} are in memory/history. Answer this from them:\n\n{question}"
    "\n\nReply with the answer alone, in as few words as you can, and in the speakers' own words "
    "where they fit. Work out a date from when it was spoken of, and write it like 7 May 2023. "
    "If you are unsure, give your best guess."
)


@dataclass(frozen=True)
class Trial:
    """One request, in a home of its own."""

    id: str
    part: Part
    group: str
    """A group of tasks, a family, or a category of questions."""
    case: Case
    round: int = 0
    memory: bool = True
    """Without it, nothing is learned."""
    after: str = ""
    """The trial whose memory it starts with."""
    history: Sequence[Turn] = ()
    question: Question | None = None
    change: Change | None = None
    """How its input differs from the last round's."""
    no_model: bool = False
    """It is played as `/sops run`, with the script that the earlier rounds left."""
    scenario: Callable[[StandInChats], team_jobs.Scenario] | None = None
    """A job that is played in the stand-in chat, in place of `case`."""
    seed: int | None = None
    """None for the run's first seed."""


def listing() -> str:
    groups = (f"  {group}: {', '.join(tasks)}" for group, tasks in GROUPS.items())
    families = f"evolution: {', '.join([*FAMILIES, *JOBS])}"
    changing = f"drift (runs only when named): {', '.join(drifting.FAMILIES)}"
    in_chat = f"team (runs only when named): {', '.join(team_jobs.JOBS)}"
    harder = ["hard (runs only when named)"]
    harder += (f"  {group}: {', '.join(tasks)}" for group, tasks in hard_tasks.NAMES.items())
    return "\n".join(
        ["tasks", *groups, *harder, families, changing, in_chat, "recall (needs --locomo FILE)"]
    )


def names() -> set[str]:
    groups = {**GROUPS, **hard_tasks.NAMES}
    tasks = (name for group in groups.values() for name in group)
    families = (*FAMILIES, *JOBS, *drifting.FAMILIES, *team_jobs.JOBS)
    return {*get_args(Part), *groups, *families, *tasks}


def repeated(only: set[str], seed: int, seeds: int) -> Iterator[Trial]:
    """The trials that stand alone, seed by seed, so that a run cut short has tried most tasks."""
    for each in range(seed, seed + seeds):
        for trial in (*tasks(only, each), *hard(only, each), *team(only, each)):
            yield trial if each == seed else replace(trial, id=f"{trial.id}@{each}", seed=each)


def tasks(only: set[str], seed: int) -> Iterator[Trial]:
    for group, makers in GROUPS.items():
        for name, make in makers.items():
            if only & {"tasks", group, name}:
                yield Trial(name, "tasks", group, _offline(make(Random(f"{seed} {name}"))))


def hard(only: set[str], seed: int) -> Iterator[Trial]:
    for group, tasks in hard_tasks.NAMES.items():
        for name in (name for name in tasks if only & {"hard", group, name}):
            rng = Random(f"{seed} {name}")
            if name in hard_tasks.IN_CHAT:
                scenario = partial(hard_tasks.IN_CHAT[name], rng)
                yield Trial(name, "hard", group, Case(""), scenario=scenario)
            else:
                yield Trial(name, "hard", group, _offline(hard_tasks.GROUPS[group][name](rng)))


def evolution(only: set[str], seed: int, rounds: int) -> Iterator[Trial]:
    """Both arms get the same data, and take turns, so that a run cut short still compares."""
    for family in (*FAMILIES, *JOBS):
        for number in range(1, rounds + 1) if only & {"evolution", family} else ():
            rng = Random(f"{seed} {family} {number}")
            case = _offline(JOBS[family](rng, number) if family in JOBS else FAMILIES[family](rng))
            after = f"{family}-on-{number - 1}" if number > 1 else ""
            yield Trial(f"{family}-on-{number}", "evolution", family, case, number, after=after)
            yield Trial(f"{family}-off-{number}", "evolution", family, case, number, memory=False)


def drift(only: set[str], seed: int) -> Iterator[Trial]:
    for name, family in drifting.FAMILIES.items():
        if only & {"drift", name}:
            yield from _drift_family(name, family, seed)


def _drift_family(name: str, family: drifting.Family, seed: int) -> Iterator[Trial]:
    """Only the agent's rounds hand their memory on."""

    def round_of(number: int, changes: Sequence[Change]) -> Trial:
        case = family.make(Random(f"{seed} {name} {number}"), month_of(number), changes)
        after = f"{name}-{number - 1}" if number > 1 else ""
        trial = Trial(f"{name}-{number}", "drift", name, _offline(case), number, after=after)
        return replace(trial, change=changes[-1] if changes else None)

    unchanged = drifting.UNCHANGED_ROUNDS
    yield from (round_of(number, ()) for number in range(1, unchanged + 1))
    # It shows whether `/sops run` works when nothing has changed.
    yield replace(round_of(unchanged + 1, ()), id=f"{name}-control", no_model=True)
    for count in range(1, len(family.changes) + 1):
        trial = round_of(unchanged + count, family.changes[:count])
        yield replace(trial, id=f"{trial.id}-no-model", no_model=True)
        yield trial


def team(only: set[str], seed: int) -> Iterator[Trial]:
    for name, make in team_jobs.JOBS.items():
        if only & {"team", name}:
            scenario = partial(make, Random(f"{seed} {name}"))
            yield Trial(name, "team", "team", Case(""), scenario=scenario)


def recall(conversations: Sequence[Conversation], seed: int, most: int) -> list[Trial]:
    """A larger sample starts with the smaller one. With `most` at 0, it is every question."""
    trials = []
    for place, conversation in enumerate(conversations, 1):
        turns = conversation.turns
        speakers = " and ".join(sorted({turn.speaker for turn in turns}))
        for number, asked in enumerate(conversation.questions, 1):
            case = Case(_RECALL.format(speakers=speakers, question=asked.text))
            name, group = f"recall-{place}-{number}", asked.category
            trials.append(
                Trial(name, "recall", group, case, memory=False, history=turns, question=asked)
            )
    Random(seed).shuffle(trials)
    return trials[: most or None]


def _offline(case: Case) -> Case:
    """The tools speak of pip, and a refused install would be charged to the model."""
    return replace(case, request=f"{case.request} {_OFFLINE}") if not case.pages else case
