"""A feature is one folder here, whose `FEATURE` says what it adds. `enabled.py` lists them."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from bot.adapters.overview import Section
from bot.commands import Command
from bot.commands.command import Caller
from bot.runtime import Runtime
from bot.runtime.hooks import Hooks
from bot.runtime.listener import Route
from bot.settings import BasicSettings
from core.capabilities.run import ScriptRun, Stdin
from core.task import Task
from core.task_policy import TaskPolicy

Subcommand = Callable[[Runtime, ScriptRun, Sequence[str], Stdin], Awaitable[str]]
BuildHooks = Callable[[Runtime], Hooks]


@dataclass(frozen=True, kw_only=True)
class Feature:
    commands: Sequence[Command] = ()
    subcommands: Mapping[str, Subcommand] = field(default_factory=dict)
    """Of the `agent` program."""
    guides: Path | None = None
    """A folder of Markdown files, each of which the agent reads as `memory/guide/NAME`."""
    guidance: Callable[[Task], Iterable[str]] | None = None
    """The paragraphs that a task's system prompt is to end with, the same from call to call."""
    overview: Callable[[Caller], Section] | None = None
    """Its section of a person's own page. A feature later in the menu stands higher there."""
    routes: Sequence[Route] = ()
    """Served on WORKTOP_LISTEN. A handler is given the runtime before the request."""
    hooks: BuildHooks | Sequence[BuildHooks] | None = None
    """Each builds one `Hooks` from the runtime, as a subclass's constructor does."""
    policies: Mapping[str, TaskPolicy] = field(default_factory=dict)
    """For the tasks that it starts, by their origin."""
    settings: type[BasicSettings] | None = None
    """Its fields join those of `Settings`."""

    def plug_into(self, runtime: Runtime) -> list[Route]:
        """Give the runtime and its agent what this adds, and return the routes to serve."""
        agent = runtime.agent
        agent.subcommands.update({n: partial(run, runtime) for n, run in self.subcommands.items()})
        agent.policies.update(self.policies)
        if self.guides:
            agent.guides.update({file.stem: file for file in self.guides.glob("*.md")})
        if self.guidance:
            agent.guidance.append(self.guidance)
        for build in [self.hooks] if callable(self.hooks) else self.hooks or ():
            runtime.hooks.append(build(runtime))
        return [route._replace(handler=partial(route.handler, runtime)) for route in self.routes]
