"""`--sop NAME --step N`: a job replays a script that the task which makes it has just run."""

import re

from bot.commands.command import ChatCaller, CommandError
from bot.features.jobs.runs import scope_of
from core.capabilities.run import SubcommandError
from core.learning import job_scripts
from core.learning.gate import Refused
from core.task import Task
from core.task_policy import EVENT_FILE
from core.turns.steps import steps
from memory.records.jobs import Job

_MAKES_JOBS = re.compile(r"""\bagent["', ]+(schedule|watch|on)\b""")
_MOST_LISTED = 5
_LONGEST_CODE = 50_000


async def draft(task: Task, name: str, which: str, *, for_events: bool) -> job_scripts.Draft:
    """`which` is a step's number, or `last`."""
    if task.parent:
        raise SubcommandError("A subagent saves no script. Leave this job to the main task.")
    ran = [s for s in steps(task.events) if s.script and not _MAKES_JOBS.search(s.script)]
    chosen = [step for step in ran if step.result and which in (str(step.number), "last")]
    if not chosen:
        listed = "".join(f"\n{step.line}" for step in ran[-_MOST_LISTED:])
        raise SubcommandError(
            "--step takes `last` or the number of a script that this task has run, in a code_run "
            f"of its own. It has run{f':{listed}' if listed else ' none.'}"
        )
    step = chosen[-1]
    if for_events and step.result and EVENT_FILE in step.result.files:
        raise SubcommandError(
            f"Step {step.number} wrote {EVENT_FILE}, so it would overwrite each real event. "
            "Write the sample first, then run a script that only reads it."
        )
    if isinstance(new := await job_scripts.draft(task, name, step), Refused):
        raise SubcommandError(f"Nothing was saved. {new.reason}")
    code = len(new.script.text) + sum(len(helper.data) for helper in new.script.helpers)
    if code > _LONGEST_CODE:
        raise SubcommandError(
            f"Nothing was saved. The user is shown the script and its helpers, so together they "
            f"hold at most {_LONGEST_CODE:,} characters. Shorten them, or use --task."
        )
    return new


def keep(caller: ChatCaller, job: Job) -> None:
    """As its proposal said, confirming a job ends the trial of the script that it showed."""
    store = caller.workspace.store
    found = store.sops.listings(scope_of(store, job), caller.person.id, [job.work.revision])
    if not found:
        raise CommandError(f"The script of job {job.id} is gone. Cancel it, and ask me anew.")
    if found[0].on_trial:
        store.sops.keep(found[0])
        caller.audit(f"sops keep #{found[0].id}")
