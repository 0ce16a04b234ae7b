"""Python's libraries, and the way out through a proxy that here answers everything itself."""

import asyncio
import io
import zipfile

import pytest

from core.sandbox.needs import needs
from core.sandbox.place import Place
from core.sandbox.run import Script

ORIGIN = "http://127.0.0.1:8123"


def wheel():
    """A newer PyYAML than Worktop's own, with a command."""
    info = "pyyaml-99.dist-info"
    files = {
        "yaml/__init__.py": "def main(): print('the scope has its own')",
        f"{info}/METADATA": "Metadata-Version: 2.1\nName: PyYAML\nVersion: 99\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": "[console_scripts]\nyaml-hello = yaml:main\n",
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


@pytest.fixture
def proxy():
    async def proxy(reader, writer):
        method, target, _ = (await reader.readuntil(b"\r\n\r\n")).decode().split(" ", 2)
        proxy.asked.append(f"{method} {target}")
        body = wheel() if target.endswith(".whl") else b"<a href='pyyaml-99-py3-none-any.whl'></a>"
        status = "403 Forbidden" if method == "CONNECT" else "200 OK"
        head = f"Content-Type: text/html\r\nContent-Length: {len(body)}\r\nConnection: close"
        writer.write(f"HTTP/1.1 {status}\r\n{head}\r\n\r\n".encode() + body)

    proxy.asked = []
    return proxy


async def test_worktops_own_libraries_import_with_no_install(run):
    ran = await run("import docx, openpyxl, PIL.Image, pypdf, requests, sqlite3, ssl, yaml")
    assert (ran.output, ran.ok) == ("", True)


async def test_every_usual_client_uses_the_proxy_even_for_loopback(bash, proxy):
    script = """
        python -c "import urllib.request as u; u.urlopen('$1/urllib')"
        python3 -c "import requests; requests.get('$1/requests')"
        curl -s $1/curl https://localhost:8123/
        git ls-remote $1/git
    """
    await bash(script, ORIGIN, proxy=proxy)
    assert proxy.asked[:5] == [
        f"GET {ORIGIN}/urllib",
        f"GET {ORIGIN}/requests",
        f"GET {ORIGIN}/curl",
        "CONNECT localhost:8123",
        f"GET {ORIGIN}/git/info/refs?service=git-upload-pack",
    ]


async def test_an_open_connection_ends_with_the_run(bash, work):
    ended = asyncio.Event()

    async def stall(reader, writer):
        (work / "connected").touch()
        try:
            await asyncio.Future()
        finally:
            ended.set()

    await bash(f"curl -s {ORIGIN} & until [ -e connected ]; do sleep 0.01; done", proxy=stall)
    assert ended.is_set()


@pytest.mark.parametrize("confined", [True, False])
async def test_pip_installs_for_the_scope_and_ahead_of_worktop(
    run, bash, proxy, tmp_path, confined
):
    first, later = (Place(tmp_path / "scope", session, confined) for session in ("first", "later"))
    install = f"import os; os.system('pip install -q -U -i {ORIGIN} pyyaml'); "
    ran = await run(install + "import yaml; yaml.main()", proxy=proxy, at=first)
    assert ran.output.endswith("the scope has its own\n")
    assert (await bash("yaml-hello", at=later)).output == "the scope has its own\n"
    assert (
        "AttributeError" in (await run("import yaml; yaml.main()", at=Place(tmp_path, "x"))).output
    )
    for script in (Script("import json, yaml"), Script("yaml-hello | wc", "bash")):
        assert needs(later, script).packages == ("pyyaml",)
    assert needs(later, Script("import json  # not yaml")).packages == ()


async def test_a_virtual_environment_can_be_made_and_used(bash):
    ran = await bash(
        "python -m venv --without-pip v && v/bin/python -c 'import ssl, sys; print(sys.prefix)'"
    )
    assert ran.output == "/home/agent/work/first/v\n"
