"""A task's steps, read from its events."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from core.turns.answers import wants_answer
from memory.records.events import Call, Event, Finished, Noted, Said, Started, memory_path


@dataclass(frozen=True)
class Step:
    number: int
    call: Call
    summary: str
    result: Finished | None = None

    @property
    def ok(self) -> bool:
        return self.result is not None and self.result.ok

    @property
    def clean(self) -> bool:
        """It succeeded, and if it is a replay, on inputs of a shape that it was proven on."""
        return self.result is not None and self.result.ok and not self.result.changed

    @property
    def acted(self) -> bool:
        """It succeeded, and acted on the world or looked at it."""
        return self.ok and self.observes

    @property
    def outside(self) -> bool:
        """It read the web or an outside tool."""
        return self.result is not None and self.result.outside

    @property
    def broke(self) -> bool:
        """It failed or met inputs of another shape, and not through a slip in its arguments."""
        return self.result is not None and not self.result.slip and not self.clean

    @property
    def output(self) -> str:
        return self.result.text if self.result else ""

    @property
    def inputs(self) -> dict[str, Any]:
        """The arguments that decide what it does."""
        return {name: value for name, value in self.call.arguments.items() if name != "note"}

    @property
    def script(self) -> str:
        """The script that the model wrote for `code_run`, if this is such a step."""
        script = self.call.arguments.get("script") if self.call.tool == "code_run" else None
        return script if isinstance(script, str) else ""

    @property
    def replays(self) -> bool:
        return self.call.tool == "code_run" and bool(self.call.arguments.get("sop"))

    @property
    def observes(self) -> bool:
        return self.call.observes

    @property
    def reads_memory(self) -> bool:
        return self.call.tool == "file_read" and not self.observes

    @property
    def line(self) -> str:
        return f"{self.number}. {self.summary}{'' if self.ok or not self.result else ' (failed)'}"

    def looks_up(self, task: int) -> bool:
        """Whether it read back or searched that task's steps, and so added nothing to them."""
        if not self.reads_memory or (self.result and not self.ok):
            return False
        return (memory_path(self.inputs.get("path")) or [])[:2] == ["history", str(task)]

    def has_args_of(self, other: "Step") -> bool:
        """Whether both gave their scripts arguments, and the same ones."""
        return bool(args := other.inputs.get("args")) and self.inputs.get("args") == args


def steps(events: Iterable[Event]) -> list[Step]:
    starts: dict[int, Started] = {}
    results: dict[int, Finished] = {}
    for event in events:
        if isinstance(event, Started):
            starts[event.step] = event
        elif isinstance(event, Finished):
            results[event.step] = event
    return [Step(n, start.call, start.summary, results.get(n)) for n, start in starts.items()]


def working_script(done: Sequence[Step], answer: str = "") -> Step | None:
    """The last script that worked, leaving aside those that seem only to check a result.

    A check reads a file that the answer links and makes none, or is much shorter than the longest.
    """
    made, working, readers = set[str](), list[Step](), set[int]()
    for step in (each for each in done if each.ok and each.script):
        own = step.result.files if step.result else ()
        read = [] if own else [name for name in made if name in str(step.inputs)]
        if wants_answer(step.call) or not any(f"{name})" in answer for name in read):
            working.append(step)
        if read:
            readers.add(step.number)
        made.update(own)
    if not working:
        return None
    longest = max(working, key=lambda step: len(step.script))

    def is_substantial(step: Step) -> bool:
        # The model is asked to give the real script args. A long look at the data seldom has any.
        first_with_args = step.inputs.get("args") and not longest.inputs.get("args")
        meant = (first_with_args or wants_answer(step.call)) and step.number not in readers
        return bool(meant) or 3 * len(step.script) >= len(longest.script)

    return next(filter(is_substantial, reversed(working)))


def sops_seen(events: Iterable[Event]) -> list[str]:
    """The names of the SOPs that were read, replayed or shown whole."""
    return [event.sop for event in events if isinstance(event, Finished | Noted) and event.sop]


def attachments_warning(events: Iterable[Event]) -> Noted | None:
    """The note that told, before any step, that the attachments do not fit a saved script."""
    return next((event for event in events if isinstance(event, Noted) and event.changed), None)


def typed_request(events: Iterable[Event]) -> str:
    """The words that a task began with. They are empty if no person typed them."""
    return next((event.typed for event in events if isinstance(event, Said)), "")


def key_info(events: Sequence[Event]) -> str:
    """The latest working checkpoint."""
    saved = checkpoints(steps(events))
    return str(saved[-1].call.arguments["key_info"]) if saved else ""


def checkpoints(done: Sequence[Step]) -> list[Step]:
    return [step for step in done if step.ok and step.call.tool == "update_working_checkpoint"]
