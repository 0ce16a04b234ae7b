"""From settings to a service with its agent and adapters."""

import re
import resource
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from bot.adapters import Adapter
from bot.config import given_variables
from bot.endpoints import endpoints
from bot.features.enabled import MENU
from bot.operation import logs
from bot.operation.encryption import encrypt_stored
from bot.service import Service
from bot.settings import CommonSettings
from core.agent import Agent, Caps
from core.browser.browser import Browser
from core.capabilities.built_in import SUBCOMMANDS
from core.importing import uncollected
from core.mcp.servers import Servers
from core.model.client import Model
from core.network.policy import Policy
from core.network.proxy import Egress
from core.sandbox.place import hide
from core.sandbox.run import Sandbox
from core.secrets.masking import Masker


def build_agent(settings: CommonSettings, model: Model | None = None) -> Agent:
    settings.home.mkdir(parents=True, exist_ok=True, mode=0o700)
    hide(settings.home, settings.own_disk, Path(".env"))
    if settings.google_application_credentials:
        hide(Path(settings.google_application_credentials).expanduser())
    egress = Egress(Policy(settings.allow_hosts, settings.only_hosts), upstream=settings.proxy)
    team_cap = settings.team_day_cap if settings.many_teams else None
    model = model or Model(
        endpoints=endpoints(settings),
        name=settings.model,
        fallback=settings.fallback_model,
        effort=settings.effort,
        prices=settings.prices,
    )
    return Agent(
        model=model,
        sandbox=Sandbox(disk_mb=settings.scope_disk_mb),
        browser=Browser(
            state=settings.own_disk / "browser", egress=egress, executable=settings.chromium
        ),
        egress=egress,
        mcp=Servers(settings.home / "mcp.json", given_variables),
        installation=settings.installation(),
        sandbox_mode=settings.sandbox,
        context_tokens=settings.context_tokens,
        caps=Caps(settings.task_cap, settings.user_day_cap, settings.day_cap, team_cap),
        learning_model=settings.learning_model,
        offered_models=settings.models,
        searxng_url=settings.searxng_url,
        subcommands=dict(SUBCOMMANDS),
    )


def build_service(
    settings: CommonSettings,
    adapters: Sequence[Adapter[Any]],
    log_style: str,
    model: Model | None = None,
    *,
    build: Callable[..., Service] = Service,
) -> Service:
    encrypt_stored(settings)
    service = build(settings, build_agent(settings, model), adapters)
    own = Masker(settings.tokens())
    shapes = [platform.token_shape for platform in settings.platforms if platform.token_shape]

    def mask(text: str) -> str:
        text = service.runtime.workspaces.mask(own(text))
        # By its shape, so that the log also hides a team's token that was refused or erased.
        for shape in shapes:
            text = re.sub(shape, "[secret:TEAM_TOKEN]", text)
        return text

    logs.configure(mask, log_style, [name for each in settings.platforms for name in each.loggers])
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    return service


def platform_adapters(settings: CommonSettings) -> list[Adapter[Any]]:
    """Each SDK takes a while to import, so only the configured platforms' are."""
    with uncollected():
        return [platform.adapter(settings, MENU) for platform in settings.configured_platforms]
