"""Tables, charts and other things in a document that take the same words in every format."""

from collections import Counter
from collections.abc import Iterable, Sequence
from textwrap import shorten

from core.files import marks
from core.files.parsers.markup.cells import row_line

NO_EMPHASIS = "Bold, italics, underlining and colours are not shown"
FORMATTING = marks.named(NO_EMPHASIS, reach="Read them with code_run.")
ANIMATIONS = marks.named("Animations are not shown", reach="Read them with code_run.")
BARE = "[Shapes without text: "
WIDEST_SPAN = 64
"""The columns that one cell of a Word table can take."""
_MOST_LISTED = 20


def table(rows: Iterable[Sequence[str]], in_cell: bool = False) -> list[str]:
    lines = [line for cells in rows if (line := row_line(cells))]
    if in_cell:
        return [f"({'; '.join(line.replace(' | ', ', ') for line in lines)})"]
    return ["[Table]", *lines, "[End of table]"]


def chart(kinds: Iterable[str], title: str, lines: Iterable[str]) -> list[str]:
    kind = " and ".join(dict.fromkeys(kinds))
    return [marks.named(f"Chart ({kind})" if kind else "Chart", title), *lines, "[End of chart]"]


def connector(start: str, end: str, heads: tuple[bool, bool]) -> str:
    """A line between two shapes, by their texts. `heads` says at which ends it has an arrow."""
    if heads == (True, False):
        start, end = end, start
    sign = "↔" if all(heads) else "→" if any(heads) else "—"
    return marks.named(
        "Connector", f" {sign} ".join(opening(x, 60) or "(a shape)" for x in (start, end))
    )


def annotated(lines: list[str], description: str, address: str) -> list[str]:
    """A shape's lines, with its description and its link unless they already give them."""
    wording = " ".join(description.split()).removesuffix(".")
    if description and not any(wording in line for line in lines):
        lines = [marks.named("Described as", description), *lines]
    if address and address not in "".join(lines):
        lines = [*lines[:-1], marks.link("".join(lines[-1:]), address)]
    return lines


def in_paragraph(lines: Sequence[str], has_text: bool) -> str:
    """A lone picture stays among the words around it. More than that takes lines of its own."""
    text = "\n".join(lines)
    return f"\n{text}\n" if has_text or len(lines) > 1 else text


def bare_shapes(kinds: Iterable[str]) -> list[str]:
    counts = [f"{count} {kind}" for kind, count in Counter(kinds).items()]
    return [f"{BARE}{listed(counts)}]"] if counts else []


def choice(name: str, chosen: str, options: Sequence[str]) -> str:
    """A field in which one picks from a list."""
    offered = f" (choices: {listed(options)})" if options else ""
    return marks.field(name, f"{chosen.strip() or '(empty)'}{offered}")


def tick_box(name: str, ticked: bool) -> str:
    return marks.field(name, marks.checkbox(ticked))


def unfilled(name: str, prompt: str) -> str:
    """A field that still shows its prompt, which must not be taken for an answer."""
    return marks.field(name, f"(empty; its prompt is “{prompt.strip()}”)" if prompt.strip() else "")


def opening(text: str, most: int) -> str:
    """It is cut between words, or half of a secret would pass unmasked."""
    return shorten(text, most, placeholder="…", break_long_words=False, break_on_hyphens=False)


def listed(items: Sequence[str], separator: str = ", ") -> str:
    more = len(items) - _MOST_LISTED
    return separator.join([*items[:_MOST_LISTED], *([f"and {more:,} more"] if more > 0 else [])])


def counted(number: int, noun: str, exact: bool = True) -> str:
    return f"{'' if exact else 'at least '}{number:,} {noun}{'' if number == 1 else 's'}"
