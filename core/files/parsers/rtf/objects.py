"""What stands in RTF's text beside words: pictures, embedded files, fields and equations."""

import re
import struct
from xml.etree.ElementTree import Element, SubElement

from core.files import kinds, marks
from core.files.parsers import compound
from core.files.parsers.markup import blocks, latex
from core.files.parsers.members import Member, attachment
from core.files.parsers.rtf.characters import Fonts
from core.files.parsers.rtf.groups import Binary, Group

_PICTURES = {"pngblip": ".png", "jpegblip": ".jpg", "emfblip": ".emf", "wmetafile": ".wmf"}
_UNSET = 25


def picture(group: Group, number: int) -> Member:
    suffix = next((suffix for word, suffix in _PICTURES.items() if word in group.words), "")
    return attachment(f"picture-{number}{suffix}", _data(group), attached=False)


def embedded(group: Group, number: int) -> Member:
    """An object's data begins with three names, and the size of what follows."""
    data, at = _data(group.first("objdata")), 8
    try:
        for _ in range(3):
            at += 4 + struct.unpack_from("<I", data, at)[0]
        data = data[at + 4 : at + 4 + struct.unpack_from("<I", data, at)[0]]
    except struct.error:
        pass
    packaged = group.first("objclass").raw.strip() == b"Package" and not kinds.is_compound(data)
    file = compound.packaged(data) if packaged else attachment("content", data)
    return attachment(f"object-{number}-{file.name}", file.read(), packaged)


def description(group: Group, fonts: Fonts) -> str:
    wanted = (b"wzDescription", b"gtextUNICODE")  # The second is a watermark's or WordArt's text.
    settings = (each for each in group.all("sp") if each.first("sn").raw.strip() in wanted)
    return " ".join(fonts.text(each.first("sv")) for each in settings)


def form_field(group: Group, instruction: str, result: str, fonts: Fonts) -> str | None:
    form = group.first("formfield")
    words = form.words | {
        k: v for inner in form if isinstance(inner, Group) for k, v in inner.words.items()
    }
    name = fonts.text(form.first("ffname"))
    chosen = words.get("ffres", _UNSET)
    chosen = (words.get("ffdefres") if chosen == _UNSET else chosen) or 0
    if "FORMCHECKBOX" in instruction:
        state = marks.checkbox(bool(chosen)) if form else "(a box whose state the file omits)"
        return marks.field(name, state)
    if "FORMDROPDOWN" in instruction:
        options = [fonts.text(option) for option in form.all("ffl")]
        return blocks.choice(name, "".join(options[chosen : chosen + 1]), options)
    return marks.field(name, result) if "FORMTEXT" in instruction else None


def equation(group: Group, fonts: Fonts) -> str:
    """RTF spells Office's equations with an `m` before each of their tags."""

    def add(parent: Element, group: Group) -> None:
        if "mr" in group.words:
            SubElement(SubElement(parent, "r"), "t").text = fonts.text(group)
            return
        if group.name.startswith("m"):
            parent = SubElement(parent, group.name[1:])
            if not any(isinstance(item, Group) for item in group):
                parent.set("val", fonts.text(group).strip())
        for inner in group:
            if isinstance(inner, Group) and inner.name != "mmathPict":
                add(parent, inner)

    add(root := Element("oMath"), group)
    return marks.equation(latex.from_omml(root))


def _data(group: Group) -> bytes:
    if binary := [item for item in group if isinstance(item, Binary)]:
        return b"".join(binary)
    digits = re.sub(rb"[^0-9a-fA-F]", b"", group.raw)
    return bytes.fromhex(digits[: len(digits) // 2 * 2].decode())
