"""A confirmed post is checked again, and then queued in the transaction that deletes it."""

import time
from functools import partial

from bot.adapters.chats import Channel
from bot.layout import count, line, paragraphs
from bot.messages import Address, Button, File, address_of
from bot.runtime import Runtime
from bot.runtime.audience import Audience, AudienceError, UnansweredError, same_chat
from bot.runtime.hooks import Hooks
from core.workspace import Workspace
from memory.codec import decode
from memory.records.chat.posts import Post
from memory.records.sessions import Session
from memory.store import Store

HOURS = 24
"""For so long after its preview, a post can go out."""


class Poster(Hooks):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._workers = runtime, runtime.new_workers()

    def on_start(self, workspace: Workspace) -> None:
        self.on_message(workspace)
        for post in workspace.store.posts.confirmed():
            if _asked_in(workspace.store, post).platform in self._runtime.adapters:
                self.wake(workspace, post)

    def on_message(self, workspace: Workspace) -> None:
        """Drop the posts that have expired. Doing it at each message saves a timer."""
        for post in workspace.store.posts.unconfirmed_since(time.time() - HOURS * 3600):
            self.drop(workspace, post, "expired")

    def proposal(
        self, workspace: Workspace, session: Session, person: str, arrival: int
    ) -> tuple[str, str] | None:
        """A yes to several says too little, and so only lists them."""
        if not (waiting := workspace.store.posts.proposed(session.id, person, arrival)):
            return None
        return "posts", "" if waiting[1:] else f"send {waiting[0].id}"

    def wake(self, workspace: Workspace, post: Post) -> None:
        self._workers.wake((workspace.name, post.id), partial(self._send, workspace, post.id))

    def drop(self, workspace: Workspace, post: Post, outcome: str) -> None:
        workspace.store.posts.delete(post.id)
        self._runtime.outbox.release(workspace, (f.path for f in files_of(workspace.store, post)))
        action = f"post {post.id} to {decode(Address, post.address).chat}: {outcome}"
        self._runtime.installation.audit(workspace.name, post.requester, action)

    async def _send(self, workspace: Workspace, number: int) -> None:
        store, runtime = workspace.store, self._runtime
        if (post := store.posts.get(number)) is None or not post.confirmed:
            return
        here, there = _asked_in(store, post), decode(Address, post.address)
        try:
            refusal = await self._refusal(store, post)
        except UnansweredError as error:
            if store.posts.get(number):
                with store.db.transaction():
                    store.posts.set_confirmed(number, False)
                    ask(runtime, workspace, post, line(f"It is not sent yet. {error}"))
            return
        with store.db.transaction():
            if store.posts.get(number) is None:
                return  # It was cancelled or erased meanwhile.
            if refusal:
                told = f"I did not send post {number} to {post.label}: {refusal}"
            else:
                told, files = f"Post {number} is on its way to {post.label}.", files_of(store, post)
                runtime.outbox.post(
                    workspace, there, post.text, files=files, requester=post.requester
                )
            runtime.outbox.post(workspace, here, line(told))
            self.drop(workspace, post, "refused" if refusal else "sent")

    async def _refusal(self, store: Store, post: Post) -> str:
        """Why it must not go out now, if it must not."""
        if has_expired(post):
            return "it has expired. Ask me for it again."
        for file, kept in zip(files_of(store, post), post.files, strict=True):
            if not (file.path and file.path.exists() and file.size == kept.size):
                return f"my copy of {file.name} was lost. Ask me for it again."
        try:
            adapters, here = self._runtime.adapters, _asked_in(store, post)
            audience = await Audience.of(adapters, here, post.requester)
            there = await audience.postable(decode(Address, post.address))
        except UnansweredError:
            raise
        except AudienceError:
            return "you can no longer post there, or I am no longer in it."
        if has_outsiders(audience, there) and not post.outsiders:
            return "guests or another organisation have joined it since. Ask me for it again."
        return ""


def ask(runtime: Runtime, workspace: Workspace, post: Post, news: str = "") -> None:
    files = f", with {count(len(post.files), 'file')}," if post.files else ""
    text = paragraphs(
        news,
        "Guests or people from another organisation can read it there." if post.outsiders else "",
        f"Shall I send post {post.id}{files} to {line(post.label)}?",
    )
    buttons = [
        Button("Confirm", f"/posts send {post.id}"),
        Button("Cancel", f"/posts cancel {post.id}"),
    ]
    runtime.outbox.post(workspace, _asked_in(workspace.store, post), text, buttons=buttons)


def files_of(store: Store, post: Post) -> list[File]:
    folder = store.outbox.folder
    return [File(file.name, picture=file.picture, path=folder / file.copy) for file in post.files]


def has_expired(post: Post) -> bool:
    return post.created < time.time() - HOURS * 3600


def has_outsiders(audience: Audience, there: Channel) -> bool:
    """Those in the asking chat itself have seen the preview anyway."""
    return there.outsiders and not same_chat(audience.here, there)


def _asked_in(store: Store, post: Post) -> Address:
    return address_of(store.tasks.get(post.task))
