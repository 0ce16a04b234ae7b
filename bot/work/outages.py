"""When the model fails: the owners are told, and an outage is waited out."""

import asyncio
import time

from bot.messages import STOP, Button, address_of
from bot.runtime.alerts import Alerts
from bot.runtime.queues.outbox import Outbox
from core.model.failures import FOR_OWNERS, Failure
from core.task import Task

LONGEST = 6 * 3600
PAUSE = 5
_NOTICE = (
    "The model's server is unavailable, so this task is waiting. I keep trying for up to six "
    "hours, and go on by myself. Press Stop to give up."
)


class OutageWait:
    def __init__(self, task: Task, outbox: Outbox, alerts: Alerts) -> None:
        self._task, self._outbox, self._alerts = task, outbox, alerts
        self._since, self._calls = 0.0, -1

    async def outlasts(self, failure: Failure) -> bool:
        """Pause after a failed call, and tell whether to make it again."""
        task, address = self._task, address_of(self._task.row)
        if failure.kind in FOR_OWNERS:
            self._alerts.tell(failure.message, but=address)
        if not failure.passing:
            return False
        # A call that succeeded in between makes this a new outage.
        if self._calls != (calls := task.store.calls.of_task(task.id).calls):
            self._since, self._calls = time.monotonic(), calls
            if task.policy.attended:
                stop = [Button("Stop", f"{STOP}:{task.id}")]
                self._outbox.post(task.workspace, address, _NOTICE, buttons=stop)
        if time.monotonic() - self._since >= LONGEST:
            return False
        await asyncio.sleep(PAUSE)
        return True
