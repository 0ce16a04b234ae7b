"""How an exploring task differs from others: it gets nobody's secrets, history or tools."""

from datetime import date
from pathlib import Path

from core.context.render import NOTE_PREFIX
from core.prompts import sections
from core.task import Task
from core.task_policy import TaskPolicy
from core.workspace import Workspace
from memory.records.events import Said

MOST_TURNS = 30
PROMPTS = Path(__file__).parent
_NOTES = sections("explore", PROMPTS)

POLICY = TaskPolicy(
    name="Exploration",
    asks=False,
    learns="at once",
    learns_on_trial=True,
    isolated=True,
    subcommands=("search", "web"),
    refusal="Exploration has no outside tools, jobs or subagents. Do without them.",
    most_turns=MOST_TURNS,
    last_turn=_NOTES["last turn"],
)


def spender(workspace: Workspace) -> str:
    """Exploration's name as a requester and a teacher. No person has it, or sees its trials."""
    return f"exploration:{workspace.name}"


def request(task: Task, text: str, errors: str) -> Said:
    preface = _NOTES["task"].format(turns=MOST_TURNS, cwd=task.place.work, today=date.today())
    shown = f"{NOTE_PREFIX}{preface}\n{text}\n\n{_NOTES['errors']}\n{errors}"
    return Said("request", task.row.requester, "", task.mask(shown))
