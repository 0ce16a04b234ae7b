"""Chromium's process tree: starting it, recording it, and ending it."""

import asyncio
import fcntl
import json
import logging
import os
import shlex
import shutil
import signal
import tempfile
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from core.browser.errors import BrowserError, first_line
from core.sandbox.place import foreign_owner

if TYPE_CHECKING:
    from playwright.async_api import Browser, Playwright

log = logging.getLogger(__name__)

INSTALL = "Install it with `sudo apt install chromium`, or your system's equivalent."
_NAMES = ("chromium", "chromium-browser", "google-chrome-stable", "google-chrome")
_FLAGS = (
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    # Each context has the real proxy. Chromium's own requests get one that cannot resolve.
    "--proxy-server=http://nowhere.invalid",
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-gpu",
    "--no-pings",
)
_FEATURES_OFF = (
    "AutofillServerCommunication,WebRtcHideLocalIpsWithMdns,"
    # Parts of a window that nobody sees. They triple the time that a context takes to open.
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,PreloadTopChromeWebUI,"
    "InitialWebUI,WebUIReloadButton,SpareRendererForSitePerProcess"
)
_PREFERENCES = {
    "plugins": {"always_open_pdf_externally": True},
    # Servers often leave out the character set, and Chromium guesses any but UTF-8.
    "intl": {"charset_default": "UTF-8"},
    "safebrowsing": {"enabled": False},
    "alternate_error_pages": {"enabled": False},
    "net": {"network_prediction_options": 2},
}
# Playwright makes this shell the leader of a new process group, which Chromium then inherits.
# Only one --disable-features counts, so ours are added to Playwright's.
_LAUNCHER = """#!/bin/sh
cat /proc/$$/stat > {stat}
cd {folder}
for flag; do
  case $flag in --disable-features=*) flag=$flag,{features};; esac
  shift; set -- "$@" "$flag"
done
exec {command} "$@"
"""


class Chromium:
    """One run of Chromium.

    Its record is a folder under `records`, locked for as long as this process lives. So another
    process can tell a record that was left behind from one that is in use.
    """

    browser: "Browser"
    folder: Path
    sandboxed: bool

    def __init__(self, records: Path, executable: str | None) -> None:
        self._records, self._executable = records, executable
        self._exits = AsyncExitStack()

    async def start(self, seconds: float) -> None:
        try:
            await self._start(seconds)
        except BaseException as error:
            await asyncio.shield(self.stop())
            if isinstance(error, TimeoutError):
                raise BrowserError(
                    f"Chromium did not start within {seconds:g} seconds and was ended. "
                    "Try again; if it keeps failing, the owner should run `worktop doctor`."
                ) from None
            raise

    async def answers(self) -> bool:
        """Playwright notices neither a frozen Chromium nor the death of its own driver."""
        try:
            await asyncio.wait_for(self._profile.cookies(), 20)
        except Exception:
            return False
        return True

    async def stop(self) -> None:
        await self._exits.aclose()

    async def _start(self, seconds: float) -> None:
        from playwright import async_api as api

        starting = asyncio.ensure_future(api.async_playwright().start())
        self._exits.push_async_callback(_stop_driver, starting)
        playwright = await asyncio.shield(starting)
        names = (
            [self._executable]
            if self._executable
            else [*_NAMES, playwright.chromium.executable_path]
        )
        program = next(filter(None, map(shutil.which, names)), None)
        if program is None:
            place = f" at {self._executable}" if self._executable else ""
            raise BrowserError(f"Chromium was not found{place}. {INSTALL}")
        for self.sandboxed in (True, False):
            try:
                async with asyncio.timeout(seconds):
                    return await self._launch(playwright, os.path.abspath(program))
            except api.Error as error:
                reason = first_line(error)
                log.warning("Chromium failed to start (sandbox: %s): %s", self.sandboxed, reason)
        raise BrowserError(f"{program} failed to start ({reason}). {INSTALL}")

    async def _launch(self, playwright: "Playwright", program: str) -> None:
        self._records.mkdir(parents=True, exist_ok=True, mode=0o700)
        record = Path(tempfile.mkdtemp(dir=self._records)).absolute()
        lock = os.open(record, os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_EX)
        self._exits.callback(os.close, lock)
        self._exits.push_async_callback(asyncio.to_thread, _end, record)
        self.folder = folder = Path(tempfile.mkdtemp(prefix="worktop-browser-"))
        (record / "run").write_text(json.dumps({"folder": str(folder), "boot": _boot()}))
        (folder / "profile/Default").mkdir(parents=True)
        (folder / "downloads").mkdir()
        (folder / "profile/Default/Preferences").write_text(json.dumps(_PREFERENCES))
        command = [program]
        # Chromium refuses to use its sandbox as root.
        if self.sandboxed and (user := foreign_owner()) and (setpriv := shutil.which("setpriv")):
            command[:0] = [setpriv, f"--reuid={user}", f"--regid={user}", "--clear-groups"]
            for path in (folder, *folder.rglob("*")):
                os.chown(path, user, user)
        launcher = record / "launch"
        launcher.write_text(
            _LAUNCHER.format(
                stat=shlex.quote(str(record / "stat")),
                folder=shlex.quote(str(folder)),
                command=shlex.join(command),
                features=_FEATURES_OFF,
            )
        )
        launcher.chmod(0o700)
        self._profile = profile = await playwright.chromium.launch_persistent_context(
            folder / "profile",
            executable_path=launcher,
            chromium_sandbox=self.sandboxed,
            args=_FLAGS,
            env={"PATH": os.defpath, "HOME": str(folder), "TMPDIR": str(folder), "LANG": "C.UTF-8"},
            downloads_path=folder / "downloads",
            handle_sigint=False,
            handle_sigterm=False,
            handle_sighup=False,
            timeout=0,
        )
        assert profile.browser is not None
        self.browser = profile.browser


def reap(records: Path) -> None:
    """End every recorded tree whose owner is gone."""
    for run in records.glob("*/run"):
        with suppress(BlockingIOError, FileNotFoundError):
            lock = os.open(run.parent, os.O_RDONLY)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _end(run.parent)
            finally:
                os.close(lock)


async def _stop_driver(starting: "asyncio.Future[Playwright]") -> None:
    with suppress(Exception):
        await asyncio.wait_for((await starting).stop(), 10)


def _end(record: Path) -> None:
    with suppress(OSError, ValueError):
        run = json.loads((record / "run").read_text())
        with suppress(OSError, ValueError, IndexError):
            stat = (record / "stat").read_text()
            leader = int(stat.split()[0])
            if run["boot"] == _boot() and _same_tree(leader, _fields(stat)[19], run["folder"]):
                os.killpg(leader, signal.SIGKILL)
        for _ in range(3):  # A process that is dying may still add a file.
            shutil.rmtree(run["folder"], ignore_errors=True)
    shutil.rmtree(record, ignore_errors=True)


def _same_tree(leader: int, started: str, folder: str) -> bool:
    """Process numbers are reused, so the start time or the working folder must match too."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            fields = _fields((process / "stat").read_text())
            if int(fields[2]) != leader:
                continue
            if process.name == str(leader):
                return fields[19] == started
            if os.readlink(process / "cwd") == folder:
                return True
    return False


def _fields(stat: str) -> list[str]:
    """The fields of /proc/PID/stat that follow the program's name."""
    return stat.rpartition(")")[2].split()


def _boot() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text()
