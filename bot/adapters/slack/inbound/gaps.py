"""Fetches what was said while no events came."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from bot.adapters import Intake, PlatformError, TryLaterError
from bot.adapters.slack.api import Api, Team
from bot.adapters.slack.failures import AccessDeniedError, NotInstalledError
from bot.adapters.slack.payloads import PLATFORM, Json, seconds, string
from bot.messages import Address
from core.backoff import doubling
from memory.database import UnavailableError

log = logging.getLogger(__name__)

_OUTAGE_PAUSE = 0.5


class Gaps:
    def __init__(
        self, api: Api, intake: Intake, take: Callable[[Team, Address, Json], None]
    ) -> None:
        self._api, self._intake, self._take = api, intake, take
        self._since: dict[Address, float] = {}
        self._widened: set[Address] = set()
        """The gaps that have grown since a fetch began, and so are not closed by it."""
        self._filling, self._outage = asyncio.Lock(), asyncio.Event()

    def __bool__(self) -> bool:
        return bool(self._since)

    def note(self) -> bool:
        """Call before connecting: once a new message is stored, it hides the gap before it.

        False if a cluster's server is down, so that it must be called again.
        """
        ends: dict[Address, float] = {}
        try:
            active = self._intake.active(PLATFORM)
        except UnavailableError:
            self._outage.set()
            return False
        except Exception:
            log.exception("Connecting to Slack without catching up")
            return True
        for address, last in active:
            if address.thread:
                ends[replace(address, via="")] = last
            chat = replace(address, thread="", via="")
            ends[chat] = max(last, ends.get(chat, 0))
        self._since = dict(sorted((ends | self._since).items(), key=lambda gap: -gap[1]))
        return True

    async def note_when_possible(self) -> None:
        while not self.note():
            await asyncio.sleep(_OUTAGE_PAUSE)

    def note_unstored(self, workspace: str, event: Json) -> None:
        """An outage kept this event out. It names its own gap, which no later message can hide."""
        if string(event, "type") in ("message", "app_mention") and (ts := string(event, "ts")):
            chat, thread = string(event, "channel"), string(event, "thread_ts")
            address, before = Address(PLATFORM, workspace, chat, thread), seconds(ts) - 1e-6
            self._since[address] = min(before, self._since.get(address, before))
            self._widened.add(address)
            self._outage.set()

    async def fill_after_outages(self) -> None:
        """Runs until cancelled."""
        while True:
            await self._outage.wait()
            await asyncio.sleep(_OUTAGE_PAUSE)
            await self.note_when_possible()
            self._outage.clear()
            await self.fill()

    async def fill(self) -> None:
        """Fetch what was said in the gaps, latest first. What fails is left for the next time."""
        # Slack's rate limits are for each workspace, so none waits for another.
        async with self._filling:
            self._widened.clear()
            gaps = defaultdict(list)
            for address, since in self._since.items():
                gaps[address.workspace].append((address, since))
            await asyncio.gather(*map(self._fill_workspace, gaps.values()))

    async def _fill_workspace(self, gaps: list[tuple[Address, float]]) -> None:
        for number, (address, since) in enumerate(gaps):
            # Slack allows about 50 such calls a minute, and new tasks need some for their context.
            await asyncio.sleep(2 if number >= 20 else 0)
            try:
                async with self._api.acting_in(address.workspace) as team:
                    await self._fetch(team, address, since)
            except TryLaterError:
                continue
            except UnavailableError:
                self._outage.set()
                return
            except NotInstalledError:
                pass
            except PlatformError as error:
                log.warning("Could not catch up on Slack's %s: %s", address.conversation, error)
                if isinstance(error, AccessDeniedError) and error.bad_token:
                    self._intake.trouble(PLATFORM, str(error))
                    return
            except Exception:
                log.exception("Could not store what was missed in %s", address.conversation)
                continue
            if address not in self._widened:
                del self._since[address]

    async def _fetch(self, team: Team, address: Address, since: float) -> None:
        missed: list[Json] = []
        cursor, pauses = None, doubling(1, 16)
        while cursor != "":
            try:
                page, cursor = await self._api.history(address, cursor, oldest=f"{since:.6f}")
                missed += page
            except TryLaterError as error:
                if (pause := next(pauses)) > 8 and error.after is None:
                    raise
                await asyncio.sleep(pause if error.after is None else error.after)
        for raw in sorted(missed, key=lambda raw: seconds(string(raw, "ts"))):
            if seconds(string(raw, "ts")) > since:
                self._take(team, address, raw)
