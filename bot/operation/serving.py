"""The life of a service: listen, take up unfinished work, and shut down on a signal."""

import asyncio
import logging
import signal
import time
from contextlib import nullcontext
from functools import partial

from bot.adapters import PlatformError
from bot.adapters.registry import TEAM_RULES
from bot.operation.housekeeping import daily, expire, tidy_daily
from bot.operation.monitor import monitoring
from bot.runtime import Runtime, listener
from bot.runtime.workspaces import LOBBY
from bot.service import Service
from bot.settings import CommonSettings, SettingsError
from bot.startup import build_service, platform_adapters
from core.agent import Agent
from memory.database import lock_wait

log = logging.getLogger(__name__)

DRAIN_SECONDS = 8
LOCK_SECONDS = 0.25
LISTEN_AGAIN_SECONDS = 60


async def prepare(runtime: Runtime) -> None:
    """What can wait until the bot is listening."""
    agent = runtime.agent
    agent.browser.reap()
    await agent.model.warm_up()
    if agent.sandbox_mode == "bwrap" and (problem := await agent.sandbox.check()):
        runtime.alerts.tell(problem)
    if agent.sandbox_mode == "none":
        log.warning(
            "WORKTOP_SANDBOX is none: the model's code runs with all of this user's rights."
        )


async def serve(settings: CommonSettings) -> int:
    """Serve every configured platform until a signal comes or none works. Return the exit code."""
    service = build_service(settings, platform_adapters(settings), settings.log_format)
    runtime = service.runtime
    stopping = await begin(runtime)
    attending = asyncio.create_task(attend(service))
    attending.add_done_callback(lambda _: stopping.set())
    log.info("Worktop serves %s from %s", " and ".join(runtime.adapters), settings.home)
    async with monitoring(runtime, *settings.monitor) if settings.monitor else nullcontext():
        await stopping.wait()
    no_platform_works = attending.done()
    attending.cancel()
    await asyncio.wait([attending])
    await runtime.close(DRAIN_SECONDS)
    if no_platform_works:
        attending.result()
    return int(no_platform_works)


async def begin(runtime: Runtime) -> asyncio.Event:
    """What comes before listening. Returns the event that a signal to stop will set."""
    settings = runtime.settings
    if settings.many_teams and (problem := await _sandbox_problem(runtime.agent)):
        await runtime.close()
        raise SettingsError(f"Worktop serves many teams only with a working sandbox. {problem}")
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    if code := runtime.access.pairing_code():
        print(f"Worktop has no owner yet. To become one, send the bot: /pair {code}", flush=True)
        for platform in settings.configured_platforms:
            if platform.pairing_hint:
                print(platform.pairing_hint.format(code=code), flush=True)
    return stopping


async def _sandbox_problem(agent: Agent) -> str | None:
    if agent.sandbox_mode != "bwrap":
        variables = " and ".join(rules.install_variable for rules in TEAM_RULES)
        return f"Set WORKTOP_SANDBOX to bwrap, or remove {variables} to serve one team."
    return await agent.sandbox.check()


async def attend(service: Service) -> None:
    """Listen, and take up unfinished work, for as long as any platform works."""
    lock_wait.set(LOCK_SECONDS)
    runtime, failed = service.runtime, dict[str, float]()
    listeners = [asyncio.create_task(_listen(service, name, failed)) for name in runtime.adapters]
    others = (
        _start_all(runtime),
        _prepare_soon(runtime),
        tidy_daily(runtime),
        daily(runtime, expire),
        serve_routes(service),
    )
    running = [*listeners, *map(asyncio.create_task, others)]
    try:
        if listeners:
            await next(asyncio.as_completed(listeners))
    finally:
        for task in running:
            task.cancel()
        await asyncio.wait(running)


async def _listen(service: Service, platform: str, failed: dict[str, float]) -> None:
    """Returns once no platform works. Until then, one that was shut out is tried again."""
    adapters = service.runtime.adapters
    while True:
        await _listen_once(service, platform)
        failed[platform] = time.monotonic()
        if all(failed.get(each, 0) > adapters.last_heard.get(each, 0) for each in adapters):
            return
        await asyncio.sleep(LISTEN_AGAIN_SECONDS)


async def listen_always(service: Service, platform: str) -> None:
    while True:
        await _listen_once(service, platform)
        await asyncio.sleep(LISTEN_AGAIN_SECONDS)


async def _listen_once(service: Service, platform: str) -> None:
    try:
        await service.runtime.adapters[platform].listen(service.reception)
    except PlatformError as error:
        service.runtime.alerts.tell(str(error))


async def serve_routes(service: Service) -> None:
    if service.routes and (address := service.runtime.settings.listen):
        try:
            async with listener.serving(address, service.routes):
                await asyncio.Future()
        except OSError as error:
            problem = f"Worktop cannot listen on port {address[1]}: {error.strerror}."
            service.runtime.alerts.tell(f"{problem} Set WORKTOP_LISTEN to a free host:port.")


async def _prepare_soon(runtime: Runtime) -> None:
    await asyncio.sleep(0.05)  # Importing the SDK would slow the first poll.
    await prepare(runtime)


async def _start_all(runtime: Runtime) -> None:
    async def start(name: str) -> None:
        runtime.start(runtime.workspaces.named(name))

    starting = runtime.new_workers()  # So that a file that cannot be read now is tried again.
    for kind in (LOBBY, *runtime.adapters):
        for name in runtime.workspaces.names(kind):
            starting.wake((name, None), partial(start, name))
            await asyncio.sleep(0)
