"""The marks of footnotes, endnotes and comments, and what a comment is about."""

from collections import defaultdict
from xml.etree.ElementTree import Element

from core.files.parsers.markup.blocks import opening
from core.files.parsers.markup.tree import is_on
from core.files.parsers.package import Package

PREFIXES = {"footnote": "", "endnote": "end", "comment": "comment"}
_LONGEST_QUOTE = 80


class Notes:
    def __init__(self) -> None:
        self._numbers = defaultdict[str, dict[str, int]](dict)

    def number(self, kind: str, note_id: str) -> int:
        """Notes are printed with their place in the text, which is not their id."""
        numbers = self._numbers[kind]
        return numbers.setdefault(note_id, len(numbers) + 1)

    def mark(self, kind: str, note_id: str) -> str:
        return f"[^{PREFIXES[kind]}{self.number(kind, note_id)}]"


def comment_details(
    package: Package, part: str, body: Element, comments: Element, notes: Notes
) -> dict[str, list[str]]:
    """For each comment's id: what it answers or which words it is on, and if it is resolved."""
    details = defaultdict[str, list[str]](list)
    for comment, quote in _quotes(body).items():
        if quote.strip():
            details[comment].append(f"on “{quote.strip()}”")
    ids = {p.get("paraId"): each.get("id", "") for each in comments for p in each.iter("p")}
    for state in package.entries(part, "commentsExtended"):
        comment = ids.get(state.get("paraId", ""), "")
        if parent := ids.get(state.get("paraIdParent", "")):
            details[comment] = [f"in reply to {notes.mark('comment', parent)}"]
        if is_on(state.get("done")):
            details[comment].append("resolved")
    return details


def _quotes(body: Element) -> dict[str, str]:
    quotes, growing = dict[str, str](), set[str]()
    for node in body.iter():
        if node.tag == "commentRangeStart":
            growing.add(comment := node.get("id", ""))
            quotes[comment] = ""
        elif node.tag == "commentRangeEnd":
            growing.discard(node.get("id", ""))
        elif node.tag in ("t", "p"):
            for comment in list(growing):
                quotes[comment] += (node.text or "") if node.tag == "t" else " "
                if len(quotes[comment]) > _LONGEST_QUOTE:
                    quotes[comment] = opening(quotes[comment], _LONGEST_QUOTE)
                    growing.remove(comment)
    return quotes
