"""The words that the model reads, kept as Markdown files beside this one."""

import re
from functools import cache
from pathlib import Path

_FOLDER = Path(__file__).parent


@cache
def prompt(name: str) -> str:
    return (_FOLDER / f"{name}.md").read_text(encoding="utf-8").strip()


@cache
def sections(name: str) -> dict[str, str]:
    """A file's text under each of its `## ` headings, as one paragraph."""
    _, *parts = re.split(r"^## (.+)$", prompt(name), flags=re.MULTILINE)
    return {
        head: " ".join(text.split()) for head, text in zip(parts[::2], parts[1::2], strict=True)
    }


def note(name: str, /, **values: object) -> str:
    """One of the things that code says to the model during a task."""
    return sections("notes")[name].format(**values)


@cache
def guides() -> tuple[str, ...]:
    return tuple(sorted(file.stem for file in (_FOLDER / "guide").glob("*.md")))
