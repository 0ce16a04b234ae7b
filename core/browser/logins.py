"""A scope's cookies and local storage, kept on disk."""

import asyncio
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from playwright.async_api import BrowserContext, CDPSession, Error

from core import threads
from core.storage import locked, save_privately

MOST_ORIGINS = 50

Entries = dict[str, Any]
"""Local storage by its origin, which starts with "http", and cookies by their identity."""


class Logins:
    """Saves only what changed, so two processes that serve one scope keep each other's logins.

    Playwright's own snapshot loads a page for every origin ever seen, which is too slow to do
    after each call. Local storage is copied from Chromium's events instead.
    """

    def __init__(self, folder: Path) -> None:
        self._file = folder / "logins.json"
        self._saved: Entries = {}
        self._storage: dict[str, dict[str, str]] = {}
        self._saving = asyncio.Lock()

    async def restore(self, context: BrowserContext) -> None:
        self._saved = await threads.run(self._read)
        stored = {key: items for key, items in self._saved.items() if key.startswith("http")}
        self._storage = {origin: dict(items) for origin, items in stored.items()}
        origins: list[Any] = [
            {"origin": origin, "localStorage": [{"name": k, "value": v} for k, v in items.items()]}
            for origin, items in stored.items()
        ]
        if origins:
            with suppress(Error):
                await context.set_storage_state({"cookies": [], "origins": origins})
        cookies = [value for key, value in self._saved.items() if key not in stored]
        try:
            await context.add_cookies(cookies)
        except Error:
            # One cookie that Chromium will not take back must not cost every login.
            for cookie in cookies:
                with suppress(Error):
                    await context.add_cookies([cookie])

    async def follow(self, cdp: CDPSession) -> None:
        for change in ("ItemAdded", "ItemUpdated", "ItemRemoved", "ItemsCleared"):
            cdp.on(f"DOMStorage.domStorage{change}", self._on_storage_change)
        await cdp.send("DOMStorage.enable")

    async def read_storage(self, cdp: CDPSession, origin: str) -> None:
        """Copy what a pop-up stored before `follow` subscribed to its storage events."""
        store = {"securityOrigin": origin, "isLocalStorage": True}
        found = await cdp.send("DOMStorage.getDOMStorageItems", {"storageId": store})
        self._storage[origin] = dict(found["entries"])

    async def save(self, context: BrowserContext) -> None:
        async with self._saving:
            now: Entries = {origin: dict(items) for origin, items in self._storage.items() if items}
            for cookie in await context.cookies():
                identity = [cookie.get(key) for key in ("domain", "path", "name", "partitionKey")]
                now[json.dumps(identity)] = cookie
            if now != self._saved:
                await threads.run(self._merge, self._saved, now)
                self._saved = now

    def _on_storage_change(self, event: dict[str, Any]) -> None:
        origin = event["storageId"].get("securityOrigin", "")
        if not event["storageId"]["isLocalStorage"] or not origin.startswith("http"):
            return
        items = self._storage.setdefault(origin, {})
        if "newValue" in event:
            items[event["key"]] = event["newValue"]
        elif "key" in event:
            items.pop(event["key"], None)
        else:
            items.clear()

    def _read(self) -> Entries:
        try:
            return dict(json.loads(self._file.read_bytes()))
        except FileNotFoundError:
            return {}
        except (ValueError, TypeError):
            self._file.replace(self._file.with_suffix(".damaged"))
            return {}

    def _merge(self, before: Entries, now: Entries) -> None:
        with locked(self._file.with_suffix(".lock")):
            changed = {key for key in before | now if before.get(key) != now.get(key)}
            entries = {key: value for key, value in self._read().items() if key not in changed}
            entries |= {key: now[key] for key in now if key in changed}
            for origin in [key for key in entries if key.startswith("http")][:-MOST_ORIGINS]:
                del entries[origin]
            save_privately(self._file, json.dumps(entries).encode())
