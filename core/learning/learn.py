"""The learning call: a small, separate request, made after the answer has gone out."""

import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial

from core import threads
from core.context.render import messages
from core.context.tokens import estimate_json
from core.learning.corrections import corrected_task
from core.learning.digest import digest
from core.learning.gate import LONGEST_BODY
from core.learning.proposals import Commit, definition, parse
from core.learning.related import was_promised
from core.learning.saving import kept_files
from core.learning.saving.lesson import Learned, save
from core.model.client import ModelRequest
from core.model.failures import Failure
from core.money import bill, over_cap
from core.prompts import note, prompt
from core.sandbox import filesystem
from core.sandbox.needs import Needs, needs
from core.sandbox.run import Script
from core.task import Task
from core.turns.steps import steps
from memory.forgetting.sweeping import catch_up
from memory.records.events import Event, Finished, Replied, Said, Skipped

log = logging.getLogger(__name__)


async def learn(task: Task, announce: Callable[[Learned], None]) -> None:
    """`announce` runs in the transaction that saves the lesson."""
    store = task.store
    store.tasks.update(task.id, lessons_left=task.row.lessons_left - 1)
    if task.row.forgotten or not task.events or over_cap(task, for_the_day=True):
        with store.db.transaction():
            store.tasks.update(task.id, lessons_left=0)
            if not task.row.forgotten and was_promised(task):
                announce(save(task, Commit(), {}))
        return
    await task.workspace.keep_crash_marks()
    catch_up(store, task.row)
    commit = await _propose(task)
    script_needs = await needs_of(task, {sop.script_step for sop in commit.sops})
    kept = {
        sop.name: await kept_files.choose(task, sop, script_needs.get(sop.script_step or 0))
        for sop in commit.sops
    }
    with store.db.transaction():
        # Its words may have been forgotten or erased while the model was thinking.
        catch_up(store, task.row)
        row = store.tasks.get(task.id)
        store.tasks.update(task.id, lessons_left=0)
        store.precedents.judge(task.id, commit.outcome)
        if commit.corrected is not None and (before := corrected_task(task)):
            store.precedents.mark_corrected(before.id, commit.corrected)
        if not row.forgotten and row.lessons_left == task.row.lessons_left - 1:
            announce(save(task, commit, script_needs, kept))


async def _propose(task: Task) -> Commit:
    events: list[Event] = [Said("request", "", "", digest(task, await _foreign(task)))]
    commit, reply = await _ask(task, events)
    overlong = ", ".join(sop.name for sop in commit.sops if len(sop.body) > LONGEST_BODY)
    if reply and overlong and commit.outcome == "done":
        first, *others = reply.calls
        events += [reply, Finished(0, first.id, False, note("shorten", names=overlong))]
        events += [Skipped(call.id, note("skipped")) for call in others]
        shorter, _ = await _ask(task, events)
        # The second answer may hold only the shortened SOPs, so merge it with the first.
        sops = {sop.name: sop for sop in (*commit.sops, *shorter.sops)}
        return replace(commit, sops=tuple(sops.values()))
    return commit


async def _ask(task: Task, events: list[Event]) -> tuple[Commit, Replied | None]:
    request = ModelRequest(prompt("learning"), [definition()], messages(events))
    name = task.agent.learning_model or task.model_name
    pay = partial(bill, task, "learning", weight=estimate_json(vars(request)))
    response = await task.agent.model.respond(
        request, asker=task.asker, name=name, max_tokens=8000, cache=False, on_discard=pay
    )
    if isinstance(response, Failure):
        log.warning("Nothing was learned from task %d. %s", task.id, response.message)
        return Commit(), None
    pay(response)
    reply = Replied(response.blocks, response.stop_reason)
    calls = [call for call in reply.calls if call.tool == "commit_memory"] if reply.usable else []
    return (parse(task.mask.deep(calls[0].arguments)), reply) if calls else (Commit(), None)


async def _foreign(task: Task) -> list[str]:
    """The files in the working folder that came with someone else's message."""
    files = await threads.run(filesystem.entries_if_any, task.place, ".")
    return [name for name, facts in files.items() if filesystem.is_foreign(facts)]


async def needs_of(task: Task, cited: Collection[int | None]) -> Mapping[int, Needs]:
    """What the scripts of these steps need, for those that succeeded."""
    entries = task.store.journal.entries(task.id) if any(cited) else ()
    ended = {e.event.step: e.time for e in entries if isinstance(e.event, Finished)}
    return {
        step.number: await threads.run(
            needs,
            task.place,
            Script(step.script, step.inputs.get("type") or "python"),
            ended[step.number],
        )
        for step in steps(task.events)
        if step.number in cited and step.ok and step.script
    }
