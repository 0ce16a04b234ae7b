"""What the sandbox keeps from a script, and what it says when it cannot run."""

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import cachetools
import pytest

from core.sandbox import filesystem
from core.sandbox.place import Place, foreign_owner
from core.sandbox.run import Sandbox, SandboxUnavailableError
from core.sandbox.running import bubblewrap, toolchain

CHECKOUT = Path(__file__).parents[3]


async def test_a_script_finds_nothing_of_the_bot_or_of_another_scope(bash, tmp_path, monkeypatch):
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", "123:of-the-bot")
    (tmp_path / "worktop.db").touch()
    await bash("touch ~/theirs /tmp/theirs /dev/shm/too", at=Place(tmp_path / "other", "first"))
    private = [tmp_path / "worktop.db", CHECKOUT / "pyproject.toml", "/root", "/etc/shadow"]
    ran = await bash(
        """
        for path; do [ -e "$path" ] && echo "found $path"; done
        ls -A /home; find /home /tmp /dev/shm -type f
        cat /proc/*/environ /proc/*/cmdline 2>/dev/null | grep -c of-the-[b]ot
        cut -d: -f1 /etc/passwd
        """,
        *map(str, private),
    )
    assert ran.output.split() == ["agent", "0", "agent"]


async def test_a_script_has_no_privilege_and_writes_only_in_its_own_folders(run, work):
    ran = await run("""
        import os
        open("mine", "w")
        print(0 in (*os.getresuid(), *os.getresgid()), sorted(os.listdir("/proc/self/fd")))
        print([row.split()[1].strip("0") for row in open("/proc/self/status") if "CapPrm" in row])
        folders = "/ /usr /etc /dev /home /opt/worktop /opt/libraries/1 /run/worktop /tmp".split()
        print([folder for folder in folders if os.access(folder, os.W_OK)])
    """)
    assert ran.output == "False ['0', '1', '2', '3']\n['']\n['/tmp']\n"
    assert (work / "mine").stat().st_uid != 0


@pytest.mark.skipif(os.geteuid() != 0, reason="only root has a privilege to give up")
async def test_a_broken_launcher_never_lets_the_script_run_as_root(run, place, work, monkeypatch):
    filesystem.write_file(
        place, f"{toolchain.site(place)}/early.pth", b"import os; os.mkdir('/tmp/ran')"
    )
    monkeypatch.setattr(toolchain, "_compiled", lambda name, source: b"broken")
    with pytest.raises(SandboxUnavailableError, match="Permission denied"):
        await run("import os; os.mkdir('/tmp/ran')")
    assert not (place.root / "tmp/ran").exists()


async def test_without_a_proxy_there_is_no_network(run):
    async with await asyncio.start_server(lambda r, w: w.close(), "127.0.0.1") as server:
        port = server.sockets[0].getsockname()[1]
        ran = await run(f"""
            import socket
            print([line.split()[0] for line in open("/proc/net/route")])
            socket.create_connection(("localhost", {port}))
        """)
    assert ran.output.startswith("['Iface']\n")
    assert "ConnectionRefusedError" in ran.output


async def test_hidden_paths_under_a_system_folder_are_gone_for_scripts_and_tools(bash, place, hide):
    folder, file = Path("/usr/share"), Path(shutil.which("tac", path="/usr/bin:/bin"))
    look = f"ls -A {folder} | head -1 | wc -l; head -c1 {file} 2>/dev/null | wc -c"
    assert (await bash(look)).output.split() == ["1", "1"]
    assert filesystem.list_folder(place, str(folder))
    hide(folder, folder / "misc", file, Path("/usr/not-made-yet/.env"))
    assert (await bash(look)).output.split() == ["0", "0"]
    for path in (folder, folder / "misc", file, "/bin/tac"):
        with pytest.raises(PermissionError):
            filesystem.open_file(place, str(path))


async def test_a_missing_or_refused_bubblewrap_is_explained(run, work, tmp_path, monkeypatch):
    assert await Sandbox().check() is None
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "apt install bubblewrap" in await Sandbox().check()

    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: setting up uid map: denied'; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    with pytest.raises(SandboxUnavailableError) as raised:
        await run("open('ran', 'w')")
    for words in ("uid map: denied", "AppArmor", "Docker", "WORKTOP_SANDBOX=ask"):
        assert words in str(raised.value)
    assert not work.exists()


async def test_a_script_that_fails_like_bubblewrap_is_only_a_failed_script(bash):
    ran = await bash("echo 'bwrap: No permissions to create new namespace'; exit 1")
    assert ran.exit_code == 1


AS_A_USER = """
import asyncio, pathlib, threading
from core.sandbox.run import Place, Sandbox, Script

async def agent(argv, read_stdin):
    return 0, f"served {argv[0]}\\n"

text = '''
echo $(whoami) $(id -u) > mine; cat mine > /dev/stderr; agent this
touch /new 2>/dev/null || echo read-only
grep -l of-the-[b]ot /proc/*/environ 2>/dev/null
ulimit -u 12; python -c 'import os; os.system("echo room to fork")'
'''
async def main():
    for _ in range(20):
        threading.Thread(target=threading.Event().wait, daemon=True).start()
    place = Place(pathlib.Path("scope").absolute(), "first")
    print(end=(await Sandbox().run(place, Script(text, "bash"), timeout=60, agent=agent)).output)

asyncio.run(main())
"""


def test_an_ordinary_user_with_many_threads_of_their_own_gets_the_same_sandbox():
    python, user = sys.executable, {}
    if os.geteuid() == 0:
        python, user = "/usr/bin/python3", {"user": 4242, "group": 4242, "extra_groups": []}
        recent = "import sys; sys.exit(sys.version_info < (3, 11))"
        if not os.path.exists(python) or subprocess.run([python, "-c", recent]).returncode:
            pytest.skip("needs a Python 3.11 that an ordinary user can reach")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        for package in ("core", "memory"):
            shutil.copytree(CHECKOUT / package, f"{folder}/{package}")
        shutil.copytree(cachetools.__path__[0], f"{folder}/cachetools")
        env = {"PATH": os.environ["PATH"], "TOKEN": "of-the-bot"}
        ran = subprocess.run(
            [python, "-c", AS_A_USER], cwd=folder, env=env, capture_output=True, text=True, **user
        )
    uid = user.get("user", os.geteuid())
    assert ran.stdout == f"agent {uid}\nserved this\nread-only\nroom to fork\n", ran.stderr


@pytest.mark.skipif(foreign_owner() is None, reason="only root's sandbox changes its user")
async def test_root_is_told_to_be_a_user_where_the_sandbox_gets_no_capabilities(monkeypatch):
    """As under Ubuntu's AppArmor profile for bubblewrap."""
    usual = bubblewrap.options

    def without_capabilities(*given):
        return ["--cap-drop" if word == "--cap-add" else word for word in usual(*given)]

    monkeypatch.setattr(bubblewrap, "options", without_capabilities)
    assert "Run Worktop as an ordinary user" in await Sandbox().check()
