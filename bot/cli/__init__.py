"""The `worktop` command. Each subcommand is imported only when it runs, to start quickly."""

import io
import os
import sqlite3
import sys
from importlib import import_module
from typing import Any

import click

from core.importing import uncollected

_COMMANDS = {
    "run": "bot.cli.run",
    "chat": "bot.cli.chat",
    "ask": "bot.cli.ask",
    "demo": "bot.cli.demo",
    "eval": "bot.cli.evaluate",
    "sops": "bot.cli.sops",
    "memory": "bot.cli.memory",
    "secrets": "bot.cli.secrets",
    "mcp": "bot.cli.mcp",
    "setup": "bot.cli.operate.setup",
    "doctor": "bot.cli.operate.doctor",
    "backup": "bot.cli.operate.backup",
    "restore": "bot.cli.operate.backup",
    "cluster": "bot.cli.cluster",
    "audit": "bot.cli.operate.audit",
}
_BESIDE_THE_BOT = {"ask", "sops", "memory", "secrets", "mcp", "doctor", "backup", "audit"}


def _fix_streams() -> None:
    """A closed stream, or a character that an open one cannot hold, must not end a task."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115
        elif isinstance(stream, io.TextIOWrapper):
            if stream.encoding == "ascii":  # Taken for a locale that was never set, as by click.
                stream.reconfigure(encoding="utf-8", errors=stream.errors)
            elif mode == "w" and stream.encoding != "utf-8":
                stream.reconfigure(errors="backslashreplace")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = _COMMANDS.get(cmd_name)
        with uncollected():
            return getattr(import_module(module), cmd_name) if module else None

    def invoke(self, ctx: click.Context) -> Any:
        with uncollected():
            from bot.commands.command import CommandError
            from bot.settings import SettingsError
            from memory.cipher import SecretKeyError
            from memory.database import UnavailableError
            from memory.database.schema import NewerDatabaseError
            from memory.database.sqlite_version import OldSQLiteError
            from memory.knowledge.changes import KnowledgeError

        _fix_streams()
        try:
            return super().invoke(ctx)
        except (CommandError, KnowledgeError, NewerDatabaseError, UnavailableError) as error:
            click.echo(str(error), err=True)
            sys.exit(1)
        except (OldSQLiteError, SettingsError, SecretKeyError) as error:
            click.echo(str(error), err=True)
            sys.exit(2)
        except sqlite3.DatabaseError as error:
            remedy = "Check the disk's free space, or restore the file from a backup."
            click.echo(f"A database in Worktop's home cannot be used: {error}. {remedy}", err=True)
            sys.exit(1)


@click.group(
    cls=_Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="worktop")
@click.pass_context
def main(context: click.Context) -> None:
    """A self-hosted agent for Slack, Telegram and the terminal. Bare, it does what `run` does."""
    from memory.database import checkpoints, sqlite_version

    # The doctor says it among its findings, and a backup is how one moves to a newer host.
    if context.invoked_subcommand not in ("doctor", "backup"):
        sqlite_version.require()
    usual = checkpoints.automatic.set(context.invoked_subcommand not in _BESIDE_THE_BOT)
    context.call_on_close(lambda: checkpoints.automatic.reset(usual))
    if context.invoked_subcommand is None:
        with uncollected():
            from bot.cli.run import run

        context.invoke(run)
