"""The terminal, as a chat platform."""

import asyncio
import re
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from bot.adapters import Intake, PlatformError, Received
from bot.messages import STOP, Activity, Address, Attachment, Button, File
from bot.workspaces import TERMINAL

LARGEST_FILE = 1_000_000_000
_PROGRESS = "progress"


class TerminalAdapter:
    """Replies go to `reply`. Progress and notices go to standard error."""

    platform = TERMINAL
    threads = True

    def __init__(self, reply: Callable[[str, Sequence[Button]], None]) -> None:
        self._reply = reply
        self._shown: Sequence[str] = ()
        self._sent = 0

    async def listen(self, intake: Intake) -> None:
        """The command line hands each message to the intake itself."""
        await asyncio.Event().wait()

    async def describe(self, incoming: Received, *, context: bool = False) -> Received:
        return incoming

    async def download(self, source: Address, attachment: Attachment) -> bytes:
        if attachment.size > LARGEST_FILE:
            raise PlatformError(f"It is over {LARGEST_FILE // 10**9} GB. Attach a part of it.")
        return await asyncio.to_thread(Path(attachment.handle).read_bytes)

    def render(self, markdown: str) -> Sequence[str]:
        # Escape sequences in a model's or a page's text must not drive the terminal.
        return [re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", markdown)]

    async def send(
        self,
        to: Address,
        content: str | File,
        *,
        buttons: Sequence[Button] = (),
        reply_to: str = "",
        replaces: str = "",
    ) -> str:
        if isinstance(content, File):
            path = Path(tempfile.mkdtemp(prefix="worktop-"), Path(content.name).name)
            await asyncio.to_thread(path.write_bytes, content.data)
            self._reply(f"Saved as `{path}`", ())
        elif replaces == _PROGRESS or any(button.data.startswith(STOP) for button in buttons):
            lines = [line.strip() for line in content.splitlines()]
            for line in lines:
                if line not in self._shown and not line.startswith("**Working"):
                    aside(line)
            self._shown = lines
            return _PROGRESS
        elif reply_to:
            self._reply(content, buttons)
        elif not replaces:
            aside(" ".join([content, *(f"{b.label}: {b.data}" for b in buttons)]))
        self._sent += 1
        return str(self._sent)

    async def signal(self, to: Address, activity: Activity) -> bool:
        return True

    async def close(self) -> None:
        sys.stdout.flush()


def aside(markdown: str) -> None:
    """One dim line beside the conversation."""
    line = re.sub(r"\\([^\w\s]|_)", r"\1", markdown)
    print(f"\033[2m{line}\033[0m" if sys.stderr.isatty() else line, file=sys.stderr, flush=True)


def show(markdown: str) -> None:
    """Rendered for a person, and as it is for a program."""
    if not sys.stdout.isatty():
        print(markdown, flush=True)
        return
    from rich.console import Console
    from rich.markdown import Markdown

    # The renderer drops what looks like HTML, such as List<int>, so escape it outside code.
    parts = re.split(r"(```.*?```|`[^`\n]*`)", markdown, flags=re.DOTALL)
    parts[::2] = [re.sub(r"(?<!\\)<(?!https?://)", r"\\<", part) for part in parts[::2]]
    Console().print(Markdown("".join(parts), hyperlinks=False))
