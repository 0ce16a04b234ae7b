"""How a user's message enters a task: as its request, as an answer, or as steering."""

from dataclasses import dataclass, replace

from core import threads
from core.consent import consents, declines
from core.context.clipping import clip, fits, one_line
from core.context.render import NOTE_PREFIX
from core.context.tokens import estimate_image, estimate_json
from core.files.outline import Outline
from core.files.views import views
from core.money import DAY
from core.prompts import note
from core.sandbox import filesystem
from core.shapes.attachments import fitting_files
from core.task import Task
from core.turns.moves import close_calls
from core.turns.opening import begin
from memory.codec import storable
from memory.knowledge.sops.pointers import pointers
from memory.knowledge.sops.procedure import Sop
from memory.records.events import Asked, Ended, Event, Finished, Image, Role, Said

LONGEST_MESSAGE = 8000


@dataclass(frozen=True)
class Attached:
    sent_as: str
    name: str
    """In the working folder. It is empty if the file could not be taken."""
    foreign: bool = False
    """It is of a message that was forwarded or replied to."""


@dataclass(frozen=True, kw_only=True)
class UserInput:
    role: Role
    person: str
    typed: str
    name: str = ""
    """The sender's name, in a chat that several people share."""
    zone: str = ""
    owner: bool = False
    setting: str = ""
    """A note on where it was said, or in a direct chat by whom."""
    quotes: tuple[tuple[str, str], ...] = ()
    """Quoted messages, each as its source and its text."""
    remarks: tuple[str, ...] = ()
    """Notes on attachments: saved files, transcripts, and downloads that failed."""
    images: tuple[Image, ...] = ()
    outlines: tuple[tuple[str, Outline], ...] = ()
    """Attached files, each as its name and what it holds."""
    attached: tuple[Attached, ...] = ()
    """The files that came with this message, without those from earlier in its thread."""
    may_follow_up: bool = False
    """It opens a thread in a direct chat, so it may be about the thread before."""


async def compose(task: Task, words: UserInput) -> Said:
    """Fit a message to the budget. The typed words come first, then pictures, quotes and views."""
    typed, left = task.mask(storable(words.typed)).strip(), task.budget.message
    parts = [await _clip_to_file(task, typed, left, "message.txt", LONGEST_MESSAGE)]
    if words.name and typed:
        parts[0] = f"{one_line(words.name, 40)}: {parts[0]}"
    if remarks := "\n".join(words.remarks):
        room = max(left - estimate_json(parts), 300)
        parts.append(await _clip_to_file(task, task.mask(remarks), room, "attachments.txt"))
    left -= estimate_json(parts)
    images: list[Image] = []
    for image in words.images:
        if estimate_image(image) > left:
            parts.append(NOTE_PREFIX + note("images left out", first=len(images) + 1))
            break
        images.append(image)
        left -= estimate_image(image)
    if words.quotes:
        blocks = [NOTE_PREFIX + note("quoted"), *(quotation(*quote) for quote in words.quotes)]
        quoted = task.mask("\n".join(blocks))
        room = max(min(left, task.budget.total // 6), 150)
        parts.insert(0, await _clip_to_file(task, quoted, room, "quoted.txt"))
        left -= estimate_json(parts[0])
    if words.outlines:
        sops = pointers(task.store.db, task.scope, task.attendant, typed)
        # Work that needs judgement, or a repair, needs to see the files.
        scripted = [sop for sop in sops if sop.replayable and not sop.procedure.judge]
        fit = {name for sop in scripted for name in await fitting_files(task, sop, words.outlines)}
        parts.append(await threads.run(views, words.outlines, left, brief=fit))
    shown = "\n\n".join(filter(None, parts)) or note("empty message")
    return Said(words.role, words.person, typed, storable(shown), tuple(images), owner=words.owner)


def record_input(task: Task, words: UserInput, said: Said) -> list[Sop]:
    """Record what was said, and all that follows, at once. Return the SOPs that it points to."""
    waiting = task.events[-1] if task.events else None
    with task.store.db.transaction():
        if said.role == "request":
            return begin(task, said, words.zone, words.setting, may_follow_up=words.may_follow_up)
        if said.role == "steering" or not isinstance(waiting, Asked):
            # The remaining calls are skipped. It cannot answer a question that was asked later.
            task.record(*close_calls(task.events, note("not asked")), _prefaced(said, "steering"))
        else:
            task.record(*_answer(task, waiting, words, said))
    return []


def _answer(task: Task, asked: Asked, words: UserInput, said: Said) -> list[Event]:
    if asked.pause == "question":
        result, *skipped = close_calls(task.events, said.shown, ok=True)
        assert isinstance(result, Finished)
        return [replace(said, in_result=True), replace(result, images=said.images), *skipped]
    if asked.pause == "approval":
        if consents(said.typed) and (words.owner or not asked.for_owner):
            return [replace(_prefaced(said, "approved"), grants=asked.key)]
        return [*close_calls(task.events, note("not approved")), said]
    if declines(said.typed):
        return [said, Ended("stopped", "Stopped.")]
    said = _prefaced(said, f"after {asked.pause}")
    if not consents(said.typed):
        return [said]  # A hint for a task that was stuck. A cap asks again.
    if not asked.key.startswith(DAY):
        return [replace(said, grants=asked.key)]
    if words.owner:
        task.agent.installation.lift(asked.key.removeprefix(DAY))
    return [said]


def _prefaced(said: Said, preface: str) -> Said:
    return replace(said, shown=f"{NOTE_PREFIX}{note(preface)}\n{said.shown}")


def quotation(source: str, text: str) -> str:
    lines = [f"{one_line(source, 120)}:", *(f"> {line}" for line in text.strip().splitlines())]
    return storable("\n".join(lines))


async def _clip_to_file(
    task: Task, text: str, tokens: int, name: str, characters: int | None = None
) -> str:
    """The text if it fits. Otherwise its two ends, with the whole saved in the file `name`."""
    if fits(text, tokens, characters):
        return text
    try:
        path = await threads.run(filesystem.add_file, task.place, name, text.encode())
        rest = note("rest in file", path=path)
    except OSError as error:
        rest = note("rest lost", reason=error.strerror)
    return clip(text, tokens, rest=rest, characters=characters and characters // 2)
