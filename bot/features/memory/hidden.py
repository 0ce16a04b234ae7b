"""The forms of `/memory` that list hidden tasks and bring them back."""

from datetime import UTC, datetime

from bot.commands.command import SHELL, Caller, CommandError, Reply, Shown
from bot.commands.paging import number, paged
from bot.commands.sweeps import start_sweeps
from bot.layout import count, line, paragraphs
from memory.forgetting import restoring
from memory.records.sweeps import Restoration

MOST_LISTED = 1000
"""The most hidden tasks that a chat lists."""


def hidden(caller: Caller, page: str = "") -> Shown:
    limit = -1 if caller.prefix == SHELL else MOST_LISTED
    every = restoring.hidden(caller.workspace.store, _restoration(caller), limit)
    if not every:
        return Shown("None of your tasks here is hidden.", data=[])
    tasks, place, buttons = paged(caller, every, page, "memory hidden")
    data = [
        {"id": task.id, "date": datetime.fromtimestamp(task.created, UTC), "title": task.title}
        for task in tasks
    ]
    lines = (f"- `{d['id']}` {d['date']:%Y-%m-%d}: {line(str(d['title']), 80)}" for d in data)
    how = f"`{caller.prefix}memory restore TASK` brings one back, and `restore all` all. {place}"
    text = paragraphs(f"**{_amount(len(every), 'hidden task')}**", "\n".join(lines), how.strip())
    return Shown(text, buttons, in_place=True, data=data)


def restore(caller: Caller, which: str) -> Reply:
    store, only = caller.workspace.store, number(which)
    if only is None and which.lower() != "all":
        raise CommandError(f"Give a task's number, or `all`. {_listed_by(caller)}")
    restoration = _restoration(caller, only)
    if not (tasks := restoring.hidden(store, restoration, MOST_LISTED)):
        what = "tasks" if only is None else f"task {only}"
        raise CommandError(f"You have no hidden {what} here. {_listed_by(caller)}")
    store.sweeps.add(restoration)
    if only is not None:
        restoring.visit(store, restoration, only)
    start_sweeps(caller)
    caller.audit(f"memory restore {'all' if only is None else only}")
    return Reply(f"Restored {_amount(len(tasks), 'task')}. A forgotten fact stays forgotten.")


def _restoration(caller: Caller, only: int | None = None) -> Restoration:
    """Whoever has the command line has no tasks in a chat, and acts for everybody in the scope."""
    person = None if caller.prefix == SHELL else caller.person.id
    return Restoration(person, caller.scope.readable, only)


def _amount(found: int, noun: str) -> str:
    return f"{count(found, noun)} or more" if found == MOST_LISTED else count(found, noun)


def _listed_by(caller: Caller) -> str:
    return f"`{caller.prefix}memory hidden` lists yours."
