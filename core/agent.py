"""What all tasks share: the model, the sandbox, the browser, the network and the limits."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from core.browser.browser import Browser
from core.mcp.servers import Servers
from core.model.client import Model
from core.network.proxy import Egress
from core.prompts import GUIDES
from core.sandbox.run import Sandbox
from core.task_policy import CHAT, UNKNOWN, TaskPolicy
from memory.installation import Installation

SandboxMode = Literal["bwrap", "ask", "none"]


@dataclass(frozen=True)
class Caps:
    """Dollars: for a task, for one person's day, and for the whole installation's day."""

    task: float = 15
    user_day: float = 50
    day: float = 200
    team_day: float | None = None
    """The cap for each workspace's day, where many teams share the installation."""


@dataclass(frozen=True, kw_only=True)
class Agent:
    model: Model
    sandbox: Sandbox
    browser: Browser
    egress: Egress
    installation: Installation
    mcp: Servers
    sandbox_mode: SandboxMode = "bwrap"
    context_tokens: int = 30_000
    caps: Caps = Caps()
    learning_model: str | None = None
    offered_models: tuple[str, ...] = ()
    searxng_url: str | None = None
    subcommands: dict[str, Callable[..., Awaitable[str]]] = field(default_factory=dict)
    """The subcommands of `agent`. The bot's features add to these, and to the next two."""
    guides: dict[str, Path] = field(default_factory=GUIDES.copy)
    policies: dict[str, TaskPolicy] = field(default_factory=lambda: {"chat": CHAT})
    """The policy for each origin that a task's row may have."""
    guidance: list[Callable[..., Iterable[str]]] = field(default_factory=list)
    """Each gives the paragraphs that a task's system prompt is to end with."""
    on_sign_in_needed: list[Callable[..., None]] = field(default_factory=list)
    """Each is given a task, the MCP server that turned it away, and its account if it has one."""

    def policy(self, origin: str) -> TaskPolicy:
        return self.policies.get(origin, UNKNOWN)

    def has_open(self, folder: Path) -> bool:
        """Whether a browser or an MCP server holds state for a scope in this folder."""
        return self.browser.is_open_in(folder) or self.mcp.is_open_in(folder)

    async def close_in(self, folder: Path) -> None:
        await self.mcp.close_in(folder)
        await self.browser.close_in(folder)

    async def close(self) -> None:
        await self.mcp.close()
        await self.browser.close()
        await self.model.close()
