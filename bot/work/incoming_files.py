"""A message becomes words for the agent: files saved, pictures sized, and voice written out."""

import asyncio
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import chain, islice, repeat, starmap
from operator import itemgetter
from tempfile import TemporaryFile
from typing import IO, Any

from bot.adapters import Adapter, PlatformError, TryLaterError
from bot.messages import Attachment, Message, Quote
from bot.runtime.hooks import Hooks
from bot.runtime.queues.redaction import with_quotes_redacted
from core import backoff, threads
from core.context.clipping import one_line
from core.context.render import NOTE_PREFIX
from core.fairness import FairPool
from core.files import images, kinds, voice
from core.files.errors import FileError
from core.files.outline import Outline
from core.files.outlining import outlines_by_name
from core.prompts import note
from core.sandbox.arrivals import Batch
from core.task import Task
from core.turns.opening import shown_in
from core.turns.user_input import Attached, UserInput, quotation
from memory.records.events import Asked, Ended, Image, Role, Said

MOST_ATTACHMENTS = 30
_RETRIES, _FIRST_PAUSE, _LONGEST_PAUSE = 3, 2, 30
_AT_ONCE = 4
_PICTURE_PARTS = 3
_voices = FairPool(1)
"""A voice note is read into memory only when its turn has come."""


@dataclass(frozen=True)
class _Unpacked:
    remark: str
    images: tuple[Image, ...] = ()
    problem: str = ""
    """What the sender should be told."""
    quote: Quote | None = None
    to_view: str = ""
    """The saved file's name, unless it is shown as a picture or a transcript."""
    saved: str = ""


async def unpack(
    task: Task,
    adapter: Adapter[Any],
    message: Message,
    role: Role,
    owner: bool,
    voice_model: str,
    hooks: Iterable[Hooks] = (),
) -> tuple[UserInput, list[str]]:
    """The words, and a line to the sender about each thing that could not be used."""
    # Before the thread is added, where an earlier message may have a file of the same name.
    foreign = [_quoted(file, message.quotes) for file in message.attachments]
    if _lacks_context(task, adapter, message):
        whole = await adapter.describe(message, context=True)
        message = _with_news(task, message, with_quotes_redacted(hooks, task.workspace, whole))
    slots, batch = asyncio.Semaphore(_AT_ONCE), Batch(task.place)
    turns = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def one(attachment: Attachment, foreign: bool) -> _Unpacked:
        async with turns[attachment.name], slots:
            return await _attachment(
                task, adapter, message, attachment, foreign, batch, voice_model
            )

    # Of files with one name the first keeps it, so the sender's own go first.
    taken = zip(message.attachments[:MOST_ATTACHMENTS], chain(foreign, repeat(True)), strict=False)
    files = sorted(taken, key=itemgetter(1))
    found = list(await asyncio.gather(*starmap(one, files)))
    attached = tuple(
        Attached(file.name, each.saved, theirs)
        for (file, theirs), each in zip(files, found, strict=True)
        if file in message.attachments[: len(foreign)]
    )
    if len(message.attachments) > MOST_ATTACHMENTS:
        problem = f"I took the first {MOST_ATTACHMENTS} files. Send the rest again, or as a zip."
        found.append(
            _Unpacked(f"{NOTE_PREFIX}More files came than could be taken.", problem=problem)
        )
    remarks = (
        [f"{NOTE_PREFIX}The user edited an earlier message to read so."] if message.edited else []
    )
    quotes = [*message.quotes, *(each.quote for each in found if each.quote)]
    own_answer = role == "answer" and message.sender.id == task.row.requester
    words = UserInput(
        role=role,
        person=message.sender.id,
        typed=message.text,
        name="" if message.direct or own_answer else message.sender.name,
        zone=message.sender.zone,
        owner=owner,
        quotes=tuple((quote.source, quote.text) for quote in quotes),
        remarks=(*remarks, *(each.remark for each in found)),
        images=tuple(image for each in found for image in each.images),
        outlines=await _outlines(task, role, [each.to_view for each in found if each.to_view]),
        attached=attached,
        may_follow_up=adapter.threads and message.direct and message.id == message.address.thread,
    )
    return words, [each.problem for each in found if each.problem]


async def _outlines(task: Task, role: Role, names: list[str]) -> tuple[tuple[str, Outline], ...]:
    if task.row.replay and role == "request":
        return ()  # No model will read them.
    return await outlines_by_name(task.place, names, task.mask)


def _lacks_context(task: Task, adapter: Adapter[Any], message: Message) -> bool:
    """Whether its thread holds something that the session has not heard."""
    if not adapter.threads or message.address.thread in ("", message.id):
        return False
    earlier = task.store.tasks.latest_in(task.session.id, 20)
    from_the_start = any(row.message == message.address.thread for row in earlier)
    return not (task.view or from_the_start) or task.store.sessions.get(task.session.id).crowded


def _with_news(task: Task, message: Message, whole: Message) -> Message:
    """Of the thread so far, keep what came after any `!new` and was not shown before."""
    earlier, shown, said = list[Quote](), shown_in(task), _said_in(task)
    for quote in _without_memory_commands(whole.quotes):
        if re.fullmatch(r"(@[^!\n]+)?!new", quote.text.strip(), re.IGNORECASE):
            earlier.clear()
        elif quote not in message.quotes and not shown(quotation(quote.source, quote.text)):
            # The session's own requests and answers are in its view already.
            earlier += [] if re.sub(r"^@\S+ ", "", quote.text).strip() in said else [quote]
    own = whole.attachments[: len(message.attachments)]
    theirs = [
        file
        for file in whole.attachments[len(own) :]
        if _quoted(file, earlier) and not shown(_label(file.name, file.size))
    ]
    return replace(whole, quotes=(*earlier, *message.quotes), attachments=(*own, *theirs))


def _without_memory_commands(thread: Iterable[Quote]) -> Iterator[Quote]:
    """They and our replies to them would go on showing a fact after it has been forgotten."""
    unanswered = 0
    for quote in thread:
        if quote.source.endswith(", you") and unanswered:
            unanswered -= 1
        elif re.match(r"\s*(@[^!\n]+)?!memory\b", quote.text, re.IGNORECASE):
            unanswered += 1
        else:
            yield quote


def _said_in(task: Task) -> set[str]:
    rows = task.store.tasks.latest_in(task.session.id, 5)
    events = (event for row in rows for event in task.store.journal.of_task(row.id))
    said = (
        e.typed if isinstance(e, Said) else e.text
        for e in events
        if isinstance(e, Said | Asked | Ended)
    )
    return set(map(str.strip, said))


def _quoted(file: Attachment, quotes: Iterable[Quote]) -> bool:
    """Whether it belongs to a quoted message, and so may not be the sender's own."""
    return any(f"file: {file.name}" in q.text or q.source.startswith("forwarded") for q in quotes)


def _label(name: str, size: int) -> str:
    return f"{name} ({size:,} bytes)"


async def _attachment(
    task: Task,
    adapter: Adapter[Any],
    message: Message,
    attachment: Attachment,
    foreign: bool,
    batch: Batch,
    voice_model: str,
) -> _Unpacked:
    name, disk = one_line(attachment.name, 80), task.agent.sandbox.disk
    with ExitStack() as stack:
        try:
            if excess := await disk.excess(task.place):
                raise PlatformError(disk.full(task.place, excess))
            # Not in /tmp, which is often memory.
            file = stack.enter_context(TemporaryFile(dir=task.workspace.folder))
            await _download(adapter, message, attachment, file)
            size = file.tell()
            arrival = await threads.run(
                batch.upload, attachment.name, _rewound(file), foreign=foreign
            )
        except (PlatformError, OSError) as error:
            unsaved = isinstance(error, OSError) and f"It could not be saved: {error.strerror}."
            cause = unsaved or error
            problem = f"I could not take {name}. {cause}"
            return _Unpacked(
                f"{NOTE_PREFIX}The attachment {name} is missing. {cause}", problem=problem
            )
        name = arrival.name
        saved = f"{NOTE_PREFIX}Attached, and saved in the working folder: {_label(name, size)}."
        if arrival.remark:
            saved += f" {arrival.remark}"
        if foreign and name.endswith(".py"):
            saved += f" {note('foreign module', name=shlex.quote(name))}"
        unpacked = _Unpacked(saved, saved=name)
        try:
            if attachment.voice:
                heard = await _transcribe(task, file, voice_model)
                if foreign:
                    return replace(unpacked, quote=Quote(f"someone's voice in {name}", heard))
                task.report(f"Heard “{one_line(heard, 150)}”")
                remark = f"{saved} It is the user's voice, transcribed:\n{heard}"
                return replace(unpacked, remark=remark)
            if not kinds.is_picture(_rewound(file).read(kinds.HEAD)):
                return replace(unpacked, to_view=name)
            parts = await images.parts(_rewound(file), 1, _PICTURE_PARTS)
            if parts.next or parts.reduced or len(parts.images) > 1:
                saved += f" {parts.caption}"
            if parts.next:
                saved += f" file_read with start={parts.next} shows more."
            return replace(unpacked, remark=saved, images=parts.images)
        except FileError as error:
            problem = str(error) if attachment.voice else ""
            return replace(unpacked, remark=f"{saved} {error}", problem=problem)


async def _transcribe(task: Task, file: IO[bytes], model: str) -> str:
    task.report("Listening to the voice note")
    async with _voices.place(threads.asker.get()):
        return await voice.transcribe(await threads.run(_rewound(file).read), model)


async def _download(
    adapter: Adapter[Any], message: Message, attachment: Attachment, into: IO[bytes]
) -> None:
    for pause in islice(backoff.doubling(_FIRST_PAUSE, _LONGEST_PAUSE), _RETRIES):
        try:
            return await adapter.save(message.address, attachment, into)
        except TryLaterError as error:
            _rewound(into).truncate()
            await asyncio.sleep(min(error.after or pause, _LONGEST_PAUSE))
    return await adapter.save(message.address, attachment, into)


def _rewound(file: IO[bytes]) -> IO[bytes]:
    file.seek(0)
    return file
