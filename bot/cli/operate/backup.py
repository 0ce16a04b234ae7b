"""`worktop backup` and `worktop restore`."""

import os
import tarfile
import time
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory, mkdtemp

import click

from bot.cli import mode
from bot.cli.operate.archive import AGENT_WRITABLE, UNREADABLE, Packer, unpack
from bot.cluster import marker
from bot.commands.command import CommandError
from bot.config import given_variables, load_settings
from bot.operation.encryption import stored_values
from bot.operation.locks import alone_in
from bot.settings import SettingsError
from core.sandbox.place import foreign_owner
from memory.database.schema import INSTALLATION

_KEPT_PREFIXES = (
    ".env",
    ".worktop-",
    "before-restore-",
    "worktop-backup-",
    "locks",
    "browser",
    "lost+found",
)
"""A restore leaves in place what has a name that starts with one of these."""


@click.command()
@click.argument("place", metavar="[PATH]", default=".")
def backup(place: str) -> None:
    """Write everything to one archive, at PATH or in that folder. The bot may keep running."""
    home, path = Path(given_variables()["WORKTOP_HOME"]), Path(place)
    if not any(os.path.exists(home / n) for n in (INSTALLATION, "workspaces", marker.FILE)):
        raise CommandError(f"There is nothing to back up in {home}. Check WORKTOP_HOME.")
    if os.path.isdir(path) or place.endswith("/"):
        path /= time.strftime("worktop-backup-%Y%m%d-%H%M%S.tar.gz")
    if os.path.lexists(path):
        raise CommandError(f"{path} exists already, and was left as it is. Choose another name.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with (
            mode.backup_sources(home) as (databases, lacking),
            TemporaryDirectory(prefix=".worktop-", dir=path.parent) as scratch,
        ):
            with NamedTemporaryFile(dir=scratch, delete=False) as draft:
                with tarfile.open(path, "w:gz", draft, compresslevel=1) as archive:
                    packer = Packer(archive, Path(scratch), databases)
                    packer.pack(home)
                draft.flush()
                os.fsync(draft.fileno())
            path.touch(0o600, exist_ok=False)
            os.replace(draft.name, path)
    except OSError as error:
        remedy = "Choose a folder that has room, and that you can write in."
        raise CommandError(f"{path} cannot be written: {error.strerror}. {remedy}") from None
    size = path.stat().st_size / 1e6
    click.echo(f"Wrote {path} ({size:,.1f} MB). It holds secrets and logins, so keep it private.")
    if given_variables().get("WORKTOP_SECRET_KEY"):
        click.echo("It leaves out WORKTOP_SECRET_KEY, which its secrets need. Keep that elsewhere.")
    if left_out := [*lacking, *packer.left_out]:
        heading = "These could not be read and are not in it. Mend them, and back up again:"
        raise CommandError("\n".join([heading, *left_out]))


@click.command()
@click.argument("path", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--force", is_flag=True, help="Move the present data aside to make room.")
def restore(path: Path, force: bool) -> None:
    """Check a backup, and make it Worktop's home. The bot must be stopped."""
    home = Path(given_variables()["WORKTOP_HOME"])
    if os.path.exists(home / marker.FILE):
        raise CommandError(
            f"{home} is a cluster's home, so nothing was changed. Restore into an empty folder, "
            "and run `worktop cluster init` there with an empty database and replica store. Or "
            "stop the nodes, and run `worktop cluster leave` first."
        )
    refusal = f"Worktop is running on {home}. Stop it, and then restore."
    try:
        # The home may be a mount point, so everything moves within it.
        with alone_in(home, refusal), TemporaryDirectory(prefix=".worktop-", dir=home) as staged:
            present = [each for each in home.iterdir() if not each.name.startswith(_KEPT_PREFIXES)]
            present = [each for each in present if each.resolve() != path.resolve()]
            if present and not force:
                raise CommandError(
                    f"{home} holds data already, so nothing was changed. Add --force to move "
                    "that data aside, or set WORKTOP_HOME to an empty folder."
                )
            unpack(path, Path(staged))
            _set_owners(Path(staged), home)
            _swap(Path(staged), home, present)
    except (*UNREADABLE, OSError) as error:
        if getattr(error, "errno", None):
            remedy = "Check the free space and the permissions there."
            raise CommandError(f"Restoring into {home} failed: {error}. {remedy}") from None
        cause = error if type(error) is ValueError else "it is damaged, cut short or another file"
        remedy = "Nothing was changed. Copy it again, or use another backup."
        raise CommandError(f"{path} is not a sound Worktop backup: {cause}. {remedy}") from None
    click.echo(f"Restored {path} into {home}. Start the bot with `worktop run`.")
    with suppress(SettingsError):  # A restore is also done while the settings are wrong.
        if (settings := load_settings()).cluster:
            click.echo("WORKTOP_CLUSTER is set, so first run `worktop cluster init`, or unset it.")
        settings = settings.model_copy(update={"cluster": ""})
        if not all(map(settings.cipher.can_read, stored_values(settings))):
            click.echo("First set WORKTOP_SECRET_KEY to the key that encrypted its secrets.")


def _set_owners(staged: Path, home: Path) -> None:
    """Root restores for the home's owner. A bot that runs as root has its own sandbox user."""
    if os.geteuid() != 0:
        return
    status, sandbox = home.stat(), foreign_owner()
    for folder, folders, files in os.walk(staged):
        for path in (Path(folder, name) for name in folders + files):
            if status.st_uid:
                os.lchown(path, status.st_uid, status.st_gid)
            elif sandbox and AGENT_WRITABLE.fullmatch(str(path.relative_to(staged))):
                os.lchown(path, sandbox, sandbox)
    for lock in (home / "locks", home / "locks" / "run"):
        os.lchown(lock, status.st_uid, status.st_gid)


def _swap(staged: Path, home: Path, present: list[Path]) -> None:
    if present:
        aside = Path(mkdtemp(prefix=time.strftime("before-restore-%Y%m%d-"), dir=home))
        click.echo(f"The data that was here is kept in {aside}.")
        for entry in present:
            entry.rename(aside / entry.name)
    if (staged / ".env").exists() and (home / ".env").exists():
        (staged / ".env").replace(home / ".env.restored")
        click.echo("The present .env stays in force. The backup's is beside it, as .env.restored.")
    for entry in staged.iterdir():
        if not os.path.lexists(home / entry.name):
            entry.rename(home / entry.name)
    os.sync()
