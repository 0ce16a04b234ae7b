"""What an element takes from those around it, and from its own tag and style."""

from dataclasses import dataclass

from core.files.parsers.html import styles
from core.files.parsers.markup.runs import PLAIN, Change, Look


@dataclass(frozen=True, slots=True)
class Setting:
    look: Look = PLAIN
    ground: str = ""
    margin: str = ""
    preformatted: bool = False
    sizeless: bool = False
    listed: bool = False
    font: str = ""
    depth: int = 0


def inherited(outer: Setting, tag: str, given: dict[str, str], style: styles.Style) -> Setting:
    look, margin = outer.look, outer.margin
    match tag:
        case "s" | "strike":
            look = look._replace(struck=True)
        case "ins" | "del":
            look = look._replace(change=Change(tag == "ins", ""))
        case "sup" | "sub":
            look = look._replace(height=1 if tag == "sup" else -1)
        case "mark":
            look = look._replace(highlighted=True)
        case "a" if not (address := given.get("href", "").strip()).startswith(
            ("#", "javascript:", "data:")
        ):
            look = look._replace(address=address)
        case "blockquote":
            margin += "> "
        case "ul" | "ol" if outer.listed:
            margin += "  "
        case "font" if "color" in given:
            style = {"color": given["color"], **style}
    if "hidden" in given or (tag == "dialog" and "open" not in given):
        look = look._replace(hidden=True)
    ground = styles.colour(given.get("bgcolor") or given.get("background", "")) or outer.ground
    if style:
        ground = styles.background(style) or ground
        look = styles.styled(look, style, ground)
        if tag in ("span", "font") and styles.is_marker(styles.background(style)):
            look = look._replace(highlighted=True)
    face = given.get("face", "") if tag == "font" else ""
    return Setting(
        look,
        ground,
        margin,
        outer.preformatted
        or tag in ("pre", "xmp")
        or style.get("white-space", "").startswith("pre"),
        styles.is_sizeless(style) if "font-size" in style else outer.sizeless,
        outer.listed or tag == "li",
        styles.first_font(style.get("font-family") or style.get("font") or face) or outer.font,
        outer.depth + 1,
    )
