"""XML within stated limits, with names that have no namespace.

Namespaces differ between Word and PowerPoint, and between the usual and the strict form of each
format. Only an attribute that names a relationship keeps a prefix, as in `r:id`.
"""

from collections.abc import Container, Iterator
from functools import cache
from typing import IO
from xml.etree.ElementTree import Element, fromstring, iterparse

from core.files.errors import FileError

DEEPEST = 200
_TOO_DEEP = f"Its XML is nested over {DEEPEST} levels deep. Ask for a copy saved anew, or a PDF."
_SMALL = 500_000
_RELATIONSHIPS = ("/officeDocument/2006/relationships", "/officeDocument/relationships")


def parsed(file: IO[bytes]) -> Element:
    """A small text is parsed in one call, which is quicker, and its depth is checked afterwards."""
    if len(start := file.read(_SMALL)) == _SMALL:
        file.seek(0)
        return next(element for element, _ in streamed(file, ()))
    level = [root := fromstring(start)]
    for _ in range(DEEPEST):
        for element in level:
            _rename(element)
        if not (level := [child for each in level for child in each[:]]):
            return root
    raise FileError(_TOO_DEEP)


def streamed(file: IO[bytes], tags: Container[str]) -> Iterator[tuple[Element, list[Element]]]:
    """Each element with one of the tags as it ends, and last the root; each with its ancestors."""
    ancestors: list[Element] = []
    for event, element in iterparse(file, ("start", "end")):
        if event == "end":
            ancestors.pop()
            if element.tag in tags or not ancestors:
                yield element, ancestors
            continue
        _rename(element)
        ancestors.append(element)
        if len(ancestors) > DEEPEST:
            raise FileError(_TOO_DEEP)


def _rename(element: Element) -> None:
    element.tag = _local(element.tag)
    if "{" in "".join(element.keys()):
        element.attrib = {_local(name): value for name, value in element.items()}


@cache
def _local(name: str) -> str:
    space, _, local = name.rpartition("}")
    return f"r:{local}" if space.endswith(_RELATIONSHIPS) else local


def value(element: Element | None, path: str, name: str = "val") -> str:
    """An attribute of the first element at a path, or an empty string."""
    found = None if element is None else element.find(path)
    return "" if found is None else found.get(name, "")


def is_on(setting: str | None) -> bool:
    return setting not in (None, "", "0", "false", "off", "none")


def switched_on(parent: Element, path: str) -> bool:
    """An element such as `<strike/>` is on by being there, unless its value says otherwise."""
    found = parent.find(path)
    return found is not None and is_on(found.get("val", "1"))


def integer(text: str | None, default: int = 0) -> int:
    """Other programs write `1.0` or nothing where a whole number belongs."""
    try:
        return int(float(text or default))
    except (ValueError, OverflowError):
        return default


def words(element: Element | None) -> str:
    """All of the text inside an element, on one line."""
    return "" if element is None else " ".join(" ".join(element.itertext()).split())


def outermost(parent: Element, *tags: str) -> Iterator[Element]:
    """Rows and cells may be wrapped, as in groups and content controls."""
    for node in parent:
        yield from [node] if node.tag in tags else outermost(node, *tags)
