"""Which of a task's steps merely repeat an earlier one, as when it works through a list. Pure."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from core.turns.steps import Step
from memory.codec import encode

_ALIKE = 0.6
"""The share of their words that a repeat has in common with the first, in input and in result."""
_MOST_NEW_WORDS = 6
"""A repeat may bring a new name or two. A result with a new sentence is no repeat."""
_MOST_COMPARED, _LONGEST_TEXT = 12, 10_000
_VALUE = re.compile(r""""[^"\n]{0,200}"|'[^'\n]{0,200}'|\d+""")


@dataclass
class _Group:
    steps: list[Step]
    code: str
    input: set[str]
    result: set[str]
    seen: set[str] = field(default_factory=set)
    """The words of the results after the first."""


def grouped(done: Sequence[Step], apart: Step | None = None) -> list[list[Step]]:
    """Each distinct step, followed by its repeats. `apart` stands alone."""
    groups: list[_Group] = []
    for step in done:
        code, given, result = _code(step), _input_words(step), _words(step.output)
        for group in groups[-_MOST_COMPARED:] if step.observes and step is not apart else ():
            first = group.steps[0]
            if (
                first is not apart
                and (first.call.tool, first.ok, group.code) == (step.call.tool, step.ok, code)
                and _alike(group.input, given)
                and _alike(group.result, result)
                and len(result - group.result - group.seen) <= _MOST_NEW_WORDS
            ):
                group.steps.append(step)
                group.seen |= result
                break
        else:
            groups.append(_Group([step], code, given, result))
    return [group.steps for group in groups]


def new_words(group: Sequence[Step]) -> dict[int, list[str]]:
    """By a repeat's number, the words that no step of its group had before it."""
    seen, found = set[str](), {}
    for step in group:
        words = _input_words(step) | _words(step.output)
        if step is not group[0] and words - seen:
            found[step.number] = sorted(words - seen)
        seen |= words
    return found


def _code(step: Step) -> str:
    """Its script without the values. A script that differs in more is a new try, not a repeat."""
    return _VALUE.sub("", str(step.inputs.get("script", "")))


def _input_words(step: Step) -> set[str]:
    return _words(encode(list(step.inputs.values())).replace("\\n", " "))


def _words(text: str) -> set[str]:
    """Without numbers, which are what mostly differs between repeats."""
    return set(re.findall(r"[^\W\d]+", text[:_LONGEST_TEXT]))


def _alike(one: set[str], other: set[str]) -> bool:
    return len(one & other) >= _ALIKE * max(len(one), len(other))
