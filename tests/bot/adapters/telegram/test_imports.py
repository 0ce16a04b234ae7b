import subprocess
import sys


def test_the_sdk_leaves_out_its_optional_libraries_and_they_still_load_when_needed(tmp_path):
    script = """
import sys
from bot.config import load_settings
from bot.startup import platform_adapters
assert platform_adapters(load_settings())
assert "telegram" in sys.modules and not {"cryptography", "rich"} & sys.modules.keys()
import core.network.injection.certificates"""
    given = {"WORKTOP_HOME": str(tmp_path), "TELEGRAM_BOT_TOKEN": "1:a"}
    given["TELEGRAM_API_URL"] = "http://127.0.0.1:1"

    subprocess.run([sys.executable, "-c", script], env=given, cwd=tmp_path, check=True)
