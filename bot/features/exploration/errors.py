"""The errors that exploring tasks met, each with its fix, for the next ones to read."""

import re
from collections.abc import Iterable, Sequence

from core.context.clipping import one_line
from core.turns.steps import Step
from memory.records.exploration import Exploration

MOST_ERRORS = 10
_REPORTED = re.compile(
    r"^[^\w\n]*+Error:\**+(.*?\w[^\w\s]*+)\s\W*+Fix:\**(.+)$", re.MULTILINE | re.IGNORECASE
)


def errors_met(done: Sequence[Step], report: str) -> dict[str, str]:
    """Each failure with the next step of its tool that worked, and what the report names."""
    found = {}
    for step in (step for step in done if not step.ok):
        later = (s for s in done[step.number :] if s.ok and s.call.tool == step.call.tool)
        if fix := next(later, None):
            found[" ".join(step.output.strip().splitlines()[-2:])] = fix.summary
    found.update(_REPORTED.findall(report))
    return {one_line(error, 160): one_line(fix, 160) for error, fix in found.items()}


def known_errors(past: Iterable[Exploration]) -> str:
    """The latest, each once and with its latest fix."""
    known: dict[str, str] = {}
    for error, fix in (pair for each in past for pair in each.errors.items()):
        known.pop(error, None)
        known[error] = fix
    lines = [f"- {error} Fix: {fix}" for error, fix in known.items()]
    return "\n".join(lines[-MOST_ERRORS:]) or "None yet."
