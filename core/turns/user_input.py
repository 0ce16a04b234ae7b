"""How a user's message enters a task: as its request, as an answer, or as steering."""

import json
import zoneinfo
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from pathlib import PurePosixPath

from core import threads
from core.consent import consents, declines
from core.context import guidance
from core.context.clipping import clip, fits, one_line
from core.context.recaps import TaskHistory
from core.context.render import NOTE_PREFIX, messages
from core.context.tokens import estimate_image, estimate_json
from core.files.outline import Outline
from core.files.views import views
from core.learning.corrections import corrected_task
from core.learning.pointers import pointer
from core.learning.precedents import offer
from core.money import DAY
from core.prompts import note
from core.sandbox import filesystem
from core.task import Task
from core.turns.follow_ups import earlier_exchanges
from core.turns.moves import close_calls
from memory.codec import storable
from memory.knowledge.sops.pointers import pointers
from memory.precedents.requests import request_of, without_views
from memory.records.events import Asked, Ended, Event, Finished, Framed, Image, Noted, Role, Said

LONGEST_MESSAGE = 8000
_NAMES_MATCHED = 3
_VIEW_BESIDE_SCRIPT = 200
"""Tokens for a file that a saved script will likely read: enough to tell that it fits."""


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
    images = []
    for image in words.images:
        if estimate_image(image) <= left:
            images.append(image)
            left -= estimate_image(image)
    if len(images) < len(words.images):
        parts.append(NOTE_PREFIX + note("images left out"))
    if words.quotes:
        blocks = [NOTE_PREFIX + note("quoted"), *(quotation(*quote) for quote in words.quotes)]
        quoted = task.mask("\n".join(blocks))
        room = max(min(left, task.budget.total // 6), 150)
        parts.insert(0, await _clip_to_file(task, quoted, room, "quoted.txt"))
        left -= estimate_json(parts[0])
    if words.outlines:
        if any(
            sop.replayable for sop in pointers(task.store.db, task.scope, task.attendant, typed)
        ):
            left = min(left, _VIEW_BESIDE_SCRIPT * len(words.outlines))
        parts.append(await threads.run(views, words.outlines, left))
    shown = "\n\n".join(filter(None, parts)) or note("empty message")
    return Said(words.role, words.person, typed, storable(shown), tuple(images), owner=words.owner)


def record_input(task: Task, words: UserInput, said: Said) -> None:
    """Record what was said, and all that follows from it, in one transaction."""
    waiting = task.events[-1] if task.events else None
    with task.store.db.transaction():
        if said.role == "request":
            _begin(task, words, said)
        elif said.role == "steering" or not isinstance(waiting, Asked):
            # The remaining calls are skipped. It cannot answer a question that was asked later.
            task.record(*close_calls(task.events, note("not asked")), _prefaced(said, "steering"))
        else:
            task.record(*_answer(task, waiting, words, said))


def _begin(task: Task, words: UserInput, said: Said) -> None:
    store, index = task.store, task.index()
    known = dict.fromkeys(n for e in task.view if isinstance(e, Framed | Noted) for n in e.known)
    before = store.journal.latest_task(task.session.id)
    past = TaskHistory(store.tasks.get(before), store.journal.of_task(before)) if before else None
    # L1 loses entries when something is withdrawn, and when someone with other rules speaks.
    if (past and not past.stays_whole) or not index.has_all(known) or guidance.is_outdated(task):
        store.sessions.mark_stale(task.session.id)
    reframed = not task.view or store.sessions.get(task.session.id).stale
    now = datetime.now().astimezone(_zone(words.zone or store.jobs.zone(words.person)))
    lines = [note("new task", task=task.id, now=f"{now:%A %Y-%m-%d %H:%M %Z}", cwd=task.place.work)]
    if not task.policy.isolated and (secrets := task.workspace.vault.of_scope(task.scope.name)):
        lines.append(note("secrets", names=", ".join(secrets)))
        if injected := [secret for secret in secrets.values() if secret.inject]:
            places = (
                f"{s.name}: {s.header or 'Authorization'}, {' '.join(s.hosts)}" for s in injected
            )
            lines.append(note("injected secrets", places="; ".join(places)))
    if words.setting and (reframed or not shown_in(task)(words.setting)):
        lines.append(task.mask(storable(words.setting)))
    hosts = one_line(", ".join(task.agent.egress.policy.only or ()), 300)
    lines.append(note("only hosts", hosts=hosts) if hosts else note("internet"))
    lines += [] if reframed else [index.news(known)]
    standing = {} if reframed else guidance.not_yet_shown(task)
    lines += standing.values()
    task.record(said)
    # Where the words are few, as in "Offer for Borg", a file's name may say the rest.
    names = [PurePosixPath(name).stem for name in request_of(said).files[:_NAMES_MATCHED]]
    wanted = " ".join([said.typed, *names]) if said.typed else without_views(said)
    sops = pointers(store.db, task.scope, task.attendant, wanted)
    precedent = None
    if corrected := corrected_task(task, surely=True):
        store.precedents.mark_corrected(corrected.id)
    else:
        sops, precedent = offer(
            task, said, sops, lambda text: not reframed and shown_in(task)(text)
        )
    lines += map(pointer, sops)
    news = () if reframed else tuple(entry for entry in index.entries if entry not in known)
    exchanges = earlier_exchanges(task) if words.may_follow_up and not task.row.replay else None
    opening = Noted("\n".join(filter(None, lines)), news, guidance=tuple(standing))
    task.record(opening, *filter(None, [precedent, exchanges]))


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


def shown_in(task: Task) -> Callable[[str], bool]:
    """A function that tells whether a text is already in the session's view."""
    framed = [event.messages for event in task.view if isinstance(event, Framed)]
    view = json.dumps([framed, messages(task.view)])
    return lambda text: json.dumps(task.mask(text))[1:-1] in view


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


def _zone(name: str) -> tzinfo | None:
    with suppress(ValueError, OSError, zoneinfo.ZoneInfoNotFoundError):
        return zoneinfo.ZoneInfo(name)
    return None
