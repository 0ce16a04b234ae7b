"""Offers a chat command, such as `/sops`, and each of its subcommands on the command line."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, BinaryIO

import click

from bot.cli import mode
from bot.cli.context import EXAMPLE_WORKSPACES, WITH_PRIVATE_SCOPES, local_caller
from bot.commands.command import SHELL, Caller, CommandError, Replay, Reply, Shown
from bot.commands.forms import Forms
from bot.config import load_settings
from bot.layout import as_json
from bot.runtime.workspaces import LOBBY, TERMINAL
from core.files.text import decoding
from memory.scope import SHARED

ALLOW_DASHES = {"ignore_unknown_options": True, "help_option_names": ["--help"]}
"""For a command whose words may start with dashes."""
_OUR_MARKUP = re.compile(r"(?ms)^(`{3,}+)\w*+\n(.*?)(?:\n\1$|\Z)|\\(.)|\*\*|`")


class Group(click.Group):
    """A subcommand for each of the chat command's forms. Any other word is a name to show."""

    def __init__(self, forms: Forms, summary: str, only_reading: Collection[str] = ()) -> None:
        super().__init__(forms.command, help=summary, invoke_without_command=True)
        self.forms, self.callback, self.params = forms, self._list_if_bare, _options()
        self._only_reading = only_reading
        for verb, form in forms.verbs.items():
            self.command(verb, help=form.purpose, context_settings=ALLOW_DASHES)(self._runner(verb))

    def add_command(self, cmd: click.Command, name: str | None = None) -> None:
        # What follows `run NAME` is the script's, and `--json` is a likely one.
        cmd.params += [o for o in _options() if (cmd.name, o.name) != ("run", "json")]
        super().add_command(cmd, name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        verb = args[0] if args[0] in self.commands else self.forms.verb(args[0])
        return super().resolve_command(ctx, [verb, *args[1:]] if verb else ["show", *args])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except CommandError as error:
            raise CommandError(plain_text(str(error))) from None

    def _list_if_bare(self) -> None:
        if not click.get_current_context().invoked_subcommand:
            self._runner("list")(())

    def _runner(self, verb: str) -> Callable[..., None]:
        @click.argument("words", nargs=-1, metavar=self.forms.verbs[verb].takes)
        def run(words: tuple[str, ...]) -> None:
            # A mistyped option must not be saved as text, or ignored by a deletion.
            refuse_options(words if verb != "search" else ())
            print_reply(self.forms.run(caller(writes=verb not in self._only_reading), verb, words))
            if verb in ("list", "search") and not (option("workspace") or option("json")):
                _name_other_workspaces()

        return run


def option(name: str) -> Any:
    """The value of --workspace, --scope or --json, given before or after the subcommand."""
    return click.get_current_context().meta.get(name)


def caller(workspace: str = "", *, writes: bool = True) -> Caller:
    name = workspace or option("workspace") or TERMINAL
    found = local_caller(name, option("scope") or SHARED, writes=writes)
    click.get_current_context().call_on_close(found.workspace.store.db.close)
    return replace(found, prefix=SHELL)


def refuse_options(words: tuple[str, ...]) -> None:
    for word in words:
        if word.startswith("--") and " " not in word:
            raise click.NoSuchOption(word)


def print_reply(reply: Reply | Replay) -> None:
    assert isinstance(reply, Reply)
    text = plain_text(reply.text)
    shown = reply if isinstance(reply, Shown) else Shown(reply.text, data={"text": text})
    click.echo(as_json(shown.data) if option("json") else text, err=not shown.ok)
    if not shown.ok:
        raise click.exceptions.Exit(1)


def plain_text(markdown: str) -> str:
    """A reply without its Markdown, and without any character that would control a terminal."""
    text = _OUR_MARKUP.sub(lambda mark: mark[2] or mark[3] or "", markdown)
    return re.sub(r"[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", text.replace("\r\n", "\n"))


def warn(text: str) -> None:
    click.echo(click.format_filename(text), err=True)


def text_of(file: BinaryIO) -> str:
    """In whatever encoding it was saved, with LF line ends."""
    if (text := decoding.text_of(file.read())) is not None:
        return text
    raise CommandError("That file is not text. Unpack it, or save it as UTF-8.")


def _name_other_workspaces() -> None:
    """Without this hint, someone who uses a chat platform concludes that nothing was learned."""
    names = mode.workspace_names(load_settings())
    if others := sorted(set(names) - {TERMINAL, LOBBY}):
        shown = ", ".join(others[:5]) + (", …" if len(others) > 5 else "")
        warn(f"That is the terminal's own memory. For a chat's, add --workspace with: {shown}")


def _options() -> list[click.Parameter]:
    def keep(context: click.Context, parameter: click.Parameter, value: object) -> None:
        if value:
            context.meta[str(parameter.name)] = value

    common: dict[str, Any] = {"callback": keep, "expose_value": False}
    workspace = f"Such as {EXAMPLE_WORKSPACES[0]}."
    scope = f"A private {WITH_PRIVATE_SCOPES} channel or DM."
    return [
        click.Option(["--workspace"], metavar="NAME", help=workspace, **common),
        click.Option(["--scope"], metavar="ID", help=scope, **common),
        click.Option(["--json"], is_flag=True, help="Print JSON.", **common),
    ]
