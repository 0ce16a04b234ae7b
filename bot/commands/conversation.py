"""/new, /stop, /status and /help."""

import time
from typing import TYPE_CHECKING

from bot.commands import MENU
from bot.commands.command import Caller, CommandError, Reply
from bot.layout import count, line, paragraphs
from bot.messages import Address, Incoming
from bot.outbound import notices
from core.context.clipping import one_line
from core.turns.steps import steps
from memory.codec import decode
from memory.records.tasks import TaskRow

if TYPE_CHECKING:
    from bot.service import Service


def new(service: "Service", incoming: Incoming, caller: Caller, words: str) -> Reply:
    address, store = incoming.address, caller.workspace.store
    if service.adapter(address).threads and address.thread == incoming.id:
        return Reply("Each thread is a conversation of its own, so just write a new message.")
    for row in _tasks(service, incoming, caller):
        if row.requester == caller.person.id and row.status == "parked":
            service.workers.stop(caller.workspace, row)
    store.sessions.close(address.conversation)
    busy = any(row.status != "parked" for row in _tasks(service, incoming, caller))
    rest = f" The task under way goes on; {caller.prefix}stop ends it." if busy else ""
    return Reply(f"Started a new conversation. What I have learned stays.{rest}")


def stop(service: "Service", incoming: Incoming, caller: Caller, words: str) -> Reply:
    """Your own tasks here. An owner with none, or who says `all`, stops everyone's."""
    workspace, here = caller.workspace, _tasks(service, incoming, caller)
    if words.isdecimal():
        here = [row for row in here if str(row.id) == words]
    own = [row for row in here if row.requester == caller.person.id]
    chosen = here if caller.owner and (not own or words == "all") else own
    if here and not chosen:
        raise CommandError("Only the person who asked for that task, or an owner, can stop it.")
    unsent = not words.isdecimal() and service.delivery.drop(
        workspace, incoming.address.conversation, caller.person.id
    )
    waiting = [letter for row in chosen for letter in workspace.store.inbox.waiting_for(row.id)]
    unread = any(letter.role != "request" for letter in waiting)
    accounts = []
    for row in chosen:
        accounts.append(notices.stopped(service.workers.stop(workspace, row)))
        caller.audit(f"stopped task {row.id}")
    return Reply(
        paragraphs(
            accounts[0] if accounts else "Nothing is running here.",
            f"Also dropped: {count(len(chosen) - 1, 'more task')}." * (len(chosen) > 1),
            "I had not read your last message yet. Send it again if it still matters." * unread,
            "I dropped any answer to you that was still waiting to go out." * unsent,
        )
    )


def status(service: "Service", incoming: Incoming, caller: Caller, words: str) -> Reply:
    store = caller.workspace.store
    questions = {question.task: question.text for question in store.questions.open()}
    lines = []
    for row in _tasks(service, incoming, caller):
        state = "Queued"
        if row.status == "parked":
            state = f"Waiting for an answer to “{one_line(questions.get(row.id, ''), 150)}”"
        elif shift := service.workers.shifts.get((caller.workspace.name, row.id)):
            seconds, done = row.seconds + time.monotonic() - shift.began, steps(shift.task.events)
            state = f"Running for {seconds:.0f} s" + (f", at step {done[-1].line}" if done else "")
        whose = "" if incoming.direct else f" ({row.requester_name or row.requester})"
        lines.append("- " + line(f"{row.title or 'A task'}{whose}: {state}"))
    return Reply("\n".join(lines) or "Nothing is running or waiting here.")


def show_help(caller: Caller, words: str) -> Reply:
    commands = "\n".join(f"- {caller.prefix}{name}: {text}" for name, text in MENU.items())
    slack = "\n\nOutside threads, `/sops` and `/worktop COMMAND` work too." * (caller.prefix == "!")
    return Reply(
        "Send me a task in your own words, with any files that it needs. I run code, use the web, "
        "ask when I must, and keep what worked. Write again while I work to steer me."
        f"\n\n{commands}{slack}"
    )


def _tasks(service: "Service", incoming: Incoming, caller: Caller) -> list[TaskRow]:
    """The open tasks of this conversation. Outside any thread, those of the whole channel."""
    here = incoming.address
    whole_chat = service.adapter(here).threads and here.thread in ("", incoming.id)
    return [
        row
        for row in caller.workspace.store.tasks.open()
        if (there := decode(Address, row.address)).chat == here.chat
        and (whole_chat or there.thread == here.thread)
    ]
