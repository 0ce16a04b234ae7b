"""When a job is due. Pure, and in the user's wall time, so that daylight saving moves nothing."""

import math
import re
from datetime import MAXYEAR, MINYEAR, UTC, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from core.context.clipping import one_line
from memory.records.jobs import Timing

DAY = 24 * 3600
_UNITS = {"w": 7 * DAY, "d": DAY, "h": 3600, "m": 60, "s": 1}
_UNIT = r"weeks?|days?|h(?:ou)?rs?|min(?:ute)?s?|sec(?:ond)?s?|[wdhms]"
# Only the first unit may lack its number, as in "hour".
_SPAN = rf"(?:(\d*\.\d+|\d+)\s*|^)({_UNIT})(?![a-z])\s*"
_CLOCK = re.compile(r"(\d{1,2})(?::(\d\d))?(?::(\d\d))?\s*([ap]m)?", re.IGNORECASE)
_PAST, _TOO_FAR = "past", "over ten years off"
_LONGEST_SPAN, _LONGEST_CRON = 60, 500
"""In characters."""
_FURTHEST = 3660 * DAY
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
NO_ZONE = "The user's time zone is not known. Ask them, and pass it once, as in --tz Europe/Berlin."


def timing(now: float, zone: str, *, within: str, at: str, every: str, cron: str) -> Timing:
    """Raises ValueError, in words for the model."""
    if (within and at) or (cron and (within or at or every)) or not (within or at or every or cron):
        raise ValueError("Say when with --in, --at, --every or --cron. --every may have a start.")
    if cron := _NICKNAMES.get(cron.strip().lower(), cron):
        return _by_cron(cron, zone, now)
    interval = seconds(every) if every else 0
    first = _moment(at, zone, now) if at else now + (seconds(within) if within else interval)
    if first <= now and interval:
        first = next_due(Timing(first, interval, zone=zone), now) or first
    if not now < first < now + _FURTHEST:
        raise ValueError(f"{local(first, zone)} is {_PAST if first <= now else _TOO_FAR}.")
    return Timing(first, interval, zone=zone)


def retimed(old: Timing, now: float, zone: str, **when: str) -> Timing:
    """A job's new timing. Given only a start, one that recurs keeps its rhythm and its days."""
    if old.on:
        raise ValueError("Events start this job, so it has no time to change.")
    if old.recurs and not (when["every"] or when["cron"]):
        clock = _CLOCK.fullmatch(when["at"].strip())
        if old.cron and not (clock and not when["within"]):
            raise ValueError("Give a time of day, a new cron expression, or an interval.")
        if old.cron and clock:
            hour = _time_of_day(clock)
            days = " ".join(old.cron.split()[-3:])
            return _by_cron(f"{hour.minute} {hour.hour} {days}", zone, now)
        if clock and old.every > DAY:
            day = datetime.fromtimestamp(next_due(old, now) or now, _needed(zone)).date()
            when["at"] = datetime.combine(day, _time_of_day(clock)).isoformat()
        when["every"] = f"{old.every:f}s"
    return timing(now, zone, **when)


def next_due(timing: Timing, after: float) -> float | None:
    """The first due time that is later than `after`."""
    zone = zone_named(timing.zone)
    if timing.cron:
        from cronsim import CronSim

        upcoming = CronSim(timing.cron, datetime.fromtimestamp(after, zone))
        return next((t.timestamp() for t in upcoming if t.timestamp() > after), None)
    if after < timing.first or not timing.every:
        return timing.first if after < timing.first else None
    count = math.floor((after - timing.first) / timing.every)
    start = datetime.fromtimestamp(timing.first, zone if timing.every % DAY == 0 else UTC)
    # Adding to a local time keeps its hour on the wall, whatever the offset does.
    candidates = (start + timedelta(seconds=timing.every * (count + more)) for more in range(4))
    return next(moment.timestamp() for moment in candidates if moment.timestamp() > after + 0.001)


def first_due(timing: Timing, now: float) -> float:
    """Of a job that starts now. A one-off whose time passed while it waited runs at once."""
    return next_due(timing, now) or now


def seconds(span: str) -> float:
    text = span.strip().lower()
    whole = len(text) <= _LONGEST_SPAN and re.fullmatch(f"(?:{_SPAN})+", text)
    parts = re.findall(_SPAN, text) if whole else []
    total = sum(float(amount or 1) * _UNITS[unit[0]] for amount, unit in parts)
    if not 1 <= total < _FURTHEST:
        raise ValueError(
            f"{one_line(span)!r} is no length of time from a second to ten years. "
            "Write it as 45s, 20m, 1h30m, 2d or 1w."
        )
    return total


def zone_named(name: str) -> tzinfo:
    try:
        return ZoneInfo(name) if name else UTC
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"{name!r} is no time zone. Name one like America/New_York.") from None


def local(moment: float, zone: str) -> str:
    return f"{datetime.fromtimestamp(moment, zone_named(zone)):%a %Y-%m-%d %H:%M} {zone or 'UTC'}"


def rhythm(timing: Timing) -> str:
    if timing.cron:
        from cronsim import CronSim

        return str(CronSim(timing.cron, datetime.now(UTC)).explain())
    unit = next((unit for unit, length in _UNITS.items() if timing.every % length == 0), "s")
    return f"Every {timing.every / _UNITS[unit]:g}{unit}" if timing.every else "Once"


def _by_cron(cron: str, zone: str, now: float) -> Timing:
    from cronsim import CronSimError

    _needed(zone)
    try:
        if len(cron) > _LONGEST_CRON:
            raise CronSimError(f"Over {_LONGEST_CRON} characters")
        first = next_due(Timing(now, cron=cron, zone=zone), now)
    except CronSimError as error:
        raise ValueError(
            f"{one_line(cron)!r} is no cron expression ({error}). Try 0 9 * * 1-5."
        ) from None
    if first is None:
        raise ValueError(f"{one_line(cron)!r} never comes. Check its day and month.")
    return Timing(first, cron=cron, zone=zone)


def _moment(text: str, zone: str, now: float) -> float:
    words, today = text.strip(), datetime.fromtimestamp(now, zone_named(zone)).date()
    if tomorrow := re.match(r"(?i)tomorrow( at)?\s*", words):
        words, today = words[tomorrow.end() :], today + timedelta(days=1)
    try:
        if clock := _CLOCK.fullmatch(words):
            moment = datetime.combine(today, _time_of_day(clock))
        else:
            moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise ValueError(
            f'{one_line(text)!r} is no time. Write it as 17:00, 5pm or "2027-03-01 09:00".'
        ) from None
    if not MINYEAR < moment.year < MAXYEAR:  # In another zone, it may be off the calendar.
        why = _PAST if moment.year == MINYEAR else _TOO_FAR
        raise ValueError(f"The year {moment.year} is {why}.")
    moment = moment if moment.tzinfo else moment.replace(tzinfo=_needed(zone))
    return (moment + timedelta(days=bool(clock and moment.timestamp() <= now))).timestamp()


def _time_of_day(clock: re.Match[str]) -> time:
    hour, minute, second = (int(part or 0) for part in clock.groups()[:3])
    if half := clock[4]:
        if not 1 <= hour <= 12:
            raise ValueError(f"There is no {hour}{half}.")
        hour = hour % 12 + 12 * (half.lower() == "pm")
    return time(hour, minute, second)


def _needed(zone: str) -> tzinfo:
    if not zone:
        raise ValueError(f"{NO_ZONE} --in needs no zone.")
    return zone_named(zone)
