"""What a trial's steps did with saved procedures."""

from collections.abc import Sequence

from bot.evaluation.results import ScriptCall
from core.turns.steps import Step
from memory.codec import storable
from memory.knowledge.sops.procedure import Sop


def sops_used(done: Sequence[Step]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(step.result.sop for step in done if step.result and step.result.sop))


def is_replay(done: Sequence[Step]) -> bool:
    """It ran a saved script, and wrote none, for the sandbox or for a page."""
    wrote = any(step.inputs.get("script") for step in done)
    return not wrote and any(step.replays and step.ok for step in done)


def last_script_call(done: Sequence[Step], saved: Sequence[Sop], number: int) -> ScriptCall | None:
    """The last good run of a saved script: a replay, or the run that it was saved from."""
    names = {sop.procedure.script.text: sop.name for sop in saved if sop.procedure.script}
    for step in reversed(done):
        name = step.result.sop if step.replays and step.result else names.get(step.script)
        if name and step.ok:
            args = tuple(storable(str(word)) for word in step.inputs.get("args") or ())
            return ScriptCall(sop=name, args=args, round=number)
    return None
