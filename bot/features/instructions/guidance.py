"""Which instructions bind a task."""

from collections.abc import Iterator
from pathlib import Path

from bot.messages import destination_of
from core.prompts import sections
from core.task import Task
from memory.records.chat.instructions import TEAM


def guidance(task: Task) -> Iterator[str]:
    """Those of the chat that sees its result, so that no job carries one chat's to another."""
    row, headings = task.root.row, sections("headings", Path(__file__).parent)
    if task.policy.isolated or not row.address:
        return
    if not _may_reach_outsiders(task) and (text := task.store.instructions.get(TEAM)):
        yield f"{headings['team']}\n{text}"
    if text := task.store.instructions.get(destination_of(row).chat, row.requester):
        yield f"{headings['chat']}\n{text}"


def _may_reach_outsiders(task: Task) -> bool:
    """A job that works in its creator's scope may still report to another organisation."""
    job = task.store.jobs.get(task.root.row.job or 0)
    there = job.destination.scope if job and job.destination else None
    return not (task.scope.reads_shared and (there is None or there.reads_shared))
