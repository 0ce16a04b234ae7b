"""The bullets, clause numbers and heading marks that Word works out and does not store."""

import re
from xml.etree.ElementTree import Element

from core.files.parsers.package import Package, attribute

_TENS = ["", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx", "xc"]
_ONES = ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"]


class Numbering:
    def __init__(self, package: Package, part: str) -> None:
        def by_id(kind: str, name: str, key: str) -> dict[str, Element]:
            roots = map(package.xml, package.related(part, kind))
            return {attribute(e, key): e for root in roots for e in root.iterfind(f"{{*}}{name}")}

        self._styles = by_id("styles", "style", "styleId")
        self._lists = by_id("numbering", "num", "numId")
        self._schemes = by_id("numbering", "abstractNum", "abstractNumId")
        self._counts: dict[str, dict[int, int]] = {}
        self._begun: set[tuple[str, int]] = set()

    def label(self, paragraph: Element) -> str:
        """What stands before the next paragraph's text."""
        style = self._styles.get(_value(paragraph, "pPr/pStyle"))
        heading = re.fullmatch(r"heading (\d)", _value(style, "name").lower())
        list_id, depth = (
            _value(paragraph, path) or _value(style, path)
            for path in ("pPr/numPr/numId", "pPr/numPr/ilvl")
        )
        mark = "#" * int(heading[1]) + " " if heading else ""
        return mark + self._number(list_id, int(depth or 0))

    def _number(self, list_id: str, depth: int) -> str:
        scheme = _value(self._lists.get(list_id), "abstractNumId")
        levels = self._schemes[scheme].findall("{*}lvl") if scheme in self._schemes else []
        if depth >= len(levels):
            return ""
        if _value(levels[depth], "numFmt") == "bullet":
            return "  " * depth + "- "
        # Lists of one scheme count on from each other, unless one says that it starts afresh.
        counts = {d: n for d, n in self._counts.get(scheme, {}).items() if d <= depth}
        starts = [int(_value(level, "start") or 1) for level in levels]
        counts[depth] = counts.get(depth, starts[depth] - 1) + 1
        if (list_id, depth) not in self._begun:
            for change in self._lists[list_id].iterfind("{*}lvlOverride"):
                if attribute(change, "ilvl") == str(depth):
                    counts[depth] = int(_value(change, "startOverride") or counts[depth])
        self._begun.add((list_id, depth))
        self._counts[scheme] = counts
        label = _value(levels[depth], "lvlText")
        for d, level in enumerate(levels):
            spelled = _spell(counts.get(d, starts[d]), _value(level, "numFmt"))
            label = label.replace(f"%{d + 1}", spelled)
        return f"{label} ".lstrip()


def _value(element: Element | None, path: str) -> str:
    steps = "/".join(f"{{*}}{step}" for step in path.split("/"))
    return "" if element is None else attribute(element.find(steps), "val")


def _spell(number: int, form: str) -> str:
    text = str(number)
    if form.endswith("Letter") and number > 0:
        text = chr(ord("a") + (number - 1) % 26) * ((number - 1) // 26 + 1)
    elif form.endswith("Roman") and 0 < number < 100:
        text = _TENS[number // 10] + _ONES[number % 10]
    return text.upper() if form.startswith("upper") else text
