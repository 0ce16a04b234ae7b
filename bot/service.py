"""Wires the runtime, the stages of a message and the features into one running bot."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from bot.adapters import Adapter
from bot.features.enabled import COMMANDS, FEATURES
from bot.inbound.actions import Actions
from bot.inbound.dispatch import Dispatcher
from bot.inbound.overview import Overview
from bot.inbound.reception import Reception
from bot.outbound.delivery import Delivery
from bot.outbound.progress import ProgressMessage
from bot.runtime import Hosting, Runtime
from bot.runtime.keyed_workers import Key, RowQueue
from bot.runtime.queues.quarantine import Quarantine
from bot.settings import CommonSettings
from bot.work.learners import Learners
from bot.work.outcomes import Outcomes
from bot.work.reading import InboxReader
from bot.work.sweeper import Sweeper
from bot.work.workers import Workers
from core.agent import Agent
from core.workspace import Workspace


class Service:
    def __init__(
        self,
        settings: CommonSettings,
        agent: Agent,
        adapters: Sequence[Adapter[Any]],
        hosting: Hosting | None = None,
        reception: Callable[..., Reception] = Reception,
    ) -> None:
        self.runtime = run = Runtime(settings, agent, adapters, hosting)
        quarantine = Quarantine()

        self.delivery = Delivery(run.outbox, run.adapters, run.alerts, run.ownership)

        self.learners = Learners(agent, run.outbox, RowQueue(run.new_workers()), run.hooks)
        self.workers = run.tasks = Workers(
            agent=agent,
            adapters=run.adapters,
            ownership=run.ownership,
            sessions=run.new_workers(),
            reader=InboxReader(
                access=run.access,
                adapters=run.adapters,
                alerts=run.alerts,
                outbox=run.outbox,
                quarantine=quarantine,
                voice_model=settings.voice_model,
                hooks=run.hooks,
            ),
            outcomes=Outcomes(
                outbox=run.outbox,
                alerts=run.alerts,
                hooks=run.hooks,
                arrivals=run.arrivals,
                lessons=self.learners.queue,
            ),
            show_progress=partial(ProgressMessage, self.delivery, run.adapters),
        )

        self.reception = reception(
            workspaces=run.workspaces,
            access=run.access,
            adapters=run.adapters,
            alerts=run.alerts,
            installation=run.installation,
            outbox=run.outbox,
            arrivals=run.arrivals,
            commands=COMMANDS,
            hooks=run.hooks,
            overhears=settings.overhear,
            pages=Overview(run, [each.overview for each in reversed(FEATURES) if each.overview]),
        )
        self.dispatcher = Dispatcher(
            arrivals=run.arrivals,
            access=run.access,
            adapters=run.adapters,
            alerts=run.alerts,
            quarantine=quarantine,
            commands=COMMANDS,
            hooks=run.hooks,
            reception=self.reception,
            actions=Actions(
                outbox=run.outbox,
                tasks=run.tasks,
                hooks=run.hooks,
                audit=run.installation.audit,
                run_command=partial(COMMANDS.run, run),
            ),
        )

        run.hooks += [self.delivery, self.dispatcher, self.workers, self.learners]
        run.hooks.append(Sweeper(run.new_workers()))
        self.routes = [route for feature in FEATURES for route in feature.plug_into(run)]

    def resume(self, workspace: Workspace, only: str | None = None) -> None:
        """Run a workspace, or take up only one terminal conversation's share of it."""
        if only:
            self.runtime.resume(workspace, only.__eq__)
        else:
            self.runtime.start(workspace)

    async def settled(self, *, learning: bool = True) -> None:
        await self.runtime.settled(but=None if learning else self.learners.queue.workers)

    def audit(self, workspace: Workspace, person: str, action: str) -> None:
        self.runtime.installation.audit(workspace.name, person, action)

    def lane_failed(self, key: Key | str, error: Exception) -> None:
        """The released form of `Alerts.work_failed`."""
        self.runtime.alerts.work_failed(key[0] if isinstance(key, tuple) else key, error)

    def __getattr__(self, name: str) -> Any:
        """As released, it also offers what its parts do, and each hook by its class's name."""
        for part in (self.runtime, self.reception, self.runtime.adapters, self.runtime.alerts):
            if hasattr(part, name):
                return getattr(part, name)
        for hooks in self.runtime.hooks:
            if type(hooks).__name__.lower() == name:
                return hooks
        raise AttributeError(name)
