"""OpenDocument's styles, which say what is struck out, raised or hidden, and how lists count."""

from functools import cache
from xml.etree.ElementTree import Element

from core.files.parsers.markup.runs import Look, is_highlight
from core.files.parsers.markup.tree import integer, is_on

Settings = dict[str, str]

_LONGEST_CHAIN = 20


class Styles:
    def __init__(self, *roots: Element) -> None:
        self._styles: dict[tuple[str, str], Element] = {}
        self.lists: dict[str, Element] = {}
        """By name. The numbering of headings has none."""
        self.hiding_text: set[str] = set()
        """The names of the number formats that show nothing of a text."""
        self.settings = cache(self._settings)
        for each in (each for root in roots for each in root.iter()):
            if each.tag == "style":
                self._styles[each.get("family", ""), each.get("name", "")] = each
            elif each.tag in ("list-style", "outline-style"):
                self.lists[each.get("name", "") if each.tag == "list-style" else ""] = each
            elif each.tag == "text-style" and each.find("text-content") is None:
                self.hiding_text.add(each.get("name", ""))

    def _settings(self, family: str, name: str, kind: str = "text") -> Settings:
        """The properties of one kind that a style has or inherits, and its own attributes."""
        found: Settings = {}
        for _ in range(_LONGEST_CHAIN):
            if (style := self._styles.get((family, name))) is None:
                break
            own = style.find(f"{kind}-properties")
            found = style.attrib | ({} if own is None else own.attrib) | found
            name = style.get("parent-style-name", "")
        return found

    def is_emphasised(self, family: str, name: str) -> bool:
        """By a style of its own, not by that of a heading or the like."""
        style = self._styles.get((family, name))
        own = (each.attrib for each in ([] if style is None else style))
        return any(
            each.get("font-weight") == "bold"
            or each.get("font-style") == "italic"
            or is_on(each.get("text-underline-style"))
            or each.get("color", "#000000") != "#000000"
            or (family == "table-cell" and each.get("background-color", "").startswith("#"))
            for each in own
        )


def look_of(settings: Settings, outer: Look) -> Look:
    position = settings.get("text-position", "").partition(" ")[0]
    height = {"super": 1, "sub": -1}.get(position) or integer(position.removesuffix("%"))
    return outer._replace(
        hidden=outer.hidden or settings.get("display") == "none",
        struck=is_on(settings.get("text-line-through-style")),
        highlighted=is_highlight(settings.get("background-color", "")),
        height=(height > 0) - (height < 0),
    )
