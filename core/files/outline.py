"""What the reader in `parsers/outline` tells of one file."""

from dataclasses import dataclass

from memory.records.shapes import Shape

SCAN = "/scan"
"""In place of a file's name: its text is a page as the browser lays it out."""
REPLIES = "/replies"
"""In place of a file's name: it holds the replies that a run got from one address."""
MOST_FILES = 253
"""As many open files as Linux passes to the reader at once."""
UNREADABLE = "an unreadable file"
ERROR_REPLY, UNREAD = "an error reply", "unread"
"""The kinds of replies that had an error's status, and of those that were not read to the end."""


@dataclass(frozen=True)
class Suspect:
    """A value that may stand in for a missing one."""

    column: str
    value: str
    count: int
    plain: bool
    """It looks like one, as n/a and -999 do. Otherwise it only repeats."""


@dataclass(frozen=True)
class Outline:
    """Lines come whole, or cut far past what is shown, so that a secret in one can be masked."""

    shape: Shape
    summary: str = ""
    """A few words of our own, with none of the file's."""
    parts: tuple[tuple[str, ...], ...] = ()
    """The lines on each table or member, the most telling first."""
    whole: str | None = None
    """All of a small file's text."""
    whole_parts: tuple[tuple[str, ...], ...] = ()
    """For each of the parts, all of its rows if it is small, and otherwise no lines."""
    names: tuple[str, ...] = ()
    """Of the leading parts. A view names each part whose first line it cannot show whole."""
    left_out: tuple[str, ...] = ()
    """The names of the tables or sheets past the limit, which have no part."""
    suspects: tuple[Suspect, ...] = ()
    next_page: str = ""
    """The link or JSON key behind `shape.more`. It may hold a token, so it is not in the shape."""
