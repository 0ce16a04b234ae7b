"""Who may see a memory or a file."""

from dataclasses import dataclass

SHARED = "shared"


@dataclass(frozen=True)
class Scope:
    """Where a session writes, and what else it reads.

    The default is the workspace's shared scope: Slack's public channels, a Telegram chat, or
    the terminal. Any other name is private, such as a Slack DM.
    """

    name: str = SHARED
    reads_shared: bool = True

    @property
    def private(self) -> bool:
        return self.name != SHARED

    @property
    def readable(self) -> tuple[str, ...]:
        """The names of the scopes whose memory this one sees, its own first."""
        return (self.name, SHARED) if self.private and self.reads_shared else (self.name,)
