"""`agent chat post`: it stores a post with copies of its files, and shows the requester."""

from collections.abc import Sequence

from bot.features.chat.posts.sending import HOURS, ask, files_of, has_outsiders
from bot.layout import line, paragraphs
from bot.messages import File, address_of
from bot.runtime import Runtime
from bot.runtime.audience import Audience
from bot.runtime.queues.copies import Copies, checked_copy
from core import threads
from core.capabilities.run import Parser, ScriptRun, Stdin, SubcommandError
from core.context.clipping import one_line
from core.files import names
from core.task import Task
from memory.codec import encode, storable
from memory.records.chat.posts import PostFile

LONGEST_TEXT = 16_000
MOST_WAITING = 20
"""For one person, in one workspace."""


async def post(runtime: Runtime, run: ScriptRun, argv: Sequence[str], stdin: Stdin) -> str:
    parser = Parser(prog="agent chat post")
    parser.add_argument("target")
    parser.add_argument("text", nargs="*", help="- reads it from standard input")
    parser.add_argument("--file", action="append", default=[], metavar="PATH")
    given, task = parser.parse_intermixed_args(argv), run.task
    store, root, person = task.store, task.root, task.row.requester
    _check_may_post(root)
    text = (await stdin() if given.text == ["-"] else " ".join(given.text)).strip()
    if not (text or given.file):
        raise SubcommandError("The post is empty. Give its text, or a --file.")
    if len(text) > LONGEST_TEXT:
        raise SubcommandError(f"A post has {LONGEST_TEXT:,} characters at most. Use --file.")
    here = address_of(root.row)
    audience = await Audience.of(runtime.adapters, here, person)
    there = await audience.postable(given.target)
    label = f"a thread in {there.name}" if there.address.thread else there.name
    # Whom it is for comes first, where nothing in the text can hide it.
    text = paragraphs(
        f"Posted for {line(audience.person.name or person)}:", task.mask(storable(text))
    )
    with runtime.outbox.copies(task.workspace, person) as copies:
        files = await threads.run(_copy, task, given.file, copies)
        with store.db.transaction():
            _check_may_post(root)  # It may have been stopped, or have drafted others, meanwhile.
            address = encode(runtime.adapters.first(there.address))
            outsiders = has_outsiders(audience, there)
            draft = store.posts.add(root.id, person, address, label, outsiders, text, files)
            preview = paragraphs(f"A preview of post {draft.id}, for {line(label)}:", text)
            shown = files_of(store, draft)
            runtime.outbox.post(task.workspace, here, preview, files=shown, requester=person)
            ask(runtime, task.workspace, draft)
    runtime.installation.audit(task.workspace.name, person, f"had post {draft.id} drafted")
    return (
        f"Post {draft.id} to {label} waits, and is not sent yet. The user was sent a preview, and "
        f"has {HOURS} hours to confirm it."
    )


def _check_may_post(root: Task) -> None:
    if not root.is_attended_now():
        raise SubcommandError(
            "A scheduled or unattended run cannot post elsewhere. Its answer is its report, which "
            "goes where its job's --to says."
        )
    if len(root.store.posts.of(root.row.requester)) >= MOST_WAITING:
        raise SubcommandError(f"{MOST_WAITING} posts wait for the user already. /posts lists them.")


def _copy(task: Task, paths: Sequence[str], copies: Copies) -> list[PostFile]:
    """A script may change the originals, so the preview and the post both send these copies."""
    files: list[File] = []
    for written in dict.fromkeys(paths):
        try:
            path = names.find(task.place, written)
            files.append(checked_copy(task.place, path, len(files), task.mask, copies.add))
        except OSError as error:
            why = (error.strerror or "").lower()
            raise SubcommandError(
                f"Nothing waits: {one_line(written)} cannot go ({why})."
            ) from None
    folder = task.store.outbox.folder
    return [
        PostFile(task.mask(file.name), str(file.path.relative_to(folder)), file.size, file.picture)
        for file in files
        if file.path
    ]
