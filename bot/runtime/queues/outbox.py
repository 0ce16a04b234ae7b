"""Queueing what is to be sent. The outbound stage takes it from there."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

from cachetools import TTLCache

from bot.layout import line
from bot.messages import Address, Button, File, Person
from bot.runtime.keyed_workers import RowQueue
from bot.runtime.pacing import wait_at_most
from bot.runtime.queues.copies import Copies, remove_unneeded
from bot.runtime.queues.mailbox import Mailbox
from bot.runtime.workspaces import workspace_name
from core.workspace import Workspace
from memory.codec import decode, encode

KEPT_FOR = 7 * 24 * 3600
"""How long a message waits for a chat that cannot be reached."""


@dataclass(frozen=True)
class Outgoing:
    """A row's payload. It is stored by field name: add fields with defaults, and rename none."""

    address: Address
    text: str = ""
    buttons: tuple[Button, ...] = ()
    reply_to: str = ""
    replaces: str = ""
    file_name: str = ""
    picture: bool = False
    requester: str = ""
    """Set on what a task says, which a stop by this person drops."""
    delayed: bool = False
    """A file whose recipient has been told that it is late."""
    size: int = 0
    """Of a file's copy, as it was queued."""
    mention: Person | None = None
    deletes: str = ""
    """The id of a person's message to delete. The text is sent only if that cannot be done."""


@dataclass(frozen=True)
class _Post:
    address: Address
    text: str
    masked: bool
    buttons: tuple[Button, ...] = ()


class Outbox:
    def __init__(self, queue: RowQueue[str], mailbox: Mailbox) -> None:
        self.queue, self._mailbox = queue, mailbox
        mailbox.handlers["post"] = self._take_post
        self.blocked: TTLCache[tuple[str, str], bool] = TTLCache(100_000, KEPT_FOR)
        """The workspaces and conversations where the latest try found the bot blocked, or gone."""
        self._pausing: dict[tuple[str, str], set[asyncio.Event]] = {}

    def post(
        self,
        workspace: Workspace,
        address: Address,
        text: str,
        *,
        buttons: Sequence[Button] = (),
        files: Sequence[File] = (),
        reply_to: str = "",
        replaces: str = "",
        question: int | None = None,
        requester: str = "",
        mention: Person | None = None,
        masked: bool = True,
        deletes: str = "",
    ) -> None:
        """Queue a message, in the caller's transaction if there is one."""
        outbox, mask = workspace.store.outbox, workspace.vault.mask
        labelled = tuple(replace(button, label=mask(button.label)) for button in buttons)
        outgoing, uploads = partial(Outgoing, address, requester=requester), []
        with self.copies(workspace, requester) as made, workspace.store.db.transaction():
            for file in files:
                try:
                    # This runs on the event loop, which must not wait for the disk.
                    kept = file if file.path else made.add("", file.open(), file.size, sync=False)
                    upload = outgoing(file_name=file.name, picture=file.picture, size=kept.size)
                    uploads.append((upload, kept.path))
                except OSError as error:
                    text += f"\n\nNot sent: {line(file.name)} ({(error.strerror or '').lower()})."
            add = partial(outbox.add, address.conversation, requester=requester)
            text = mask(text) if masked else text
            message = outgoing(text, labelled, reply_to, replaces, mention=mention, deletes=deletes)
            add(encode(message), question=question)
            for upload, copy in uploads:
                add(encode(upload), copy=copy)
        self.queue.wake(workspace, address.conversation)

    def post_anywhere(
        self, address: Address, text: str, *, masked: bool = True, buttons: Sequence[Button] = ()
    ) -> None:
        """Queue a message for a chat that may belong to another workspace."""
        post = _Post(address, text, masked, tuple(buttons))
        self._mailbox.send(workspace_name(address), "post", encode(post))

    def _take_post(self, workspace: Workspace, payload: str) -> None:
        post = decode(_Post, payload)
        self.post(workspace, post.address, post.text, masked=post.masked, buttons=post.buttons)

    @contextmanager
    def copies(self, workspace: Workspace, person: str) -> Iterator[Copies]:
        """To copy a message's files with. Those that do not get queued are removed afterwards."""
        made = Copies(workspace, person)
        try:
            yield made
        finally:
            made.closed = True
            self.release(workspace, made.paths)

    def drop(
        self,
        workspace: Workspace,
        conversation: str,
        requester: str | None,
        *,
        and_threads: bool = False,
    ) -> bool:
        """Drop this person's waiting answers, or with None everyone's. Tell if there were any."""
        dropped = workspace.store.outbox.drop(conversation, requester, and_threads=and_threads)
        self.release(workspace, dropped)
        self.retry_now(workspace, conversation)
        return bool(dropped)

    def is_blocked(self, workspace: Workspace, conversation: str) -> bool:
        return (workspace.name, conversation) in self.blocked

    def held_up(self, workspace: Workspace) -> int:
        """How many of its workers are pausing because the bot is blocked."""
        own = (key for key in self._pausing if key[0] == workspace.name and key in self.blocked)
        return sum(len(self._pausing[key]) for key in own)

    def release(self, workspace: Workspace, paths: Iterable[Path | None]) -> None:
        """Remove these copies unless they are queued, as is known once the transaction is over."""
        if copies := [path for path in paths if path]:
            remove = partial(remove_unneeded, workspace, copies)
            self.queue.workers.wake((workspace.name, object()), remove)

    async def pause(self, workspace: Workspace, conversation: str, seconds: float) -> None:
        """Wait before the next try at this conversation, unless told to retry sooner."""
        key = (workspace.name, conversation)
        self._pausing.setdefault(key, set()).add(over := asyncio.Event())
        try:
            await wait_at_most(over, seconds)
        finally:
            self._pausing[key].remove(over)
            if not self._pausing[key]:
                del self._pausing[key]

    def retry_now(self, workspace: Workspace, conversation: str) -> None:
        for over in self._pausing.get((workspace.name, conversation), ()):
            over.set()

    def retry_all(self) -> None:
        for over in chain.from_iterable(self._pausing.values()):
            over.set()
