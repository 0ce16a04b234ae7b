"""The workspaces in Worktop's home, and which one a message belongs to."""

from collections.abc import Mapping
from pathlib import Path
from weakref import WeakValueDictionary

from cachetools import LRUCache

from bot.adapters.terminal.platform import TERMINAL as TERMINAL
from bot.messages import Address
from core.workspace import DATABASE, Workspace, file_name
from memory.cipher import NO_KEY, Cipher
from memory.database import MOST_OPEN

LOBBY = "lobby"
"""Where strangers' messages are dealt with, so that writing to the bot creates no workspace."""


def workspace_name(address: Address) -> str:
    if address.platform == TERMINAL:
        return address.workspace
    return f"{address.platform}-{file_name(address.workspace)}"


class Workspaces:
    def __init__(self, home: Path, tokens: Mapping[str, str], cipher: Cipher = NO_KEY) -> None:
        self._folder, self._tokens, self._cipher = home / "workspaces", tokens, cipher
        # A workspace stays in memory while it has work, or is among the latest used.
        self._loaded = WeakValueDictionary[str, Workspace]()
        self._latest: LRUCache[str, Workspace] = LRUCache(MOST_OPEN)

    def named(self, name: str) -> Workspace:
        folder = self._folder / name
        workspace = self._loaded.get(name) or Workspace(folder, self._tokens, self._cipher)
        self._loaded[name] = self._latest[name] = workspace
        return workspace

    def folder_of(self, name: str) -> Path:
        """For its plain files, which need no open database."""
        return self._folder / name

    def exists(self, name: str) -> bool:
        return (self._folder / name / DATABASE).exists()

    def names(self, platform: str = "") -> list[str]:
        return sorted(file.parent.name for file in self._folder.glob(f"{platform}*/{DATABASE}"))

    def mask(self, text: str) -> str:
        """Hide the secrets of every workspace in use, for the log."""
        in_use = filter(None, (each() for each in self._loaded.valuerefs()))  # Any thread may log.
        for mask in dict.fromkeys(workspace.vault.latest_mask for workspace in in_use):
            text = mask(text)
        return text

    def close(self) -> None:
        for workspace in self._loaded.values():
            workspace.store.db.close()
