"""The virtual, read-only paths under `memory/`."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from core import threads
from core.learning.earlier_work.pointers import pointer
from core.prompts import note, prompt
from core.sandbox import filesystem
from core.task import Task
from core.tools.kept_files import lay_out_kept
from core.tools.tool import ToolError
from core.turns.steps import Step, checkpoints, steps
from memory.codec import encode
from memory.forgetting.sweeping import catch_up
from memory.knowledge.facts import Fact
from memory.knowledge.sops.procedure import Sop
from memory.recall.history import Hit
from memory.records.events import Ended, Event, Said

_MOST_HITS, _MOST_LISTED = 12, 20


@dataclass(frozen=True)
class MemoryPage:
    """What a path under `memory/` holds."""

    text: str
    searched: bool = False
    """Whether `text` is already filtered by the keyword."""
    sop: str = ""
    steps: dict[str, str] = field(default_factory=dict)
    """A task's steps by their paths, which a keyword searches too."""


async def read_memory_path(task: Task, parts: Sequence[str], keyword: str) -> MemoryPage:
    match [part.removesuffix(".md") for part in parts]:
        case []:
            return MemoryPage(task.index().text)
        case ["facts", *topic]:
            return MemoryPage(_facts(task, keyword or " ".join(topic)), searched=True)
        case ["sops"]:
            return MemoryPage(await _sops(task, keyword), searched=True)
        case ["sops", name] | ["sops", name, "SKILL"]:
            sop = find_sop(task, name)
            return MemoryPage(await _sop(task, sop), sop=sop.name)
        case ["sops", name, *_]:
            files = {file.path: file.data for file in find_sop(task, name).procedure.files}
            if (data := files.get("/".join(parts[2:]))) is not None:
                return MemoryPage(await threads.run(data.decode, errors="replace"))
        case ["history", *path] if task.policy.isolated and path[:1] != [str(task.id)]:
            own = f"memory/history/{task.id}"
            raise ToolError(f"{task.policy.name} reads only its own steps, at {own}.")
        case ["history"]:
            return MemoryPage(_history(task, keyword), searched=True)
        case ["history", number, *step] if len(step) < 2 and all(map(_is_number, [number, *step])):
            return _task_page(task, int(number), int(step[0]) if step else None)
        case ["guide"]:
            names = ", ".join(sorted(task.agent.guides))
            return MemoryPage(f"Read one at memory/guide/NAME: {names}.")
        case ["guide", name] if name in task.agent.guides:
            return MemoryPage(prompt(name, task.agent.guides[name].parent))
    raise ToolError(f"There is no memory/{'/'.join(parts)}. {task.index().text}")


def find_sop(task: Task, name: str) -> Sop:
    sops, person = task.store.sops, task.attendant
    sop = sops.get(task.scope, person, name := name.removeprefix("memory/sops/"))
    if sop is None:
        near = ", ".join(sops.suggest(task.scope, person, name))
        hint = f"Did you mean {near}?" if near else "memory/sops lists them."
        raise ToolError(f"There is no procedure named {name}. {hint}")
    if not sop.active:
        why = "was switched off" if sop.disabled else "kept failing and was retired"
        raise ToolError(f"The procedure {sop.name} {why}. Do the work without it.")
    return sop


async def lay_out_files(task: Task, sop: Sop) -> str:
    """Put an imported skill's files in the scope's home, and name their folder."""
    folder = f"{task.place.home}/sops/{sop.name}"
    for file in sop.procedure.files:
        path = f"{folder}/{file.path}"
        await threads.run(filesystem.write_file, task.place, path, file.data, file.executable)
    return folder


def _facts(task: Task, keyword: str) -> str:
    def line(fact: Fact) -> str:
        return f"- {fact.text} ({fact.topic}; {fact.source or 'shared'}, {fact.date:%Y-%m-%d})"

    facts = task.store.facts
    found = facts.search(task.scope, keyword, _MOST_LISTED) if keyword else facts.list(task.scope)
    # Another person's rule does not bind this task, so it is left out.
    mine = [f for f in found if not f.rule or f.binds_everyone or f.teacher == task.row.requester]
    text = "\n".join(map(line, mine)) or _nothing("facts", keyword)
    capped = keyword and len(found) == _MOST_LISTED
    return f"{text}\n{note('best facts', most=_MOST_LISTED)}" if capped else text


async def _sops(task: Task, keyword: str) -> str:
    sops, person = task.store.sops, task.attendant
    if keyword:
        found = sops.search(task.scope, person, keyword)
    else:
        found = await sops.list_in_batches(task.scope, person)
    lines = [pointer(sop, ask_for_script=False) for sop in found if sop.active]
    return "\n".join(lines) or _nothing("procedures", keyword)


async def _sop(task: Task, sop: Sop) -> str:
    """An SOP as the model reads it. Our notes come first, since a long body spans pages."""
    procedure, script = sop.procedure, sop.procedure.script
    parts = [f"# {sop.name}, version {sop.version}", procedure.description]
    if not sop.verified:
        parts.append(note("unverified"))
    if procedure.files:
        names = ", ".join(file.path for file in procedure.files[:30])
        parts.append(note("sop files", folder=await lay_out_files(task, sop), names=names))
    if procedure.kept:
        names = ", ".join(file.path for file in procedure.kept[:30])
        parts.append(" ".join([note("kept files", names=names), *await lay_out_kept(task, sop)]))
    if procedure.judge:
        parts.append(note("judge output", judge=procedure.judge))
    if script is None or sop.demoted:
        wanted = "script the mechanical part" if procedure.judge else "make a script"
        parts.append(note("demoted" if script else wanted))
    else:
        how = "replay, then judge" if procedure.judge else "replay"
        parts.append(note(how, name=sop.name, usage=script.usage or "no arguments"))
    parts.append(procedure.body)
    if script:
        parts.append(f"Its script ({script.type}):\n{script.text}")
    return "\n\n".join(parts)


def _history(task: Task, keyword: str) -> str:
    def line(hit: Hit) -> str:
        turn = hit.turn
        where = "/".join(str(number) for number in (turn.task, turn.step) if number)
        source = f" (memory/history/{where})" if where else ""
        return f"- {turn.time:%Y-%m-%d %H:%M}, {turn.speaker}{source}: {hit.excerpt}"

    history, most = task.store.history, _MOST_HITS if keyword else _MOST_LISTED
    scope = task.scope
    hits = history.search(scope, keyword, most) if keyword else history.recent(scope, most)
    others = [hit for hit in hits if hit.turn.task != task.id or hit.turn.step]
    others = [hit for hit in others if task.may_recall(hit.turn.task)]
    text = "\n".join(map(line, others)) or _nothing("history", keyword)
    cap = note("best history" if keyword else "latest history", most=most)
    return f"{text}\n{cap}" if len(hits) == most else text


def past_task(task: Task, number: int, scopes: Sequence[str]) -> tuple[list[Event], list[Step]]:
    """The events and steps of a task in these scopes, as far as `task` may recall them."""
    store = task.store
    row = store.tasks.visible(number, scopes) if task.may_recall(number) else None
    if row:
        catch_up(store, row)
        row = store.tasks.get(number)
    closed = row and (row.forgotten or task.agent.policy(row.origin).isolated)
    if row is None or (number != task.id and (closed or task.policy.isolated)):
        raise ToolError(f"There is no task {number} here. Search memory/history with a keyword.")
    events = store.journal.of_task(number)
    return events, [s for s in steps(events) if not store.history.is_hidden(number, s.number)]


def _task_page(task: Task, number: int, step_number: int | None) -> MemoryPage:
    events, done = past_task(task, number, task.scope.readable)
    if step_number is not None:
        for step in done:
            if step.number == step_number:
                return MemoryPage(_step(step))
        raise ToolError(f"Task {number} has no such step. memory/history/{number} lists them.")
    done = [step for step in done if not step.looks_up(number)]
    lines = [f"{event.role.title()}: {event.shown}" for event in events if isinstance(event, Said)]
    lines += [f"Steps, each at memory/history/{number}/STEP:"] if done else []
    lines += [step.line for step in done]
    lines += [f"Outcome ({e.ending}): {e.text}" for e in events if isinstance(e, Ended)]
    # A search of memory holds its own keyword, and would be found by the next.
    own = [step for step in done if not step.reads_memory]
    # Checkpoints tend to repeat each other, so the replaced ones are searched last.
    replaced = {step.number for step in checkpoints(done)[:-1]}
    own.sort(key=lambda step: step.number in replaced)
    # A step's first line is in the list above. It is blanked, so that it is found only once.
    whole = {f"memory/history/{number}/{s.number}": _step(s).removeprefix(s.line) for s in own}
    return MemoryPage("\n".join(lines), steps=whole)


def _step(step: Step) -> str:
    inputs = (f"{k}: {v if isinstance(v, str) else encode(v)}" for k, v in step.inputs.items())
    # What memory said then may have been forgotten since.
    result = "Read that path again for what it holds now." if step.reads_memory else step.output
    return "\n".join([step.line, f"tool: {step.call.tool}", *inputs, "result:", result])


def _nothing(what: str, keyword: str) -> str:
    if not keyword:
        return f"No {what} yet."
    elsewhere = "" if what == "history" else ", or memory/history"
    return f"Nothing in {what} matches. Try other words{elsewhere}."


def _is_number(text: str) -> bool:
    return text.isdecimal() and len(text) < 15
