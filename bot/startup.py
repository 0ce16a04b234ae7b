"""From settings to a running service."""

import asyncio
import fcntl
import logging
import resource
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bot import logs
from bot.adapters import Adapter, PlatformError
from bot.commands import MENU
from bot.config import Settings, SettingsError
from bot.lanes import STORAGE_ERRORS
from bot.service import Service
from bot.workspaces import LOBBY
from core.agent import Agent, Caps
from core.browser.browser import Browser
from core.masking import Masker
from core.model.client import Model
from core.network.policy import Policy
from core.network.proxy import Egress
from core.sandbox.place import hide
from core.sandbox.run import Sandbox
from memory.database import NewerDatabaseError
from memory.installation import Installation

log = logging.getLogger(__name__)

DRAIN_SECONDS = 8


def build_agent(settings: Settings) -> Agent:
    settings.home.mkdir(parents=True, exist_ok=True, mode=0o700)
    hide(settings.home, Path(".env"))
    egress = Egress(Policy(settings.allow_hosts, settings.only_hosts), upstream=settings.proxy)
    return Agent(
        model=Model(
            api_key=settings.anthropic_api_key or "none",
            base_url=settings.anthropic_base_url,
            name=settings.model,
            fallback=settings.fallback_model,
        ),
        sandbox=Sandbox(),
        browser=Browser(
            state=settings.home / "browser", egress=egress, executable=settings.chromium
        ),
        egress=egress,
        installation=Installation(settings.home / "installation.db"),
        sandbox_mode=settings.sandbox,
        context_tokens=settings.context_tokens,
        caps=Caps(settings.task_cap, settings.user_day_cap, settings.day_cap),
        learning_model=settings.learning_model,
        searxng_url=settings.searxng_url,
    )


def build_service(settings: Settings, adapters: Sequence[Adapter[Any]], log_style: str) -> Service:
    service, own = Service(settings, build_agent(settings), adapters), Masker(settings.tokens())
    logs.configure(lambda text: service.workspaces.mask(own(text)), log_style)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    return service


def platform_adapters(settings: Settings) -> list[Adapter[Any]]:
    """Each library takes a while to import, so only the configured platforms' are."""
    adapters: list[Adapter[Any]] = []
    if token := settings.telegram_bot_token:
        from bot.adapters.telegram import TelegramAdapter

        adapters.append(TelegramAdapter(token, settings.telegram_api_url, MENU))
    if token := settings.slack_bot_token:
        from bot.adapters.slack import SlackAdapter

        adapters.append(SlackAdapter(token, settings.slack_app_token, settings.slack_api_url, MENU))
    return adapters


@contextmanager
def exclusively(lock: Path, refusal: str) -> Iterator[None]:
    lock.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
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
    await stopping.wait()
    deaf = attending.done()
    attending.cancel()
    await asyncio.wait([attending])
    await service.close(0 if deaf else DRAIN_SECONDS)
    if deaf:
        attending.result()
    return int(deaf)


async def attend(service: Service) -> None:
    """Listen, and take up unfinished work, for as long as any platform works."""
    chores = [asyncio.create_task(chore(service)) for chore in (_resume_all, _prepare_soon)]
    try:
        await asyncio.gather(*(_listen(service, adapter) for adapter in service.adapters.values()))
    finally:
        for chore in chores:
            chore.cancel()


async def _listen(service: Service, adapter: Adapter[Any]) -> None:
    try:
        await adapter.listen(service)
    except PlatformError as error:
        service.trouble(adapter.platform, str(error))


async def _prepare_soon(service: Service) -> None:
    await asyncio.sleep(0.05)  # Importing the SDK would slow the first poll.
    await prepare(service)


async def _resume_all(service: Service) -> None:
    workspaces = service.workspaces
    for name in (name for kind in (LOBBY, *service.adapters) for name in workspaces.names(kind)):
        try:
            service.resume(workspaces.named(name))
        except NewerDatabaseError as error:
            service.trouble("", str(error))
        except STORAGE_ERRORS as error:
            service.lane_failed(name, error)
        await asyncio.sleep(0)
