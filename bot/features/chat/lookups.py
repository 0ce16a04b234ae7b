"""`agent chat list`, `read` and `who`. All that they print was written by others."""

import re
import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from tempfile import TemporaryFile
from zoneinfo import ZoneInfo

from bot.adapters import PlatformError
from bot.adapters.chats import Channel, History, Post, Profile
from bot.features.chat import overheard, transcript
from bot.messages import Attachment, destination_of
from bot.runtime import Runtime
from bot.runtime.audience import HERE, Audience, answered, reads_only_itself
from bot.runtime.queues.redaction import redactor
from core import threads
from core.capabilities.run import Parser, ScriptRun, Stdin, SubcommandError
from core.context.clipping import one_line
from core.sandbox.arrivals import Batch
from core.task import Task

MOST_FILES, MOST_PEOPLE = 30, 20
_UNITS = {"m": 60, "h": 3600, "d": 24 * 3600, "w": 7 * 24 * 3600}


async def channels(runtime: Runtime, run: ScriptRun, argv: Sequence[str], stdin: Stdin) -> str:
    Parser(prog="agent chat list").parse_args(argv)
    audience = await _audience(runtime, run)

    def line(channel: Channel) -> str:
        marks = [channel.kind, channel.address.chat]
        marks += ["shared with another organisation"] if channel.external else []
        marks += [HERE] if channel is audience.here else []
        about = f"{one_line(channel.name)} ({', '.join(marks)}): {one_line(channel.topic, 120)}"
        return about.removesuffix(": ")

    found = [each for each in await audience.listed() if _fits_scope(run.task, each)]
    return run.task.mask("\n".join(map(line, found)))


async def who(runtime: Runtime, run: ScriptRun, argv: Sequence[str], stdin: Stdin) -> str:
    parser = Parser(prog="agent chat who")
    parser.add_argument("name", nargs="+")
    name = " ".join(parser.parse_args(argv).name)
    audience = await _audience(runtime, run)
    inside = reads_only_itself(audience.person, audience.here)
    with answered():
        listed = await audience.chats.people(audience.here.address, name, inside=inside)
    found = {each.id: each for each in (*overheard.people(run.task.store, name), *listed)}
    if not found:
        where = "in this chat" if inside else "here"
        raise SubcommandError(
            f"I know of nobody {where} called {one_line(name)}. Try a part of it."
        )

    def line(person: Profile) -> str:
        outsider = audience.person.full_member and not (person.full_member or person.bot)
        marks = [person.name, person.full_name, person.title, person.zone]
        marks += ["a bot"] if person.bot else ["a guest or outsider"] if outsider else []
        return f"{person.id} {', '.join(map(one_line, dict.fromkeys(filter(None, marks))))}"

    lines = [line(each) for each in sorted(found.values(), key=lambda each: len(each.name))]
    if len(lines) > MOST_PEOPLE:
        lines[MOST_PEOPLE:] = [
            f"Left out: {len(lines) - MOST_PEOPLE:,} more. Give more of the name."
        ]
    return run.task.mask("\n".join(lines))


async def read(runtime: Runtime, run: ScriptRun, argv: Sequence[str], stdin: Stdin) -> str:
    parser = Parser(prog="agent chat read")
    parser.add_argument("target", nargs="?", help=f"'#name' in quotes, {HERE}, an id or a link")
    parser.add_argument("--since", metavar="1d|DATE")
    parser.add_argument("--until", metavar="1d|DATE")
    parser.add_argument("--keyword", nargs="+", default=[], metavar="WORDS")
    parser.add_argument("--files", action="store_true")
    parser.add_argument("--json", action="store_true")
    given, task, now = parser.parse_args(argv), run.task, time.time()
    if not given.target:
        parser.error(f"name a target, or {HERE}. Quote '#name', or bash takes it for a comment.")
    known = task.store.jobs.zone(task.row.requester) or runtime.settings.timezone
    zone = ZoneInfo(known) if known else UTC
    since = moment(given.since or "7d", now, zone)
    # The platform's clock may be ahead of ours.
    until = moment(given.until, now, zone) if given.until else now + _UNITS["d"]
    audience = await _audience(runtime, run)
    there = await audience.readable(given.target)
    if not _fits_scope(task, there):
        raise SubcommandError("Others can see this task's files, so it reads no private chat.")
    since = 0 if there.address.thread and not given.since else since
    if since >= until:
        raise SubcommandError("--since must be earlier than --until, and not in the future.")
    with answered():
        history = await audience.chats.history(there.address, since, until)
    if history is None:
        whose = runtime.settings.overhear
        history = await overheard.history(task.store, there.address, since, until, whose)
    # Owners read the audit, and need not be in a private chat.
    where = there.name if there.kind == "public" else "a private chat"
    action = f"read {where} in task {task.root.id}"
    runtime.installation.audit(task.workspace.name, task.row.requester, action)
    keyword, redact = " ".join(given.keyword), redactor(runtime.hooks, task.workspace)
    history = await threads.run(transcript.without_status, history)
    if given.json or given.files:
        history = await threads.run(transcript.without_earlier_replies, history, since)
    history = await threads.run(transcript.matching, history, keyword, task.mask, redact)
    if given.files:
        history = await _with_files_saved(runtime, task, there, history)
    write = transcript.as_json if given.json else transcript.as_lines
    return await threads.run(write, task.mask(there.name), history, since, zone)


def moment(text: str, now: float, zone: tzinfo) -> float:
    """A time so long ago, or a date on the reader's clock."""
    if span := re.fullmatch(r"(\d{1,6}) ?([mhdw])", text.strip(), re.ASCII):
        return max(now - int(span[1]) * _UNITS[span[2]], 0)
    try:
        given = datetime.fromisoformat(text.strip())
    except ValueError:
        raise SubcommandError(
            f'{one_line(text)!r} is no time. Write 30m, 6h, 1d, 2w or "2027-03-01 09:00".'
        ) from None
    return min(max(given.replace(tzinfo=given.tzinfo or zone).timestamp(), 0), now + _UNITS["d"])


async def _audience(runtime: Runtime, run: ScriptRun) -> Audience:
    """A job that reports elsewhere reads only what may be read there."""
    run.go_outside()
    root, there = run.task.root, destination_of(run.task.root.row)
    if not root.store.tasks.has_ended(root.id):  # A watchdog's output enters no history.
        root.store.sessions.note_reading(root.session, there.chat)
    return await Audience.of(runtime.adapters, there, root.row.requester)


def _fits_scope(task: Task, channel: Channel) -> bool:
    """A thread that began while its channel was public keeps the shared scope."""
    return task.scope.private or not channel.scope.private or channel.kind == "public"


async def _with_files_saved(
    runtime: Runtime, task: Task, there: Channel, history: History
) -> History:
    """Each file gets the name under which it was saved."""
    batch, disk, left_out = Batch(task.place), task.agent.sandbox.disk, list(history.left_out)
    files = list(dict.fromkeys(file for post in history.posts for file in post.files))
    if len(files) > MOST_FILES:
        left_out.append(f"All but the last {MOST_FILES} files. Narrow the read to save the others.")
    saved = dict[Attachment, Attachment]()
    for file in reversed(files[-MOST_FILES:]):  # Of two with one name, the later keeps it.
        try:
            if excess := await disk.excess(task.place):
                raise PlatformError(disk.full(task.place, excess))
            with TemporaryFile(dir=task.workspace.folder) as data:
                await runtime.adapters.of(there.address).save(there.address, file, data)
                data.seek(0)
                arrival = await threads.run(batch.upload, file.name, data, foreign=True)
            saved[file] = replace(file, name=arrival.name)
        except (PlatformError, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            left_out.append(f"The file {one_line(file.name)}. {cause}")

    def renamed(post: Post) -> Post:
        return replace(post, files=tuple(saved.get(file, file) for file in post.files))

    return History([renamed(post) if post.files else post for post in history.posts], left_out)
