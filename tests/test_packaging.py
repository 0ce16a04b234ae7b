"""A wheel and a git URL each give a `worktop` that works away from the checkout."""

import asyncio
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.emulators.anthropic import call, say
from tests.rig.world import last_result

PROJECT = Path(__file__).parents[1]
PACKAGES = ("bot", "core", "memory")


async def run(*command):
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(*map(str, command), stdout=pipe, stderr=pipe)
    _, errors = await process.communicate()
    assert process.returncode == 0, errors.decode()


@pytest.mark.parametrize("source", ["wheel", "git"])
async def test_an_installed_worktop_does_a_task(at_terminal, tmp_path, source):
    copy, prefix = tmp_path / "source", tmp_path / "environment"
    for name in PACKAGES:
        shutil.copytree(PROJECT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(PROJECT / name, copy)
    shipped = {file.relative_to(copy) for name in PACKAGES for file in (copy / name).rglob("*.*")}
    # The libraries are borrowed from this environment, so that nothing is downloaded.
    await run(sys.executable, "-m", "venv", "--without-pip", prefix)
    [site] = prefix.glob("lib/*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    pip, offline = [prefix / "bin/python", "-m", "pip"], ["--no-index", "--no-deps"]
    if source == "wheel":
        await run(*pip, "wheel", *offline, "--no-build-isolation", "-w", tmp_path, copy)
        [target] = tmp_path.glob("worktop-*.whl")
    else:
        git = ["git", "-C", copy, "-c", "user.name=Test", "-c", "user.email=test@example.org"]
        for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
            await run(*git, *words)
        target = f"git+{copy.as_uri()}"
    await run(*pip, "install", *offline, "--no-build-isolation", "--ignore-installed", target)
    shutil.rmtree(copy)
    at_terminal.model.script = [call("code_run", script="print(6 * 7)"), say("It is 42.")]

    outcome = await at_terminal.cli("ask", "What is 6 times 7?", program=prefix / "bin/worktop")

    assert outcome[:2] == (0, "It is 42.\n"), outcome
    assert last_result(at_terminal.model.requests[1]) == "42"
    code, output, _ = await at_terminal.cli("demo", program=prefix / "bin/worktop")
    assert code == 0 and "Replay the script" in output
    assert {file.suffix for file in shipped} >= {".md", ".js", ".sql"}
    assert [file for file in shipped if not (site / file).exists()] == []
