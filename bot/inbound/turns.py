"""Merges the messages that make one turn: an album, a split paste, forwards with a comment."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from bot.messages import Incoming, Message, Press
from bot.runtime.queues.inbox import deserialize
from memory.records.chat.inbox import InboxRow

_SAME_TURN = 30
"""Parts that were sent further apart than this many seconds only arrived together."""
_COMMENT = 1
"""Telegram sends a comment just ahead of the forwarded messages that it is about."""
_WRONG_CLOCK = 30 * 24 * 3600
"""No platform holds a message back for so long."""


def waited(row: InboxRow, message: Message) -> float:
    """The seconds since it was sent."""
    believable = not message.edited and 0 < row.received - message.sent_at < _WRONG_CLOCK
    return time.time() - (message.sent_at if believable else row.received)


def first_turn(
    oldest: InboxRow, later: Iterable[InboxRow], is_command: Callable[[str], object]
) -> tuple[list[InboxRow], Incoming, bool]:
    """The rows of the oldest turn, the turn itself, and whether more of it may yet come."""
    first = deserialize(oldest)
    if isinstance(first, Press) or first.edited or is_command(first.text):
        return [oldest], first, False
    taken, parts = [oldest], [first]
    for row in later:
        gap = abs(row.received - taken[-1].received)
        if gap > max(parts[-1].linger, _COMMENT):
            break
        part = deserialize(row)
        if part.sender.id != first.sender.id:
            if parts[-1].linger:
                continue
            break
        if isinstance(part, Press) or part.edited or is_command(part.text):
            return taken, _merged(parts), False  # The turn is over, and a stop must not wait.
        forwarded = part.linger and part.quotes and not part.text
        follows = forwarded or (parts[-1].linger and gap <= parts[-1].linger)
        if not follows or part.sent_at - parts[-1].sent_at > _SAME_TURN:
            break
        taken.append(row)
        parts.append(part)
    return taken, _merged(parts), 0 <= time.time() - taken[-1].received < parts[-1].linger


def _merged(parts: Sequence[Message]) -> Message:
    parts = sorted(parts, key=lambda part: (len(part.id), part.id))
    return replace(
        parts[0],
        text="\n".join(part.text for part in parts if part.text),
        quotes=tuple(dict.fromkeys(quote for part in parts for quote in part.quotes)),
        attachments=tuple(dict.fromkeys(file for part in parts for file in part.attachments)),
        mentions=tuple(dict.fromkeys(person for part in parts for person in part.mentions)),
        addressed=any(part.addressed for part in parts),
        unreadable=parts[0].unreadable if all(part.unreadable for part in parts) else "",
        linger=0,
    )
