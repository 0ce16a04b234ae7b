"""Run the trials that have no result yet, and save each result as it comes."""

import asyncio
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from bot.config import Settings
from bot.evaluation.meter import MeteredModel
from bot.evaluation.plan import Trial
from bot.evaluation.results import RESULTS, Evaluation, EvaluationError, Result, ScriptCall, Spend
from bot.evaluation.site import serving
from bot.evaluation.team.trial import run_team_trial
from bot.evaluation.trial import inherit, isolated, run_trial
from bot.startup import build_agent
from core.browser.errors import BrowserError
from core.browser.process import reap
from core.sandbox.place import hide

_FIRST_ANSWER_SECONDS = 60


async def run_trials(
    run: Evaluation,
    trials: Sequence[Trial],
    settings: Settings,
    folder: Path,
    ceiling: float,
    tell: Callable[[Result], None],
) -> bool:
    """False if the ceiling stopped it. A trial that was cut short leaves only its cost behind."""

    def charge(call: Spend) -> None:
        run.spent += call
        run.save(folder / RESULTS)

    (homes := folder / "homes").mkdir(exist_ok=True)
    hide(settings.home, folder)
    for records in homes.glob("*/browser"):
        reap(records)
    async with serving(run.port) as site:
        run.port = site.port
        with tempfile.TemporaryDirectory(dir=homes) as scratch:
            browser = any(trial.case.pages for trial in trials)
            await _check(isolated(settings, Path(scratch), site), browser=browser)
        for trial in trials:
            home = Path(tempfile.mkdtemp(prefix=f"{trial.id}.", dir=homes))
            if trial.after:
                inherit(homes / next(r.home for r in run.results if r.id == trial.after), home)
            meter = MeteredModel(settings, ceiling - run.spent.charge, charge, learns=trial.memory)
            script = _last_script(run, trial) if trial.no_model else None
            own = isolated(settings, home, site, trial.case.allowance)
            if budget := trial.case.context_tokens:
                own = own.model_copy(update={"context_tokens": budget})
            if trial.scenario:
                result = await run_team_trial(trial, own, meter)
            else:
                result = await run_trial(trial, own, site, meter, script)
            if meter.trouble:
                raise EvaluationError(f"{meter.trouble} The same command resumes at {trial.id}.")
            if meter.out_of_money:
                return False
            run.results.append(result)
            run.save(folder / RESULTS)
            tell(result)
            if trial.question:  # There may be 1,500 of these, each with the whole conversation.
                shutil.rmtree(home, ignore_errors=True)
    return True


def _last_script(run: Evaluation, trial: Trial) -> ScriptCall | None:
    earlier = (r for r in run.of("drift") if r.group == trial.group and r.round < trial.round)
    return next((r.script for r in reversed(list(earlier)) if r.script and not r.no_model), None)


async def _check(settings: Settings, *, browser: bool) -> None:
    """A fault of the installation must not be recorded as the model's."""
    agent = build_agent(settings)
    try:
        if failure := await asyncio.wait_for(agent.model.check(), _FIRST_ANSWER_SECONDS):
            raise EvaluationError(failure.message)
        if problem := await agent.sandbox.check():
            rule = "An evaluation needs the sandbox, whatever WORKTOP_SANDBOX says."
            raise EvaluationError(f"{problem}\n{rule}")
        if browser:
            await agent.browser.check()
    except BrowserError as error:
        raise EvaluationError(f"{error} Or pick tasks without a site, with --only.") from None
    except TimeoutError:
        raise EvaluationError(
            f"The model's server gave no answer in {_FIRST_ANSWER_SECONDS} seconds. Check "
            "ANTHROPIC_BASE_URL, or wait until it has loaded the model."
        ) from None
    finally:
        await agent.close()
