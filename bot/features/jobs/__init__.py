"""Reminders, schedules, watchdogs, and jobs that an event starts."""

from pathlib import Path

from bot.commands import Command
from bot.features import Feature
from bot.features.jobs.command import jobs
from bot.features.jobs.making.subcommands import schedule, watch
from bot.features.jobs.overview import own_jobs
from bot.features.jobs.scheduler import Scheduler
from bot.features.jobs.triggers import addresses, webhooks
from bot.features.jobs.triggers.queue import Triggers
from bot.features.jobs.triggers.subcommand import on
from bot.runtime.listener import Route
from core.task_policy import TaskPolicy

# Anyone can cause an event, so its run waits for nobody, repairs nothing and is not trusted.
_TRIGGERED = TaskPolicy(
    asks=False, learns_on_trial=True, judges_replays=True, fed_by_outsiders=True, may_be_silent=True
)

FEATURE = Feature(
    commands=[Command("jobs", jobs, "List, change, pause, run and delete scheduled jobs")],
    subcommands={"schedule": schedule, "watch": watch, "on": on},
    guides=Path(__file__).with_name("guides"),
    routes=[Route("POST", addresses.PATH, webhooks.receive)],
    hooks=[Triggers, webhooks.Deliveries, Scheduler],
    policies={"job": TaskPolicy(repairs_replays=True, may_be_silent=True), "trigger": _TRIGGERED},
    overview=own_jobs,
)
