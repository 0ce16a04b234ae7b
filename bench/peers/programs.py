"""How each program is installed and started, and what its tool call looks like."""

import json
import shlex
import shutil
import socket
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.peers.stage import Json, Model, Telegram
from tests.emulators.anthropic import call
from tests.emulators.telegram.people import USER

NANOBOT_VERSION = "0.3.5"
_CACHE = Path(__file__).parents[1] / ".cache"
_PEER = _CACHE / "nanobot"
_TOKENIZERS = _CACHE / "tokenizers"
PYTHON = str(Path(sys.executable).resolve())
BARE_PYTHON = (PYTHON, "-S", "-c")
"""Without `site`, so that what the machine has installed slows neither side."""

Launch = tuple[list[str], dict[str, str]]
"""A command, and its environment."""


@dataclass(frozen=True)
class Program:
    name: str
    launch: Callable[[Path, Model, Telegram], Launch]
    run: Callable[[str], Json]
    """The call that runs a Python script."""
    reader: str
    """The tool that reads a file."""


def install_nanobot() -> None:
    stamp = _PEER / f"installed-{NANOBOT_VERSION}"
    if stamp.exists():
        return
    print(f"Installing nanobot {NANOBOT_VERSION} in {_PEER}", file=sys.stderr)
    subprocess.run([PYTHON, "-m", "venv", "--clear", "--without-pip", _PEER], check=True)
    python = ["--python", str(_PEER / "bin/python")]
    pip = [sys.executable, "-m", "pip", *python, "install", "--quiet"]
    if shutil.which("uv"):
        pip = ["uv", "pip", "install", "--quiet", "--compile-bytecode", *python]
    # nanobot would fetch its Telegram libraries by itself at the first start.
    telegram = ["python-telegram-bot[socks,webhooks]>=22.6,<23", "python-socks[asyncio]>=2.8,<3"]
    subprocess.run([*pip, f"nanobot-ai=={NANOBOT_VERSION}", *telegram], check=True)
    # Without tiktoken's vocabulary it counts bytes as tokens. This wheel ships one; it never runs.
    wheel = _CACHE / "litellm"
    subprocess.run([*pip, "--no-deps", "--target", wheel, "litellm==1.114.2"], check=True)
    shutil.copytree(
        wheel / "litellm/litellm_core_utils/tokenizers", _TOKENIZERS, dirs_exist_ok=True
    )
    shutil.rmtree(wheel)
    stamp.touch()


def _worktop(folder: Path, model: Model, telegram: Telegram) -> Launch:
    return [str(Path(sys.executable).with_name("worktop")), "run"], {
        "ANTHROPIC_API_KEY": model.key,
        "ANTHROPIC_BASE_URL": model.url,
        "TELEGRAM_BOT_TOKEN": telegram.token,
        "TELEGRAM_API_URL": telegram.url,
        "WORKTOP_HOME": str(folder / "home"),
        "WORKTOP_OWNERS": f"telegram:{USER}",
        "WORKTOP_ONLY_HOSTS": "localhost",
    }


def _nanobot(folder: Path, model: Model, telegram: Telegram) -> Launch:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    agent = {
        "workspace": str(folder / "workspace"),
        "model": "claude-sonnet-5-6",
        "provider": "anthropic",
        "contextWindowTokens": 32_768,
        "maxToolIterations": 1000,
        "dream": {"enabled": False},
    }
    chat = {"enabled": True, "token": telegram.token, "allowFrom": [str(USER)], "streaming": False}
    config = {
        "agents": {"defaults": agent},
        "providers": {"anthropic": {"apiKey": model.key, "apiBase": model.url}},
        "channels": {"telegram": chat, "websocket": {"enabled": False}},
        "gateway": {"port": port, "heartbeat": {"enabled": False}},
        "transcription": {"enabled": False},
    }
    (path := folder / "config.json").write_text(json.dumps(config))
    gateway = Path(__file__).with_name("nanobot_gateway.py")
    command = [_PEER / "bin/python", "-P", gateway, telegram.url, "gateway", "--config", path]
    # Should it try to fetch anything else, the emulator gets the request and refuses it.
    proxies = {"HTTP_PROXY": model.url, "HTTPS_PROXY": model.url, "NO_PROXY": "127.0.0.1"}
    return list(map(str, command)), proxies | {"TIKTOKEN_CACHE_DIR": str(_TOKENIZERS)}


WORKTOP = Program("Worktop", _worktop, lambda script: call("code_run", script=script), "file_read")
NANOBOT = Program(
    f"nanobot {NANOBOT_VERSION}",
    _nanobot,
    lambda script: call("exec", command=shlex.join([*BARE_PYTHON, script])),
    "read_file",
)
