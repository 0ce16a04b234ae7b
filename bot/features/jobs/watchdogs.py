"""One run of a watchdog's script, and what follows from its output."""

import hashlib
from dataclasses import replace

from bot.features.jobs import dates, destinations, reports
from bot.features.jobs.runs import is_running, start
from bot.features.jobs.wording import title
from bot.layout import line
from bot.runtime import Runtime
from core.context.clipping import clip, fenced
from core.sandbox.run import Script
from core.task import Task
from core.tools.scripts import run_script
from core.tools.tool import ToolError, ToolResult
from core.workspace import Workspace
from memory.codec import encode

WATCH_TIMEOUT = 120
_OUTPUT_TOKENS = 1200


async def watch(runtime: Runtime, workspace: Workspace, number: int, due: float) -> None:
    store = workspace.store
    if (job := store.jobs.get(number)) is None:
        return
    maker, checked = store.tasks.get(job.task), job.destination
    reports_to = encode(reports.address_for(job, maker)) if checked else ""
    maker = replace(maker, origin="job", job=job.id, reports_to=reports_to)
    task, work = Task(runtime.agent, workspace, maker), job.work
    try:
        script = Script(work.script, work.type, dates.arguments(job, due))
        result = await run_script(task, script, WATCH_TIMEOUT, work.secrets)
    except ToolError as error:
        result = ToolResult(str(error), ok=False)
    # A search that finds nothing, as grep's, ends with 1 and no output.
    result = ToolResult("") if result.text == "[Exit code 1.]" else result
    output = clip(task.mask(result.text.strip()), _OUTPUT_TOKENS, rest="")
    digest = hashlib.sha256(result.text.encode(errors="replace")).hexdigest() if output else ""
    # Most runs have no news, and need not ask the platform anything.
    posts = result.ok and output and digest != job.last_output
    objection = await destinations.objection(runtime, store, job) if posts else None
    with store.db.transaction():
        if (job := store.jobs.get(number)) is None or job.destination != checked:
            return
        if objection:
            destinations.refuse(runtime, workspace, job, objection)
            return
        news, starts_task = output and digest != job.last_output, work.text and result.ok
        if news and starts_task and is_running(store, job):
            return  # It stays new until the next run.
        failures = 0 if result.ok else job.script_failures + 1
        if (digest, failures) != (job.last_output, job.script_failures):
            store.jobs.update(job.id, last_output=digest, script_failures=failures)
        if news and starts_task:
            start(runtime, workspace, job, work.text, output)
        elif news and result.ok:
            reports.report(runtime, workspace, job, fenced(output))
        elif news:
            text = f"👀 {line(title(job))}\n\n{fenced(output)}"
            reports.tell_creator(runtime, workspace, job, text)
        if not (news and result.ok):
            store.jobs.note_result(job.id, "nothing to report" if result.ok else "failed")
        if failures >= reports.MOST_FAILURES and job.state == "active":
            reports.pause(runtime, workspace, job, f"its script failed {failures} times in a row")
