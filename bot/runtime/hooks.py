"""Where a stage or a feature joins in the life of a workspace, a message or a task."""

from collections.abc import Callable, Iterable, Sequence

from bot.adapters.watching import ChatEvent
from bot.messages import Button, File, Message, Quote
from core.task import Task
from core.workspace import Workspace
from memory.knowledge.lessons import Lesson
from memory.records.events import Asked, Ended
from memory.records.sessions import Session

Redact = Callable[[str, str], str]
"""Given a message's id, if it is known, and its text: what may be kept or shown of it. Pure."""


class Hooks:
    """Each does nothing until a subclass overrides it. Only `objection` may await."""

    def on_resume(self, workspace: Workspace, mine: Callable[[str], bool]) -> None:
        """Take up what was left unfinished in the conversations that this process serves."""

    def on_start(self, workspace: Workspace) -> None:
        """The bot runs this workspace from now on."""

    def on_terminal_chat(self, workspace: Workspace) -> None:
        """`worktop chat` has opened this workspace, perhaps beside the bot."""

    def on_stop(self, workspace: Workspace) -> None:
        """The bot no longer runs it. Its keyed workers are cancelled next."""

    def on_close(self) -> None:
        """The bot shuts down. What is under way has a few seconds left."""

    def screen(self, message: Message, *, is_command: bool) -> Message:
        """What to store in place of an arriving message, which may be a stranger's.

        This process may not be the one that runs the workspace.
        """
        return message

    def redactor(self, workspace: Workspace) -> Redact | None:
        """For messages that are quoted, overheard, read from a chat's history or given to a job."""
        return None

    def next_due(self, workspace: Workspace) -> float | None:
        """When it has timed work there. A cluster lets a workspace sleep until then."""
        return None

    def on_message(self, workspace: Workspace) -> None:
        """A message has been dealt with."""

    def watches(self, workspace: Workspace, chat: str) -> bool:
        """Whether it wants this chat's posts and reactions."""
        return False

    def watched(self, workspace: Workspace) -> Iterable[str]:
        """All such chats, for the nodes that do not run the workspace."""
        return ()

    def on_chat_event(self, workspace: Workspace, event: ChatEvent) -> None:
        """Store it, if it is wanted. It may come twice."""

    def proposal(
        self, workspace: Workspace, session: Session, person: str, arrival: int
    ) -> tuple[str, str] | None:
        """The command, with its words, that a plain yes from this person would stand for."""
        return None

    def context(self, workspace: Workspace, request: Message) -> Iterable[Quote]:
        """What the agent should be shown beside a new request."""
        return ()

    def hint(self, request: Message) -> str:
        """Our own advice to the agent on a new request, which saves it the reading of a guide."""
        return ""

    async def objection(self, task: Task) -> str:
        """Why a task that waited, or that a restart broke off, must not go on, if it must not."""
        return ""

    def on_question(
        self, task: Task, asked: Asked, number: int, text: str, buttons: list[Button]
    ) -> tuple[str, list[Button]]:
        """A task asks the question with this number. Return the text and the buttons to post."""
        return text, buttons

    def on_end(self, task: Task, ended: Ended, text: str) -> str:
        """A task has ended with this text. Return the text to post."""
        return text

    def takes_answer(self, task: Task, ended: Ended, text: str, files: Sequence[File]) -> bool:
        """Post a task's answer elsewhere, or not at all, and tell whether that was done."""
        return False

    def on_lesson(self, workspace: Workspace, lesson: Lesson) -> None:
        """A task's lesson is being saved, and its thread has been told."""
