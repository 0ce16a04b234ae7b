"""A task at work: its events, its session's view, and the one way to add to them."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

from core.agent import Agent
from core.context.tokens import Budget, calibration, estimate_events
from core.fairness import Asker
from core.mcp.approvals import HeldCalls
from core.model.failures import Failure
from core.sandbox.place import Place
from core.secrets.masking import Masker
from core.workspace import Workspace
from memory.knowledge.index import Index, build_index
from memory.recall.searchable import turn_of
from memory.records.events import Event, Framed, Said, Started
from memory.records.tasks import TaskRow


class TaskEndedError(Exception):
    """Something else has ended the task, so whoever was working on it must let go."""


class Task:
    """The journal is the truth. The lists here only mirror it, so after an error, `reload`."""

    def __init__(
        self,
        agent: Agent,
        workspace: Workspace,
        row: TaskRow,
        report: Callable[[str], None] = lambda line: None,
        parent: "Task | None" = None,
    ) -> None:
        self.agent, self.workspace, self.store, self.row = agent, workspace, workspace.store, row
        self.id = row.id
        self.parent, self.children = parent, 0
        policy = agent.policy(row.origin)
        self.policy = policy.for_subagent() if parent else policy
        self.broken_off = False
        """Code ended it, so a failure is not the model's."""
        self.root: Task = parent.root if parent else self
        """The task whose spending cap this one shares."""
        self.report = report
        """Tells whoever is watching what happens now. It may be dropped."""
        self.outlasts: Callable[[Failure], Awaitable[bool]] | None = None
        """Told of a failed model call. It may wait, and then have the call made again."""
        self.held = HeldCalls()
        """The calls of outside tools that the step under way could not make."""
        self.session = self.store.sessions.get(row.session)
        self.scope = self.session.scope
        root = workspace.scope_folder(self.scope.name)
        self.place = Place(
            root, str(row.session), agent.sandbox_mode == "bwrap", self.session.folder
        )
        self.reload()

    def reload(self) -> None:
        self.events = self.store.journal.of_task(self.id)
        self.view = self.store.journal.view(self.session.id)
        self.estimated_tokens = estimate_events(self.view)
        self._resuming = bool(self.events)

    @property
    def weight(self) -> int:
        """The released name of `estimated_tokens`."""
        return self.estimated_tokens

    @property
    def budget(self) -> Budget:
        return Budget(int(self.agent.context_tokens / max(calibration(self.view)[0], 1)))

    @property
    def model_name(self) -> str:
        """The model that its chat has chosen, for as long as that is on offer.

        Not a job's destination, where someone else would choose at the job's creator's cost.
        """
        offered = self.agent.offered_models
        chosen = offered and self.store.chat_models.get(self.store.tasks.asked_in(self.root.id))
        return chosen if chosen and chosen in offered else self.agent.model.name

    @property
    def mask(self) -> Masker:
        return self.workspace.vault.mask_for(scope=self.scope.name)

    @property
    def asker(self) -> Asker:
        return self.workspace.name, self.row.requester

    @property
    def attendant(self) -> str:
        """Who is watching. An SOP on trial serves only its teacher, and never unattended."""
        return self.row.requester if self.policy.attended else ""

    def is_attended_now(self) -> bool:
        """A watchdog's script runs in the name of the task that made it, which has long ended."""
        return self.policy.attended and not self.store.tasks.has_ended(self.id)

    def may_recall(self, task: int | None) -> bool:
        """Within its scopes. Guests share one with everyone, but may not read every chat."""
        tasks = self.store.tasks
        return not tasks.read_for_another(task, tasks.chat_of(self.id))

    def index(self) -> Index:
        person, guides = self.row.requester, sorted(self.agent.guides)
        return build_index(self.store.db, self.scope, person, guides, attended=self.policy.attended)

    def grants(self) -> list[str]:
        """What people have consented to in this task."""
        return [event.grants for event in self.events if isinstance(event, Said) and event.grants]

    def record(self, *events: Event) -> None:
        with self.store.db.transaction():
            # Its history may have been erased meanwhile, even by another process.
            if self.store.tasks.has_ended(self.id):
                raise TaskEndedError(self.id)
            if self._resuming and self.store.journal.latest_task(self.session.id) != self.id:
                # Another task has spoken in between, so the view cannot simply grow.
                self.store.sessions.mark_stale(self.session.id)
            self._resuming = False
            for event in events:
                self.store.journal.append(self.session.id, self.id, event)
                if isinstance(event, Framed):
                    self.view, self.estimated_tokens = [], 0
                else:
                    self.events.append(event)
                    turn = turn_of(self.row, self.scope, self.events[-4:], datetime.now(UTC))
                    if turn and not self.policy.isolated:
                        self.store.history.add(turn)
                self.view.append(event)
                self.estimated_tokens += estimate_events([event])
                # A question must not be seen before it can be answered.
                if isinstance(event, Started) and event.call.tool != "ask_user":
                    self.report(f"{event.step}. {event.summary}")
