"""What a chat command is: one function from a caller and their words to a reply.

It calls no model and never awaits. It runs inside the transaction that marks its message as
handled, so it happens exactly once, and a refusal changes nothing.
"""

from collections.abc import Awaitable, Callable, Hashable
from dataclasses import InitVar, dataclass
from typing import Any, cast

from bot.messages import Button, File, Incoming, Person
from bot.runtime import Runtime
from core.workspace import Workspace
from memory.scope import Scope

SHELL = "worktop "
"""The prefix of a caller on the command line, where nothing is paged or cut."""


class CommandError(Exception):
    """Tells the caller what is wrong and what to do."""


@dataclass(frozen=True)
class Caller:
    workspace: Workspace
    scope: Scope
    person: Person
    owner: bool
    audit: Callable[[str], None]
    """Records an action that owners can list later."""
    prefix: str = "/"
    """How to spell a command to this caller: "/", or "!" where slash commands do not work."""


@dataclass(frozen=True, kw_only=True)
class ChatCaller(Caller):
    """A caller in a running bot. A command that takes a plain `Caller` suits a shell too."""

    incoming: Incoming
    runtime: Runtime = cast(Runtime, None)  # noqa: RUF009
    service: InitVar[Any] = None
    """The released way to give the runtime."""

    def __post_init__(self, service: Any) -> None:
        if service:
            object.__setattr__(self, "runtime", service.runtime)
        object.__setattr__(self, "service", service or self.runtime)

    @property
    def owns_installation(self) -> bool:
        """Stricter than `owner`, which also holds for the owner of one team."""
        return self.runtime.access.standing(self.person, self.workspace.name) == "owner"

    def require_installation_owner(self) -> None:
        if not self.owns_installation:
            whose = " of the whole installation" if self.owner else ""
            raise CommandError(f"Only an owner{whose} can do that.")

    def answer_later(self, key: Hashable, finish: Callable[[], Awaitable[None]]) -> None:
        """For what a command may not wait for. `finish` posts the answer, and a restart drops it.

        All features share the keys. Work under one key never runs twice at a time.
        """
        self.runtime.late_answers.wake((self.workspace.name, key), finish)


@dataclass(frozen=True)
class Reply:
    text: str
    """Markdown. With none, nothing is sent: the feature answers later."""
    buttons: tuple[Button, ...] = ()
    """Data that starts with "/" is run as a command of whoever presses it."""
    files: tuple[File, ...] = ()
    in_place: bool = False
    """If a button asked for it, it replaces that button's message, as a next page does."""


@dataclass(frozen=True)
class Shown(Reply):
    data: object = None
    """The same for `--json`."""
    ok: bool = True
    """False if it offers choices in place of what was asked."""


@dataclass(frozen=True)
class Replay:
    """Start a task that runs this SOP's script with no model, and posts its output."""

    name: str
    args: tuple[str, ...]
