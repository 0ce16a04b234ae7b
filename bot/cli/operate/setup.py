"""`worktop setup`: ask for each setting, try it live, and write `.env`."""

import asyncio
import getpass
import json
import re
import sys
from contextlib import suppress
from pathlib import Path

import click
from pydantic import ValidationError

from bot.cli.operate import checks, envfile
from bot.commands.command import CommandError
from bot.config import (
    Settings,
    SettingsError,
    given_variables,
    load_settings,
    person_id,
    problem,
    variable,
)
from bot.operation.locks import exclusively, sole_user_of_tokens
from bot.operation.serving import attend
from bot.startup import build_service, platform_adapters

PAIRING_SECONDS = 600
_SLACK = """Open this link, which fills in the manifest above, and create the app:

{}

Install it, and copy its bot token (xoxb-) from OAuth & Permissions. Then, under Basic
Information, make an app-level token (xapp-) with the scope connections:write."""


@click.command()
def setup() -> None:
    """Set up the model, Telegram, Slack and the owner. Each answer is tried live."""
    interview, code = _Interview(), 0
    here = Path(".env").absolute()
    path = here if here.is_file() else interview.home / ".env"
    # A broken file must not take the place of the last one that worked.
    copy = interview.home / (".env.broken" if _wrong_now() else ".env.previous")
    click.echo(f"Answers go to {path}. Tokens are not shown as you type them.")
    try:
        interview.hold()
    except (EOFError, KeyboardInterrupt) as ending:
        click.echo("\nStopped. Run `worktop setup` again for the rest.")
        code = 130 if isinstance(ending, KeyboardInterrupt) else 0
    if interview.changes:
        try:
            envfile.update(path, interview.changes, copy)
        except OSError as error:
            remedy = "Check that folder's permissions and free space."
            raise CommandError(f"{path} cannot be written: {error.strerror}. {remedy}") from None
    click.echo(f"\nSaved {path}." if interview.changes else "\nNothing was changed.")
    for name, value in given_variables().items():
        if interview.changes.get(name, value) != value and name != "WORKTOP_HOME":
            click.echo(f"{name} is also set in the environment or the home's .env. Unset it there.")
    if not code:
        if not load_settings().has_model:
            click.echo("Worktop cannot start until ANTHROPIC_API_KEY or ANTHROPIC_BASE_URL is set.")
        click.echo("Check the rest with `worktop doctor`, and start the bot with `worktop run`.")
    sys.exit(code)


class _Interview:
    def __init__(self) -> None:
        self._given = given_variables()
        self.home = Path(self._given["WORKTOP_HOME"])
        self.changes: dict[str, str] = {}

    def hold(self) -> None:
        self._mend()
        click.echo("\n1. The model. Create a key at https://console.anthropic.com.")
        self._step(checks.model, "anthropic_api_key")
        click.echo("\n2. Telegram. Send /newbot to @BotFather, who answers with a token.")
        self._step(checks.telegram, "telegram_bot_token")
        click.echo("\n3. Slack.")
        if not (settings := self._settings()).serves_slack:
            from bot.adapters.slack import creation_link, manifest

            click.echo(f"{json.dumps(manifest(), indent=2)}\n\n{_SLACK.format(creation_link())}")
        over_http = settings.slack_signing_secret and not settings.slack_app_token
        self._step(checks.slack, "slack_bot_token", *([] if over_http else ["slack_app_token"]))
        self._owner()

    def _settings(self, typed: dict[str, str] | None = None) -> Settings:
        values = self._given | self.changes | (typed or {})
        fields = {field: values.get(variable(field)) for field in Settings.model_fields}
        return Settings.model_validate({field: value for field, value in fields.items() if value})

    def _mend(self) -> None:
        while True:
            try:
                self._settings()
                return
            except ValidationError as error:
                field, message = str(error.errors()[0]["loc"][0]), error.errors()[0]["msg"]
            name = variable(field)
            # What was just typed may be a token, which the cause would repeat.
            click.echo(problem(field, "that will not do" if name in self.changes else message))
            self.changes[name] = _ask(f"{name} (Enter clears it)")

    def _step(self, check: checks.Check, *fields: str) -> None:
        """Ask until the answers work, or are skipped. Only answers that work are saved."""
        present, tried = self._given | self.changes, False
        while True:
            typed: dict[str, str] = {}
            for field in fields:
                name = variable(field)
                keep = present.get(name) and (typed or not tried)
                if answer := _ask(f"{name} (Enter {'keeps it' if keep else 'skips'})"):
                    typed[name] = answer
                elif not keep:
                    return
            try:
                found = asyncio.run(checks.run(check, self._settings(typed)))
            except ValidationError as error:
                fault = error.errors()[0]
                click.echo(problem(str(fault["loc"][0]), fault["msg"]))
            else:
                click.echo("\n".join(map(str, found)))
                if found[0].status != "failed":
                    self.changes |= typed
                    return
            tried = True

    def _owner(self) -> None:
        settings = self._settings()
        if not settings.telegram_bot_token and not settings.serves_slack:
            return
        click.echo(f"\n4. The owner. In the settings now: {', '.join(settings.owners) or 'none'}.")
        question = "Type `pair` for a code to send the bot, or an id such as telegram:1001"
        while answer := _ask(f"{question} (Enter skips)", hidden=False):
            try:
                people = _paired(settings) if answer.lower() == "pair" else _ids(answer)
            except SettingsError as error:
                click.echo(str(error))
                continue
            self.changes["WORKTOP_OWNERS"] = ",".join(dict.fromkeys([*settings.owners, *people]))
            click.echo(f"Owners: {self.changes['WORKTOP_OWNERS']}")
            return


def _ask(question: str, *, hidden: bool = True) -> str:
    if hidden and sys.stdin.isatty():
        answer = getpass.getpass(f"{question}: ")
    else:
        click.echo(f"{question}: ", nl=not sys.stdin.isatty())
        if not (answer := sys.stdin.buffer.readline().decode("utf-8-sig", "replace")):
            raise EOFError
    return re.sub(r"^(export +)?[A-Z]+_[A-Z_]+ *=", "", answer.strip()).strip("\"'“”` ")


def _wrong_now() -> bool:
    with suppress(SettingsError):
        load_settings()
        return False
    return True


def _ids(answer: str) -> list[str]:
    def whole(word: str) -> str:
        return word if ":" in word else f"{'telegram' if word.isdecimal() else 'slack'}:{word}"

    with suppress(ValueError):
        people = [person_id(whole(word)) for word in re.findall(r"[^\s,;]+", answer)]
        if people and "slack:*" not in people:
            return people
    raise SettingsError("That is no user id. Write one as telegram:1001 or slack:U01AB.")


def _paired(settings: Settings) -> list[str]:
    refusal = "Worktop is running. Send it the code that it printed, or type an id."
    with exclusively(settings.home / "locks" / "run", refusal), sole_user_of_tokens(settings):
        return asyncio.run(_await_code(settings))


async def _await_code(settings: Settings) -> list[str]:
    """Run the real bot meanwhile: no other message is lost, and its reply proves a round trip."""
    service = build_service(settings, platform_adapters(settings), "terminal")
    if not (code := service.access.pairing_code()):
        await service.close()
        raise SettingsError("There is an owner already. Type an id to add another.")
    click.echo(f"Send the bot a direct message: /pair {code} in Telegram, or !pair {code} in Slack")
    attending = asyncio.create_task(attend(service))
    try:
        for _ in range(PAIRING_SECONDS * 10):
            if owners := [person for person, owner in service.access.people().items() if owner]:
                return owners
            if (await asyncio.wait([attending], timeout=0.1))[0]:
                break
        raise SettingsError("No code came. In Slack, check that the app's Messages tab is on.")
    finally:
        attending.cancel()
        await asyncio.wait([attending])
        await service.close(5)
