"""One run in the sandbox, with its secrets, its proxy and its `agent` program."""

from collections.abc import Sequence
from dataclasses import replace

from core import threads
from core.capabilities.run import ScriptRun, serve
from core.context.clipping import one_line
from core.files.names import storable
from core.network.injection.injector import Injector
from core.prompts import note
from core.sandbox import arrivals, changes
from core.sandbox.run import SandboxUnavailableError, Script
from core.shapes.web import WebReads
from core.task import Task
from core.tools import missing
from core.tools.tool import ToolError, ToolResult

_MOST_REFUSALS = 20
"""The output is searched for this many of the proxy's refusals. A script can cause thousands."""
_MOST_FILES, _MOST_NAMED, _LONGEST_NAME = 100, 8, 60


async def with_files(task: Task, result: ToolResult, before: changes.Snapshot | None) -> ToolResult:
    """Add the files of the working folder that a script made or changed, and what it lacked."""
    if not result.ok:
        result = replace(result, remarks=await threads.run(missing.advice, task.place, result.text))
    made = None if before is None else await threads.run(changes.since, task.place, before)
    if made is None:
        remark = note("too many files", most=f"{changes.MOST_ENTRIES:,}")
        return replace(result, text=f"{result.text}\n[{remark}]".lstrip("\n"))
    sizes = {task.mask(storable(name)): size for name, size in made[:_MOST_FILES]}
    named = [f"{one_line(name, _LONGEST_NAME)} ({size:,} bytes)" for name, size in sizes.items()]
    if len(made) > _MOST_NAMED:
        named[_MOST_NAMED:] = [f"and {len(made) - _MOST_NAMED:,} more"]
    remarks = (note("files", names=", ".join(named)),) if made else ()
    return replace(result, files=tuple(sizes), remarks=(*remarks, *result.remarks))


async def run_script(
    task: Task, script: Script, timeout: float, names: Sequence[str], reads: WebReads | None = None
) -> ToolResult:
    if names and task.policy.isolated:
        raise ToolError(f"{task.policy.name} has no secrets. Do without them.")
    stored = task.workspace.vault.of_scope(task.scope.name)
    if unknown := [name for name in names if name not in stored]:
        raise ToolError(
            f"There is no secret {', '.join(unknown)} here. It has: {', '.join(stored) or 'none'}. "
            + note("how to ask for a secret")
        )
    held = [stored[name] for name in names if not stored[name].inject]
    env, egress, injector = {each.name: each.value for each in held}, task.agent.egress, None
    if injected := [stored[name] for name in dict.fromkeys(names) if stored[name].inject]:
        injector = await threads.run(lambda: Injector(injected, egress.verifying))
        env |= injector.stand_ins.variables
    # With several tied secrets, a host must be one that every one of them may go to.
    tied = [set(secret.hosts) for secret in held if secret.hosts]
    hosts = sorted(set.intersection(*tied)) if tied else None
    run = ScriptRun(task, tied=bool(tied), secrets=tuple(names), reads=reads or WebReads())
    refusals: list[str] = []
    proxy = egress.handler(
        only=hosts, on_contact=run.reached, on_refusal=refusals.append, injector=injector
    )
    try:
        with arrivals.during_run(task.place) as downloads:
            ran = await task.agent.sandbox.run(
                task.place,
                script,
                timeout=timeout,
                asker=task.asker,
                env=env,
                proxy=proxy,
                agent=serve(run),
                authority=injector.authority.certificate if injector else b"",
            )
    except SandboxUnavailableError as error:
        raise ToolError(f"{error}\nNothing ran. Pass this on to the user.") from None
    # Most clients hide the body of a refused tunnel, and with it the reason.
    first = list(dict.fromkeys(refusals))[:_MOST_REFUSALS]
    remarks = [refusal for refusal in first if refusal not in ran.output][:3]
    # A script seldom prints what the browser told it.
    remarks += [each.remark for each in list(downloads.arrivals.values()) if each.notable][:3]
    if not ran.ok:
        remarks.append(ran.cut_short or f"Exit code {ran.exit_code}.")
    output = (injector.stand_ins.hide(ran.output) if injector else ran.output).rstrip("\n")
    text = "\n".join(filter(None, [output, *(f"[{remark}]" for remark in remarks)]))
    return ToolResult(text, ran.ok, outside=run.outside)
