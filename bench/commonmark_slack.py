"""Sends every CommonMark example through the Slack adapter to the emulator, and counts losses.

python -m bench.commonmark_slack PATH/TO/spec.json
"""

import argparse
import asyncio
import json
import re
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path

from bot.adapters import PlatformError
from bot.adapters.slack import SlackAdapter
from bot.messages import Address
from tests.emulators.slack import PUBLIC, TEAM, SlackEmulator


class PageText(HTMLParser):
    """The text of the HTML that the specification expects."""

    text = ""

    def handle_data(self, data: str) -> None:
        self.text += data

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.text += f" {dict(attrs).get('alt') or ''} "

    def handle_endtag(self, tag: str) -> None:
        self.text += " "


def lost_words(html: str, shown: str) -> list[str]:
    page = PageText()
    page.feed(html)
    page.close()
    # Emphasis may begin inside a word, so a word counts wherever its letters stand together.
    wanted = Counter(re.findall(r"[^\W_]+", page.text))
    return [word for word, times in wanted.items() if shown.count(word) < times]


async def measure(examples: list[dict[str, str]], *, plain: bool) -> bool:
    accepted = whole = 0
    async with SlackEmulator() as slack:
        adapter = SlackAdapter(slack.bot_token, slack.app_token, slack.url, {})
        for example in examples:
            slack.sent.clear()
            slack.refused.clear()
            try:
                for part in adapter.render(example["markdown"]):
                    slack.fail("chat.postMessage", "invalid_blocks", times=int(plain))
                    await adapter.send(Address("slack", TEAM, PUBLIC), part)
            except PlatformError as error:
                slack.refused.append(str(error))
            lost = lost_words(example["html"], "\n".join(sent.shown for sent in slack.sent))
            accepted += not slack.refused
            whole += not lost
            if lost or slack.refused:
                print(f"  example {example['example']}: lost {lost}, refused {slack.refused}")
        await adapter.close()
    form = "plain fallback" if plain else "markdown blocks"
    print(f"{form}: of {len(examples)}, {accepted} accepted and {whole} with no word lost")
    return accepted == whole == len(examples)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spec", type=Path, help="the examples of the CommonMark spec, as JSON")
    examples = json.loads(parser.parse_args().spec.read_text(encoding="utf-8"))
    passed = asyncio.run(measure(examples, plain=False))
    # The fallback shows the source, where an entity such as &frac34; stands as it was typed.
    asyncio.run(measure(examples, plain=True))
    raise SystemExit(not passed)


if __name__ == "__main__":
    main()
