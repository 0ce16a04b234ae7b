"""What the commands of the command line share."""

from pathlib import Path

import click

from bot.adapters.registry import PLATFORMS
from bot.cli import mode
from bot.commands.command import Caller, CommandError
from bot.config import Settings, load_settings
from bot.messages import Address, Person
from bot.runtime.workspaces import TERMINAL
from memory.codec import decode
from memory.scope import SHARED, Scope

YOU = Person("terminal:local")
"""Whoever runs the command line can read the settings, and so is an owner."""

EXAMPLE_WORKSPACES = sorted(f"{each.name}-{each.example_workspace}" for each in PLATFORMS)
WITH_PRIVATE_SCOPES = " or ".join(each.title for each in PLATFORMS if not each.private_workspaces)

workspace_option = click.option(
    "--workspace",
    default=TERMINAL,
    metavar="NAME",
    help=f"Such as {' or '.join(EXAMPLE_WORKSPACES)}.",
)
scope_option = click.option(
    "--scope",
    default=SHARED,
    metavar="NAME",
    help=f"A private scope: a {WITH_PRIVATE_SCOPES} channel's or DM's id.",
)
session_option = click.option("--session", metavar="ID", help="Answer or continue this session.")
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def echo(text: str) -> None:
    """Print a line that may hold a path whose bytes are not UTF-8."""
    click.echo(click.format_filename(text))


def known_workspace(settings: Settings, workspace: str) -> str:
    """The stored name of the workspace that was typed, which must exist."""
    settings.home.mkdir(parents=True, exist_ok=True, mode=0o700)
    name = workspace.replace(":", "-", 1)
    if name not in (known := sorted({TERMINAL, *mode.workspace_names(settings)})):
        raise CommandError(f"There is no workspace {workspace}. There are: {', '.join(known)}.")
    return name


def local_caller(
    workspace: str, scope: str = SHARED, settings: Settings | None = None, *, writes: bool = True
) -> Caller:
    """The person at the terminal, as the caller of a command in the named workspace.

    `writes` is whether the command may change the workspace's database.
    """
    settings = settings or load_settings()
    name, installation = known_workspace(settings, workspace), settings.installation()
    return Caller(
        mode.open_workspace(settings, name, writes=writes),
        Scope(scope),
        YOU,
        owner=True,
        audit=lambda action: installation.audit(name, YOU.id, action),
    )


def require_scope(caller: Caller) -> None:
    """What is stored in a mistyped scope would serve nobody."""
    store = caller.workspace.store
    direct = (decode(Address, chat) for chat in store.contacts.direct_chats())
    own = (chat.chat for chat in direct if chat.chat != chat.workspace)
    holding = (secret.scope for secret in caller.workspace.vault.all())
    known = sorted({SHARED, *store.sessions.scopes(), *own, *holding})
    if caller.scope.name not in known:
        raise CommandError(
            f"There is no scope {caller.scope.name} in this workspace. There are: "
            f"{', '.join(known)}. A private channel has one from its first task on."
        )
