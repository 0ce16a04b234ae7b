"""The report: one HTML page, with no script and nothing to fetch."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from html import escape
from importlib.resources import files
from statistics import mean

from bot.evaluation import plots
from bot.evaluation.intervals import Estimate
from bot.evaluation.locomo import PAPER
from bot.evaluation.results import NOT_PLAYED, Evaluation, Result, Rounds, Spend, Summary
from bot.layout import count
from core.money import dollars

HEADLINES = (
    "tasks",
    "hard",
    "evolution, memory on",
    "evolution, memory off",
    "drift, agent",
    "drift, no model",
    "team",
    "recall",
)
INTERVALS = "In brackets are 95% intervals, which allow for one task's trials being alike."


def page(run: Evaluation) -> str:
    setup, style = run.setup, files(__package__).joinpath("page.css").read_text("utf-8")
    later = sorted({result.seed for result in run.results if result.seed is not None})
    seeds = ", ".join(map(str, [setup.seed, *later]))
    about = (
        f"{setup.model} at {setup.server} · Worktop {setup.version} · seed {seeds} · "
        f"{run.spent.calls:,} calls and {price(run.spent)} in all"
    )
    parts = [*_rates(run), *_tasks("Tasks", run.of("tasks")), *_tasks("Hard", run.of("hard"))]
    parts += [*_evolution(run), *_drift(run), *_team(run.of("team")), *_recall(run.of("recall"))]
    return "\n".join(
        [
            "<!doctype html><html lang=en><meta charset=utf-8>",
            "<meta name=viewport content='width=device-width'>",
            f"<title>Worktop evaluation: {escape(setup.model)}</title><style>{style}</style>",
            f"<h1>Worktop evaluation</h1><p>{escape(about)}</p><div class=tiles>",
            *(
                f"<div>{name.capitalize()}<b>{score(name, each)}</b>{price(each.spend)}</div>"
                for name, each in headlines(run).items()
            ),
            "</div>",
            *(parts or ["<p>No trial has finished yet.</p>"]),
        ]
    )


def headlines(run: Evaluation) -> dict[str, Summary]:
    summary = run.summary
    return {name: summary[name] for name in HEADLINES if name in summary}


def score(name: str, summary: Summary) -> str:
    if name.startswith("recall"):
        return f"F1 {summary.score * 100:.1f}, {summary.trials:,} asked"
    return f"{round(summary.score * summary.trials)} of {summary.trials} {measure(name).lower()}"


def measure(name: str) -> str:
    return {"recall": "F1", "drift": "Right or warned"}.get(name.partition(",")[0], "Passed")


def percent(share: float) -> str:
    return f"{share:.0%}"


def interval(estimate: Estimate | None, show: Callable[[float], str]) -> str:
    if estimate is None:
        return "unknown"
    if estimate.low is None or estimate.high is None:
        return f"{show(estimate.value)} (no interval)"
    return f"{show(estimate.value)} ({show(estimate.low)} to {show(estimate.high)})"


def trials(name: str, summary: Summary) -> str:
    tasks = summary.tasks or summary.trials
    families = f"{tasks} {'family' if tasks == 1 else 'families'}"
    among = families if name.startswith(("evolution", "drift")) else count(tasks, "task")
    return f"{count(summary.trials, 'trial')} of {among}"


def estimates(name: str, summary: Summary) -> str:
    tokens = f"{interval(summary.tokens, '{:,.0f}'.format)} tokens"
    each = interval(summary.cost, dollars) if summary.cost else tokens
    return f"{interval(summary.rate, percent)} at {each} a trial, in {trials(name, summary)}"


def price(spend: Spend) -> str:
    return f"{spend.tokens:,} tokens" if spend.cost is None else dollars(spend.cost)


def verdict(result: Result) -> str:
    if result.part == "recall":
        return f"F1 {result.score * 100:.0f}"
    if result.part == "drift":
        return result.judgement or NOT_PLAYED
    return "passed" if result.score else "failed"


def savings(rounds: Rounds) -> str:
    replay = f"first replay in round {rounds.first_replay}" if rounds.first_replay else "no replay"
    if rounds.second_to_first is None:
        return replay
    return f"round 2 sent {rounds.second_to_first:.2f} of round 1's characters; {replay}"


def in_brief(result: Result) -> str:
    facts = [verdict(result), count(result.spend.calls, "call"), price(result.spend)]
    facts += [compactions(result), "a replay" if result.replay else "", _asked_of_user(result)]
    return ", ".join(filter(None, facts))


def _asked_of_user(result: Result) -> str:
    if result.confirmations is None or result.questions is None:
        return ""
    return f"{count(result.confirmations, 'confirmation')}, {count(result.questions, 'question')}"


def compactions(result: Result) -> str:
    return count(result.compactions, "compaction") if result.compactions else ""


def tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{number} {outcome}" for outcome, number in counts.items())


def _rates(run: Evaluation) -> Iterator[str]:
    if not (summary := run.summary):
        return
    yield f"<h2>Rates and costs</h2><p>{INTERVALS} Calls, tokens and cost are for one trial.</p>"
    yield "<div class=wide><table>"
    yield _cells("th", "Part", "Trials", "Rate", "Calls", "Tokens", "Cost")
    for name, each in summary.items():
        yield _cells(
            "td",
            escape(name.capitalize()),
            trials(name, each),
            f"{measure(name)} {interval(each.rate, percent)}",
            interval(each.calls, "{:.1f}".format),
            interval(each.tokens, "{:,.0f}".format),
            interval(each.cost, dollars),
        )
    yield "</table></div>"


def _tasks(title: str, results: Sequence[Result]) -> Iterator[str]:
    if results:
        yield f"<h2>{title}</h2><p>Each starts with an empty memory, and code checks what it left. "
        yield "Figures include the learning call. Open a row for its request and answer.</p>"
        yield _trials(results)


def _evolution(run: Evaluation) -> Iterator[str]:
    if not (results := run.of("evolution")):
        return
    yield "<h2>Evolution</h2><p>Each round has fresh data, the same for both lines. With "
    yield "<b class=first>memory on</b>, a round starts from what the earlier ones left, and pays "
    yield "for its learning call. With <b class=second>memory off</b>, it starts from nothing and "
    yield "makes no such call. A hollow point marks a round with a failure.</p><div class=plots>"
    priced = all(result.spend.cost is not None for result in results)
    unit, mark = ("Cost", "${:,.3g}") if priced else ("Tokens", "{:,.0f}")

    def spent(result: Result) -> float:
        return result.spend.charge if priced else result.spend.tokens

    yield plots.lines(f"{unit}, mean of the families", _arms(results, spent), mark)
    yield plots.lines("Success", _arms(results, lambda r: r.score), "{:.0%}", top=1)
    yield plots.lines("Calls, mean", _arms(results, lambda r: r.spend.calls), "{:g}")
    for family in dict.fromkeys(result.group for result in results):
        own = [result for result in results if result.group == family]
        yield plots.lines(f"{unit}: {family}", _arms(own, spent), mark)
    yield "</div>"
    for family, rounds in run.families.items():
        yield f"<h3>{escape(family)}</h3><p>With memory on: {savings(rounds)}.</p>"
        yield _trials([result for result in results if result.group == family and result.memory])
    yield f"<details><summary>Every round</summary>{_trials(results)}</details>"


def _drift(run: Evaluation) -> Iterator[str]:
    if not (results := run.of("drift")):
        return
    yield "<h2>Drift</h2><p>A changed round is played as a request to the agent, and as "
    yield "<code>/sops run</code> with no model. A round that is not right counts as warned if it "
    yield "failed, asked, or told of the change. Only the changed rounds are counted here.</p><ul>"
    yield from (f"<li>{way.capitalize()}: {tally(counts)}" for way, counts in run.drift.items())
    yield f"</ul>{_trials(results)}"


def _team(results: Sequence[Result]) -> Iterator[str]:
    if results:
        yield "<h2>Team</h2><p>Each job is one request in a stand-in chat. The user confirms once, "
        yield "its events then happen, and code checks what arrived where. Figures include the "
        yield "job's own runs. Open a row for all that was said.</p><ul>"
        yield from (f"<li>{escape(result.id)}: {_asked_of_user(result)}" for result in results)
        yield f"</ul>{_trials(results)}"


def _arms(results: Sequence[Result], measure: Callable[[Result], float]) -> list[list[plots.Point]]:
    def point(number: int, memory: bool) -> Iterator[plots.Point]:
        if alike := [r for r in results if (r.round, r.memory) == (number, memory)]:
            yield plots.Point(number, mean(map(measure, alike)), all(r.score for r in alike))

    rounds = sorted({result.round for result in results})
    return [[p for number in rounds for p in point(number, on)] for on in (True, False)]


def _recall(results: Sequence[Result]) -> Iterator[str]:
    if not results:
        return
    yield "<h2>Recall</h2><p>LoCoMo answer F1 of <b class=first>this run</b>, beside what "
    yield "<b class=second>the GenericAgent paper</b> reports for its own model and prompts. "
    yield "In brackets is the number of questions asked.</p>"
    pairs = {}
    for category, reported in PAPER.items():
        if scores := [result.score for result in results if result.group == category]:
            pairs[f"{category} ({len(scores)})"] = (100 * mean(scores), reported)
    yield f"{plots.bars('Answer F1', pairs)}<details><summary>Every question</summary>"
    yield f"{_trials(results)}</details>"


def _trials(results: Sequence[Result]) -> str:
    highest = max(result.spend.charge for result in results) or 1

    def row(result: Result) -> str:
        spend, told = result.spend, {"Request": result.request, "Answer": result.answer}
        told |= {"Expected": result.expected, "SOPs": ", ".join(result.sops)}
        notes = "".join(f"<dt>{k}<dd>{escape(text)}" for k, text in told.items() if text)
        return _cells(
            "td",
            f"<details><summary>{escape(result.id)}</summary><dl>{notes}</dl></details>"
            f"<small>{escape(result.fault)}</small>",
            escape(result.change or result.group),
            f"<span class={verdict(result).split()[0]}>{verdict(result)}</span>",
            f"{spend.calls:,}" + (f" ({compactions(result)})" if result.compactions else ""),
            f"{spend.characters:,}" if result.replay is not None else "",
            f"{spend.tokens:,}",
            {True: "yes", False: "no", None: ""}[result.replay],
            "unknown" if spend.cost is None else f"${spend.cost:.4f}",
            plots.share(spend.charge / highest),
        )

    figures = ("Calls", "Characters sent", "Tokens", "Replay", "Cost")
    head = _cells("th", "Trial", "Group", "Result", *figures, "")
    return f"<div class=wide><table>{head}{''.join(map(row, results))}</table></div>"


def _cells(tag: str, *cells: str) -> str:
    return f"<tr>{''.join(f'<{tag}>{cell}</{tag}>' for cell in cells)}</tr>"
