"""What the Bot API refuses. Where it would silently drop formatting, this refuses that too."""

import io
import itertools
import re
from urllib.parse import urlsplit

MB = 1024 * 1024
STYLES = {"bold", "italic", "underline", "strikethrough", "spoiler"}
QUOTES = {"blockquote", "expandable_blockquote"}
LITERAL = {"code", "pre"}
KINDS = STYLES | QUOTES | LITERAL | {"text_link", "text_mention", "mention", "url", "bot_command"}
BLANK = re.compile(r"[\s\u200b-\u200f\u202a-\u202e\u2060\u2800\u3164\ufeff]*")


class Refusal(Exception):
    def __init__(self, description, status=400, **parameters):
        prefix = "Bad Request: " if status == 400 and "Bad Request" not in description else ""
        self.status, self.description, self.parameters = status, prefix + description, parameters


def units(text):
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def check_text(text, entities):
    if BLANK.fullmatch(text):
        raise Refusal("message text is empty")
    if units(text) > 4096:
        raise Refusal("message is too long")
    if len(entities) > 100:
        raise Refusal("ENTITIES_TOO_LONG")
    edges = {0, *itertools.accumulate(map(units, text))} if entities else ()
    outer = []
    for entity in sorted(entities, key=lambda e: (e["offset"], -e["length"])):
        kind, start, end = entity["type"], entity["offset"], entity["offset"] + entity["length"]
        if kind not in KINDS or start >= end or start not in edges or end not in edges:
            raise Refusal(f"can't parse entities: bad {kind} at UTF-16 offset {start}")
        if kind == "text_link":
            _check_url(entity.get("url", ""))
        outer = [(other, until) for other, until in outer if until > start]
        if any(end > until or not _may_nest(other, kind) for other, until in outer):
            raise Refusal(f"can't parse entities: {kind} at {start} overlaps another entity")
        outer.append((kind, end))


def _may_nest(one, other):
    pair = {one, other}
    if pair & QUOTES:
        return not pair <= QUOTES
    return bool(pair & STYLES) and not pair & LITERAL


def _check_url(url):
    parts = urlsplit(url)
    if parts.scheme != "tg" and (parts.scheme not in ("http", "https") or "." not in parts.netloc):
        raise Refusal(f"entity URL '{url}' is invalid: Wrong HTTP URL")


def pings(text, entities):
    """Whom a message would notify: @names outside code and links, and links to users."""
    covered = [
        (e["offset"], e["offset"] + e["length"])
        for e in entities
        if e["type"] in ("code", "pre", "text_link")
    ]
    found = [e["url"] for e in entities if e.get("url", "").startswith("tg://user")]
    found += [str(e["user"]["id"]) for e in entities if e["type"] == "text_mention"]
    for match in re.finditer(r"https?://[\w.-]+\.\w+/\S*|(?<!\w)(@\w{3,32})", text, re.ASCII):
        start, end = units(text[: match.start()]), units(text[: match.end()])
        if match[1] and not any(a < end and start < b for a, b in covered):
            found.append(match[1])
    return found


def buttons_of(markup):
    """A keyboard as {label: data}."""
    keys = [key for row in (markup or {}).get("inline_keyboard", []) for key in row]
    if len(keys) > 100:
        raise Refusal("reply markup is too long")
    for key in keys:
        if not key.get("text", "").strip():
            raise Refusal("can't parse inline keyboard button: text is empty")
        if not 1 <= len(key.get("callback_data", "").encode()) <= 64:
            raise Refusal("BUTTON_DATA_INVALID")
    return {key["text"]: key["callback_data"] for key in keys}


def check_upload(data, photo):
    if not data:
        raise Refusal("file must be non-empty")
    if len(data) > 50 * MB:
        raise Refusal("Request Entity Too Large", 413)
    if photo:
        from PIL import Image

        if len(data) > 10 * MB:
            raise Refusal("file is too big for a photo")
        try:
            width, height = Image.open(io.BytesIO(data)).size
        except OSError:
            raise Refusal("IMAGE_PROCESS_FAILED") from None
        if width + height > 10_000 or max(width, height) > 20 * min(width, height):
            raise Refusal("PHOTO_INVALID_DIMENSIONS")


def check_commands(commands):
    for command in commands:
        if not re.fullmatch("[a-z0-9_]{1,32}", command["command"]):
            raise Refusal("BOT_COMMAND_INVALID")
        if not 1 <= len(command["description"]) <= 256:
            raise Refusal("command description must be non-empty")
