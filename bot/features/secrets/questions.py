"""The agent's question for a secret: how it is shown, and how storing the secret answers it."""

import re
import time
from dataclasses import dataclass

from bot.adapters.registry import traits
from bot.features.secrets import wording
from bot.layout import paragraphs
from bot.messages import Button, Incoming, Person, Press, address_of
from bot.runtime import Runtime
from bot.runtime.hooks import Hooks
from bot.runtime.queues.inbox import serialize
from bot.runtime.workspaces import TERMINAL
from core.secrets.credentials import looks_like_credential
from core.secrets.specs import SecretSpec
from core.task import Task
from core.workspace import Workspace
from memory.codec import decode
from memory.records.events import Asked, Ended, Said
from memory.records.questions import FRESH, Question

_KEEP = re.compile(r"\b(?:remember|memori[sz]e|save|store|keep|note)\b", re.IGNORECASE)
STORED = "secret stored"


@dataclass(frozen=True)
class Stored:
    """Mail of the kind `STORED`. It is stored by field name."""

    scope: str
    name: str
    person: Person


class Questions(Hooks):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        runtime.mailbox.handlers[STORED] = self._answer_those_waiting

    def _answer_those_waiting(self, workspace: Workspace, payload: str) -> None:
        stored = decode(Stored, payload)
        for question in waiting_for(workspace, stored.scope, stored.name):
            answer(self._runtime, workspace, question, stored.person)

    def on_question(
        self, task: Task, asked: Asked, number: int, text: str, buttons: list[Button]
    ) -> tuple[str, list[Button]]:
        if not asked.secret:
            return text, buttons
        spec = decode(SecretSpec, asked.secret)
        # Ours comes first, where the agent's words can neither hide it nor push it out.
        heading = f"I need the secret `{spec.name}`. {wording.reach(spec)}"
        if spec.name in task.workspace.vault.of_scope(task.scope.name):
            heading += " It replaces the stored value."
        if address_of(task.row).platform == TERMINAL:
            how = f"Store it with `{wording.shell_command(spec)}`, and then answer here."
            return paragraphs(heading, text, how), buttons
        give = Button("Give it privately", f"/secrets answer {number}")
        return paragraphs(heading, text, "Do not type it in the chat."), [give, *buttons[1:]]

    def on_end(self, task: Task, ended: Ended, text: str) -> str:
        """Memory refuses a credential, whatever the model has promised."""
        typed = (event.typed[:10_000] for event in task.events if isinstance(event, Said))
        if not any(_KEEP.search(words) and looks_like_credential(words) for words in typed):
            return text
        prefix = traits(address_of(task.row).platform).prefix
        return paragraphs(
            text,
            "I never keep a key or a password in memory. To store one, send "
            f"`{prefix}secrets set NAME --host HOST`. The model has seen this one, so replace it.",
        )


def asked_in(workspace: Workspace, incoming: Incoming) -> Question | None:
    """The newest question for a secret that this may be meant for."""
    address = incoming.address
    top_of_dm = incoming.direct and incoming.id == address.thread
    place = f"{address.chat}/" if top_of_dm else address.conversation
    for question in workspace.store.questions.open_in(place, and_threads=top_of_dm):
        in_its_thread = address.thread and not top_of_dm
        if question.secret and (in_its_thread or time.time() - question.asked < FRESH):
            return question
    return None


def spec_of(question: Question) -> SecretSpec:
    return decode(SecretSpec, question.secret)


def scope_of(workspace: Workspace, question: Question) -> str:
    """That of its task. A job may ask in one chat and work in the scope of another."""
    store = workspace.store
    return store.sessions.get(store.tasks.get(question.task).session).scope.name


def waiting_for(workspace: Workspace, scope: str, name: str) -> list[Question]:
    named = (q for q in workspace.store.questions.open() if q.secret and spec_of(q).name == name)
    return [question for question in named if scope_of(workspace, question) == scope]


def answer(runtime: Runtime, workspace: Workspace, question: Question, person: Person) -> None:
    """Press its first choice for this person, through the inbox of its workspace."""
    address = address_of(workspace.store.tasks.get(question.task))
    key = f"secret:{question.id}:{person.id}"
    press = Press(key, address.lasting, person, "", f"answer:{question.id}:0")
    workspace.store.inbox.add(
        key, address.conversation, serialize(press), sender=person.id, message="", sent=0
    )
    runtime.arrivals.wake(workspace, address.conversation)
