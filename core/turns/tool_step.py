"""Running a step, and fitting its result to the budget."""

from collections.abc import Sequence
from dataclasses import replace

from core import threads
from core.context.clipping import clip, fits
from core.context.tokens import estimate_events, estimate_image, estimate_json
from core.files.names import storable as storable_name
from core.files.text.lines import mask_whole
from core.mcp.approvals import HeldCalls
from core.prompts import note
from core.sandbox import filesystem
from core.sandbox.changes import changed_since
from core.task import Task
from core.tools import TOOLS, invoke, mended, summarise
from core.tools.reruns import written_out
from core.tools.tool import Context, Tool, ToolError, ToolResult
from core.turns.moves import close_calls, latest_reply, open_calls
from core.turns.steps import steps
from memory.codec import storable
from memory.records.events import Asked, Call, Ended, Finished, Image, Started

_LARGEST_SAVED = 2_200_000
_LARGEST_POSTED = 200_000
_RESULT_OVERHEAD = 45
_AROUND_A_PICTURE = 200
"""The estimated tokens of its call, its caption and the remark on the room that is left."""
_PLENTY_OF_PICTURES = 30
_MASKED_INLINE = 20_000
"""A longer result is masked in a thread."""


async def run_step(task: Task, call: Call) -> None:
    call, refusal = mended(call), None
    try:
        call = written_out(task, call)
    except ToolError as error:
        refusal = ToolResult(str(error), ok=False)
    # Only finished steps count, so one that waited for an approval keeps its number.
    number = 1 + next((e.step for e in reversed(task.events) if isinstance(e, Finished)), 0)
    task.record(Started(number, call, summarise(call)))
    await task.workspace.sync()
    context = Context(task, number, call, *_room(task, call))
    task.held = HeldCalls()
    outcome = refusal or await invoke(context)
    if isinstance(outcome, Asked):
        task.record(outcome)
        return
    result = await _fitted(context, outcome)
    finished = Finished(number, call.id, **vars(result))
    if asked := task.held.question(task.mask):
        task.record(finished, *close_calls([*task.events, finished], ""), asked)
    else:
        task.record(finished)


async def finish(task: Task, ended: Ended) -> None:
    """Record the task's end, with the files that its steps made or changed."""
    # A replay's end has its files already, and only those are sent.
    if not ended.verbatim and (since := task.store.journal.first_step_time(task.id)):
        changed = await threads.run(changed_since, task.place, since)
        helpers = _laid_out(task)
        made = (name for name in changed if name.removesuffix(".before-replay") not in helpers)
        ended = replace(ended, files=tuple(map(storable_name, made)))
    task.record(ended)


def _laid_out(task: Task) -> set[str]:
    """The files that were laid out for the SOPs that it read or replayed."""
    names = {step.result.sop for step in steps(task.events) if step.result and step.result.sop}
    sops = [sop for name in names if (sop := task.store.sops.get(task.scope, task.attendant, name))]
    scripts = (sop.procedure.script for sop in sops)
    helpers = {helper.path for script in scripts if script for helper in script.helpers}
    return helpers | {file.path for sop in sops for file in sop.procedure.kept}


def _room(task: Task, call: Call) -> tuple[int, int]:
    """The estimated tokens and the characters that this result may take."""
    reply, since = latest_reply(task.events)
    assert reply is not None
    if not reply.model:
        return _LARGEST_POSTED * 2, _LARGEST_POSTED
    # Each later call is sure of half its fair share, so an early large result is seldom cut.
    reserved = (len(open_calls(task.events)) - 1) * task.budget.results // len(reply.calls) // 2
    tokens = task.budget.results - estimate_events(since) - reserved - _RESULT_OVERHEAD
    return max(tokens, 0), TOOLS[call.tool].limit if call.tool in TOOLS else Tool.limit


async def _fitted(context: Context, result: ToolResult) -> ToolResult:
    """Mask secrets, and move what does not fit into a file."""
    task, tokens = context.task, context.tokens
    mask = task.mask

    def cleaned() -> str:
        return mask_whole(storable(result.text), mask)

    text = await threads.run(cleaned) if len(result.text) > _MASKED_INLINE else cleaned()
    text = text if text.strip() else note("no output")
    tokens = max(tokens - estimate_json(result.remarks), 0) if result.remarks else tokens
    if result.images and (pictures := sum(map(estimate_image, result.images))) < tokens:
        room = _room_for_pictures(task, result.images)
        result = replace(result, remarks=(*result.remarks, *room))
        tokens = max(tokens - pictures - estimate_json(room), 0)
    elif result.images:
        result, text = replace(result, images=()), f"{text}\n{note('no room for image')}"
    if fits(text, tokens, context.characters):
        return replace(result, text=text)
    path = f".output/{task.id}-{context.step}.txt"
    whole = text if len(text) <= _LARGEST_SAVED else _head_and_tail(text)
    try:
        await threads.run(filesystem.write_file, task.place, path, whole.encode())
        rest = note("rest in file", path=path)
    except OSError as error:
        rest, path = note("rest lost", reason=error.strerror), ""
    shown = clip(text, tokens, rest=rest, characters=context.characters)
    return replace(result, text=shown, cut=shown != text, saved=path)


def _room_for_pictures(task: Task, images: Sequence[Image]) -> tuple[str, ...]:
    """How many more like these fit before a compaction, unless that is plenty."""
    sizes = list(map(estimate_image, images))
    each = max(sizes) + _AROUND_A_PICTURE
    more = max(task.budget.ceiling - task.estimated_tokens - sum(sizes), 0) // each
    if more >= _PLENTY_OF_PICTURES:
        return ()
    return (note("room for pictures", more=more, at_once=max(task.budget.results // each, 1)),)


def _head_and_tail(text: str) -> str:
    half = _LARGEST_SAVED // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters were not kept.]\n{text[-half:]}"
