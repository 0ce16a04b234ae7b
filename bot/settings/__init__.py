"""The settings that every part may know.

`bot/config.py` adds those of each platform and feature, and loads them all.
"""

import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal
from urllib.parse import unquote, urlsplit

from platformdirs import user_data_path
from pydantic import AfterValidator, Field
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource

from bot.adapters.platform import Platform
from bot.settings.models import ModelSettings
from bot.settings.values import (
    Dollars,
    Hosts,
    Integer,
    Listening,
    LongKey,
    Lowercase,
    MayBeOff,
    PostgresUrl,
    ReplicaUrl,
    SettingsError,
    Token,
    Url,
    zone_name,
)
from core.files.voice import DEFAULT_MODEL
from memory.cipher import Cipher
from memory.installation import Installation, open_installation

__all__ = ["BasicSettings", "CommonSettings", "SettingsError"]

_SECRET_HEADER = re.compile("key|token|auth|secret|cookie")
_VENDORS = ("anthropic_", "openai_", "azure_", "aws_", "cloud_ml_", "google_", "temporal_")
"""Settings that begin so keep their vendor's own variable, with no WORKTOP_ before it."""


class BasicSettings(ModelSettings):
    """The model and the home. A platform's or a feature's settings extend these."""

    home: Path = Field(
        default_factory=lambda: user_data_path("worktop"),
        description="The folder for all state. The default is the user's data folder.",
    )
    secret_key: LongKey = Field(
        "", repr=False, description="Any long random text. It encrypts the stored secrets."
    )
    previous_secret_key: str = Field(
        "", repr=False, description="The key before that one, for one start after changing it."
    )
    cluster: PostgresUrl = Field(
        "", repr=False, description="A Postgres URL. With it, this is one node of a cluster."
    )

    def installation(self) -> Installation:
        """The installation's records: in Postgres for a cluster, and otherwise in the home."""
        if not self.cluster:
            return open_installation(self.home, self.cipher)
        from memory.cluster.installation import ClusterInstallation

        return ClusterInstallation(self.cluster, self.cipher)

    @property
    def cipher(self) -> Cipher:
        return Cipher(self.secret_key, self.previous_secret_key)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """Only `load_settings` takes values from the environment."""
        return (init_settings,)


class CommonSettings(BasicSettings):
    platforms: ClassVar[tuple[Platform[Any], ...]] = ()
    """Every platform, configured or not. `Settings` fills it in."""

    owners: tuple[str, ...] = ()
    users: tuple[str, ...] = ()

    sandbox: Annotated[Literal["bwrap", "ask", "none"], Lowercase] = Field(
        "bwrap", description="bwrap; ask (an owner approves each run on the host); or none."
    )
    allow_hosts: Hosts = Field(
        (), description="Private host[:port] entries that the sandbox and the browser may reach."
    )
    only_hosts: Hosts = Field((), description="If set, no other public host can be reached.")
    proxy: Url | None = Field(
        None, repr=False, description="A company proxy for the sandbox and the browser."
    )
    searxng_url: Url | None = Field(
        None, repr=False, description="A SearXNG server to search with, in place of the provider."
    )
    chromium: str | None = Field(None, description="Chromium's path, if it is not found.")
    voice_model: str = Field(
        DEFAULT_MODEL, description="A Whisper model's hub name, or its folder."
    )

    context_tokens: Integer = Field(
        30_000, ge=4000, le=2_000_000, description="The budget of one whole request, in tokens."
    )
    task_cap: Dollars = Field(15, description="Dollars that a task spends before it asks.")
    user_day_cap: Dollars = Field(50, description="Dollars that one person may spend in a day.")
    day_cap: Dollars = Field(200, description="Dollars that everyone may spend in a day.")
    team_day_cap: Dollars = Field(
        100, description="Dollars that one workspace may spend in a day, where many teams install."
    )
    keep_days: Integer = Field(
        90, ge=0, description="Days that an idle session's working folder is kept; 0 is for ever."
    )
    overhear: Literal["nobody", "admitted", "everyone"] = Field(
        "admitted",
        description="Where bots get no history, whose messages are kept a week for the agent to "
        "read: nobody, admitted or everyone.",
    )
    scope_disk_mb: Integer = Field(
        5000, gt=0, description="The megabytes of files that one scope may hold."
    )

    timezone: Annotated[str, AfterValidator(zone_name)] | None = Field(
        None, description="The time zone of users whose own is not known."
    )
    monitor: Annotated[Listening | None, MayBeOff] = Field(
        ("127.0.0.1", 9464), description="Where health and metrics are served, or off."
    )
    listen: Listening | None = Field(None, description="Where the features' routes are served.")
    public_url: Url | None = Field(
        None, description="The address by which the outside reaches WORKTOP_LISTEN."
    )
    log_format: Annotated[Literal["text", "json"], Lowercase] = Field(
        "text", description="text or json."
    )

    node_dir: Annotated[Path, AfterValidator(lambda p: p.expanduser().absolute())] | None = Field(
        None, description="A folder on this node's own disk, for the live databases."
    )
    replica_url: ReplicaUrl = Field(
        "", description="Where a cluster keeps its replicas. The default is a folder in the home."
    )
    temporal_address: str = Field("127.0.0.1:7233", description="Temporal's host:port.")
    temporal_namespace: str = Field("default", description="The namespace to use there.")
    temporal_api_key: Token = Field("", repr=False, description="Its key, which turns on TLS.")
    heartbeat_seconds: float = Field(
        15, ge=2, le=600, description="A node that is silent for so long loses its workspaces."
    )
    node_workspaces: Integer = Field(
        100, gt=0, description="The most workspaces that one node runs at a time."
    )

    @property
    def own_disk(self) -> Path:
        """The folder for what no other node may see."""
        return (self.cluster and self.node_dir) or self.home

    @classmethod
    def variable(cls, field: str) -> str:
        """The environment variable of a field."""
        vendors = (*_VENDORS, *(f"{platform.name}_" for platform in cls.platforms))
        return (field if field.startswith(vendors) else f"worktop_{field}").upper()

    @classmethod
    def person_id(cls, text: str) -> str:
        """A typed user id as it is stored. Raises ValueError."""
        name, _, user = text.partition(":")
        for platform in cls.platforms:
            if platform.name == name.lower() and re.fullmatch(platform.user_id, user.upper()):
                return f"{platform.name}:{user.upper()}"
        raise ValueError(f"{text} is no user id; write one as {' or '.join(cls.example_ids())}")

    @classmethod
    def example_ids(cls) -> list[str]:
        return [f"{platform.name}:{platform.example_user}" for platform in cls.platforms]

    @property
    def configured_platforms(self) -> list[Platform[Any]]:
        return [platform for platform in self.platforms if platform.configured(self)]

    @property
    def many_teams(self) -> bool:
        return any(each.teams and each.teams.serves_many(self) for each in self.platforms)

    @property
    def teams_allowed(self) -> list[str]:
        return [team for p in self.platforms if p.teams for team in p.teams.may_install(self)]

    def tokens(self) -> dict[str, str]:
        """The bot's own credentials, which are masked everywhere."""
        endings = ("_key", "_token", "_secret", "_token_bedrock")
        fields = [field for field in type(self).model_fields if field.endswith(endings)]
        found = {self.variable(field): getattr(self, field) for field in fields}
        for field in ("anthropic_custom_headers", "openai_custom_headers"):
            for name, value in getattr(self, field).items():
                if _SECRET_HEADER.search(name):
                    found[f"{self.variable(field)}.{name}"] = value.rpartition(" ")[2]
        for field in ("proxy", "searxng_url", "cluster", "anthropic_base_url", "openai_base_url"):
            password = urlsplit(getattr(self, field) or "").password
            found[self.variable(field)] = unquote(password or "")
        # A local server takes any key, and masking a word such as "none" would garble all text.
        return {name: value for name, value in found.items() if len(value) >= 8}
