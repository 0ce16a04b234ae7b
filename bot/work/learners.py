"""Learning, off the workers' path, so that it never delays the next task."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from functools import partial

from bot import notices
from bot.messages import Address, address_of
from bot.runtime.hooks import Hooks
from bot.runtime.keyed_workers import RowQueue
from bot.runtime.queues.outbox import Outbox
from core.agent import Agent
from core.learning.learn import learn
from core.learning.saving.lesson import Learned
from core.task import Task
from core.workspace import Workspace

log = logging.getLogger(__name__)

_WAIT_FOR_DELIVERY = 5


class Learners(Hooks):
    def __init__(
        self, agent: Agent, outbox: Outbox, queue: RowQueue[int], hooks: Sequence[Hooks] = ()
    ) -> None:
        self._agent, self._outbox, self.queue, self._hooks = agent, outbox, queue, hooks
        queue.drain = self._drain

    def on_resume(self, workspace: Workspace, mine: Callable[[str], bool]) -> None:
        for row in workspace.store.tasks.to_learn_from():
            if mine(workspace.store.sessions.get(row.session).conversation):
                self.queue.wake(workspace, row.session)

    async def _drain(self, workspace: Workspace, session: int) -> None:
        tasks = workspace.store.tasks
        for row in tasks.to_learn_from(session):
            address = address_of(row)
            sending = (workspace.name, address.conversation)
            await self._outbox.queue.workers.wait(sending, timeout=_WAIT_FOR_DELIVERY)
            await self._agent.installation.wait_until_usable()
            task = Task(self._agent, workspace, tasks.get(row.id))
            try:
                await learn(task, partial(self._announce, workspace, address))
            except asyncio.CancelledError:
                # A shutdown uses up no try, or restarting two nodes in turn would use up both.
                if tasks.get(row.id).lessons_left:
                    tasks.update(row.id, lessons_left=task.row.lessons_left)
                raise

    def _announce(self, workspace: Workspace, address: Address, learned: Learned) -> None:
        if refused := learned.lesson.refused:
            log.info(
                "The gate refused %d of lesson %d's proposals", len(refused), learned.lesson.id
            )
        for text, buttons in notices.lesson(learned):
            self._outbox.post(workspace, address, text, buttons=buttons)
        for hooks in self._hooks:
            hooks.on_lesson(workspace, learned.lesson)
