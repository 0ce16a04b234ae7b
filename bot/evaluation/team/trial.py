"""Runs one of the team's jobs, with a simulated user who presses Confirm once."""

import asyncio
import itertools
import time
from contextlib import redirect_stderr
from dataclasses import dataclass

from bot.config import Settings
from bot.evaluation.case import CheckError
from bot.evaluation.meter import MeteredModel
from bot.evaluation.plan import Trial
from bot.evaluation.results import Result
from bot.evaluation.team.chats import USER, Entry
from bot.evaluation.team.checks import silent
from bot.evaluation.team.office import Office, open_office
from bot.evaluation.trial import LONGEST_MINUTES, MOST_QUESTIONS, NOTHING_TO_ADD, identity
from memory.codec import storable
from memory.records.events import Asked, Ended


@dataclass
class _User:
    office: Office
    request: Entry
    questions: int = 0
    confirmations: int = 0
    """Approvals that it gave, and proposals that waited for it."""

    async def ask(self, *, expects_proposal: bool) -> None:
        """Make the request, and answer questions until it is done."""
        await self.office.ask(self.request)
        for answered in itertools.count():
            match self._last_event():
                case Asked("question" | "approval") if answered == MOST_QUESTIONS:
                    raise CheckError(f"It asked more than {MOST_QUESTIONS} questions.")
                case Asked("approval"):
                    self.confirmations += 1
                    await self._reply("Yes")
                case Asked("question"):
                    self.questions += 1
                    await self._reply(NOTHING_TO_ADD)
                case Ended("done", text):
                    asks_in_words = expects_proposal and "?" in text and not self._proposals()
                    if self.questions or not asks_in_words:
                        return
                    self.questions += 1
                    await self._reply(NOTHING_TO_ADD)
                case Asked(text=text) | Ended(text=text):
                    raise CheckError(text.partition("\n")[0])
                case _:
                    raise CheckError("It broke off. The log in its home says why.")

    async def confirm(self) -> None:
        said, waiting = self.office.said(), self._proposals()
        self.confirmations += len(waiting)
        silent([e for e in said if e.address != self.request.address], "elsewhere before a yes")
        offered = [(e, button) for e in said for button in e.buttons if button.data in waiting]
        if not offered:
            raise CheckError("It proposed nothing that the user could confirm.")
        await self.office.press(*offered[-1])
        if len(waiting) > 1:
            raise CheckError(f"It needs {len(waiting)} proposals confirmed, and one should do.")

    def _proposals(self) -> list[str]:
        """The data of the buttons that would confirm them."""
        store = self.office.workspace.store
        jobs = [f"/jobs confirm {job.id}" for job in store.jobs.all() if job.state == "unconfirmed"]
        return [*jobs, *(f"/posts send {post.id}" for post in store.posts.of(USER.id))]

    def _last_event(self) -> object:
        store = self.office.workspace.store
        session = store.sessions.current(self.request.address.conversation)
        rows = store.tasks.latest_in(session.id, 1) if session else []
        return next((event for row in rows for event in store.journal.of_task(row.id)[-1:]), None)

    async def _reply(self, text: str) -> None:
        await self.office.ask(self.office.chats.add(self.request.room, USER, text, self.request.id))


async def run_team_trial(trial: Trial, settings: Settings, meter: MeteredModel) -> Result:
    assert trial.scenario
    began, fault = time.monotonic(), ""
    with (settings.home / "log.txt").open("w", encoding="utf-8") as log, redirect_stderr(log):
        async with open_office(settings, meter) as office:
            scenario = trial.scenario(office.chats)
            user = _User(office, office.chats.add(scenario.room, USER, scenario.request))
            try:
                async with asyncio.timeout(LONGEST_MINUTES * 60):
                    await user.ask(expects_proposal=scenario.confirmed)
                    if scenario.confirmed:
                        await user.confirm()
                    await scenario.check(office, user.request)
            except CheckError as error:
                fault = str(error)
            except TimeoutError:
                fault = f"It took over {LONGEST_MINUTES} minutes."
            compactions = office.workspace.store.journal.compactions()
    since_request = list(office.chats.entries.values())[int(user.request.id) :]
    return Result(
        **identity(trial, settings.home),
        score=not fault,
        fault=storable(fault),
        request=scenario.request,
        answer=storable("\n\n".join(map(_shown, since_request))),
        spend=meter.spend,
        learning=meter.learning,
        seconds=round(time.monotonic() - began, 1),
        confirmations=user.confirmations,
        questions=user.questions,
        compactions=compactions,
    )


def _shown(entry: Entry) -> str:
    place = f"a thread in {entry.room.name}" if entry.thread else entry.room.name
    return f"{entry.author.name}, in {place}: {'(in private)' if entry.only_for else entry.text}"
