"""Fits a page's lines into scans of a given size. Nothing here touches the browser."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import groupby
from operator import attrgetter

from core.browser.errors import BrowserError
from core.files.text.lines import chunked, mask_whole
from core.threads import paced, pause

Mask = Callable[[str], str]

IN_A_SCAN = ", which web_scan shows"
# The page script puts these marks around link targets and other details that may be left out.
_DETAIL = re.compile("\x01([^\x01\x02\n]*)\x02")
_LINK = re.compile(r"\[\d+: |\]")
_MARK = re.compile(r"[_^]\{|\}|\[(?:struck out|deleted|inserted|highlighted|hidden): ")
_KIND = attrgetter("zone", "control", "folded", "more")
_FOOTER_ROOM = 220


class Zone(IntEnum):
    """Where a line lies on the page, most important first. MARGIN is menus, footers and such."""

    DIALOG = 0
    MAIN = 1
    OTHER = 2
    MARGIN = 3


class Control(IntEnum):
    """What a line offers: a checkbox or a submit button is a CHOICE, any other field an ENTRY."""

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
    """How many similar items are folded away after this line."""
    continues: bool = False
    """Whether this is a later piece of a long line."""

    @property
    def short(self) -> str:
        """The text without its optional details."""
        return _DETAIL.sub("", self.text).rstrip() if "\x01" in self.text else self.text

    @property
    def full(self) -> str:
        return self.text.replace("\x01", "").replace("\x02", "")


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else text[: max(0, most - 1)] + "…"


def render(
    head: str, lines: Sequence[Line], *, keyword: str, page: int, limit: int, mask: Mask
) -> str:
    """Write one scan: the header, one page of lines, and a note on how much is left."""
    head = shorten("\n".join(shorten(row, 400) for row in mask(head).split("\n")), limit // 4)
    room = limit - len(head) - _FOOTER_ROOM
    lines = list(_masked(lines, mask))
    if keyword:
        lines = _matching(lines, keyword)
        if not lines:
            return f"{head}\n\nNothing visible matches that keyword. Try a shorter one, or none."
    pages = _paginate(list(_split_long(lines, min(2000, room // 4))), room)
    if page > len(pages):
        raise BrowserError(f"There is no page {page} of this scan; the last is {len(pages)}.")
    body, left_out = _write(pages[page - 1], room)
    notes = []
    if len(pages) > 1:
        left = sum(len(line.short) for later in pages[page:] for line in paced(later))
        onward = f" {left:,} more characters: scan with page={page + 1}, or a keyword."
        notes.append(f"Page {page} of {len(pages)}.{onward if page < len(pages) else ''}")
    if left_out:
        notes.append(f"Some {left_out} are left out; a keyword scan shows them.")
    footer = f"\n\n({' '.join(notes)})" if notes else ""
    return f"{head}\n\n{body or '(The page shows no text.)'}{footer}"


def difference(before: Sequence[Line], after: Sequence[Line], mask: Mask) -> list[str]:
    """Summarize the lines that appeared and disappeared."""
    old, new = Counter(short_texts(before)), Counter(short_texts(after))
    came = [text for text in paced(new) if new[text] > old[text]]
    went = (text for text in paced(old) if old[text] > new[text])
    # A control whose value or state changed is shown once, as it is now.
    still = {number for text in paced(came) for number in re.findall(r"\[(\d+) \w", text)}
    gone = [text for text in went if not still.intersection(re.findall(r"\[(\d+) \w", text))]
    return [
        *excerpt("New or changed:", came, 1500, mask, IN_A_SCAN),
        *excerpt("Gone:", gone, 300, mask),
    ]


def short_texts(lines: Iterable[Line]) -> list[str]:
    return [text for line in paced(lines) if (text := line.short)]


def excerpt(title: str, texts: Sequence[str], room: int, mask: Mask, rest: str = "") -> list[str]:
    """The title and about `room` characters of the texts. `rest` says where the others are."""
    shown: list[str] = []
    texts = mask_whole("\n".join(texts), mask).splitlines()
    for text in texts:
        if room <= 0:
            shown.append(f"… and {len(texts) - len(shown)} more lines{rest}")
            break
        shown.append(shorten(text, max(room, 200)))
        room -= len(shown[-1]) + 1
    return [title, *shown] if shown else []


def _masked(lines: Sequence[Line], mask: Mask) -> Iterator[Line]:
    """Mask each run of lines as one text, since a secret such as a private key spans several."""
    for (zone, control, folded, more), run in groupby(paced(lines), _KIND):
        *texts, last = mask_whole("\n".join(line.text for line in run), mask).split("\n")
        yield from (Line(text, zone, control, folded) for text in paced(texts))
        yield Line(last, zone, control, folded, more)


def _matching(lines: Sequence[Line], keyword: str) -> list[Line]:
    """The lines that hold the keyword, each with its neighbours and its heading or table head."""
    pieces = [Line(line.full) for line in paced(lines) if line.text]
    wanted = " ".join(keyword.casefold().split())
    texts = [_searchable(line) for line in paced(lines) if line.text]
    hits = [at for at, text in enumerate(paced(texts)) if wanted in text]
    words = set(wanted.split())
    hits = hits or [
        at for at, text in enumerate(paced(texts)) if all(w in text for w in paced(words))
    ]
    heads, head = [], 0
    for at, line in enumerate(paced(pieces)):
        starts_table = line.text.startswith("|") and not pieces[at - 1].text.startswith("|")
        head = at if line.text.startswith("#") or starts_table else head
        heads.append(head)
    near = {
        at for hit in paced(hits) for at in (heads[hit], hit - 1, hit + 1) if 0 <= at < len(pieces)
    }
    found: list[Line] = []
    last, exact = -1, set(hits)
    for at in paced(sorted(near | exact)):
        text = pieces[at].text
        if at > last + 1 and found:
            found.append(Line("…"))
        found.append(Line(_around(text, wanted) if at in exact else shorten(text, 300)))
        last = at
    return found


def _searchable(line: Line) -> str:
    """The line as it is written, and as it reads on the page, where H_{2}O is H2O."""
    bare = _MARK.sub("", _LINK.sub("", line.short))
    return f"{line.full}\n{bare}".casefold().replace("\\|", "|")


def _around(text: str, wanted: str) -> str:
    """Cut a very long line, such as a JSON document, down to the parts that match."""
    if len(text) <= 3000:
        return text
    spans: list[list[int]] = []
    # A search that ignores case would try all of the keyword at every character.
    folded = "".join(map(_folded_in_place, chunked(text)))
    words = wanted if wanted in text.casefold() else wanted.split()[0]
    for match in paced(re.finditer(re.escape(words), folded)):
        if spans and match.start() - 300 <= spans[-1][1]:
            spans[-1][1] = match.end() + 300
        else:
            spans.append([max(0, match.start() - 300), match.end() + 300])
    return " … ".join(text[start:end] for start, end in spans) or text


def _folded_in_place(text: str) -> str:
    """Fold the case without changing any character's position."""
    if len(folded := text.casefold()) == len(text):
        return folded
    return "".join(c.casefold() if len(c.casefold()) == 1 else c.lower()[0] for c in paced(text))


def _split_long(lines: Iterable[Line], most: int) -> Iterator[Line]:
    for line in paced(lines):
        if len(text := line.short) > most:
            start = 0
            while start < len(text):
                pause()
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
    groups: dict[tuple[int, bool, int], list[Line]] = {}
    for line in paced(lines):
        groups.setdefault((min(line.zone, Zone.OTHER), line.folded, line.zone), []).append(line)
    lines = [line for key in sorted(groups) for line in groups[key]]
    costs = [len(line.short) + 1 if line.short else 0 for line in paced(lines)]
    room -= 100  # For the titles of the zones.
    taken: set[int] = set()

    def take(places: Iterable[int], most: float) -> int:
        used = 0
        for at in paced(places):
            if at not in taken:
                if used + costs[at] > most:
                    break
                taken.add(at)
                used += costs[at]
        return used

    # The first page holds the start of the text, then the fields from wherever they are, then
    # the start of the site's menu. What room is left goes to link targets and to more text.
    unfolded = [at for at, line in enumerate(paced(lines)) if not line.folded]
    controls = [at for at in paced(unfolded) if lines[at].control]
    main_end = sum(line.zone <= Zone.MAIN for line in paced(lines))
    is_form = sum(lines[at].control == Control.ENTRY for at in paced(controls)) >= 8
    left = room - take(unfolded, room * (0.4 if is_form else 0.75))
    left -= take(controls, left if is_form else left * 0.6)
    left -= take(
        (at for at in paced(unfolded) if lines[at].zone == Zone.MARGIN), min(left, room * 0.03)
    )
    if sum(costs[at] for at in paced(unfolded) if at not in taken) > left:
        targets = sum(
            len(lines[at].full) - costs[at] for at in paced(taken) if _is_headline(lines[at])
        )
        # Where links are dense, text takes priority over their targets.
        words = sum(len(_LINK.sub("", lines[at].short)) for at in paced(taken) if at < main_end)
        left -= max(0, min(targets, room // 10, int(left + words - room * 0.75)))
    take(unfolded, left)
    pages, left = [[lines[at] for at in sorted(taken)]], -1
    for at, line in enumerate(paced(lines)):
        if at not in taken:
            if costs[at] > left:
                pages.append([])
                left = room * 9 // 10
            pages[-1].append(line)
            left -= costs[at]
    return pages


def _is_headline(line: Line) -> bool:
    """Whether the line starts with a long link in the content, as a search result does."""
    return line.zone <= Zone.OTHER and bool(re.match(r"[-#|\d. ]*\[\d+: [^\]]{12,}\]", line.short))


def _write(lines: list[Line], room: int) -> tuple[str, str]:
    """The lines with as many details as fit, and the kind of those that had to go, if any did."""
    texts = [line.short for line in paced(lines)]
    room -= 100 + sum(len(text) + 1 for text in texts if text)
    headlines = [_is_headline(line) for line in paced(lines)]
    for at in paced(sorted(range(len(lines)), key=headlines.__getitem__, reverse=True)):
        full = _DETAIL.sub(lambda found: found[1] if len(found[1]) <= 300 else "", lines[at].text)
        extra = len(full) - len(texts[at]) + (not texts[at])
        if extra <= room:
            texts[at], room = full, room - extra
    cut = [line.text for line, text in paced(zip(lines, texts, strict=True)) if text != line.full]
    links = any("]\x01(" in text for text in paced(cut))
    left_out = "link addresses" if links else "details, such as pictures' names," if cut else ""
    parts, section = [], _section(Line(""))
    for line, text in paced(zip(lines, texts, strict=True)):
        if text and _section(line) != section:
            section = _section(line)
            parts.append(f"\n--- {section} ---")
        parts.append(text if line.continues or not text else f"\n{text}")
    return "".join(parts).strip("\n"), left_out


def _section(line: Line) -> str:
    return "Elsewhere on the page" if line.zone > Zone.MAIN else ("Dialog", "Page")[line.zone]
