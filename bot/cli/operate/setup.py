"""`worktop setup`: ask for each setting, try it live, and write `.env`."""

import asyncio
import re
import secrets
import sys
from contextlib import suppress
from pathlib import Path

import click
from pydantic import ValidationError

from bot.cli.operate import checks, envfile, providers
from bot.cli.operate.pairing import pair_owner
from bot.cli.operate.questions import ask
from bot.commands.command import CommandError
from bot.config import (
    EVERY_MEMBERS,
    Settings,
    given_variables,
    load_settings,
    person_id,
    problem,
    settings_from,
    variable,
)
from bot.operation.encryption import encrypt_stored, stored_values
from bot.operation.locks import exclusively
from bot.settings import SettingsError
from memory.cipher import SecretKeyError
from memory.database import UnavailableError

_SECRET_KEY = variable("secret_key")
_TITLES = ", ".join(platform.title for platform in Settings.platforms)


@click.command(help=f"Set up the model, {_TITLES} and the owner. Each answer is tried live.")
def setup() -> None:
    wizard, code = _Wizard(), 0
    here = Path(".env").absolute()
    path = here if here.is_file() else wizard.home / ".env"
    # A broken file must not take the place of the last one that worked.
    copy = wizard.home / (".env.broken" if _settings_are_invalid() else ".env.previous")
    click.echo(f"Answers go to {path}. Tokens are not shown as you type them.")
    try:
        wizard.ask_all()
    except (EOFError, KeyboardInterrupt) as ending:
        click.echo("\nStopped. Run `worktop setup` again for the rest.")
        code = 130 if isinstance(ending, KeyboardInterrupt) else 0
    if wizard.finished or (wizard.changes and not code):
        wizard.make_secret_key()
    if wizard.changes:
        try:
            envfile.update(path, wizard.changes, copy)
        except OSError as error:
            remedy = "Check that folder's permissions and free space."
            raise CommandError(f"{path} cannot be written: {error.strerror}. {remedy}") from None
    click.echo(f"\nSaved {path}." if wizard.changes else "\nNothing was changed.")
    for name, value in given_variables().items():
        if wizard.changes.get(name, value) != value and name != "WORKTOP_HOME":
            click.echo(f"{name} is also set in the environment or the home's .env. Unset it there.")
    if _SECRET_KEY in wizard.changes:
        _begin_encrypting()
    if not code:
        settings = load_settings()
        if key := settings.missing_key(settings.model):
            click.echo(f"Worktop cannot start until {key} or another provider is set.")
        click.echo("Check the rest with `worktop doctor`, and start the bot with `worktop run`.")
    sys.exit(code)


class _Wizard:
    def __init__(self) -> None:
        self._given = given_variables()
        self.home = Path(self._given["WORKTOP_HOME"])
        self.changes: dict[str, str] = {}
        self.finished = False

    def ask_all(self) -> None:
        self._correct_invalid()
        self._model()
        for number, platform in enumerate(Settings.platforms, 2):
            instructions, fields = platform.setup(self._settings())
            click.echo(f"\n{number}. {platform.title}.{instructions}")
            self._step(platform.name, platform.check, *fields)
        self._owner()
        self.finished = True

    def make_secret_key(self) -> None:
        """Make a key if there is none, unless stored secrets were encrypted with a lost one."""
        with suppress(ValidationError, UnavailableError):
            if not (settings := self._settings()).secret_key:
                if all(map(settings.cipher.can_read, stored_values(settings))):
                    self.changes[_SECRET_KEY] = secrets.token_urlsafe(32)
                else:
                    click.echo(f"\n{SecretKeyError(missing=True)}")

    def _settings(self, typed: dict[str, str] | None = None) -> Settings:
        return settings_from(self._given | self.changes | (typed or {}))

    def _correct_invalid(self) -> None:
        while True:
            try:
                self._settings()
                return
            except ValidationError as error:
                field, message = str(error.errors()[0]["loc"][0]), error.errors()[0]["msg"]
            name = variable(field)
            # What was just typed may be a token, which the cause would repeat.
            click.echo(problem(field, "that will not do" if name in self.changes else message))
            self.changes[name] = ask(f"{name} (Enter clears it)")

    def _model(self) -> None:
        keys = "Anthropic's keys are at https://console.anthropic.com."
        click.echo(f"\n1. The model. {keys}\n{providers.MENU}")
        present, keeps = self._given | self.changes, self._settings().has_model
        # With only an address in the settings, Enter skips, since a key may still be missing.
        keeps = keeps and bool(present.get("ANTHROPIC_API_KEY") or present.get("WORKTOP_MODEL"))
        while (typed := providers.ask_for_model(present, keeps=keeps)) is not None:
            while fault := self._try("model", checks.model, typed):
                name = "ANTHROPIC_WORKSPACE_ID"
                if name not in fault or not (answer := ask(f"{name} (Enter skips)", hidden=False)):
                    break
                typed[name] = answer
            else:
                return
            keeps = False

    def _try(self, title: str, check: checks.Check, typed: dict[str, str]) -> str | None:
        """What is wrong with these answers. If nothing is, they are saved."""
        try:
            found = asyncio.run(checks.run(check, self._settings(typed), title))
        except ValidationError as error:
            click.echo(fault := problem(str(error.errors()[0]["loc"][0]), error.errors()[0]["msg"]))
            return fault
        click.echo("\n".join(map(str, found)))
        if found[0].status == "failed":
            return found[0].detail
        self.changes |= typed
        return None

    def _step(self, title: str, check: checks.Check, *fields: str) -> None:
        """Ask until the answers work, or are skipped. Only answers that work are saved."""
        present, tried = self._given | self.changes, False
        while True:
            typed: dict[str, str] = {}
            for field in fields:
                name = variable(field)
                keep = present.get(name) and (typed or not tried)
                if answer := ask(f"{name} (Enter {'keeps it' if keep else 'skips'})"):
                    typed[name] = answer
                elif not keep:
                    return
            if not self._try(title, check, typed):
                return
            tried = True

    def _owner(self) -> None:
        settings = self._settings()
        if not settings.configured_platforms:
            return
        number, owners = len(settings.platforms) + 2, ", ".join(settings.owners) or "none"
        click.echo(f"\n{number}. The owner. In the settings now: {owners}.")
        example = settings.example_ids()[0]
        question = f"Type `pair` for a code to send the bot, or an id such as {example}"
        while answer := ask(f"{question} (Enter skips)", hidden=False):
            try:
                people = pair_owner(settings) if answer.lower() == "pair" else _ids(answer)
            except (SettingsError, UnavailableError) as error:
                click.echo(str(error))
                continue
            self.changes["WORKTOP_OWNERS"] = ",".join(dict.fromkeys([*settings.owners, *people]))
            click.echo(f"Owners: {self.changes['WORKTOP_OWNERS']}")
            return


def _begin_encrypting() -> None:
    click.echo(
        f"It holds a new {_SECRET_KEY}, which encrypts the stored secrets. Keep a copy in a safe "
        "place: backups leave it out, and those secrets cannot be read without it."
    )
    try:
        settings = load_settings()
        with exclusively(settings.home / "locks" / "run", "Restart the bot to encrypt them."):
            encrypt_stored(settings)
    except SettingsError as error:
        click.echo(str(error))


def _settings_are_invalid() -> bool:
    with suppress(SettingsError):
        load_settings()
        return False
    return True


def _ids(answer: str) -> list[str]:
    def whole(word: str) -> str:
        """An id without its platform's name goes to the first platform whose form it has."""
        fitting = (p.name for p in Settings.platforms if re.fullmatch(p.user_id, word.upper()))
        return word if ":" in word else f"{next(fitting, '')}:{word}"

    with suppress(ValueError):
        people = [person_id(whole(word)) for word in re.findall(r"[^\s,;]+", answer)]
        if people and not set(people) & set(EVERY_MEMBERS):
            return people
    raise SettingsError(f"That is no user id. Write one as {' or '.join(Settings.example_ids())}.")
