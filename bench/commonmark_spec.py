"""The CommonMark spec's examples, and what a chat must show of each."""

import argparse
import json
import re
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path


def read_examples(description: str | None) -> list[dict[str, str]]:
    """From the file that the command line names."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("spec", type=Path, help="the spec's examples, as JSON")
    examples: list[dict[str, str]] = json.loads(parser.parse_args().spec.read_bytes())
    return examples


class Expected(HTMLParser):
    """What a reader of the HTML sees: its text and the descriptions of its images."""

    def __init__(self, html: str, at_tags: str = "") -> None:
        super().__init__()
        self.text, self._at_tags = "", at_tags
        self.targets: list[str] = []
        self.feed(html)
        self.close()

    def handle_data(self, data: str) -> None:
        self.text += data

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        found = dict(attrs)
        self.text += self._at_tags + (found.get("alt") or "") + self._at_tags
        if target := found.get("href") or found.get("src"):
            self.targets.append(target)

    def handle_endtag(self, tag: str) -> None:
        self.text += self._at_tags

    def lost_words(self, shown: str) -> list[str]:
        words = Counter(re.findall(r"[^\W_]+", self.text))
        return [word for word, times in words.items() if shown.count(word) < times]
