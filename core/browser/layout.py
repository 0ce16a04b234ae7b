"""Fits a page's lines into scans of a given size. Nothing here touches the browser."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import groupby
from operator import attrgetter

from core.browser.errors import BrowserError

Mask = Callable[[str], str]

# The page script puts these marks around link targets and other details that can be spared.
_DETAIL = re.compile("\x01(.*?)\x02")
_LINK = re.compile(r"\[\d+: |\]")
_KIND = attrgetter("zone", "control", "folded", "more")
_FOOTER_ROOM = 220


class Zone(IntEnum):
    DIALOG = 0
    MAIN = 1
    OTHER = 2
    MARGIN = 3


class Control(IntEnum):
    NONE = 0
    CHOICE = 1
    ENTRY = 2


@dataclass(frozen=True)
class Line:
    text: str
    zone: int = Zone.MAIN
    control: int = Control.NONE
    folded: bool = False
    more: int = 0
    """How many like items are folded away after this line."""
    continues: bool = False
    """Whether this is a later piece of a long line."""

    @property
    def lean(self) -> str:
        return _DETAIL.sub("", self.text).rstrip() if "\x01" in self.text else self.text

    @property
    def full(self) -> str:
        return self.text.replace("\x01", "").replace("\x02", "")


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else text[: max(0, most - 1)] + "…"


def render(
    head: str, lines: Sequence[Line], *, keyword: str, page: int, limit: int, mask: Mask
) -> str:
    """One scan: the head, a page of lines, and a word on what is left."""
    head = shorten("\n".join(shorten(row, 400) for row in mask(head).split("\n")), limit // 4)
    room = limit - len(head) - _FOOTER_ROOM
    lines = list(_masked(lines, mask))
    if keyword:
        lines = _matching(lines, keyword)
        if not lines:
            return f"{head}\n\nNothing visible matches that keyword. Try a shorter one, or none."
    pages = _paginate(list(_pieces(lines, min(2000, room // 4))), room)
    if page > len(pages):
        raise BrowserError(f"There is no page {page} of this scan; the last is {len(pages)}.")
    body, spared = _write(pages[page - 1], room)
    notes = []
    if len(pages) > 1:
        left = sum(len(line.lean) for later in pages[page:] for line in later)
        onward = f" {left:,} more characters: scan with page={page + 1}, or a keyword."
        notes.append(f"Page {page} of {len(pages)}.{onward if page < len(pages) else ''}")
    if spared:
        notes.append("Some link addresses are left out; a keyword scan shows them.")
    footer = f"\n\n({' '.join(notes)})" if notes else ""
    return f"{head}\n\n{body or '(The page shows no text.)'}{footer}"


def difference(before: Sequence[Line], after: Sequence[Line], mask: Mask) -> list[str]:
    """The lines that came and went, in short."""
    old, new = (Counter(filter(None, (line.lean for line in side))) for side in (before, after))
    came, went = list(new - old), list(old - new)
    # A control whose value or state changed is shown once, as it is now.
    still = {number for text in came for number in re.findall(r"\[(\d+) \w", text)}
    went = [text for text in went if not still.intersection(re.findall(r"\[(\d+) \w", text))]
    return [*excerpt("New or changed:", came, 1500, mask), *excerpt("Gone:", went, 300, mask)]


def excerpt(title: str, texts: Sequence[str], room: int, mask: Mask) -> list[str]:
    shown: list[str] = []
    texts = mask("\n".join(texts)).splitlines()
    for text in texts:
        if room <= 0:
            shown.append(f"… and {len(texts) - len(shown)} more lines")
            break
        shown.append(shorten(text, max(room, 200)))
        room -= len(shown[-1]) + 1
    return [title, *shown] if shown else []


def _masked(lines: Sequence[Line], mask: Mask) -> Iterator[Line]:
    """Like lines are masked together, since a secret such as a private key spans several."""
    for (zone, control, folded, more), run in groupby(lines, _KIND):
        *texts, last = mask("\n".join(line.text for line in run)).split("\n")
        yield from (Line(text, zone, control, folded) for text in texts)
        yield Line(last, zone, control, folded, more)


def _matching(lines: Sequence[Line], keyword: str) -> list[Line]:
    """The lines that hold the keyword, each with its neighbours and its heading or table head."""
    pieces = [Line(line.full) for line in lines if line.text]
    wanted = " ".join(keyword.casefold().split())
    texts = [f"{line.full}\n{_LINK.sub('', line.lean)}".casefold() for line in lines if line.text]
    texts = [text.replace("\\|", "|") for text in texts]
    hits = [at for at, text in enumerate(texts) if wanted in text]
    hits = hits or [at for at, text in enumerate(texts) if all(w in text for w in wanted.split())]
    heads, head = [], 0
    for at, line in enumerate(pieces):
        starts_table = line.text.startswith("|") and not pieces[at - 1].text.startswith("|")
        head = at if line.text.startswith("#") or starts_table else head
        heads.append(head)
    near = {at for hit in hits for at in (heads[hit], hit - 1, hit + 1) if 0 <= at < len(pieces)}
    found: list[Line] = []
    last, exact = -1, set(hits)
    for at in sorted(near | exact):
        text = pieces[at].text
        if at > last + 1 and found:
            found.append(Line("…"))
        found.append(Line(_around(text, wanted) if at in exact else shorten(text, 300)))
        last = at
    return found


def _around(text: str, wanted: str) -> str:
    """Of a very long line, such as a JSON document, only the stretches that match."""
    if len(text) <= 3000:
        return text
    spans: list[list[int]] = []
    words = wanted if wanted in text.casefold() else wanted.split()[0]
    for match in re.finditer(re.escape(words), text, re.IGNORECASE):
        if spans and match.start() - 300 <= spans[-1][1]:
            spans[-1][1] = match.end() + 300
        else:
            spans.append([max(0, match.start() - 300), match.end() + 300])
    return " … ".join(text[start:end] for start, end in spans) or text


def _pieces(lines: Iterable[Line], most: int) -> Iterator[Line]:
    for line in lines:
        if len(text := line.lean) > most:
            start = 0
            while start < len(text):
                space = text.rfind(" ", start + most // 2, start + most) + 1
                end = space if space and len(text) - start > most else start + most
                yield Line(
                    text[start:end], line.zone, line.control, line.folded, continues=start > 0
                )
                start = end
        elif line.text:
            yield line
        if line.more:
            yield Line(
                f"… {line.more} more like these, on a later page", line.zone, folded=line.folded
            )


def _paginate(lines: list[Line], room: int) -> list[list[Line]]:
    lines.sort(key=lambda line: (min(line.zone, Zone.OTHER), line.folded, line.zone))
    costs = [len(line.lean) + 1 if line.lean else 0 for line in lines]
    room -= 100  # For the titles of the zones.
    taken: set[int] = set()

    def take(places: Iterable[int], most: float) -> int:
        used = 0
        for at in places:
            if at not in taken:
                if used + costs[at] > most:
                    break
                taken.add(at)
                used += costs[at]
        return used

    # The first page holds the start of the text, then the fields from wherever they are, then
    # the start of the site's menu. What room is left goes to link targets and to more text.
    unfolded = [at for at, line in enumerate(lines) if not line.folded]
    controls = [at for at in unfolded if lines[at].control]
    main_end = sum(line.zone <= Zone.MAIN for line in lines)
    is_form = sum(lines[at].control == Control.ENTRY for at in controls) >= 8
    left = room - take(unfolded, room * (0.4 if is_form else 0.75))
    left -= take(controls, left if is_form else left * 0.6)
    left -= take((at for at in unfolded if lines[at].zone == Zone.MARGIN), min(left, room * 0.03))
    if sum(costs[at] for at in unfolded if at not in taken) > left:
        targets = sum(len(lines[at].full) - costs[at] for at in taken if _is_headline(lines[at]))
        # In text that is thick with links, the words come first.
        words = sum(len(_LINK.sub("", lines[at].lean)) for at in taken if at < main_end)
        left -= max(0, min(targets, room // 10, int(left + words - room * 0.75)))
    take(unfolded, left)
    pages, left = [[lines[at] for at in sorted(taken)]], -1
    for at, line in enumerate(lines):
        if at not in taken:
            if costs[at] > left:
                pages.append([])
                left = room * 9 // 10
            pages[-1].append(line)
            left -= costs[at]
    return pages


def _is_headline(line: Line) -> bool:
    """A link in the content that stands by itself, as a search result does."""
    return line.zone <= Zone.OTHER and bool(re.match(r"[-#|\d. ]*\[\d+: [^\]]{12,}\]", line.lean))


def _write(lines: list[Line], room: int) -> tuple[str, bool]:
    """The lines with as many details as fit, and whether a link's target had to go."""
    texts = [line.lean for line in lines]
    room -= 100 + sum(len(text) + 1 for text in texts if text)
    spared = False
    for at in sorted(range(len(lines)), key=lambda at: not _is_headline(lines[at])):
        full = _DETAIL.sub(lambda detail: detail[1] * (len(detail[1]) <= 300), lines[at].text)
        extra = len(full) - len(texts[at]) + (not texts[at])
        if extra <= room:
            texts[at], room = full, room - extra
        spared |= "]\x01(" in lines[at].text and texts[at] != lines[at].full
    parts, section = [], _section(Line(""))
    for line, text in zip(lines, texts, strict=True):
        if text and _section(line) != section:
            section = _section(line)
            parts.append(f"\n--- {section} ---")
        parts.append(text if line.continues or not text else f"\n{text}")
    return "".join(parts).strip("\n"), spared


def _section(line: Line) -> str:
    return "Elsewhere on the page" if line.zone > Zone.MAIN else ("Dialog", "Page")[line.zone]
