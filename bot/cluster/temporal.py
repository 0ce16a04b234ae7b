"""A node's side of Temporal: it takes placements to run, and wakes those that sleep."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta

from cachetools import TTLCache
from temporalio import activity
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError
from temporalio.worker import PollerBehaviorSimpleMaximum, UnsandboxedWorkflowRunner, Worker

from bot.cluster.engines import Engines, ReplicaLostError
from bot.cluster.owner.lease import RENEWALS
from bot.cluster.workflow import ACTIVITY, PlacementWorkflow
from bot.runtime.pacing import wait_at_most
from memory.database import UnavailableError

log = logging.getLogger(__name__)

Run = Callable[[str, int], Awaitable[float]]
"""Runs a placement in an epoch, and returns the seconds for which it may sleep."""

_REQUEST = timedelta(seconds=3)
_PAUSE, _WAKE_AGAIN = 1, 10


class Temporal:
    def __init__(self, engines: Engines) -> None:
        self._settings, self._placements = engines.settings, engines.store.placements
        self._node, self._queue = engines.node, f"worktop-{engines.marker.id}"
        self._runtime = Runtime(
            telemetry=TelemetryConfig(logging=None), worker_heartbeat_interval=None
        )
        self._client: Client | None = None
        self._worker: Worker | None = None
        self._stopping = False
        self._to_wake: set[tuple[str, int]] = set()
        self._woken: TTLCache[tuple[str, int], bool] = TTLCache(100_000, _WAKE_AGAIN)
        self._news = asyncio.Event()

    async def check(self) -> None:
        request = DescribeNamespaceRequest(namespace=self._settings.temporal_namespace)
        try:
            service = (await self._connected()).workflow_service
            await service.describe_namespace(request, timeout=_REQUEST)
        except RPCError as error:
            raise _unavailable(error) from None

    def wake(self, name: str, epoch: int) -> None:
        self._to_wake.add((name, epoch))
        self._news.set()

    async def keep_waking(self) -> None:
        """Postgres tells of a wake-up that was lost, with a node or with Temporal's own state."""
        look_at = 0.0
        while True:
            await wait_at_most(self._news, _PAUSE)
            if time.monotonic() >= look_at:
                look_at = time.monotonic() + _PAUSE
                with suppress(UnavailableError):
                    overdue = self._placements.overdue(2 * self._settings.heartbeat_seconds)
                    self._to_wake.update(overdue)
            self._news.clear()
            due, self._to_wake = self._to_wake - self._woken.keys(), set()
            await asyncio.gather(*(self._signal(*each) for each in due))

    async def work(self, run: Run, most: int) -> None:
        """Run so many placements at most, until `stop`, and then wait for those to end."""
        while not self._stopping:
            try:
                await self.check()
                self._worker = self._new_worker(await self._connected(), run, most)
                await self._worker.run()
            except (UnavailableError, RuntimeError):
                await asyncio.sleep(_PAUSE)

    async def stop(self) -> None:
        self._stopping = True
        if self._worker:
            await self._worker.shutdown()

    async def end_all(self, names: list[str]) -> None:
        """End these placements' workflows, for good."""
        client = await self._connected()
        for name in names:
            with suppress(RPCError):
                await client.get_workflow_handle(f"{self._queue}/{name}").terminate()

    async def _signal(self, name: str, epoch: int) -> None:
        with suppress(UnavailableError, RPCError):
            await (await self._connected()).start_workflow(
                PlacementWorkflow.run,
                args=[name, self._settings.heartbeat_seconds, 0],
                id=f"{self._queue}/{name}",
                task_queue=self._queue,
                task_timeout=_REQUEST,  # A frozen node may be the one that takes the task.
                start_signal="wake",
                rpc_timeout=_REQUEST,
            )
            self._woken[name, epoch] = True

    def _new_worker(self, client: Client, run: Run, most: int) -> Worker:
        seconds = self._settings.heartbeat_seconds

        async def beat() -> None:
            while True:
                activity.heartbeat()
                await asyncio.sleep(seconds / RENEWALS)

        @activity.defn(name=ACTIVITY)
        async def attempt(name: str) -> tuple[float, float]:
            # The server's clock orders the attempts, however late a frozen node gets to its own.
            epoch = int(activity.info().started_time.timestamp() * 1e6) * 1000
            beating = asyncio.create_task(beat())
            try:
                return seconds, await run(name, epoch)
            except Exception as error:  # `run` has logged it. Its words may quote a message.
                lasts = isinstance(error, ReplicaLostError) or not isinstance(
                    error, UnavailableError
                )
                raise ApplicationError(
                    f"See the log of {self._node}.",
                    category=ApplicationErrorCategory.BENIGN,
                    next_retry_delay=timedelta(seconds=seconds / 2) if lasts else None,
                ) from None
            finally:
                beating.cancel()

        return Worker(
            client,
            task_queue=self._queue,
            workflows=[PlacementWorkflow],
            activities=[attempt],
            workflow_runner=UnsandboxedWorkflowRunner(),
            max_cached_workflows=0,  # Or a workflow would wait for the node that last had it.
            max_concurrent_activities=most,
            # Each open poll of a frozen node swallows one attempt.
            activity_task_poller_behavior=PollerBehaviorSimpleMaximum(1),
            workflow_task_poller_behavior=PollerBehaviorSimpleMaximum(2),
            disable_eager_activity_execution=True,
            max_heartbeat_throttle_interval=timedelta(seconds=seconds / RENEWALS),
            graceful_shutdown_timeout=timedelta(days=1),
        )

    async def _connected(self) -> Client:
        settings = self._settings
        try:
            self._client = self._client or await asyncio.wait_for(
                Client.connect(
                    settings.temporal_address,
                    namespace=settings.temporal_namespace,
                    api_key=settings.temporal_api_key or None,
                    identity=self._node,
                    runtime=self._runtime,
                ),
                _REQUEST.seconds,
            )
        except (RuntimeError, ValueError, TimeoutError) as error:
            raise _unavailable(error) from None
        return self._client


def _unavailable(error: Exception) -> UnavailableError:
    cause = str(error).partition(", ")[0][:200] or "no answer in time"
    return UnavailableError(f"Temporal (TEMPORAL_ADDRESS) cannot be used: {cause}")
