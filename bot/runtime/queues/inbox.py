"""Messages and presses as the inbox stores them."""

from bot.messages import Incoming, Message, Press
from memory.codec import decode, encode
from memory.records.chat.inbox import InboxRow


def serialize(incoming: Incoming) -> str:
    return f"{type(incoming).__name__} {encode(incoming)}"


def deserialize(row: InboxRow) -> Incoming:
    return parse(row.payload)


def parse(payload: str) -> Incoming:
    kind, _, fields = payload.partition(" ")
    return decode(Press, fields) if kind == "Press" else decode(Message, fields)
