"""What a paragraph or a run takes from its styles, which may strike it out or hide it."""

from collections.abc import Iterator
from functools import cache
from xml.etree.ElementTree import Element

from core.files.parsers.markup.runs import Change, Look, is_highlight
from core.files.parsers.markup.tree import integer, is_on, value
from core.files.parsers.package import Package

Settings = dict[str, str]

_NAMES = {"rFonts": "ascii", "shd": "fill"}
_LONGEST_CHAIN = 20
_LEAST_SHIFT = 5
"""Half-points. A smaller shift only lines text up with its neighbours."""


class Styles:
    def __init__(self, package: Package, part: str) -> None:
        listed = (each for each in package.entries(part, "styles") if each.tag == "style")
        self._styles = {each.get("styleId", ""): each for each in listed}
        self.of_runs = cache(self._of_runs)
        self.value = cache(self._value)

    def _value(self, style: str, path: str) -> str:
        return next(filter(None, (value(each, path) for each in self._chain(style))), "")

    def _of_runs(self, style: str) -> Settings:
        chain = reversed(list(self._chain(style)))
        return {name: setting for each in chain for name, setting in own_settings(each).items()}

    def of_run(self, run: Element) -> Settings:
        own = own_settings(run)
        return self.of_runs(own["rStyle"]) | own if "rStyle" in own else own

    def _chain(self, style: str) -> Iterator[Element]:
        for _ in range(_LONGEST_CHAIN):
            if (found := self._styles.get(style)) is None:
                return
            yield found
            style = value(found, "basedOn")


def own_settings(holder: Element) -> Settings:
    if (settings := holder.find("rPr")) is None:
        return {}
    return {each.tag: each.get(_NAMES.get(each.tag, "val"), "1") for each in settings}


def look_of(settings: Settings, change: Change | None) -> Look:
    shift = integer(settings.get("position"))
    height = (shift >= _LEAST_SHIFT) - (shift <= -_LEAST_SHIFT)
    return Look(
        change,
        hidden=is_on(settings.get("vanish")),
        struck=is_on(settings.get("strike")) or is_on(settings.get("dstrike")),
        highlighted=is_on(settings.get("highlight")) or is_highlight(settings.get("shd", "")),
        height={"superscript": 1, "subscript": -1}.get(settings.get("vertAlign", ""), height),
    )


def is_emphasised(settings: Settings) -> bool:
    coloured = settings.get("color", "auto") not in ("auto", "000000")
    return coloured or any(is_on(settings.get(name)) for name in ("b", "i", "u", "rPrChange"))
