"""The Home tab: draws a person's page when they open it, and again after a press in it."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from itertools import islice

from bot.adapters import Intake, PlatformError
from bot.adapters.overview import Overviews, Section
from bot.adapters.slack.api import Api, call
from bot.adapters.slack.inbound.directory import Directory
from bot.adapters.slack.outbound.markup import cut, without_pings
from bot.adapters.slack.outbound.posting import action_blocks
from bot.adapters.slack.payloads import PLATFORM, Json, plain_text, record, records, string
from bot.messages import Address, Person, Press
from memory.scope import Scope

log = logging.getLogger(__name__)

MOST_BLOCKS = 100


class HomeTab:
    def __init__(self, api: Api, directory: Directory, intake: Intake) -> None:
        self._api, self._directory, self._intake = api, directory, intake
        self._drawing: dict[tuple[str, str], asyncio.Task[None]] = {}

    def opened(self, workspace: str, event: Json) -> None:
        """The event's channel is the person's DM with the bot."""
        if event.get("tab") == "home":
            self._redraw(_visit(workspace, string(event, "channel"), string(event, "user")))

    def pressed(self, workspace: str, payload: Json) -> None:
        """A press here has no channel, so the page carries that of the DM."""
        action = next(iter(records(payload.get("actions"))), {})
        user, data = string(payload.get("user"), "id"), string(action, "value")
        key = f"home:{user}:{string(payload, 'trigger_id')}:{string(action, 'action_ts')}"
        chat = string(record(payload.get("view")), "private_metadata")
        if data and (press := _visit(workspace, chat, user, key, data)):
            self._intake.accept(press)
            self._redraw(press)

    async def close(self) -> None:
        for drawing in self._drawing.values():
            drawing.cancel()
        await asyncio.gather(*self._drawing.values(), return_exceptions=True)

    def _redraw(self, visit: Press | None) -> None:
        """In the background, since Slack wants its acknowledgement within three seconds."""
        if visit and isinstance(self._intake, Overviews):
            self._drawing = {key: each for key, each in self._drawing.items() if not each.done()}
            if earlier := self._drawing.get(key := (visit.address.workspace, visit.sender.id)):
                earlier.cancel()
            self._drawing[key] = asyncio.create_task(self._draw(self._intake, visit))

    async def _draw(self, pages: Overviews, visit: Press) -> None:
        chat, user = visit.address, visit.sender.id.partition(":")[2]
        try:
            person = (await self._directory.describe(visit, False)).sender
            blocks = islice(_blocks(await pages.overview(chat, person, visit.scope)), MOST_BLOCKS)
            view = {"type": "home", "blocks": list(blocks), "private_metadata": chat.chat}
            async with self._api.acting_in(chat.workspace) as team:
                await call(team.client.views_publish(user_id=user, view=view))
        except PlatformError as error:
            log.warning("The Home tab of %s stays as it was: %s", user, error)
        except Exception:
            log.exception("The Home tab of %s could not be drawn", user)


def _visit(workspace: str, chat: str, user: str, key: str = "", data: str = "") -> Press | None:
    if not (user and chat.startswith("D")):
        return None
    address, person = Address(PLATFORM, workspace, chat), Person(f"{PLATFORM}:{user}")
    return Press(key, address, person, "", data, Scope(chat), direct=True)


def _blocks(sections: Sequence[Section]) -> Iterator[Json]:
    for place, section in enumerate(sections):
        yield {"type": "header", "text": _plain(section.title)}
        for number, item in enumerate(section.items):
            yield {"type": "section", "text": _plain(item.text)}
            yield from action_blocks(item.buttons, f"{place}-{number}")
        if section.note:
            yield {"type": "context", "elements": [_plain(section.note)]}


def _plain(text: str) -> Json:
    return plain_text(next(cut(without_pings(text), 2000)))
