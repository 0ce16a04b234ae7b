"""The workspaces in Worktop's home, and which one a message belongs to."""

from collections.abc import Mapping
from pathlib import Path

from bot.messages import Address
from core.workspace import DATABASE, Workspace, file_name

TERMINAL = "terminal"
LOBBY = "lobby"
"""Where strangers' messages are dealt with, so that writing to the bot creates no workspace."""


def workspace_name(address: Address) -> str:
    if address.platform == TERMINAL:
        return address.workspace
    return f"{address.platform}-{file_name(address.workspace)}"


class Workspaces:
    def __init__(self, home: Path, tokens: Mapping[str, str]) -> None:
        self._folder, self._tokens = home / "workspaces", tokens
        self._loaded: dict[str, Workspace] = {}

    def named(self, name: str) -> Workspace:
        if name not in self._loaded:
            self._loaded[name] = Workspace(self._folder / name, self._tokens)
        return self._loaded[name]

    def exists(self, name: str) -> bool:
        return (self._folder / name / DATABASE).exists()

    def names(self, platform: str = "") -> list[str]:
        return sorted(file.parent.name for file in self._folder.glob(f"{platform}*/{DATABASE}"))

    def mask(self, text: str) -> str:
        """Hide the secrets of every workspace in use, for the log."""
        for workspace in list(self._loaded.values()):
            text = workspace.vault.latest_mask(text)
        return text

    def close(self) -> None:
        for workspace in self._loaded.values():
            workspace.store.db.close()
