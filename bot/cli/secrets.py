"""`worktop secrets`: credentials from the server's shell."""

import sys

import click

from bot.cli.context import local_caller, require_scope, scope_option, workspace_option
from bot.commands.command import CommandError
from bot.config import load_settings
from bot.operation import encryption
from bot.runtime.workspaces import TERMINAL
from core.network.policy import check_entry
from core.secrets.vault import Secret


@click.group(invoke_without_command=True)
@click.pass_context
def secrets(context: click.Context) -> None:
    """Store credentials that scripts can ask for by name. Bare, it lists them."""
    if context.invoked_subcommand is None:
        context.invoke(list_secrets)


@secrets.command("list")
@workspace_option
def list_secrets(workspace: str) -> None:
    """List names, scopes and hosts. Values are never shown."""
    stored = local_caller(workspace, writes=False).workspace.vault.all()
    for secret in stored:
        how = f"\tinjected into {secret.header or 'Authorization'}" if secret.inject else ""
        click.echo(f"{secret.name}\t{secret.scope}\t{','.join(secret.hosts) or 'any host'}{how}")
    if not stored:
        click.echo("There are no secrets. Add one with: worktop secrets set NAME", err=True)


@secrets.command("set")
@click.argument("name")
@click.argument("value", required=False)
@click.option(
    "--host",
    "--hosts",
    "hosts",
    multiple=True,
    metavar="HOST",
    help="A run that holds this secret reaches only these hosts. May be repeated.",
)
@click.option(
    "--inject",
    is_flag=True,
    help="Scripts get a stand-in, and the proxy puts the value into their requests to the hosts.",
)
@click.option(
    "--header",
    default="",
    metavar="NAME",
    help="Inject into this header, such as X-Api-Key, in place of Authorization.",
)
@workspace_option
@scope_option
def set_secret(
    name: str,
    value: str | None,
    hosts: tuple[str, ...],
    workspace: str,
    scope: str,
    inject: bool = False,
    header: str = "",
) -> None:
    """Store a secret. Leave VALUE out, so that it stays out of the shell's history: it is then
    asked for, or read from standard input.
    """
    caller = local_caller(workspace, scope, writes=False)
    require_scope(caller)
    if (inject := inject or bool(header)) and not hosts:
        raise CommandError("Injection needs the host that the value goes to. Add --host HOST.")
    if value is None:
        typed = sys.stdin.isatty()
        value = click.prompt("Value", hide_input=True) if typed else sys.stdin.read()
        value = value.removeprefix("\ufeff").strip("\r\n")
    try:
        tied = tuple(check_entry(host.strip()) for entry in hosts for host in entry.split(","))
        caller.workspace.vault.put(Secret(scope, name, value, tied, inject, header))
    except ValueError as error:
        raise CommandError(str(error)) from None
    caller.audit(f"stored the secret {name} for the scope {scope}")
    what = "a stand-in for it" if inject else "it"
    click.echo(f"Stored {name}. A script gets {what} by naming it in code_run's `secrets`.")


@secrets.command("delete")
@click.argument("name")
@workspace_option
@scope_option
def delete_secret(name: str, workspace: str, scope: str) -> None:
    """Delete a secret."""
    caller = local_caller(workspace, scope, writes=False)
    try:
        caller.workspace.vault.remove(scope, name)
    except ValueError as error:
        raise CommandError(str(error)) from None
    caller.audit(f"deleted the secret {name} of the scope {scope}")
    click.echo(f"Deleted {name}.")


@secrets.command("drop-unreadable")
@click.confirmation_option(prompt="Delete every secret and token that the key cannot decrypt?")
def drop_unreadable() -> None:
    """Go on after WORKTOP_SECRET_KEY was lost. Secrets must be given again, and teams and
    connections must sign in again.
    """
    settings = load_settings()
    before = len(encryption.stored_values(settings))
    encryption.drop_unreadable(settings)
    deleted = before - len(encryption.stored_values(settings))
    caller = local_caller(TERMINAL, settings=settings, writes=False)
    caller.audit(f"deleted {deleted} unreadable secrets")
    click.echo(f"Deleted {deleted} of {before}.")
