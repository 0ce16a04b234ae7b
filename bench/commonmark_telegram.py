"""Send every example of the CommonMark spec through the Telegram adapter to the emulator.

    python -m bench.commonmark_telegram spec.json

An example passes if the emulator refuses no call (so the plain fallback does not count), nobody
is pinged, and every word and link target of the spec's own HTML arrives.
"""

import argparse
import asyncio
import json
import re
import sys
from collections import Counter
from html import unescape
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

from bot.adapters import PlatformError
from bot.adapters.telegram import TelegramAdapter
from bot.messages import Address
from tests.emulators.telegram import TelegramEmulator


class Expected(HTMLParser):
    """What a reader of the HTML sees: its text and the descriptions of its images."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.text = ""
        self.targets: list[str] = []
        self.feed(html)
        self.close()

    def handle_data(self, data: str) -> None:
        self.text += data

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        found = dict(attrs)
        self.text += found.get("alt") or ""
        if target := found.get("href") or found.get("src"):
            self.targets.append(target)


def lost(html: str, text: str, urls: list[str]) -> list[str]:
    expected = Expected(html)
    words = Counter(re.findall(r"[^\W_]+", expected.text))
    missing = [word for word, times in words.items() if text.count(word) < times]
    reachable = unquote(" ".join([text, unescape(text), *urls]))
    targets = [unquote(target).removeprefix("mailto:") for target in expected.targets]
    return missing + [target for target in targets if target not in reachable]


async def measure(examples: list[dict[str, str]]) -> int:
    failed = 0
    async with TelegramEmulator() as tg:
        adapter = TelegramAdapter(tg.token, tg.url, {})
        for number, example in enumerate(examples, 1):
            chat = str(tg.chat(number).id)
            tg.refusals.clear()
            try:
                for part in adapter.render(example["markdown"]):
                    await adapter.send(Address("telegram", chat, chat), part)
            except PlatformError as error:
                tg.refusals.append(error)
            sent = tg.sent(number)
            urls = [entity.get("url", "") for each in sent for entity in each.entities]
            faults = lost(example["html"], "\n".join(tg.texts(number)), urls)
            if faults := [*faults, *tg.refusals, *(ping for each in sent for ping in each.pings)]:
                failed += 1
                print(f"example {example['example']}: {faults} in {tg.texts(number)}")
        await adapter.close()
    print(f"{len(examples) - failed} of {len(examples)} accepted with no word or link target lost")
    return failed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spec", type=Path, help="the spec's examples, as JSON")
    examples = json.loads(parser.parse_args().spec.read_text(encoding="utf-8"))
    sys.exit(bool(asyncio.run(measure(examples))))
