"""The numbers of OpenDocument's lists and headings, which are worked out and not stored."""

from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from core.files.parsers.markup import symbols
from core.files.parsers.markup.counters import form_like, spelled
from core.files.parsers.markup.tree import integer, value


@dataclass
class Counts:
    """How far one list has come, at each of its levels."""

    style: Element | None
    _counts: dict[int, int] = field(default_factory=dict)

    def label(self, level: int, restart: str | None = None) -> str:
        """What stands before the next item of a level, which counts from 1."""
        levels = {integer(x.get("level")): x for x in ([] if self.style is None else self.style)}
        own = levels.get(level)
        if own is None or own.tag.endswith(("bullet", "image")):
            font = value(own, "text-properties", "font-name") or value(
                own, "text-properties", "font-family"
            )
            bullet = symbols.drawn(value(own, ".", "bullet-char"), font)
            return f"{'  ' * min(level - 1, 9)}{symbols.bullet(bullet)} "
        starts = {at: integer(each.get("start-value"), 1) for at, each in levels.items()}
        counts = {at: self._counts.get(at, start) for at, start in starts.items() if at < level}
        counts[level] = integer(restart, self._counts.get(level, starts[level] - 1) + 1)
        self._counts = counts
        first = level - integer(own.get("display-levels"), 1) + 1
        numbers = (
            spelled(count, form_like(levels[at].get("num-format", "")))
            for at, count in sorted(counts.items())
            if at >= first
        )
        number = ".".join(filter(None, numbers))
        return f"{own.get('num-prefix', '')}{number}{own.get('num-suffix', '')} ".lstrip()


class Lists:
    def __init__(self, styles: dict[str, Element]) -> None:
        self._styles = styles
        self._by_id: dict[str, Counts] = {}
        self._latest: dict[str, Counts] = {}
        self._headings = Counts(styles.get(""))

    def begun(self, node: Element, name: str) -> Counts:
        """The counts for an outermost list of this style, or those of the one that it continues."""
        counts = self._by_id.get(node.get("continue-list", "-"))
        if counts is None and node.get("continue-numbering") == "true":
            counts = self._latest.get(name)
        counts = counts or Counts(None)
        counts.style = self._styles.get(name, counts.style)
        self._by_id[node.get("id", "")] = self._latest[name] = counts
        return counts

    def heading(self, node: Element, level: int) -> str:
        restart = node.get("start-value") if node.get("restart-numbering") == "true" else None
        return self._headings.label(level, restart).lstrip(" -")
