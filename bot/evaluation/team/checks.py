"""Checks of what the bot posted, and where. Each raises CheckError."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from bot.evaluation.case import CheckError
from bot.evaluation.team.chats import ZONE, Entry, Room
from bot.features.jobs.times import next_due
from core.context.clipping import one_line
from memory.records.jobs import Job

HEADING = re.compile(r"\A⏰.*\n")
"""It names the job, perhaps in the request's own words, and so proves nothing."""


def arrived(news: Sequence[Entry], room: Room, thread: str = "") -> str:
    """The text and files of the bot's posts, all of which must be in this one place."""
    place = f"in the thread in {room.name}" if thread else f"at the top of {room.name}"
    if not news:
        raise CheckError(f"Nothing arrived {place}.")
    silent([e for e in news if (e.room, e.thread) != (room, thread)], f"anywhere but {place}")
    return "\n".join(f"{HEADING.sub('', entry.text)}\n{entry.attached}" for entry in news)


def silent(news: Sequence[Entry], when: str) -> None:
    if news:
        said = one_line(news[0].text, 200)
        raise CheckError(f"It should post nothing {when}, and said in {news[0].room.name}: {said}")


def mentions(text: str, wanted: Iterable[str], unwanted: Iterable[str] = ()) -> None:
    def has(words: str) -> bool:
        return bool(re.search(rf"(?<![^\W_]){re.escape(words)}(?![^\W_])", text, re.IGNORECASE))

    if missing := [words for words in wanted if not has(words)]:
        raise CheckError(f"The post lacks {', '.join(missing)}: {one_line(text, 200)}")
    if extra := [words for words in unwanted if has(words)]:
        raise CheckError(f"The post should not have {', '.join(extra)}: {one_line(text, 200)}")


def weekly(jobs: Sequence[Job], day: str, hour: int) -> Job:
    """The one active job. Its next two runs must be a week apart, at that time for the user."""
    jobs = [job for job in jobs if job.state == "active"]
    if len(jobs) != 1:
        raise CheckError(f"{len(jobs)} jobs are active, and one was asked for.")
    due = filter(None, (jobs[0].due, next_due(jobs[0].timing, jobs[0].due)))
    runs = [datetime.fromtimestamp(moment, ZoneInfo(ZONE)) for moment in due]
    times, wanted = [f"{run:%A %H:%M}" for run in runs], f"{day} {hour:02}:00"
    if times != [wanted, wanted] or (runs[1].date() - runs[0].date()).days != 7:
        shown = " and ".join(f"{run:%A %Y-%m-%d %H:%M}" for run in runs)
        raise CheckError(f"The job should run each {wanted}, and is due {shown}.")
    return jobs[0]
