"""The bullets, clause numbers and heading marks that Word works out and does not store."""

import re
from functools import cache
from xml.etree.ElementTree import Element

from core.files.parsers.markup import symbols
from core.files.parsers.markup.counters import spelled
from core.files.parsers.markup.tree import integer, value
from core.files.parsers.ooxml.word.styles import Styles
from core.files.parsers.package import Package


class Numbering:
    def __init__(self, package: Package, part: str, styles: Styles) -> None:
        entries = package.entries(part, "numbering")
        self._styles = styles
        self._lists = {each.get("numId", ""): each for each in entries if each.tag == "num"}
        self._schemes = {each.get("abstractNumId"): each for each in entries if each.tag != "num"}
        self._levels = cache(self._levels_of)
        self._counts: dict[str, dict[int, int]] = {}
        self._begun: set[tuple[str, int]] = set()

    def label(self, paragraph: Element, style: str) -> str:
        """What stands before the next paragraph's text. A deleted paragraph takes no number."""
        own = {each.tag: each for each in paragraph.findall("pPr/*")}
        named = re.fullmatch(r"heading (\d)", self._styles.value(style, "name").lower())
        outline = value(own.get("outlineLvl"), ".") or self._styles.value(style, "pPr/outlineLvl")
        rank = int(named[1]) if named else integer(outline, 9) + 1
        mark = "#" * rank + " " if 0 < rank < 10 else ""
        list_id, depth = (
            value(own.get("numPr"), name) or self._styles.value(style, f"pPr/numPr/{name}")
            for name in ("numId", "ilvl")
        )
        gone = any(each.tag in ("del", "moveFrom") for each in own.get("rPr", ()))
        if gone or list_id not in self._lists:
            return mark
        return mark + self._number(list_id, depth, style)

    def _levels_of(self, list_id: str) -> tuple[str, dict[int, Element]]:
        """The scheme of a list, and its levels with the list's own changes."""
        scheme = value(self._lists[list_id], "abstractNumId")
        if style := value(self._schemes.get(scheme), "numStyleLink"):
            linked = self._lists.get(self._styles.value(style, "pPr/numPr/numId"))
            scheme = value(linked, "abstractNumId")
        levels = self._schemes[scheme].findall("lvl") if scheme in self._schemes else []
        levels += self._lists[list_id].findall("lvlOverride/lvl")
        return scheme, {integer(each.get("ilvl"), at): each for at, each in enumerate(levels)}

    def _number(self, list_id: str, stated_depth: str, style: str) -> str:
        scheme, levels = self._levels(list_id)
        of_style = (at for at, each in levels.items() if style and value(each, "pStyle") == style)
        depth = integer(stated_depth) if stated_depth else next(of_style, 0)
        if (level := levels.get(depth)) is None:
            return ""
        pattern = value(level, "lvlText")
        if value(level, "numFmt") == "bullet":
            bullet = symbols.drawn(pattern, value(level, "rPr/rFonts", "ascii"))
            return f"{'  ' * min(depth, 9)}{symbols.bullet(bullet)} "
        # Lists of one scheme count on from each other, unless one says that it starts afresh.
        counts = self._counts[scheme] = {
            at: count
            for at, count in self._counts.get(scheme, {}).items()
            if at <= depth or depth >= integer(value(levels.get(at), "lvlRestart"), at)
        }
        for at in levels.keys() & range(min(depth, 9)):
            counts.setdefault(at, _start(levels[at]))
        counts[depth] = counts.get(depth, _start(level) - 1) + 1
        if (list_id, depth) not in self._begun:
            self._begun.add((list_id, depth))
            restart = value(self._lists[list_id], f"lvlOverride[@ilvl='{depth}']/startOverride")
            counts[depth] = integer(restart, counts[depth])

        def number(place: re.Match[str]) -> str:
            at = int(place[1]) - 1
            form = (
                "decimal" if level.find("isLgl") is not None else value(levels.get(at), ".//numFmt")
            )
            return spelled(counts.get(at, 1), form)

        return f"{re.sub(r'%([0-9])', number, pattern)} ".lstrip()


def _start(level: Element) -> int:
    return integer(value(level, "start"), 1)
