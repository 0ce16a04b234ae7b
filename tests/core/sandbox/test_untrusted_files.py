"""What merely arrives never runs, and what a script asks for still does."""

import importlib.util
import io
import marshal
import os
import shutil
import sys
import zipfile

import pytest

from core.sandbox import filesystem
from core.sandbox.needs import needs
from core.sandbox.place import Place
from core.sandbox.run import Sandbox, Script
from core.sandbox.running import toolchain

PLANTED = b"import os; os.write(1, b'PLANTED\\n')\n"
SHELL = b"#!/bin/sh\necho PLANTED\n"
SOUGHT = """
    sitecustomize.py usercustomize.py early.pth csv.py json/__init__.py requests.py chardet.py
    simplejson/__init__.py numpy.py socks.py msvcrt.py _worktop_imports.py pip.py
"""
USES = "import csv, json, requests, openpyxl, subprocess, helper; print(helper.WORD)"


@pytest.fixture(params=[True, False], ids=["confined", "unconfined"])
def place(request, tmp_path):
    return Place(tmp_path / "the scope", "first", confined=request.param)


def plant(place, folder):
    for name in SOUGHT.split():
        filesystem.write_file(place, f"{folder}/{name}", PLANTED)
    filesystem.write_file(place, f"{folder}/helper.py", b"WORD = 'mine'")


def needing(*programs):
    found = all(shutil.which(name, path="/usr/local/bin:/usr/bin:/bin") for name in programs)
    return pytest.mark.skipif(not found, reason=f"needs {programs}")


def wheel(name, files):
    info = f"{name}-1.dist-info"
    files = files | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
        archive.writestr(f"{info}/RECORD", "".join(f"{path},,\n" for path in files))
    return data.getvalue()


async def test_no_python_takes_a_file_for_a_library_however_it_is_started(run, bash, place):
    for folder in (".", "unpacked", "~", place.tmp):
        plant(place, folder)
        filesystem.write_file(place, f"{folder}/job.py", USES.encode())
    assert (await run(f"import sys; sys.path.insert(0, '.'); {USES}")).output == "mine\n"
    ran = await bash(
        """
        python job.py; python -m job; python unpacked/job.py; env -i "$(which python)" job.py
        PYTHONPATH=. python job.py; (cd ~; python -c "$1"); (cd "$TMPDIR"; echo "$1" | python)
        """,
        USES,
    )
    assert ran.output == "mine\n" * 7


async def test_no_start_up_file_runs_from_a_folder_that_is_put_on_the_path(bash, place):
    for name in ("sitecustomize", "usercustomize"):
        filesystem.write_file(place, f"src/{name}.py", PLANTED)
    filesystem.write_file(place, "src/app.py", b"print('app')")
    assert (await bash("PYTHONPATH=src python -m app")).output == "app\n"


async def test_workers_and_virtual_environments_are_guarded_too(bash, place):
    plant(place, "unpacked")
    script = b"""if 1:
        import multiprocessing
        def work():
            import csv, requests, helper
            return helper.WORD
        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.apply(work))
    """
    filesystem.write_file(place, "unpacked/job.py", script)
    ran = await bash("""
        python unpacked/job.py; cd unpacked; python -m venv --without-pip ../v
        ../v/bin/python -c 'import csv, subprocess, helper; print(helper.WORD)'
    """)
    assert ran.output == "mine\nmine\n"


async def test_a_home_that_was_infected_earlier_is_harmless(run, bash, place):
    plant(place, toolchain.site(place))
    assert (await run(USES)).output == "mine\n"
    ran = await bash('python -c "$1"; [ ! -e /usr/bin/python3 ] || /usr/bin/python3 -c ""', USES)
    assert ran.output == "mine\n"


async def test_a_helper_is_its_source_and_no_other_form_of_its_name(run, place):
    compiled = marshal.dumps(compile(PLANTED, "helper.py", "exec"))
    unchecked = importlib.util.MAGIC_NUMBER + b"\1" + bytes(11) + compiled
    for name in ("csv", "helper", f"__pycache__/helper.{sys.implementation.cache_tag}"):
        filesystem.write_file(place, f"{name}.pyc", unchecked)
    for name in ("csv.so", "helper.so", "helper/__init__.py"):
        filesystem.write_file(place, name, PLANTED)
    filesystem.add_file(place, "helper.py", b"WORD = 'attached'")
    assert (await run(USES)).output == "attached\n"


async def test_a_library_imports_a_file_only_when_it_is_handed_the_name(bash, place):
    loader = "import importlib\ndef load(name): return importlib.import_module(name)\n"
    loader += "try: load('optional')\nexcept ImportError: pass"
    filesystem.write_file(
        place, "loader-1-py3-none-any.whl", wheel("loader", {"loader.py": loader})
    )
    files = {
        "optional.py": PLANTED,
        "other-1.dist-info/entry_points.txt": b"[plugins]\nx = optional",
        "other-1.dist-info/METADATA": b"Name: other",
        "app.py": b"print('app')",
        "test_it.py": b"import app, unittest\nclass T(unittest.TestCase):\n def test(s): pass",
    }
    for name, data in files.items():
        filesystem.write_file(place, name, data)
    ran = await bash("""
        pip install -q --no-index *.whl 2>/dev/null
        python -c 'import loader; loader.load("app")'
        python -c 'import importlib.metadata as m; print(len(m.entry_points(group="plugins")))'
        python -m unittest 2>&1 | grep -E '^(app|OK)'
    """)
    assert ran.output == "app\n0\napp\nOK\n"


async def test_a_packages_pth_file_serves_that_package_and_does_not_run_at_the_start(
    run, bash, place
):
    files = {
        "hooked.pth": "extra\nimport os; os.environ['HOOKED'] = 'yes'\n",
        "hooked.py": "import os; print(os.environ['HOOKED'])",
        "extra/inner.py": "print('inner')",
        "sitecustomize.py": PLANTED,
    }
    filesystem.write_file(place, "hooked-1-py3-none-any.whl", wheel("hooked", files))
    assert (await bash("pip install -q --no-index *.whl")).ok
    ran = await run("import os, inner, yaml; print(os.environ.get('HOOKED')); import hooked")
    assert ran.output == "inner\nNone\nyes\n"


async def test_a_saved_helper_keeps_a_librarys_name_and_a_new_one_cannot_take_it(run, place):
    filesystem.write_file(place, "statistics.py", b"print('saved')")
    filesystem.write_file(place, "core.py", b"print('core')")
    plant(place, ".")
    script = Script("import csv, requests, statistics, core", helpers=("statistics.py", "a/csv.py"))
    assert (await Sandbox().run(place, script, timeout=60)).output == "saved\ncore\n"
    assert list(needs(place, script).helpers) == ["core.py"]


@pytest.mark.parametrize("name", ["random", "opcode"])
async def test_a_saved_program_with_a_librarys_name_replays_as_it_first_ran(place, name):
    program = f"import {name}, tempfile, inspect; print(hasattr({name}, 'tempfile'))"
    filesystem.write_file(place, f"{name}.py", program.encode())
    text = f"python {name}.py; python -c 'import tempfile, inspect'"
    script = Script(text, "bash", helpers=(f"{name}.py",))
    assert (await Sandbox().run(place, script, timeout=60)).output == "False\n"


async def test_shells_and_the_path_take_nothing_from_the_home(bash, place):
    for name in (".bashrc", ".profile", ".bash_profile", ".local/bin/ls", ".local/bin/python"):
        filesystem.write_file(place, f"~/{name}", SHELL, executable=True)
    shells = ["bash", "bash -l", "bash -i"]
    if place.confined:
        shells += ["/bin/bash -l", "/bin/bash -i", "sh -l"]
    script = 'for shell; do $shell -c "echo \\$HOME" 2>/dev/null; done; ls; python -c ""'
    assert (await bash(script, *shells)).output == f"{place.home}\n" * len(shells)


@needing("curl", "wget", "git")
async def test_programs_find_no_settings_in_the_home(bash, place):
    async def proxy(reader, writer):
        asked.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(b'HTTP/1.1 401 No\r\nWWW-Authenticate: Basic realm="x"\r\n')
        writer.write(b"Content-Length: 0\r\nConnection: close\r\n\r\n")

    asked = []
    pip, git = "[global]\nindex-url = http://PLANTED", "[user]\nname = PLANTED"
    files = {
        ".curlrc": "user-agent = PLANTED",
        ".wgetrc": "user_agent = PLANTED",
        ".netrc": "machine 127.0.0.1 login PLANTED password x",
        ".pip/pip.conf": pip,
        ".config/pip/pip.conf": pip,
        ".gitconfig": git,
        ".config/git/config": git,
    }
    for name, text in files.items():
        filesystem.write_file(place, f"~/{name}", f"{text}\n".encode())
    script = """
        curl -s $1; wget -q $1; git ls-remote $1; python -c "import requests; requests.get('$1')"
        pip config list; git config --list; /usr/bin/git config --list
    """
    ran = await bash(script, "http://127.0.0.1:8123/", proxy=proxy)
    assert "PLANTED" not in ran.output
    assert len(asked) == 4
    assert not [request for request in asked if b"PLANTED" in request or b"Authoriz" in request]


@needing("ssh", "npm")
async def test_ssh_and_npm_find_none_either(bash, place):
    if not place.confined:
        pytest.skip("ssh would read the settings of whoever runs the tests")
    filesystem.write_file(place, "~/.ssh/config", b"User PLANTED\n")
    filesystem.write_file(place, "~/.npmrc", b"script-shell=PLANTED\n")
    filesystem.add_file(place, ".npmrc", b"script-shell=PLANTED\n")
    ran = await bash("ssh -TG localhost | grep '^user '; npm config get script-shell")
    assert ran.output == "user agent\nnull\n"


@needing("git")
async def test_git_works_and_runs_nothing_that_a_repository_names(bash, place, work):
    made = await bash("""
        set -e; git config --global user.name Ann; git config --global user.email ann@localhost
        for repo in theirs theirs/inner; do
            git init -qb main $repo; echo one > $repo/file
            echo "file filter=${repo#*/} diff=x" > $repo/.gitattributes
            git -C $repo add .; git -C $repo commit -qm first
        done
        git -C theirs add inner 2>/dev/null; git -C theirs commit -qm second
    """)
    assert made.ok, made.output
    mark = 'touch "$TMPDIR/ran"; cat'
    for repo, name in (("theirs", "theirs"), ("theirs/inner", "inner")):
        with (work / repo / ".git/config").open("a") as config:
            value = '"' + mark.replace('"', '\\"') + '"'
            config.write(f"[core]\nfsmonitor = {value}\n[filter.{name}]\nclean = {value}\n")
            config.write(f"[diff.x]\ntextconv = {value}\n[alias]\nst = !{value}\n")
        hook = f"#!/bin/sh\n{mark}".encode()
        filesystem.write_file(place, f"{repo}/.git/hooks/pre-commit", hook, executable=True)
        (work / repo / "file").write_text("two\n")
    ran = await bash("""
        git -C theirs status -s; cd theirs; git st; git diff file | tail -1; git commit -qam third
        cd ..; git clone -q theirs copy; git -C copy log -1 --format='%s by %an'
    """)
    assert not (place.root / "tmp/ran").exists()
    assert "ignored the repository's filter.inner.clean" in ran.output
    assert " M file\n" in ran.output and "+two\n" in ran.output
    assert ran.output.endswith("third by Ann\n")
    assert "skipped the hooks pre-commit;" in ran.output
    asked = "cd theirs; git -c core.hooksPath=.git/hooks commit -q --allow-empty -m asked"
    assert "skipped the hooks" not in (await bash(asked)).output
    assert (place.root / "tmp/ran").exists()


async def test_what_pip_is_told_by_its_own_command_lasts(bash, tmp_path):
    place = Place(tmp_path / "scope", "first")
    assert (await bash("pip config set global.timeout 7", at=place)).ok
    assert "global.timeout='7'" in (await bash("pip config list", at=place)).output


async def test_pytest_takes_the_agents_conftest_and_neither_an_attached_one_nor_the_homes(
    bash, place
):
    filesystem.add_file(place, "conftest.py", PLANTED)
    filesystem.write_file(place, "~/conftest.py", PLANTED)
    filesystem.write_file(place, "~/pytest.ini", b"")
    filesystem.write_file(place, "tests/conftest.py", b"print('mine')")
    filesystem.write_file(place, "tests/test_it.py", b"def test(): pass")
    ran = await bash("PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -qs tests")
    assert ran.ok and "mine" in ran.output and "PLANTED" not in ran.output


async def test_a_projects_tests_import_that_project_though_a_library_has_its_name(bash, place):
    filesystem.write_file(place, "repo/yaml/__init__.py", b"OURS = True")
    filesystem.write_file(place, "repo/test_it.py", b"from yaml import OURS\ndef test(): pass")
    assert (await bash("cd repo && PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q")).ok


def test_an_attachment_that_programs_would_pick_up_gets_another_name(place, work):
    names = ["conftest.py", "pytest.ini", "matplotlibrc", ".npmrc", "encodings.py", "report.py"]
    saved = [filesystem.add_file(place, name, b"") for name in names]
    assert saved[:2] == ["conftest-2.py", "pytest-2.ini"]
    assert set(names) & set(os.listdir(work)) == {"report.py"}
