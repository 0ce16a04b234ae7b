"""The words that the model reads, kept as Markdown files beside this one or in a feature."""

import re
from functools import cache
from pathlib import Path

_FOLDER = Path(__file__).parent

GUIDES = {file.stem: file for file in (_FOLDER / "guide").glob("*.md")}


@cache
def prompt(name: str, folder: Path = _FOLDER) -> str:
    return (folder / f"{name}.md").read_text(encoding="utf-8").strip()


@cache
def sections(name: str, folder: Path = _FOLDER) -> dict[str, str]:
    """A file's text under each of its `## ` headings, as one paragraph."""
    return _by_heading(prompt(name, folder))


def note(name: str, /, **values: object) -> str:
    """One of the things that code says to the model during a task."""
    return all_notes()[name].format(**values)


@cache
def all_notes(folder: Path = _FOLDER / "notes") -> dict[str, str]:
    """The notes of every file in the folder, by name. Each file holds those on one subject."""
    return _by_heading(*(prompt(file.stem, folder) for file in sorted(folder.glob("*.md"))))


def _by_heading(*documents: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for document in documents:
        _, *parts = re.split(r"^## (.+)$", document, flags=re.MULTILINE)
        for head, text in zip(parts[::2], parts[1::2], strict=True):
            if head in found:
                raise ValueError(f'Two prompts are headed "## {head}". Rename one of them.')
            found[head] = " ".join(text.split())
    return found
