"""The chat commands. To add one, write its function and name it here."""

import difflib
import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from bot.commands.command import Caller, CommandError, Replay, Reply
from bot.messages import Incoming
from bot.workspaces import TERMINAL
from core.workspace import Workspace
from memory.knowledge.changes import KnowledgeError

if TYPE_CHECKING:
    from bot.service import Service

MENU = {
    "sops": "List, show, run and edit what I have learned to do",
    "memory": "List, search, add and forget facts and rules",
    "new": "Start a fresh conversation",
    "stop": "Stop the task",
    "status": "Show what is running or waiting",
    "usage": "Show tokens and cost",
    "jobs": "List, pause, resume, run and delete scheduled jobs",
    "explore": "Show or switch what I practise while idle",
    "allow": "Admit someone (owners only)",
    "audit": "Show who did and approved what (owners only)",
    "help": "Show how to use me",
}
_ALIASES = {"start": "help", "pair": "help", "sop": "sops", "cancel": "stop"}
_COMMAND = re.compile(r"\s*[/!]([A-Za-z]+)(?:\s+(.*))?", re.DOTALL)


def parse_command(text: str) -> tuple[str, str] | None:
    """A known command's name and words. Anything else, such as `!great`, stays text."""
    found = _COMMAND.fullmatch(text)
    name = _ALIASES.get(found[1].lower(), found[1].lower()) if found else ""
    return (name, (found[2] or "").strip()) if found and name in MENU else None


def mistyped_command(text: str) -> str | None:
    """What to tell someone who meant a command. A path such as `/tmp is full` is not that."""
    found = _COMMAND.fullmatch(text) if text.lstrip().startswith("/") else None
    near = difflib.get_close_matches(found[1].lower(), MENU, 1, 0.7) if found else []
    if not found or (found[2] and not near):
        return None
    return f"There is no /{found[1]}. " + (f"Did you mean /{near[0]}?" if near else "Try /help.")


def run_command(
    service: "Service", workspace: Workspace, incoming: Incoming, owner: bool, name: str, words: str
) -> Reply | Replay:
    from bot.commands import admin, conversation
    from bot.commands.audit import audit
    from bot.commands.explore import explore
    from bot.commands.jobs import jobs
    from bot.commands.memory import memory
    from bot.commands.sops import sops

    address = incoming.address
    commands: dict[str, Callable[[Caller, str], Reply | Replay]] = {
        "sops": sops,
        "memory": memory,
        "new": partial(conversation.new, service, incoming),
        "stop": partial(conversation.stop, service, incoming),
        "status": partial(conversation.status, service, incoming),
        "usage": partial(admin.usage, service),
        "allow": partial(admin.allow, service, address.platform),
        "jobs": partial(jobs, service),
        "explore": partial(explore, service, address),
        "audit": partial(audit, service),
        "help": conversation.show_help,
    }
    slashes = address.platform == TERMINAL or not service.adapter(address).threads
    record = partial(service.audit, workspace, incoming.sender.id)
    caller = Caller(
        workspace, incoming.scope, incoming.sender, owner, record, "/" if slashes else "!"
    )
    try:
        with workspace.store.db.transaction():
            return commands[name](caller, words)
    except (CommandError, KnowledgeError) as error:
        return Reply(str(error))
