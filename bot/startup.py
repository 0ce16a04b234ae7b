"""From settings to a running service."""

import asyncio
import errno
import fcntl
import hashlib
import logging
import re
import resource
import signal
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from bot import logs
from bot.adapters import Adapter, PlatformError
from bot.commands import MENU
from bot.config import Settings, SettingsError, variable
from bot.housekeeping import keep_house
from bot.monitor import monitoring
from bot.service import Service
from bot.workspaces import LOBBY
from core.agent import Agent, Caps
from core.browser.browser import Browser
from core.masking import Masker
from core.mcp.servers import Servers
from core.model.client import Model
from core.network.policy import Policy
from core.network.proxy import Egress
from core.sandbox.place import hide
from core.sandbox.run import Sandbox
from memory.database import lock_wait
from memory.installation import Installation
from memory.teams import Teams

log = logging.getLogger(__name__)

DRAIN_SECONDS = 8
LOCK_SECONDS = 0.25
LISTEN_AGAIN_SECONDS = 60
_TEAM_TOKEN = re.compile(r"xox[a-z][.-][\w.-]+")
"""By its shape, so that the log also hides one that was refused or erased."""


def build_agent(settings: Settings, model: Model | None = None) -> Agent:
    settings.home.mkdir(parents=True, exist_ok=True, mode=0o700)
    hide(settings.home, Path(".env"))
    egress = Egress(Policy(settings.allow_hosts, settings.only_hosts), upstream=settings.proxy)
    team_cap = settings.team_day_cap if settings.many_teams else None
    model = model or Model(
        api_key=settings.anthropic_api_key or "none",
        base_url=settings.anthropic_base_url,
        name=settings.model,
        fallback=settings.fallback_model,
    )
    return Agent(
        model=model,
        sandbox=Sandbox(disk_mb=settings.scope_disk_mb),
        browser=Browser(
            state=settings.home / "browser", egress=egress, executable=settings.chromium
        ),
        egress=egress,
        mcp=Servers(settings.home / "mcp.json"),
        installation=Installation(settings.home / "installation.db"),
        sandbox_mode=settings.sandbox,
        context_tokens=settings.context_tokens,
        caps=Caps(settings.task_cap, settings.user_day_cap, settings.day_cap, team_cap),
        learning_model=settings.learning_model,
        searxng_url=settings.searxng_url,
    )


def build_service(
    settings: Settings, adapters: Sequence[Adapter[Any]], log_style: str, model: Model | None = None
) -> Service:
    service = Service(settings, build_agent(settings, model), adapters)
    own = Masker(settings.tokens())

    def mask(text: str) -> str:
        return _TEAM_TOKEN.sub("[secret:TEAM_TOKEN]", service.workspaces.mask(own(text)))

    logs.configure(mask, log_style)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    return service


def platform_adapters(settings: Settings) -> list[Adapter[Any]]:
    """Each library takes a while to import, so only the configured platforms' are."""
    adapters: list[Adapter[Any]] = []
    if token := settings.telegram_bot_token:
        from bot.adapters.telegram import TelegramAdapter

        adapters.append(TelegramAdapter(token, settings.telegram_api_url, MENU))
    if settings.serves_slack:
        adapters.append(_slack_adapter(settings))
    return adapters


def _slack_adapter(settings: Settings) -> Adapter[Any]:
    from bot.adapters.slack import SlackAdapter
    from bot.adapters.slack.oauth import OAuth
    from bot.adapters.slack.site import Site

    oauth, app_token = None, settings.slack_app_token
    if settings.many_teams:
        teams = Teams(Installation(settings.home / "installation.db").db, settings.teams)
        oauth = OAuth(
            teams,
            settings.slack_client_id,
            settings.slack_client_secret,
            settings.slack_redirect_uri,
        )
    secret = "" if app_token else settings.slack_signing_secret
    site = Site(settings.slack_listen, secret, oauth) if secret or oauth else None
    return SlackAdapter(settings.slack_bot_token, app_token, settings.slack_api_url, MENU, site)


@contextmanager
def sole_user_of_tokens(settings: Settings) -> Iterator[None]:
    """Two bots on one token would each get half of the messages, whatever their homes."""
    fields = ["telegram_bot_token", "slack_bot_token", "slack_app_token"]
    fields += ["slack_client_id"] * settings.many_teams
    with ExitStack() as held:
        for field in filter(lambda field: getattr(settings, field), fields):
            url = settings.slack_api_url if "slack" in field else settings.telegram_api_url
            name = hashlib.sha256(f"{field} {url} {getattr(settings, field)}".encode()).hexdigest()
            try:
                # An abstract socket has no file, and goes with its process. Only Linux has them.
                held.enter_context(socket.socket(socket.AF_UNIX)).bind(f"\0worktop-{name}")
            except OSError as error:
                if error.errno == errno.EADDRINUSE:
                    raise SettingsError(
                        f"Another Worktop on this machine is running with this {variable(field)}. "
                        "Stop it, or give this one a bot of its own."
                    ) from None
        yield


@contextmanager
def exclusively(lock: Path, refusal: str) -> Iterator[None]:
    for folder in (lock.parent.parent, lock.parent):  # The first is Worktop's home.
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    with lock.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SettingsError(refusal) from None
        yield


async def prepare(service: Service) -> None:
    """What can wait until the bot is listening."""
    agent = service.agent
    agent.browser.reap()
    await agent.model.warm_up()
    if agent.sandbox_mode == "bwrap" and (problem := await agent.sandbox.check()):
        service.trouble("", problem)
    if agent.sandbox_mode == "none":
        log.warning(
            "WORKTOP_SANDBOX is none: the model's code runs with all of this user's rights."
        )


async def serve(settings: Settings) -> int:
    """Serve every configured platform until a signal comes or none works. Return the exit code."""
    service = build_service(settings, platform_adapters(settings), settings.log_format)
    if settings.many_teams and (problem := await _sandbox_problem(service.agent)):
        await service.close()
        raise SettingsError(f"Worktop serves many teams only with a working sandbox. {problem}")
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    if code := service.access.pairing_code():
        print(f"Worktop has no owner yet. To become one, send the bot: /pair {code}", flush=True)
        if "slack" in service.adapters:
            print(f"In Slack, send it as a direct message that reads: !pair {code}", flush=True)

    attending = asyncio.create_task(attend(service))
    attending.add_done_callback(lambda _: stopping.set())
    log.info("Worktop serves %s from %s", " and ".join(service.adapters), settings.home)
    async with monitoring(service, *settings.monitor) if settings.monitor else nullcontext():
        await stopping.wait()
    deaf = attending.done()
    attending.cancel()
    await asyncio.wait([attending])
    await service.close(DRAIN_SECONDS)
    if deaf:
        attending.result()
    return int(deaf)


async def _sandbox_problem(agent: Agent) -> str | None:
    if agent.sandbox_mode != "bwrap":
        return "Set WORKTOP_SANDBOX to bwrap, or remove SLACK_CLIENT_ID to serve one team."
    return await agent.sandbox.check()


async def attend(service: Service) -> None:
    """Listen, and take up unfinished work, for as long as any platform works."""
    lock_wait.set(LOCK_SECONDS)
    failed: dict[str, float] = {}
    listeners = [asyncio.create_task(_listen(service, name, failed)) for name in service.adapters]
    chores = [asyncio.create_task(do(service)) for do in (_resume_all, _prepare_soon, keep_house)]
    try:
        if listeners:
            await next(asyncio.as_completed(listeners))
    finally:
        for task in (*chores, *listeners):
            task.cancel()
        await asyncio.wait([*chores, *listeners])


async def _listen(service: Service, platform: str, failed: dict[str, float]) -> None:
    """Returns once no platform works. Until then, one that was shut out is tried again."""
    while True:
        try:
            await service.adapters[platform].listen(service)
        except PlatformError as error:
            service.trouble(platform, str(error))
        failed[platform] = time.monotonic()
        if all(failed.get(each, 0) > service.last_heard.get(each, 0) for each in service.adapters):
            return
        await asyncio.sleep(LISTEN_AGAIN_SECONDS)


async def _prepare_soon(service: Service) -> None:
    await asyncio.sleep(0.05)  # Importing the SDK would slow the first poll.
    await prepare(service)


async def _resume_all(service: Service) -> None:
    workspaces = service.workspaces
    for name in (name for kind in (LOBBY, *service.adapters) for name in workspaces.names(kind)):
        service.dispatcher.lanes.wake(name, partial(_resume, service, name))
        await asyncio.sleep(0)


async def _resume(service: Service, name: str) -> None:
    """It runs in a lane, so that a file that cannot be read now is tried again."""
    service.resume(service.workspaces.named(name))
