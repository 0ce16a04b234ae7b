"""The life of one run's processes: started, read, and ended together."""

import asyncio
import json
import marshal
import os
import signal
import socket
import subprocess
import tempfile
from collections.abc import AsyncIterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from core.sandbox.folders import repair
from core.sandbox.place import Place
from core.sandbox.running import bubblewrap, toolchain, trust
from core.sandbox.running.bubblewrap import SandboxUnavailableError
from core.sandbox.running.limits import FLOOD, Output

_LONGEST_START = 60
# A thread waits for each running script, which would starve the loop's own small pool.
_waiting_threads = ThreadPoolExecutor(max_workers=4096, thread_name_prefix="sandbox")


@dataclass
class Process:
    pid: int
    pipe: int
    ended: asyncio.Future[Any]
    output: Output = field(default_factory=Output)
    proc: int = -1
    segments: int = -1
    """The run's own /proc and its table of System V shared memory, both open."""
    listeners: list[socket.socket] = field(default_factory=list)
    exit_code: int = 0

    def kill(self) -> None:
        """The group holds the sandbox's first process, and all the others die with that one."""
        with suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)

    async def read(self) -> str:
        """Collect the output, and return only if it becomes a flood."""
        while not self.output.flooded:
            await readable(self.pipe)
            data = os.read(self.pipe, 1 << 16)
            self.output.add(data)
            if not data:
                await asyncio.Future()
            if len(data) < 4096:
                await asyncio.sleep(0.005)  # Take many small prints in one turn of the loop.
        return FLOOD


async def readable(fd: int) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(fd, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(fd)


@asynccontextmanager
async def started(
    place: Place,
    script: toolchain.Script,
    env: Mapping[str, str],
    settings: Mapping[str, object],
    authority: bytes = b"",
) -> AsyncIterator[Process]:
    """Run a script until the block is left. `settings` are for `inside/launch.py`."""
    with ExitStack() as kept:
        pipe, theirs = os.pipe()
        kept.callback(os.close, pipe)
        os.set_blocking(pipe, False)
        control, their_control = socket.socketpair()
        kept.enter_context(control)
        with open(theirs, "wb"), their_control:
            if place.owner is not None:  # Or else `> /dev/stderr` is refused.
                os.fchown(theirs, place.owner, place.owner)
            at = bubblewrap.STAGE
            if not place.confined:
                at = kept.enter_context(tempfile.TemporaryDirectory(prefix="worktop-"))
            files, argv, hook = toolchain.stage(place, script, at)
            certificates, trusting = trust.stage(authority, at)
            read_at_start = any(name.startswith(("PYTHON", "LD_", "LC_", "LANG")) for name in env)
            in_place = script.type == "python" and not read_at_start
            plan = {
                "argv": None if in_place else argv,
                "env": toolchain.environment(place, {**trusting, **env}) | hook,
                "work": str(place.work),
                "site": toolchain.site(place),
                "pip.conf": f"{place.settings}/pip.conf",
                "owner": place.owner,
                "confined": place.confined,
                **settings,
            }
            first = argv if in_place else [f"{toolchain.folder(place)}/bin/python", "-c", ""]
            files |= toolchain.tools(place) | certificates
            child = _spawn(place, first, files, plan, theirs, their_control.fileno())
        # Not yet reaping the child keeps its id from being reused before its group is killed.
        ended = _waiting_threads.submit(os.waitid, os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        process = Process(child.pid, pipe, asyncio.wrap_future(ended))
        try:
            ready = False
            with suppress(ConnectionError, TimeoutError):
                async with asyncio.timeout(_LONGEST_START):
                    ready = await _await_launcher(place, control, process, kept)
            if ready:
                yield process
        finally:
            process.kill()
            ended.add_done_callback(lambda _: child.wait())
            await asyncio.shield(process.ended)
        code = child.wait()
        process.exit_code = code if code >= 0 else 128 - code
        with suppress(BlockingIOError):
            process.output.add(os.read(pipe, 1 << 20))
        if not ready:
            cause = process.output.text()[-500:] or "it did not start, and gave no reason"
            raise SandboxUnavailableError(cause) if place.confined else OSError(cause)


def _spawn(
    place: Place,
    argv: list[str],
    files: toolchain.Files,
    plan: dict[str, Any],
    output: int,
    control: int,
) -> subprocess.Popen[bytes]:
    with ExitStack() as temporary:
        fds = [control]

        def as_fd(data: bytes) -> int:
            fds.append(fd := _anonymous_file())
            temporary.callback(os.close, fd)
            if os.pwrite(fd, data, 0) < len(data):
                raise OSError("a file for the run could not be written whole")
            return fd

        repair(place, PurePosixPath(toolchain.site(place)))
        for mount in place.mounts:
            if mount.writable:
                mount.host.mkdir(parents=True, exist_ok=True)
                if place.owner is not None:
                    os.chown(mount.host, place.owner, place.owner)
                mount.host.chmod(0o700)
        env = toolchain.STARTING | {"WORKTOP_LAUNCH": f"{as_fd(marshal.dumps(plan))} {control}"}
        if place.confined:
            words = bubblewrap.options(place, files, as_fd)
            if place.owner is not None:
                fds += [info := os.dup(control), block := os.dup(control)]
                temporary.callback(os.close, info)
                temporary.callback(os.close, block)
                words += ["--info-fd", str(info), "--userns-block-fd", str(block)]
            packed = as_fd(os.fsencode("\0".join([*words, ""])))
            argv = [bubblewrap.program(), "--args", str(packed), *argv]
        else:
            toolchain.put_on_host(files)
        # bubblewrap dies with the thread that starts it, so this one must. Python uses vfork.
        return subprocess.Popen(
            argv,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=fds,
            start_new_session=True,
        )


def _anonymous_file() -> int:
    if hasattr(os, "memfd_create"):  # Builds of Python for old systems lack it.
        return os.memfd_create("run")
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


async def _await_launcher(
    place: Place, control: socket.socket, process: Process, kept: ExitStack
) -> bool:
    """Wait for the launcher's descriptors. False if it never came so far."""
    if place.owner is not None:
        info = b""
        while not info.endswith(b"}\n"):
            await readable(control.fileno())
            if not (part := control.recv(4096)):
                return False
            info += part
        try:
            bubblewrap.map_ids(json.loads(info)["child-pid"])
            control.send(b"!")
        except OSError as error:
            raise SandboxUnavailableError(f"its users could not be set up ({error})") from error
    await readable(control.fileno())
    if not (fds := socket.recv_fds(control, 1, 4)[1]):
        return False
    process.proc, process.segments = fds[:2]
    for fd in fds[:2]:
        kept.callback(os.close, fd)
    process.listeners = [kept.enter_context(socket.socket(fileno=fd)) for fd in fds[2:]]
    return True
