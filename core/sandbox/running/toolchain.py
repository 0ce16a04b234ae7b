"""What a run is given: `python`, `pip` and `agent`, its variables, and its own files."""

import marshal
import os
import secrets
import shlex
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.util import MAGIC_NUMBER
from pathlib import Path
from typing import Literal

from core.sandbox import fonts
from core.sandbox.interpreter import SITE
from core.sandbox.place import Place, interpreter
from core.sandbox.running import settings

# Each path's content, or as text the target of a link.
Files = dict[str, bytes | str]

_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_MODULES = ("launch", "hooks", "charts", "replies")
_HOOKS = (
    "import _worktop_hooks; _worktop_hooks.install()",
    'import os; "WORKTOP_LAUNCH" in os.environ and __import__("_worktop_launch").main()',
    'import os; (p := os.environ.pop("WORKTOP_START", "")) and exec(open(p).read())',
)
# After `exec > >(tee log)`, the last lines are still on their way when bash ends.
_WAIT_FOR_OUTPUT = (
    "trap '{ set +eux; } 2>&-; [ -z \"$!\" ] || { exec >&- 2>&-; /bin/sleep 0.05; }' EXIT"
)
# What the interpreter must know before the launcher has run.
STARTING = {"LANG": "C.UTF-8", "PYTHONUNBUFFERED": "1"}
_UNATTENDED = STARTING | {
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "EDITOR": "true",
    "DEBIAN_FRONTEND": "noninteractive",
    "GIT_TERMINAL_PROMPT": "0",
    "MPLBACKEND": "Agg",
    # numpy would start a thread for each core in each process, and each counts against the limits.
    "OPENBLAS_NUM_THREADS": "2",
    "PIP_NO_INPUT": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_PROGRESS_BAR": "off",
}


@dataclass(frozen=True)
class Script:
    """Python or bash to run in the sandbox."""

    text: str
    type: Literal["python", "bash"] = "python"
    args: tuple[str, ...] = ()
    helpers: tuple[str, ...] = ()
    """Files that were saved with the script, and so come before a library of their name."""


def folder(place: Place) -> str:
    return "/opt/worktop" if place.confined else str(place.root.absolute() / "kit")


def site(place: Place) -> str:
    """Where `pip install` puts packages."""
    return f"{place.home}/.local/{SITE}"


def tools(place: Place) -> Files:
    """A virtual environment that looks in the scope's packages first, and then in Worktop's."""
    base, own, host = folder(place), site(place), interpreter(place.confined)
    python = host.executable

    def shim(*argv: str) -> bytes:
        return os.fsencode(f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n')

    def guard(*packages: str) -> str:
        given = (str(place.home), str(place.tmp), host.libraries, *packages)
        return (
            f"import sys; sys.path.insert(0, {f'{base}/{SITE}'!a}); import _worktop_imports; "
            f"del sys.path[0]; _worktop_imports.install{given!a}"
        )

    venv = f"home = {os.path.dirname(python)}\ninclude-system-site-packages = true\n"
    pip = shim(f"{base}/bin/python", "-P", "-m", "pip")
    files: Files = {
        "pyvenv.cfg": os.fsencode(venv),
        f"{SITE}/worktop.pth": os.fsencode("\n".join([*_HOOKS, guard(own), own, *host.libraries])),
        # Any other Python, such as the host's or a venv's, finds this through PYTHONPATH.
        **_for_any_python("sitecustomize", guard().encode()),
        **_for_any_python("_worktop_imports", _program("imports.py")),
        **{f"{SITE}/_worktop_{n}.pyc": _compiled(n, _program(f"{n}.py")) for n in _MODULES},
        "agent.py": _program("agent.py"),
        "bin/agent": shim(python, "-IS", f"{base}/agent.py"),
        "bin/python": python,
        "bin/python3": python,
        "bin/pip": pip,
        "bin/pip3": pip,
    }
    if git := _host_program("git"):
        files["git.py"] = _program("git.py")
        files["bin/git"] = shim(python, "-IS", f"{base}/git.py", str(place.settings), git)
    if place.confined:
        files["pip.conf"] = f"{place.settings}/pip.conf"  # `pip config set` writes here.
    else:
        # In the sandbox this folder is read-only, so pip chooses the home by itself.
        files["pip.conf"] = b"[install]\nuser = true\n"
        files["bin/bash"] = shim(_bash(), "--noprofile", "--norc")
    files = {f"{base}/{name}": content for name, content in files.items()}
    return files | settings.files(place, base)


@cache
def _host_program(name: str) -> str | None:
    return shutil.which(name, path=_PATH)


def _bash() -> str:
    return _host_program("bash") or "/bin/bash"


@cache
def _program(name: str) -> bytes:
    return (Path(__file__).parents[1] / "inside" / name).read_bytes()


def _for_any_python(module: str, source: bytes) -> Files:
    cached = f"{SITE}/__pycache__/{module}.{sys.implementation.cache_tag}.pyc"
    return {f"{SITE}/{module}.py": source, cached: _compiled(module, source)}


@lru_cache(100)
def _compiled(name: str, source: bytes) -> bytes:
    """The toolchain is read-only, so Python would otherwise compile this again for every run."""
    unchecked = b"\1" + bytes(11)
    return MAGIC_NUMBER + unchecked + marshal.dumps(compile(source, f"{name}.py", "exec"))


def stage(place: Place, script: Script, at: str) -> tuple[Files, list[str], dict[str, str]]:
    """The files, command and variables that run `script` from the folder `at`.

    Arguments travel in a file that the interpreter reads first: a command line is public, and
    holds neither a long argument nor a NUL.
    """
    if script.type == "python":
        argv, hook = [f"{folder(place)}/bin/python", f"{at}/code-run.py"], "WORKTOP_START"
        start = f"import sys; sys.argv += {script.args!a}; sys.path.insert(0, {str(place.work)!a})"
    else:
        argv = [_bash(), f"{at}/code-run.sh"]
        hook, start = (
            "BASH_ENV",
            f"unset BASH_ENV; {_WAIT_FOR_OUTPUT}; set -- {shlex.join(script.args)}",
        )
        if "\0" in start:
            start = "echo 'An argument of bash cannot hold a NUL character. Use Python.'; exit 2"
    texts = {argv[1]: script.text, f"{at}/start": start}
    files: Files = {path: text.encode(errors="backslashreplace") for path, text in texts.items()}
    saved = (place.home / p[2:] if p.startswith("~/") else place.work / p for p in script.helpers)
    return files, argv, {hook: f"{at}/start", "WORKTOP_HELPERS": "\n".join(map(str, saved))}


def environment(place: Place, extra: Mapping[str, str]) -> dict[str, str]:
    env = _UNATTENDED | fonts.installed() | settings.variables(place, folder(place))
    env |= {
        "PATH": f"{folder(place)}/bin:{_PATH}:{place.home}/.local/bin",
        "PYTHONPATH": f"{folder(place)}/{SITE}",
        "HOME": str(place.home),
        "PWD": str(place.work),
        "TMPDIR": str(place.tmp),
        "USER": "agent",
    }
    return env | dict(extra)


def put_on_host(files: Files) -> None:
    """Write what differs, each file in one step, since another run may be using it."""
    for name, content in files.items():
        path = Path(name)
        with suppress(OSError):
            if content == (os.readlink(path) if isinstance(content, str) else path.read_bytes()):
                continue
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(secrets.token_hex(8))
        if isinstance(content, str):
            draft.symlink_to(content)
        else:
            draft.write_bytes(content)
            draft.chmod(0o700)
        draft.replace(path)
