from datetime import UTC, datetime

import pytest

from bot.features.jobs import dates, times
from bot.features.jobs.making import names
from memory.records.jobs import Timing, Work

NEW_YEARS_EVE = datetime(2027, 12, 31, 23, 30, tzinfo=UTC).timestamp()  # A Friday.
ALL = ["{date}", "--from={date-7}", "{month}/{month-1}/{month-13}", "{date+1} {day} {date-x}"]


def test_dates_follow_the_zone_and_other_braces_stay():
    assert dates.filled(ALL, NEW_YEARS_EVE, "Europe/Oslo") == (
        "2028-01-01",
        "--from=2027-12-25",
        "2028-01/2027-12/2026-12",
        ALL[-1],
    )
    assert dates.filled(ALL[:1], NEW_YEARS_EVE, "America/Lima") == ("2027-12-31",)


@pytest.mark.parametrize(
    ("given", "name"),
    [("Weekly *digest*!", "weekly-digest"), ("12", "job-12"), ("v2", "job-v2"), ("周报", "周报")],
)
def test_a_name_is_one_word_and_never_a_number(given, name):
    assert names.normal(given) == names.normal(name) == name


def test_a_default_name_is_not_taken():
    work = Work("task", "Sum up the news of the day")
    assert names.default(work, {"sum-up-the-news", "sum-up-the-news-2"}) == "sum-up-the-news-3"


@pytest.mark.parametrize(
    ("old", "first", "rhythm"),
    [
        (Timing(0, cron="0 9 * * 1-5"), "Mon 2028-01-03 10:30", "Monday through Friday"),
        (Timing(NEW_YEARS_EVE + 4 * times.DAY, 7 * times.DAY), "Tue 2028-01-04 10:30", "Every 1w"),
        (Timing(NEW_YEARS_EVE, times.DAY), "Sat 2028-01-01 10:30", "Every 1d"),
        (Timing(NEW_YEARS_EVE + 60), "Sat 2028-01-01 10:30", "Once"),
    ],
)
def test_a_new_hour_keeps_a_jobs_days(old, first, rhythm):
    new = times.retimed(old, NEW_YEARS_EVE, "UTC", within="", at="10:30", every="", cron="")
    assert times.local(new.first, "UTC") == f"{first} UTC" and rhythm in times.rhythm(new)
