"""Where the platform gives a bot no history, what Worktop itself received stands in for it."""

from bot.adapters.chats import History, Post, Profile
from bot.messages import Address
from core import threads
from memory.codec import decode
from memory.records.chat.overheard import DAYS, MOST_OF_ONE
from memory.store import Store

MOST_POSTS = 20_000
_WHOSE = {"admitted": "admitted people's", "everyone": "people's"}


async def history(store: Store, chat: Address, since: float, until: float, whose: str) -> History:
    if whose not in _WHOSE:
        return History(
            [], ["Everything: bots get no history here, and WORKTOP_OVERHEAR keeps none."]
        )
    rows = store.overheard.latest(since, until, MOST_POSTS)
    left_out = [
        f"Bots get no history here. These are only {_WHOSE[whose]} messages that reached me in the "
        f"last {DAYS} days."
    ]
    if len(rows) == MOST_POSTS:
        left_out.append("Earlier messages; --until goes back from the first one.")
    if store.overheard.anyone_cut(since):
        left_out.append(f"All but the last {MOST_OF_ONE:,} messages of any one person.")
    posts = await threads.run(lambda: [decode(Post, row) for row in reversed(rows)])
    return History([post for post in posts if chat.thread in ("", post.thread)], left_out)


def people(store: Store, name: str) -> list[Profile]:
    authors = (decode(Post, row).author for row in store.overheard.last_of_each())
    wanted = name.removeprefix("@").casefold()
    return [Profile(each.id, each.name) for each in authors if wanted in each.name.casefold()]
