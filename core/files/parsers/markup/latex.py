"""Equations as LaTeX, from Office's OMML and from MathML. Symbols stay as their characters."""

import re
from collections.abc import Iterable
from xml.etree.ElementTree import Element

from core.files import marks
from core.files.parsers.markup.runs import Change
from core.files.parsers.markup.symbols import drawn
from core.files.parsers.markup.tree import is_on, switched_on, words

_ACCENTS = {
    **dict.fromkeys("\u0302^ˆ", "hat"),
    **dict.fromkeys("\u0303~˜", "tilde"),
    **dict.fromkeys("\u0304\u0305¯‾", "overline"),
    **dict.fromkeys("\u0307˙", "dot"),
    **dict.fromkeys("\u0308¨", "ddot"),
    **dict.fromkeys("\u20d7→", "vec"),
    "⏞": "overbrace",
    "⏟": "underbrace",
}
_OMML = {
    "sSup": "{base}^{{{sup}}}",
    "sSub": "{base}_{{{sub}}}",
    "sSubSup": "{base}_{{{sub}}}^{{{sup}}}",
    "sPre": "{{}}_{{{sub}}}^{{{sup}}}{base}",
    "limLow": "{base}_{{{lim}}}",
    "limUpp": "\\overset{{{lim}}}{{{e}}}",
    "func": "{fName}{{{e}}}",
    "borderBox": "\\boxed{{{e}}}",
}


def from_omml(node: Element) -> str:
    if node.tag in ("t", "delText"):
        return _escaped(node.text or "")
    if node.tag == "sym":
        return drawn(chr(int(node.get("char") or "20", 16)), node.get("font", ""))
    if node.tag.endswith("Pr"):
        return ""
    children = [(child.tag, from_omml(child)) for child in node]
    part = dict.fromkeys(("e", "sub", "sup", "lim", "fName", "num", "den", "deg"), "")
    part.update(children)
    items = [text for tag, text in children if tag in ("e", "mr")]
    settings = node.find(f"{node.tag}Pr")

    def sign(name: str, default: str) -> str:
        found = None if settings is None else settings.find(name)
        return default if found is None else found.get("val", "")

    match node.tag:
        case "f" if sign("type", "") == "noBar":
            return f"{{{part['num']} \\atop {part['den']}}}"
        case "f":
            return f"\\frac{{{part['num']}}}{{{part['den']}}}"
        case "rad":
            return _root(part["e"], part["deg"])
        case "nary":
            return f"{_scripted(sign('chr', '∫'), part['sub'], part['sup'])}{{{part['e']}}}"
        case "d":
            inside = sign("sepChr", "|").join(items)
            return _escaped(sign("begChr", "(")) + inside + _escaped(sign("endChr", ")"))
        case "acc" | "groupChr":
            return _over(part["e"], sign("chr", "\u0302" if node.tag == "acc" else "⏟"))
        case "bar":
            return f"\\{'over' if sign('pos', 'bot') == 'top' else 'under'}line{{{part['e']}}}"
        case "mr":
            return " & ".join(items)
        case "m" | "eqArr":
            return _matrix(items)
        case "borderBox" if settings is not None and any(
            each.tag.startswith("strike") and is_on(each.get("val", "1")) for each in settings
        ):
            return f"\\cancel{{{part['e']}}}"
        case tag if tag in _OMML:
            return _OMML[tag].format(base=_grouped(part["e"]), **part)
    text = "".join(text for _, text in children) or _escaped((node.text or "").strip())
    if node.tag in ("ins", "del"):
        return Change(node.tag == "ins", node.get("author", "")).marked(text)
    return marks.struck(text) if switched_on(node, "rPr/strike") else text


def from_mathml(node: Element) -> str:
    if node.tag.startswith("annotation"):
        return ""
    if not len(node):
        text = _escaped(words(node))
        return f"\\text{{{text}}}" if text and node.tag == "mtext" else text
    parts = [from_mathml(child) for child in node]
    first, second, third = [*parts, "", ""][:3]
    match node.tag:
        case "mfrac" if node.get("linethickness") == "0":
            return f"{{{first} \\atop {second}}}"
        case "mfrac":
            return f"\\frac{{{first}}}{{{second}}}"
        case "msqrt":
            return _root(" ".join(parts), "")
        case "mroot":
            return _root(first, second)
        case "mover" if second in _ACCENTS:
            return _over(first, second)
        case "msup" | "mover":
            return _scripted(first, "", second)
        case "msub" | "munder" | "msubsup" | "munderover":
            return _scripted(first, second, third)
        case "mmultiscripts":
            tags = [child.tag for child in node]
            at = tags.index("mprescripts") if "mprescripts" in tags else len(tags)
            return _pairs("{}", parts[at + 1 :]).removesuffix("{}") + _pairs(first, parts[1:at])
        case "mfenced":
            inside = (node.get("separators", ",")[:1] or " ").join(parts)
            return _escaped(node.get("open", "(")) + inside + _escaped(node.get("close", ")"))
        case "menclose":
            command = "cancel" if "strike" in node.get("notation", "") else "boxed"
            return f"\\{command}{{{' '.join(parts)}}}"
        case "mtr" | "mlabeledtr":
            return " & ".join(parts)
        case "mtable":
            return _matrix(parts)
    return " ".join(filter(None, parts))


def _escaped(text: str) -> str:
    return re.sub(r"([{}$])", r"\\\1", text)


def _grouped(base: str) -> str:
    return base if len(base) == 1 or base.isalnum() else f"{{{base}}}"


def _scripted(base: str, below: str, above: str) -> str:
    return _grouped(base) + marks.lowered(below) + marks.raised(above)


def _pairs(base: str, scripts: list[str]) -> str:
    pairs = zip(scripts[::2], scripts[1::2], strict=False)
    return base + "".join(marks.lowered(below) + marks.raised(above) for below, above in pairs)


def _root(inside: str, degree: str) -> str:
    return f"\\sqrt[{degree}]{{{inside}}}" if degree.strip() else f"\\sqrt{{{inside}}}"


def _over(base: str, sign: str) -> str:
    return f"\\{_ACCENTS[sign]}{{{base}}}" if sign in _ACCENTS else f"\\overset{{{sign}}}{{{base}}}"


def _matrix(rows: Iterable[str]) -> str:
    return "\\begin{matrix}" + " \\\\ ".join(rows) + "\\end{matrix}"
