import secrets
from contextlib import suppress
from pathlib import Path
from textwrap import dedent

import pytest

from core.sandbox import place as places
from core.sandbox.place import Place
from core.sandbox.run import Sandbox, Script


@pytest.fixture
def place(tmp_path):
    return Place(tmp_path / "scope", "first")


@pytest.fixture
def work(place):
    """The working folder, as the host names it."""
    return place.root / "home/work/first"


@pytest.fixture
def run(place):
    async def run(text, *args, type="python", at=place, sandbox=None, timeout=60, **options):
        script = Script(dedent(text), type, args)
        return await (sandbox or Sandbox()).run(at, script, timeout=timeout, **options)

    return run


@pytest.fixture
def bash(run):
    return lambda text, *args, **options: run(text, *args, type="bash", **options)


@pytest.fixture
def hide(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(places, "_hidden", set())
        yield places.hide
    places.hide()


class Sleepers:
    """A sleep command that no other test runs, and how many of them are alive on the host."""

    def __init__(self):
        self.seconds = f"100.{secrets.randbelow(10**12)}"
        self.command = f"sleep {self.seconds}"

    def alive(self):
        count = 0
        for file in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                count += (file / "cmdline").read_bytes() == f"sleep\0{self.seconds}\0".encode()
        return count


@pytest.fixture
def sleepers():
    return Sleepers()
