"""Stored text in a reply: as text in Markdown, a page at a time, and bare in a shell."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from bot.commands.command import Caller, CommandError, Reply
from bot.messages import Button

T = TypeVar("T")

SHELL = "worktop "
"""The prefix of a caller on the command line, where nothing is paged or cut."""
PAGE = 10

_MARKUP = re.compile(
    r"[\\`*\[\]<~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|^[#>+=-]|(?<=\d)[.)](?= |$)"
)
_OUR_MARKUP = re.compile(r"(?ms)^(`{3,})\w*\n(.*?)\n\1$|\\(.)|\*\*|`")


@dataclass(frozen=True)
class Shown(Reply):
    data: object = None
    """The same for `--json`."""
    ok: bool = True
    """False if it offers choices in place of what was asked."""


def line(text: str, most: int | None = None) -> str:
    """Markdown that reads as this text, on one line."""
    text = " ".join(text.split())
    text = text if most is None or len(text) <= most else f"{text[: most - 1]}…"

    def escape(mark: re.Match[str]) -> str:
        harmless = mark[0] in ".)" and not text[: mark.start()].isdigit()
        return mark[0] if harmless else f"\\{mark[0]}"

    return _MARKUP.sub(escape, text)


def block(text: str, language: str = "") -> str:
    """A fence that nothing in the text can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return "\n".join([fence + language, text.strip("\n"), fence])


def bare(markdown: str) -> str:
    """What these replies read as, without any character that would steer a terminal."""
    text = _OUR_MARKUP.sub(lambda mark: mark[2] or mark[3] or "", markdown)
    return re.sub(r"[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", text.replace("\r\n", "\n"))


def as_json(data: object, indent: int | None = None) -> str:
    return json.dumps(
        data, default=lambda date: date.isoformat(), indent=indent, ensure_ascii=indent is None
    )


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def number(word: str) -> int | None:
    """An id, a page or a version, as people write them: 12, #12 or v12."""
    found = re.fullmatch(r"[#v]?(\d{1,18})\.?", word.strip(), re.IGNORECASE)
    return int(found[1]) if found else None


def paged(
    caller: Caller, items: Sequence[T], page: str, command: str
) -> tuple[Sequence[T], str, tuple[Button, ...]]:
    """One page's items, the line that tells which it is, and the buttons to its neighbours."""
    if (wanted := number(page or "1")) is None:
        raise CommandError(f"A page is a number, as in `{caller.prefix}{command} 2`.")
    pages = -(-len(items) // PAGE)
    if pages <= 1 or (caller.prefix == SHELL and not page):
        return items, "", ()
    at = min(max(wanted, 1), pages)
    turns = {"Previous": at - 1, "Next": at + 1}
    buttons = (Button(label, f"/{command} {to}") for label, to in turns.items() if 0 < to <= pages)
    more = f" `{caller.prefix}{command} {at + 1}` shows the next." if at < pages else ""
    return items[(at - 1) * PAGE : at * PAGE], f"Page {at} of {pages}.{more}", tuple(buttons)
