"""What follows the content of any Office file: its properties, and the parts that were not read."""

from collections.abc import Iterator

from core.files.parsers.markup.leftovers import leftovers, properties
from core.files.parsers.markup.tree import words
from core.files.parsers.package import Package

_SHOWN = ("title", "subject", "creator", "keywords", "description", "category", "contentStatus")


def closing_lines(package: Package) -> Iterator[str]:
    core = package.entries("", "core-properties")
    values = {each.tag: words(each) for each in core if each.tag in _SHOWN}
    custom = package.entries("", "custom-properties") + package.entries("", "customProperties")
    values |= {each.get("name", ""): words(each) for each in custom}
    yield from properties(values)
    yield from leftovers(package)
