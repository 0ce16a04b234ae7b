"""`worktop sops`: the forms of `/sops`, and those that need this machine's files."""

import os
import sys
from pathlib import Path
from typing import BinaryIO, Literal

import click

from bot.cli import shell
from bot.cli.context import EXISTING_FILE, echo
from bot.commands.finding_sops import find, visible
from bot.features.sops import FORMS, changing, exporting, running
from memory.knowledge.sops.procedure import slug

sops = shell.Group(
    FORMS,
    "See, change and run SOPs. Alone it lists them, and with a NAME shows it.",
    only_reading=("list", "search", "show", "history", "proposals"),
)


@sops.command(context_settings=shell.ALLOW_DASHES)
@click.argument("name")
@click.argument("args", nargs=-1, type=click.UNPROCESSED)
@click.option(
    "--file",
    "files",
    multiple=True,
    type=EXISTING_FILE,
    help="Put this file in the script's working folder.",
)
def run(name: str, args: tuple[str, ...], files: tuple[Path, ...]) -> None:
    """Run its script, with no model. All that follows -- goes to the script."""
    caller = shell.caller(writes=False)
    wanted = running.replay_of(caller, name, args)
    from bot.cli.ask import replay

    code = replay(caller.workspace.name, caller.scope.name, wanted, files)
    for path in (Path(arg) for arg in args if code and os.path.isfile(arg)):
        if str(path) not in (file.name for file in files):
            shell.warn(f"The script cannot see {path}. Add --file {path}, and pass {path.name}.")
    sys.exit(code)


@sops.command()
@click.argument("name")
@click.argument("source", metavar="[FILE]", required=False, type=click.File("rb"))
@click.option("--file", type=click.File("rb"), help="The same as FILE.")
@click.option("--script", is_flag=True, help="Edit the script, not the steps.")
@click.option("--description", help="Replace the description.")
@click.option("--usage", help="Replace the script's usage line.")
def edit(
    name: str,
    source: BinaryIO | None,
    file: BinaryIO | None,
    script: bool,
    description: str | None,
    usage: str | None,
) -> None:
    """Replace its steps or its script, from FILE, standard input or $EDITOR."""
    text, source = None, source or file
    old = find(shell.caller(writes=False), name).procedure
    if source:
        text = shell.text_of(source)
    elif script or (description is None and usage is None):
        text = "" if sys.stdin.isatty() else shell.text_of(sys.stdin.buffer)
        suffix = ".sh" if old.script and old.script.type == "bash" else ".py"
        now = (old.script.text if old.script else "") if script else old.body
        text = text or click.edit(now, extension=suffix if script else ".md", require_save=False)
    reply = changing.revise(
        shell.caller(),
        name,
        description=description,
        usage=usage,
        body=None if script else text,
        script=text if script else None,
        language=_language(getattr(source, "name", ""), text or "") if script else None,
    )
    shell.print_reply(reply)


@sops.command("import")
@click.argument(
    "folders", metavar="DIR...", nargs=-1, required=True, type=click.Path(True, path_type=Path)
)
def import_(folders: tuple[Path, ...]) -> None:
    """Take in a SKILL.md folder, or every one below DIR.

    A skill may hold 5,000 files and 50 MB, with 1 MB in its SKILL.md.
    """
    from bot.features.sops.folders import import_skills

    caller = shell.caller()
    done = [import_skills(caller, folder, click.echo, shell.warn) for folder in folders]
    sys.exit(0 if all(done) else 1)


@sops.command()
@click.argument("words", metavar="[NAME]... DIR", nargs=-1)
@click.option("--to", "--out", "--output", "-o", metavar="DIR", help="The same as DIR.")
@click.option("--force", is_flag=True, help="Replace a skill's folder that is there and differs.")
def export(words: tuple[str, ...], to: str | None, force: bool) -> None:
    """Write the named SOPs, or all, as SKILL.md folders in DIR."""
    from bot.features.sops.folders import export_skills

    if not (words or to):
        raise click.UsageError("Name the folder to export to.")
    caller, names = shell.caller(writes=False), list(words)
    if to is None:
        known = {sop.name for sop in visible(caller)}
        paths = [word for word in names if "/" in word or not slug(word)]
        others = paths or [word for word in names if slug(word) not in known]
        to = others[-1] if others else "."
        names = [word for word in names if word != to]
    chosen = list(exporting.chosen(caller, names))
    sys.exit(0 if export_skills(chosen, Path(to), echo, shell.warn, force=force) else 1)


def _language(file: object, text: str) -> Literal["python", "bash"] | None:
    """By its first line or its file's name. With no sign, a script keeps its type."""
    first = text.partition("\n")[0] if text.startswith("#!") else ""
    if "python" in first or str(file).endswith(".py"):
        return "python"
    return "bash" if "sh" in first or str(file).endswith((".sh", ".bash")) else None
