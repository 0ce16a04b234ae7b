import gc
import re
import subprocess
import sys

import pytest

from core.importing import uncollected
from memory.patterns import LazyPattern, lazy_regex

LIBRARIES = """anthropic openai boto3 genai_prices slack_sdk slack_bolt aiohttp.web mcp playwright
prometheus_client cryptography PIL pypdf pypdfium2 openpyxl docx pandas numpy selectolax chardet
yaml markdown_it rich prompt_toolkit psycopg temporalio obstore"""
OURS = """bot.adapters.slack.adapter bot.adapters.terminal.adapter bot.cluster.node bot.demo
bot.evaluation memory.cluster core.mcp.connection core.network.injection.certificates"""

START = """
import gc, sys
from bot.cli import main
main.get_command(None, "run")
from bot.config import load_settings
from bot.startup import build_service, platform_adapters
settings = load_settings()
build_service(settings, platform_adapters(settings), "text")
assert gc.isenabled() and gc.get_freeze_count() > 10 * len(gc.get_objects())
print(*sys.modules)"""


def test_a_start_for_telegram_loads_nothing_that_only_some_runs_need(tmp_path):
    given = {"WORKTOP_HOME": str(tmp_path), "TELEGRAM_BOT_TOKEN": "1:a", "ANTHROPIC_API_KEY": "a"}
    given["TELEGRAM_API_URL"] = "http://127.0.0.1:1"

    said = subprocess.check_output(
        [sys.executable, "-c", START], env=given, cwd=tmp_path, text=True
    )

    loaded = set(said.split())
    assert "telegram" in loaded
    assert not loaded & {*LIBRARIES.split(), *OURS.split()}


def test_a_failed_import_freezes_nothing_and_leaves_the_collector_on():
    garbage = []
    with pytest.raises(ImportError), uncollected():
        import no_such_module  # noqa: F401

    assert gc.isenabled() and any(each is garbage for each in gc.get_objects())


def test_a_lazy_pattern_is_compiled_at_its_first_use():
    assert lazy_regex("a+", re.IGNORECASE).findall("Aa b A") == ["Aa", "A"]
    broken = lazy_regex("(")
    with pytest.raises(re.error):
        broken.search("")


def test_every_lazy_pattern_compiles():
    import bot.service  # noqa: F401

    ours = [m for name, m in sys.modules.items() if name.startswith(("bot.", "core.", "memory."))]
    lazy = [value for m in ours for value in vars(m).values() if isinstance(value, LazyPattern)]

    assert len([pattern.pattern for pattern in lazy]) > 30
