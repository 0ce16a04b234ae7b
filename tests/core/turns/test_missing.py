"""A script that lacks a program or a module is told what is there. The sandbox is real."""

import shutil

import pytest

from core.sandbox.run import Sandbox
from tests.core.context.harness import LoopHarness
from tests.emulators.anthropic import call, say
from tests.rig.world import last_result


async def result_of(tmp_path, script, type):
    bot = LoopHarness(tmp_path)
    bot.agent.sandbox.run = Sandbox().run
    await bot.do("Solve it", call("code_run", script=script, type=type), say("Done."))
    bot.close()
    return last_result(bot.requests[-1])


@pytest.mark.parametrize(
    ("script", "type"),
    [
        ("absent-cc a.c", "bash"),
        ("sh -c absent-cc", "bash"),
        ("env absent-cc", "bash"),
        ("import subprocess; subprocess.run(['absent-cc'])", "python"),
    ],
)
async def test_a_missing_program_brings_those_that_are_there(tmp_path, script, type):
    result = await result_of(tmp_path, script, type)
    present = result.partition("these are here: ")[2].partition(".")[0].split(", ")
    assert present[:2] == ["python", "bash"] and "pip install" in result
    for name in ("git", "perl", "rustc"):
        assert (name in present) == bool(shutil.which(name, path="/usr/local/bin:/usr/bin"))


async def test_a_missing_module_brings_the_libraries_and_the_scopes_own(tmp_path):
    script = """import os, sys
os.makedirs(next(p for p in sys.path if p.startswith("/home/agent/.local")) + "/mine-1.dist-info")
import absent_solver"""
    result = await result_of(tmp_path, script, "python")
    assert "mine, numpy" in result and "pip install -q NAME" in result


@pytest.mark.parametrize("script", ["open('absent.csv')", "print('No module named x')"])
async def test_any_other_result_brings_no_such_advice(tmp_path, script):
    assert "pip install" not in await result_of(tmp_path, script, "python")


@pytest.mark.parametrize(
    ("file", "command", "told"),
    [
        ("random.py", "python -c 'import random; random.pick()'", True),
        ("code.py", "python -c 'from code import pick'", True),
        ("code.py", "python -c 'import code.parts'", True),
        ("src/code.py", "echo 'from code import pick' > src/main.py; python src/main.py", True),
        ("code.py", "echo '1 / 0' >> code.py; python code.py", False),
        ("mine.py", "python -c 'import random; random.pick()'", False),
    ],
)
async def test_a_failure_names_a_file_that_a_library_hides(tmp_path, file, command, told):
    script = f"mkdir src; echo 'def pick(): pass' > {file}; {command}"
    result = await result_of(tmp_path, script, "bash")
    assert "Error" in result and ("has the name of a library module" in result) == told
    assert (f"my_{file.removeprefix('src/')}" in result) == told


@pytest.mark.parametrize(
    ("path", "told"), [("./random.py", True), ("random.txt", False), ("app/types.py", False)]
)
async def test_writing_a_file_that_a_library_hides_says_so(tmp_path, path, told):
    bot = LoopHarness(tmp_path)
    await bot.do("Write it", call("file_write", path=path, content="x = 1"), say("Done."))
    bot.close()
    assert ("rename it" in last_result(bot.requests[-1])) == told
