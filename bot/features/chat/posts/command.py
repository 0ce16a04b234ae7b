"""/posts, which a preview's buttons and a plain yes stand for."""

from bot.commands.command import ChatCaller, CommandError, Reply
from bot.commands.paging import number
from bot.features.chat.posts.sending import Poster, has_expired
from bot.layout import line, paragraphs
from memory.records.chat.posts import Post


def posts(caller: ChatCaller, words: str) -> Reply:
    store, poster = caller.workspace.store, caller.runtime.hooks_of(Poster)
    how = f"`{caller.prefix}posts send ID` or `{caller.prefix}posts cancel ID`"
    match words.split():
        case []:
            own = (post for post in store.posts.of(caller.person.id) if _waits_here(caller, post))
            listed = "\n".join(f"- Post {post.id}, to {line(post.label)}" for post in own)
            if not listed:
                return Reply("No post of yours waits here.")
            return Reply(paragraphs("These wait for you:", listed, f"Write {how} for each."))
        case ["send" | "cancel" as verb, which]:
            post = store.posts.get(number(which) or 0)
        case _:
            raise CommandError(f"Write {how}.")
    if post is None or not _waits_here(caller, post):
        raise CommandError("No such post waits here: it was sent or cancelled, or has expired.")
    if post.requester != caller.person.id and not (verb == "cancel" and caller.owner):
        raise CommandError(f"Only the person who asked for this post can {verb} it.")
    if verb == "cancel":
        poster.drop(caller.workspace, post, f"cancelled by {caller.person.id}")
        return Reply(f"Cancelled post {post.id}. Nothing was sent.", in_place=True)
    store.posts.set_confirmed(post.id, True)
    caller.audit(f"confirmed post {post.id}")
    poster.wake(caller.workspace, post)
    return Reply(f"You confirmed post {post.id}, to {line(post.label)}.", in_place=True)


def _waits_here(caller: ChatCaller, post: Post) -> bool:
    seen = caller.workspace.store.tasks.visible(post.task, [caller.scope.name])
    return bool(seen) and not (post.confirmed or has_expired(post))
