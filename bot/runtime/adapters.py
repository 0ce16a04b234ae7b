"""The adapters of the platforms that this process serves."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from bot.adapters import Adapter
from bot.adapters.chats import Chats
from bot.adapters.in_memory import with_streams
from bot.adapters.watching import Watching
from bot.messages import Activity, Address
from memory.database import UnavailableError
from memory.installation import Installation


class Adapters(dict[str, Adapter[Any]]):
    """Each adapter, by the name of its platform."""

    def __init__(self, adapters: Iterable[Adapter[Any]], installation: Installation) -> None:
        super().__init__({each.platform: with_streams(each) for each in adapters})
        self._installation = installation
        self.last_heard: dict[str, float] = {}
        """When each platform last answered, on the monotonic clock."""

    def of(self, address: Address) -> Adapter[Any]:
        return self[address.platform]

    def chats(self, address: Address) -> Chats | None:
        """Its platform's channels and people, which an adapter need not offer."""
        return getattr(self.get(address.platform), "chats", None)

    def watching(self, address: Address) -> Watching | None:
        """Its platform's posts and reactions, which an adapter need not offer either."""
        return getattr(self.get(address.platform), "watching", None)

    def first(self, address: Address) -> Address:
        """The address as Worktop stores it. A chat that changed its id keeps its first one."""
        return _renamed(address, self._installation.first_id)

    def latest(self, address: Address) -> Address:
        """The address as its platform knows it today."""
        return _renamed(address, self._installation.latest_id)

    async def signal(self, address: Address, activity: Activity) -> bool:
        with suppress(UnavailableError):
            return await self.of(address).signal(self.latest(address), activity)
        return False


def _renamed(address: Address, lookup: Callable[[str, str], str]) -> Address:
    if address.workspace != address.chat:
        return address
    chat = lookup(address.platform, address.chat)
    return replace(address, workspace=chat, chat=chat)
