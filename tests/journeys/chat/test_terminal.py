"""The real program at a terminal. The model is scripted: this proves the machinery."""

import asyncio
import json
import os
import pty
import re
import signal
import termios
from contextlib import asynccontextmanager, suppress

from tests.emulators.anthropic import bad_key, call, hang, say
from tests.rig.world import WORKTOP, last_result, text_of
from tests.waiting import until


class Screen:
    def __init__(self, side):
        self.side, self.raw, self.seen = side, b"", 0

    def read(self):
        with suppress(OSError):
            self.raw += os.read(self.side, 65536)

    @property
    def text(self):
        return re.sub(r"\x1b\[[\d;?]*[ -/]*[A-Za-z]", "", self.raw.decode(errors="ignore"))

    async def after(self, keys, words):
        """Type, and wait for these words to be shown anew."""
        since = len(self.text)
        while keys:
            with suppress(BlockingIOError):
                keys = keys[os.write(self.side, keys[:1000].encode()) :]
            await asyncio.sleep(0)
        await until(lambda: words in self.text[since:], f"{words!r} on the screen")


@asynccontextmanager
async def started(world, *words, **streams):
    environment = world.environment() | {"TERM": "xterm"}
    process = await asyncio.create_subprocess_exec(
        WORKTOP, *words, env=environment, cwd=world.folder, start_new_session=True, **streams
    )
    try:
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


async def test_a_chat_at_a_terminal(at_terminal):
    (at_terminal.folder / "my notes.txt").write_text("hello")
    model = at_terminal.model
    model.script = [
        call("file_read", path="my notes.txt", note="Read the notes"),
        call("ask_user", question="Which currency?", candidates=["EUR", "USD"]),
        say("## Result\n\nIt is **42**, as a List<int>.\x1b]0;title\x07"),
        call("code_run", type="bash", script="sleep 600", note="Wait long"),
        bad_key(),
    ]
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (40, 120))
    os.set_blocking(ours, False)
    screen, loop = Screen(ours), asyncio.get_running_loop()
    loop.add_reader(ours, screen.read)
    async with started(at_terminal, "chat", stdin=theirs, stdout=theirs, stderr=theirs) as process:
        await screen.after("", ">")
        await screen.after("/attach absent.txt\r", "There is no file absent.txt")
        await screen.after("/attach my notes.txt\r", "goes with your next message")
        await screen.after("/status\r", "Nothing is running")
        paste = f"{'x' * 5000}\nTotal it"
        await screen.after(f"\x1b[200~{paste}\x1b[201~\r", "[2] USD")
        assert "1. Read the notes" in screen.text and last_result(model.requests[1]) == "hello"
        assert paste in text_of(model.requests[0])

        await screen.after("/status\r", "Waiting for an answer to")
        await screen.after("2\r", "It is 42, as a List<int>.")
        assert last_result(model.requests[2]) == "USD"
        assert "## " not in screen.text and b"\x1b]0;title" not in screen.raw

        await screen.after("Wait\r", "1. Wait long")
        await screen.after("a bit less\r", "Got your message")
        await screen.after("\x03", "Wait long (not finished)")
        await screen.after("Again\r", "ANTHROPIC_API_KEY")
        await screen.after("\x04", "worktop chat --session")
        assert await process.wait() == 0

    assert termios.tcgetattr(theirs)[3] & termios.ECHO, "the terminal is left as it was found"
    loop.remove_reader(ours)
    os.close(ours)
    os.close(theirs)


async def test_an_interrupt_stops_ask_with_exit_code_130(at_terminal):
    at_terminal.model.script = [hang()]
    pipe = asyncio.subprocess.PIPE
    async with started(at_terminal, "ask", "Think", "--json", stdout=pipe) as process:
        await until(lambda: at_terminal.model.requests)

        process.send_signal(signal.SIGINT)
        output, _ = await process.communicate()

    assert (process.returncode, json.loads(output)["status"]) == (130, "stopped")


async def test_ask_fails_with_the_cause_on_standard_error(at_terminal):
    at_terminal.model.script = [bad_key()]

    code, output, errors = await at_terminal.cli("ask", "-", stdin="Hello")

    assert (code, output) == (1, "") and "ANTHROPIC_API_KEY" in errors
