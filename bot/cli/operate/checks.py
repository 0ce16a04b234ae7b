"""What set-up and the doctor try. Nothing here takes a message or opens a socket to a platform."""

import asyncio
import shutil
import sqlite3
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from bot.adapters import PlatformError
from bot.adapters.platform import Findings, Status
from bot.config import Settings
from bot.operation.encryption import stored_values
from bot.settings import SettingsError
from bot.startup import build_agent
from core.browser.errors import BrowserError
from core.model.failures import Failure
from core.model.probe import probe
from core.sandbox import fonts
from core.sandbox.interpreter import missing_packages
from core.secrets.masking import Masker
from core.workspace import DATABASE
from memory.cipher import SecretKeyError
from memory.database import UnavailableError, sqlite_version
from memory.database.backup import examine
from memory.database.schema import NewerDatabaseError
from memory.records.events import Usage

Check = Callable[[Settings], Awaitable[Findings]]

CHECK_SECONDS = 60


@dataclass(frozen=True)
class Finding:
    check: str
    status: Status
    detail: str

    def __str__(self) -> str:
        return f"{self.status:<8}{self.check}: {self.detail}"


async def run(check: Check, settings: Settings, name: str = "") -> list[Finding]:
    name = name or check.__name__
    seconds = CHECK_SECONDS * (3 if name == "model" else 1)  # A local one may think for long.
    try:
        async with asyncio.timeout(None if name in ("databases", "replicas") else seconds):
            found = await check(settings)
    except TimeoutError:
        found = [("failed", f"No answer came in {seconds} s. Check the network; try again.")]
    except (PlatformError, SettingsError, NewerDatabaseError, SecretKeyError) as error:
        found = [("failed", str(error))]
    except UnavailableError as error:
        found = [("failed", f"{str(error).rstrip('.')}. Check its setting and its server.")]
    except (OSError, sqlite3.DatabaseError) as error:
        found = [("failed", f"{error}. Check the files in {settings.home}, and who owns them.")]
    mask = Masker(settings.tokens())
    return [Finding(name, status, mask(detail)) for status, detail in found]


async def model(settings: Settings, name: str | None = None) -> Findings:
    """The main model, or the one that `name` gives."""
    name = name or settings.model
    if settings.missing_key(name):
        settings.require_key()
    agent = build_agent(settings)
    try:
        found = await probe(agent.model, name)
        priced = agent.model.cost(name, Usage()) is not None
    finally:
        await agent.close()
    if isinstance(found, Failure):
        return [("failed", found.message if name == settings.model else f"{name}: {found.message}")]
    if not found.called_tool:
        remedy = "Choose one that can; a local server may need tools switched on, as with --jinja."
        return [("warning", f"{found.served} answers, but did not call a tool. {remedy}")]
    caps = "" if priced else " Its price is unknown, so caps count tokens. WORKTOP_PRICES sets one."
    return [("ok", f"{found.served} answers, and calls tools.{caps}")]


async def owners(settings: Settings) -> Findings:
    if not settings.configured_platforms:
        return [("warning", "With no chat platform, only the terminal works. Run `worktop setup`.")]
    installation, known, heard = settings.installation(), set(settings.owners), set()
    if installation.exists():
        known |= {person for person, owner in installation.people().items() if owner}
        heard = known & installation.owner_chats().keys()
        installation.close()
    if not known:
        return [("warning", "There is none. `worktop run` prints a code that makes you one.")]
    remedy = "Send it a direct message." + "".join(p.no_message_hint for p in settings.platforms)
    silent = f"No owner has reached the bot yet, so alerts have nowhere to go. {remedy}"
    return [("ok", ", ".join(sorted(known))) if heard else ("warning", silent)]


async def sandbox(settings: Settings) -> Findings:
    if settings.sandbox != "bwrap":
        risk = f"WORKTOP_SANDBOX is {settings.sandbox}, so code runs with this user's rights."
        remedy = "Install bubblewrap, and remove that setting."
        return [("failed" if settings.many_teams else "warning", f"{risk} {remedy}")]
    problem = await build_agent(settings).sandbox.check()
    return [("failed", problem) if problem else ("ok", "Code runs in bubblewrap.")]


async def office(settings: Settings) -> Findings:
    found: Findings = []
    if packages := missing_packages():
        remedy = "Run scripts/prepare, or install Worktop again."
        found.append(("warning", f"Scripts lack {', '.join(packages)}. {remedy}"))
    if files := [file for name, file in fonts.FILES.items() if name not in fonts.installed()]:
        remedy = (
            "Run scripts/prepare or `sudo apt install fonts-dejavu-core fonts-wqy-microhei`, "
            "and restart the bot."
        )
        found.append(("warning", f"Charts and PDFs lack the fonts {', '.join(files)}. {remedy}"))
    return found or [("ok", "Scripts have the libraries and fonts for tables, charts and PDFs.")]


async def browser(settings: Settings) -> Findings:
    agent = build_agent(settings)
    try:
        sandboxed = await agent.browser.check()
    except BrowserError as error:
        if settings.chromium and not shutil.which(settings.chromium):
            return [("failed", f"{error} Or correct WORKTOP_CHROMIUM.")]
        return [("warning", str(error))]
    finally:
        await agent.close()
    exposed = (
        "Chromium works, but without its own sandbox. On Debian, install chromium-sandbox. On "
        "Ubuntu 24.04 and later, use Google Chrome or the profile in docs/operation.md."
    )
    return [("ok", "Chromium starts.") if sandboxed else ("warning", exposed)]


async def disk(settings: Settings) -> Findings:
    settings.home.mkdir(parents=True, exist_ok=True, mode=0o700)
    free = shutil.disk_usage(settings.home).free // 10**6
    status: Status = "ok" if free >= 1000 else "warning" if free >= 100 else "failed"
    remedy = "" if status == "ok" else " Make room, or move WORKTOP_HOME to a larger disk."
    return [(status, f"{free:,} MB are free for {settings.home}.{remedy}")]


async def sqlite(settings: Settings) -> Findings:
    try:
        sqlite_version.require()
    except sqlite_version.OldSQLiteError as error:
        return [("failed", str(error))]
    if not sqlite_version.has_wal_reset_bug():
        return [("ok", f"Version {sqlite3.sqlite_version}.")]
    risk = (
        f"Version {sqlite3.sqlite_version} has the WAL-reset bug, unless your system patched it. "
        "Very rarely, it damages a file that two programs write at once, so keep backups. "
        "3.51.3 mends it."
    )
    return [("warning", f"{risk} {sqlite_version.REMEDY}")]


async def databases(settings: Settings) -> Findings:
    paths = [*settings.home.glob("*.db"), *settings.home.glob(f"workspaces/*/{DATABASE}")]
    found: Findings = []
    for path in sorted(paths):
        try:
            await asyncio.to_thread(examine, path)
        except NewerDatabaseError as error:
            found.append(("failed", str(error)))
        except sqlite3.DatabaseError as error:
            remedy = "Stop the bot, and restore a backup with `worktop restore`."
            found.append(("failed", f"{path} cannot be used: {error}. {remedy}"))
    return found or [("ok", f"{len(paths)} checked, and none is damaged or too new.")]


async def secrets(settings: Settings) -> Findings:
    stored = stored_values(settings)
    clear = [each for each in stored if settings.cipher.decrypt(each) == each]
    if not settings.secret_key:
        remedy = "Run `worktop setup` to make one."
        return [("warning", f"With no WORKTOP_SECRET_KEY, they are stored in the clear. {remedy}")]
    if clear:
        return [("warning", f"{len(clear)} are not encrypted yet. Restart the bot to do that.")]
    return [("ok", f"WORKTOP_SECRET_KEY encrypts them, and {len(stored)} are stored.")]


async def permissions(settings: Settings) -> Findings:
    paths = {settings.home, settings.home / ".env", Path(".env").absolute()}
    found: Findings = [
        ("warning", f"Other users have access to {path}. Run `chmod go-rwx` on it.")
        for path in sorted(paths)
        if path.exists() and path.stat().st_mode & 0o077
    ]
    return found or [("ok", "The home and the settings are private.")]
