"""Settings: from the environment, then `.env` here, then `.env` in Worktop's home."""

import difflib
import io
import logging
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from dotenv import dotenv_values
from platformdirs import user_data_path
from pydantic import AfterValidator, Field, ValidationError
from pydantic.fields import FieldInfo
from pydantic_settings import EnvSettingsSource, SettingsConfigDict

from bot.adapters.registry import PLATFORMS
from bot.cluster import marker
from bot.features.enabled import FEATURES
from bot.settings import CommonSettings, SettingsError
from bot.settings.values import Listed
from core.files.text.decoding import text_of

log = logging.getLogger(__name__)

EVERY_MEMBERS = [platform.teams.every_member for platform in PLATFORMS if platform.teams]
_EXAMPLES = ",".join(f"{platform.name}:{platform.example_user}" for platform in PLATFORMS)
_WILDCARDS = "".join(f" {wildcard} is every full member." for wildcard in EVERY_MEMBERS)

_FOR_THE_SDKS = {
    *("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("AWS_DEFAULT_REGION", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CA_BUNDLE"),
    *("AWS_ROLE_ARN", "AWS_WEB_IDENTITY_TOKEN_FILE", "GOOGLE_CLOUD_PROJECT"),
}
_MODELS = ("model", "fallback_model", "learning_model", "models")
_PREFIXES = {"openai_": "openai", "azure_": "openai", "aws_": "bedrock:", "google_": "vertex:"}
"""How a provider's settings begin, and what then stands in the name of one of its models."""


def person_id(text: str) -> str:
    return Settings.person_id(text)


People = Annotated[tuple[Annotated[str, AfterValidator(person_id)], ...], Listed]


_OF_FEATURES = [feature.settings for feature in FEATURES if feature.settings]
_OF_PLATFORMS = [platform.settings for platform in PLATFORMS]


# Pydantic lists the last base's fields first.
class Settings(*_OF_FEATURES[::-1], CommonSettings, *_OF_PLATFORMS[::-1]):  # type: ignore[misc]
    model_config = SettingsConfigDict(defer_build=False)
    platforms = PLATFORMS

    owners: People = Field((), description=f"Who runs the bot, such as {_EXAMPLES}.")
    users: People = Field((), description=f"Who else may use it.{_WILDCARDS}")


def variable(field: str) -> str:
    return Settings.variable(field)


class _Variables(EnvSettingsSource):
    """Takes each field from its variable, as text: a list is written with commas, not as JSON."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        super().__init__(Settings)
        self._variables = variables

    def get_field_value(self, field: FieldInfo, field_name: str) -> tuple[Any, str, bool]:
        return self._variables.get(variable(field_name)) or None, field_name, False


def settings_from(variables: Mapping[str, str]) -> Settings:
    """Raises ValidationError."""
    values = _Variables(variables)()
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        # Other programs set these variables too, so only those of a provider in use must be valid.
        models = " ".join(str(values.get(field, "")) for field in _MODELS).lower()
        unused = tuple(start for start, prefix in _PREFIXES.items() if prefix not in models)
        bad = {str(fault["loc"][0]) for fault in error.errors()}
        kept = {f: value for f, value in values.items() if not (f in bad and f.startswith(unused))}
        return Settings.model_validate(kept)


def given_variables() -> dict[str, str]:
    """Every variable from every source, unchecked."""
    near = _read(Path(".env")) | _filled(os.environ)
    home = Path(near.get("WORKTOP_HOME") or user_data_path("worktop")).expanduser().absolute()
    return _read(home / ".env") | near | {"WORKTOP_HOME": str(home)}


def load_settings() -> Settings:
    names, given = set(map(variable, Settings.model_fields)), given_variables()
    _export(given)
    for name in given.keys() - names:
        if name.startswith("WORKTOP_") and (
            meant := difflib.get_close_matches(name, names, 1, 0.8)
        ):
            log.warning("%s is not a setting. Did you mean %s?", name, meant[0])
    try:
        settings = settings_from(given)
    except ValidationError as error:
        problems = [problem(str(fault["loc"][0]), fault["msg"]) for fault in error.errors()]
        raise SettingsError("\n".join(problems)) from None
    if problems := _conflicts(settings):
        raise SettingsError("\n".join(problems))
    return settings


def _export(given: Mapping[str, str]) -> None:
    """Pass on from `.env` what the SDKs take only from the environment."""
    for name in map(variable, Settings.model_fields):
        if not os.environ.get(name, "").strip():
            os.environ.pop(name, None)  # The SDKs would take a blank value for a key or an address.
    inherited = {name.upper() for name in _filled(os.environ)}
    for name, value in given.items():
        if name.upper() in _FOR_THE_SDKS and (name in os.environ or name.upper() not in inherited):
            # GNOME writes a SOCKS proxy in this way, which the HTTP library does not know.
            os.environ[name] = re.sub("^socks://", "socks5://", value)


def problem(field: str, message: str) -> str:
    cause = message.removeprefix("Value error, ").replace("Input should", "it should").rstrip(".")
    return f"{variable(field)}: {cause}. ({Settings.model_fields[field].description})"


def _conflicts(settings: Settings) -> list[str]:
    rules = [rule for platform in PLATFORMS for rule in platform.conflicts(settings)]
    for wildcard in EVERY_MEMBERS:
        remedy = f"name each owner; {wildcard} is for WORKTOP_USERS"
        rules.append(("owners", wildcard in settings.owners, remedy))
    nearest = next(path for path in (settings.home, *settings.home.parents) if os.path.exists(path))
    remedy = f"{nearest} is not a folder that this user can write in; choose another"
    rules.append(("home", not (nearest.is_dir() and os.access(nearest, os.W_OK)), remedy))
    remedy = (
        f"{settings.home} is a cluster's home, so give its URL, also for `worktop cluster leave`"
    )
    rules.append(
        ("cluster", os.path.exists(settings.home / marker.FILE) and not settings.cluster, remedy)
    )
    return [problem(field, remedy) for field, broken, remedy in rules if broken]


def env_text(data: bytes, path: Path = Path(".env")) -> str:
    """A `.env` file, as any editor saves it."""
    if (text := text_of(data)) is None:
        raise SettingsError(
            f"{path.absolute()} is not plain text. Remove any control characters from it, "
            "and save it as UTF-8."
        )
    return text


def _read(path: Path) -> dict[str, str]:
    try:
        data = path.read_bytes() if path.is_file() else b""
    except OSError as error:
        raise SettingsError(f"{path} cannot be read: {error.strerror}.") from None
    text = env_text(data, path).translate(str.maketrans("“”‘’\xa0", "\"\"'' "))
    return _filled(dotenv_values(stream=io.StringIO(text, newline=None), interpolate=False))


def _filled(values: Mapping[str, str | None]) -> dict[str, str]:
    """A blank value leaves the setting to the next source."""
    return {name: value.strip() for name, value in values.items() if value and value.strip()}
