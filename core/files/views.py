"""What a message shows of its attachments: their outlines, fitted to one budget."""

from collections.abc import Collection, Sequence
from itertools import chain
from operator import add

from core.context.render import NOTE_PREFIX
from core.context.tokens import estimate_json
from core.files.outline import Outline
from core.files.placeholders import placeholders
from core.prompts import note
from core.threads import paced

MOST_TOKENS, MOST_FOR_ONE = 3000, 1500
"""The room for all of a message's views, and for one. A token is about three characters."""
BRIEF = 150
"""The room for each file that a saved script is proven to read."""
_WIDEST, _WIDEST_FIRST = 300, 1200
_MORE = "> …"


def views(files: Sequence[tuple[str, Outline]], tokens: int, *, brief: Collection[str] = ()) -> str:
    """The views of these named files, in at most `tokens`. What one does not need, others get.

    `brief` names the files that a saved script is proven to read.
    """
    intro, tokens = NOTE_PREFIX + note("views"), min(tokens, MOST_TOKENS)
    files = [(name, outline) for name, outline in files if outline.summary]
    ending = _placeholders(files, tokens // 10)
    needs = [_cost(_view(*file, MOST_FOR_ONE)) for file in paced(files)]
    pairs = zip(files, needs, strict=True)
    claims = [min(need, BRIEF) if name in brief else need for (name, _), need in pairs]
    rooms = _shares(claims, tokens - _cost([intro, *ending]))
    shown = [
        _view(name, outline, room if room < need else MOST_FOR_ONE, name in brief)
        for (name, outline), need, room in paced(zip(files, needs, rooms, strict=True))
    ]
    return "\n".join([intro, *chain(*shown), *ending]) if any(shown) else ""


def _placeholders(files: Sequence[tuple[str, Outline]], room: int) -> list[str]:
    """They are served first, since no check of a shape sees them and a cut view may hide them."""
    title = note("placeholders")
    lines = _cut([_quoted(line, 1) for line in placeholders(files)], room - _cost([title]))
    return [title, *lines] if lines else []


def _view(name: str, outline: Outline, room: int, brief: bool = False) -> list[str]:
    if outline.whole is not None:
        text = (f"> {line}" for line in outline.whole.splitlines())
        if _cost(lines := [f"{name}, whole ({outline.summary}):", *text]) <= room:
            return lines
    extent = f", in part ({outline.summary}):" if outline.parts else f": {outline.summary}"
    if (room := room - _cost([name + extent])) < 0:
        return []
    shown = _fitted(outline, room)
    if _lost(outline, shown):
        if brief:  # The script knows these headings, and the stubs of them would tell nothing.
            return [f"{name}: {outline.summary}"]
        for_notice = room // 5
        shown = _fitted(outline, room - for_notice)
        lost = _lost(outline, shown)
        notice = note("cut from view", count=len(lost), names=", ".join(lost))
        shown.append(_cut([_quoted(notice, 0)], room - sum(map(_cost, shown))))
    return [name + extent, *(line for part in shown for line in part)]


def _fitted(outline: Outline, room: int) -> list[list[str]]:
    """Each part's first line is served before any other, since it says what the part is."""
    parts = [[_quoted(line, at) for at, line in enumerate(part)] for part in outline.parts]
    parts = _with_small_ones_whole(parts, outline.whole_parts, room)
    rooms = _rooms(list(map(_needs, parts)), room)
    return [_cut(*pair) for pair in zip(parts, rooms, strict=True)]


def _needs(part: list[str]) -> tuple[int, int]:
    """The tokens for its first line with the sign that more follows, and for the rest."""
    first = min(whole := _cost(part), _cost([*part[:1], _MORE]))
    return first, whole - first


def _rooms(needs: Sequence[tuple[int, int]], room: int) -> list[int]:
    firsts = _shares([first for first, _ in needs], room)
    return list(map(add, firsts, _shares([rest for _, rest in needs], room - sum(firsts))))


def _lost(outline: Outline, shown: Sequence[list[str]]) -> list[str]:
    """The names of what is cut short in its first line, or not shown at all."""
    named = zip(outline.names, shown, strict=False)
    cut = (name for name, lines in named if not lines or lines[0].endswith("…"))
    # A database's triggers come last, and matter most if this list is cut too.
    return list(dict.fromkeys([*outline.left_out, *reversed(list(cut))]))


def _with_small_ones_whole(
    parts: list[list[str]], whole_parts: Sequence[Sequence[str]], room: int
) -> list[list[str]]:
    """A table goes whole if that is within its share of the room, the smallest first."""
    wholes = [[f"> {line}" for line in "\n".join(rows).splitlines()] for rows in whole_parts]
    parts, needs = list(parts), list(map(_needs, parts))
    for cost, at in sorted((_cost(lines), at) for at, lines in enumerate(wholes) if lines):
        need = _needs(wholes[at])
        if _rooms([*needs[:at], need, *needs[at + 1 :]], room)[at] == cost:
            parts[at], needs[at] = wholes[at], need
    return parts


def _quoted(line: str, place: int) -> str:
    """The first line of a part gets more room, since it names the columns."""
    line, width = "\\n".join(line.splitlines()), _WIDEST if place else _WIDEST_FIRST
    return f"> {line if len(line) <= width else line[:width] + '…'}"


def _cut(lines: list[str], room: int) -> list[str]:
    if _cost(lines) <= room:
        return lines
    kept, room = list[str](), room - _cost([_MORE])
    for line in lines:
        if (cost := _cost([line])) > room:
            start = line[: max(len(line) * room // cost - 6, 0)] + "…"
            fitting = len(start) > 12 and _cost([start]) <= room
            if fitting:
                return [*kept, start]
            return [*kept, _MORE] if kept else []
        kept.append(line)
        room -= cost
    return kept


def _shares(needs: Sequence[int], room: int) -> list[int]:
    """Equal shares, but none above its need."""
    shares = [0] * len(needs)
    for served, at in enumerate(sorted(range(len(needs)), key=needs.__getitem__)):
        shares[at] = min(needs[at], max(room, 0) // (len(needs) - served))
        room -= shares[at]
    return shares


def _cost(lines: Sequence[str]) -> int:
    return sum(map(estimate_json, lines))
