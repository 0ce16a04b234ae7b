"""Run by nanobot's own Python: its gateway, at a Telegram address, for which it has no setting."""

import sys

from nanobot.cli.entry import main
from telegram.ext import ApplicationBuilder

root, build = sys.argv.pop(1), ApplicationBuilder.build
ApplicationBuilder.build = lambda builder: build(
    builder.base_url(f"{root}/bot").base_file_url(f"{root}/file/bot")
)
main()
