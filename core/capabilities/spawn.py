"""`agent spawn`: the same loop with a fresh context, inside one step of its parent."""

from collections.abc import Sequence

from core import lifecycle
from core.capabilities.run import Parser, ScriptRun, Stdin, SubcommandError
from core.prompts import sections
from core.task import Task
from core.turns.assigning import assign
from core.turns.steps import steps
from core.turns.user_input import LONGEST_MESSAGE
from memory.records.events import Asked

DEEPEST = 2
MOST_CHILDREN = 32
"""The most subagents of one task, counting those that its subagents start."""


async def spawn(run: ScriptRun, argv: Sequence[str], stdin: Stdin) -> str:
    parser = Parser(prog="agent spawn")
    parser.add_argument("task", nargs="+", help="- reads it from standard input")
    words = parser.parse_args(argv).task
    text, parent = await stdin() if words == ["-"] else " ".join(words), run.task
    _check_allowed(run, text)
    parent.root.children += 1
    async with run.subagents:
        child = _child_of(parent)
        try:
            assign(child, sections("unattended")["subagent"], text)
            ended = await lifecycle.run_whole(child, _no_user_input)
        finally:
            run.outside |= any(step.outside for step in steps(child.events))
    if asked := next((event for event in child.events if isinstance(event, Asked)), None):
        choices = f" ({' / '.join(asked.candidates)})" if asked.candidates else ""
        raise SubcommandError(
            f"The subagent stopped, because it needs a person: {asked.text}{choices}\n"
            f"What it did so far is at memory/history/{child.id}."
        )
    if ended.ending != "done":
        raise SubcommandError(f"The subagent failed: {ended.text}")
    return ended.text


def _check_allowed(run: ScriptRun, text: str) -> None:
    depth, task = 1, run.task
    while task.parent:
        depth, task = depth + 1, task.parent
    for refused, why in (
        (not text.strip(), "The task is empty. Say what the subagent should do."),
        (len(text) > LONGEST_MESSAGE, "The task is too long. Put its material in a file."),
        (run.tied, "This run holds a secret that is tied to hosts. Spawn from another run."),
        (task.store.tasks.has_ended(task.id), "A watchdog cannot spawn. Give it a --task."),
        (depth > DEEPEST, f"Subagents go only {DEEPEST} deep. Do this part yourself."),
        (task.children >= MOST_CHILDREN, f"A task has {MOST_CHILDREN} subagents at most."),
    ):
        if refused:
            raise SubcommandError(why)


def _child_of(parent: Task) -> Task:
    store, row = parent.store, parent.row
    with store.db.transaction():
        session = store.sessions.open_beside(parent.session, row.requester)
        child = store.tasks.add(
            session.id,
            row.requester,
            row.requester_name,
            address=row.address,
            origin=row.origin,
            parent=row.id,
            reports_to=row.reports_to,
        )

    def report(line: str) -> None:
        parent.report(f"Subagent {child.id}: {line}")

    return Task(parent.agent, parent.workspace, child, report, parent)


async def _no_user_input() -> bool:
    return False
