"""`worktop run`."""

import asyncio
import sys

import click

from bot.config import load_settings
from bot.operation.allocator import use_one_heap
from bot.operation.locks import exclusively, sole_user_of_tokens
from bot.operation.serving import serve

_OFFER = "There is no model yet. Watch a ten-second demo with a scripted one?"


@click.command()
@click.pass_context
def run(context: click.Context) -> None:
    """Serve every configured platform. With none configured, chat in the terminal."""
    settings = load_settings()
    at_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    if at_terminal and not settings.has_model and click.confirm(_OFFER, default=True):
        from bot.cli.demo import demo

        context.invoke(demo)
        return
    settings.require_key()
    if not settings.configured_platforms:
        from bot.cli.chat import chat

        context.invoke(chat)
        return
    use_one_heap()
    if settings.cluster:
        from bot.cluster.serving import run_node

        sys.exit(run_node(settings))
    refusal = f"Another Worktop is running on {settings.home}. Stop it, or set WORKTOP_HOME."
    with exclusively(settings.home / "locks" / "run", refusal), sole_user_of_tokens(settings):
        sys.exit(asyncio.run(serve(settings)))
