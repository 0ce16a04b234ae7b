"""The few properties of CSS that change what text means."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from core.files.parsers.markup.counters import form_like
from core.files.parsers.markup.runs import Look, is_highlight

Style = dict[str, str]

_TELLING = re.compile(
    r"display|visibility|line-through|vertical-align|opacity|font-size:\s*0|(?<!-)top:\s*-?0?\."
    r"|(?<!-)left:\s*-\d{4}|list-style|white-space:\s*pre|font-family:\W*(symbol|w\w+dings)"
    r"|background(-color)?:\s*(yellow|#ff0\b|#ffff00)",
    re.IGNORECASE,
)
_NOT_ON_SCREEN = re.compile(r"@(?!layer|supports|media)|@media.*(print|max-width|prefers)", re.S)
_NOTHING = re.compile(r"0(\.0*)?[a-z%]*")
_COLOURS = {
    "#fff": "white",
    "#ffffff": "white",
    "rgb(255,255,255)": "white",
    "#000": "black",
    "#000000": "black",
}
_FAR_OFF = re.compile(r"-\d{4,}[a-z]*")
_LIST_TYPES = {
    "decimal": "1", "lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A",
    "lower-roman": "i", "upper-roman": "I",
}  # fmt: skip
_ADDED = re.compile(r"""content:\s*["']([^"'\\]{0,99}[\w$€£¥%+−✓✔✗✘-][^"'\\]{0,99})["']""")
"""Words or signs that a rule adds to an element. An escape is an icon, and a dot only lays out."""
_SIDE = re.compile(r"::?(before|after)\s*$")
_MOST_RULES = 2000


class Styles:
    def __init__(self, page: LexborHTMLParser, sheets: str) -> None:
        sheets += "".join(node.text() for node in page.css("style:not([media=print])"))
        self.plain = not sheets and not page.css_first("link[rel=stylesheet]")
        """No sheet may have changed the page's background."""
        self._of = defaultdict[int, Style](dict)
        marked = [node.attributes for node in page.css("[class], [id]")] if sheets else []
        names = {name for a in marked for name in f"{a.get('class')} {a.get('id')}".split()}
        rules = [
            (selector, body)
            for selector, body in _rules(sheets)
            if "\\" in selector or names.issuperset(re.findall(r"[.#]([\w-]+)", selector))
        ]
        rules.sort(key=lambda rule: _weight(*rule))
        for selector, body in rules[-_MOST_RULES:]:
            style = {k: v for k, v in _declarations(body).items() if _TELLING.search(f"{k}:{v}")}
            if side := _SIDE.search(selector):
                added = not _is_unseen(_declarations(body), "") and _ADDED.search(body)
                style = {f"::{side[1]}": added[1] if added else ""}
                selector = selector[: side.start()]
            with suppress(SelectolaxError):
                for node in page.css(selector):
                    self._of[node.mem_id].update(style)

    def of(self, node: LexborNode, inline: str | None) -> Style:
        style = self._of.get(node.mem_id, {})
        return style | _declarations(inline) if inline else style


def _is_unseen(style: Style, ground: str) -> bool:
    return bool(
        style.get("display") == "none"
        or style.get("visibility") in ("hidden", "collapse")
        or _NOTHING.fullmatch(style.get("opacity", ""))
        or (style.get("overflow") == "hidden" and _NOTHING.fullmatch(style.get("max-height", "")))
        or _FAR_OFF.fullmatch(style.get("left", ""))
        or colour(style.get("color", "?")) in (ground, "transparent")
    )


def styled(look: Look, style: Style, ground: str) -> Look:
    lines = style.get("text-decoration", "") + style.get("text-decoration-line", "")
    height = {"super": 1, "sub": -1}.get(style.get("vertical-align", ""), look.height)
    shift = re.fullmatch(r"(-?)0?\.[2-9]\d*em", style.get("top", ""))
    if shift and style.get("font-size", "").startswith("0."):
        height = 1 if shift[1] else -1
    return look._replace(
        hidden=look.hidden or _is_unseen(style, ground),
        struck=look.struck or "line-through" in lines,
        height=height,
    )


def is_sizeless(style: Style) -> bool:
    return bool(_NOTHING.fullmatch(style.get("font-size", "")))


def background(style: Style) -> str:
    keys = ("background-image", "background-color", "background")
    return colour(next((style[key] for key in keys if key in style), ""))


def is_marker(shade: str) -> bool:
    """Whether words on this ground look highlighted."""
    if parts := re.fullmatch(r"rgb\((\d{1,3}),(\d{1,3}),(\d{1,3})\)", shade):
        shade = "".join(f"{int(part):02x}" for part in parts.groups())
    return shade in ("#ff0", "yellow", "lime", "aqua") or is_highlight(shade)


def colour(text: str) -> str:
    return _COLOURS.get(text := text.replace(" ", "").lower(), text)


def first_font(families: str) -> str:
    return families.partition(",")[0].strip(" '\"")


def list_form(style: Style, kind: str) -> str:
    """How a list counts, by its style or else by its `type`."""
    words = f"{style.get('list-style-type', '')} {style.get('list-style', '')}".split()
    return form_like(
        next((_LIST_TYPES[word] for word in words if word in _LIST_TYPES), kind or "1")
    )


def _weight(selector: str, body: str) -> tuple[bool, int, int]:
    """Of two rules, the heavier wins."""
    insists = re.search(r"display:[\s\w-]*!important", body) is not None
    return insists, selector.count("#"), len(re.findall(r"[.\[:]", selector))


def _declarations(body: str) -> Style:
    pairs = (part.partition(":") for part in body.lower().replace("!important", "").split(";"))
    return {name.strip(): value.strip() for name, _, value in pairs}


def _rules(sheets: str) -> Iterator[tuple[str, str]]:
    """Each selector that holds on a wide screen, with its declarations."""
    sheets = re.sub(r"/\*.*?(?:\*/|\Z)|<!--|-->", "", sheets, flags=re.DOTALL)
    heads, parts = list[tuple[str, bool]](), re.split("([{}])", sheets)
    for text, brace in zip(parts[::2], parts[1::2], strict=False):
        if brace == "{":
            head = text.rpartition(";")[2].strip()
            heads.append((head, (not heads or heads[-1][1]) and not _NOT_ON_SCREEN.match(head)))
        elif heads:
            head, holds = heads.pop()
            adds = re.search(r"(?<!-)content:", text)
            if holds and (adds or _TELLING.search(text)):
                for each in [head] if "(" in head else head.split(","):
                    if (adds and _SIDE.search(each)) or not re.search("::|:before|:after", each):
                        yield each, text
