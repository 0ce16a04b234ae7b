"""What Slack refuses in a message, what it shows of one, and whom one would ping."""

import re

from markdown_it import MarkdownIt

MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")
# An entity or a backslash is no way to ping, so the search for pings leaves them undecoded.
UNDECODED = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["entity", "escape"])
BRACKETED = r"<(?:!(?:channel|here|everyone|subteam\^\w+)|@\w+)(?:\|[^>]*)?>"
BARE = r"(?<![\w/])@(?:channel|here|everyone)\b"
OWN_BLOCK = ("heading_open", "hr", "table_open", "fence", "code_block")


class Refusal(Exception):
    def __init__(self, code, **more):
        self.answer = {"ok": False, "error": code} | more


def require(condition, code="invalid_blocks"):
    if not condition:
        raise Refusal(code)


def length(text):
    return len(text.encode("utf-16-le")) // 2


def check(message, *, edit=False):
    blocks, text = message.get("blocks") or [], message.get("text") or ""
    require(isinstance(blocks, list), "invalid_blocks_format")
    require(not re.search("[\ud800-\udfff]", text + source(message)), "invalid_arguments")
    if markdown := message.get("markdown_text"):
        require(not blocks and not text, "markdown_text_conflict")
        blocks = [{"type": "markdown", "text": markdown}]
    require(blocks or text.strip(), "no_text")
    # The real service cuts a post short at this length, which no test should let pass.
    require(length(text) <= 40_000, "msg_too_long")
    require(not edit or len(text.encode()) <= 4000, "msg_too_long")
    names = [block["block_id"] for block in blocks if "block_id" in block]
    require(len(set(names)) == len(names) and all(len(name) <= 255 for name in names))
    require(sum(map(_check_block, blocks)) <= 50)
    total = sum(length(block["text"]) for block in blocks if block["type"] == "markdown")
    require(total <= 12_000, "msg_blocks_too_long")


def _check_block(block):
    """Returns how many blocks it becomes."""
    match block:
        case {"type": "markdown", "text": str(text)} if text.strip():
            return _expansion(text)
        case {"type": "section", "text": {"type": "plain_text" | "mrkdwn", "text": str(text)}}:
            require(0 < length(text) <= 3000)
        case {"type": "actions", "elements": list(elements)}:
            require(0 < len(elements) == len({each["action_id"] for each in elements}) <= 25)
            for button in elements:
                require(button["type"] == "button" and button["text"]["type"] == "plain_text")
                require(0 < length(button["text"]["text"]) <= 75)
                require(0 < len(button.get("value", "none")) <= 2000)
        case {"type": "divider"}:
            pass
        case _:
            raise Refusal("invalid_blocks")
    return 1


def _expansion(markdown):
    count, in_prose, rows, columns, in_cells = 0, False, 0, 0, 0
    tokens = MARKDOWN.parse(markdown)
    for before, token in zip([None, *tokens], tokens, strict=False):
        rows = 0 if token.type == "table_open" else rows + (token.type == "tr_open")
        columns = 0 if token.type == "tr_open" else columns + (token.type == "th_open")
        if before and before.type in ("th_open", "td_open"):
            in_cells += length(token.content)
        require(rows <= 100 and columns <= 20 and in_cells <= 10_000)
        if token.type in OWN_BLOCK:
            count, in_prose = count + 1, False
        elif token.type == "inline" and before.type == "paragraph_open" and not in_prose:
            count, in_prose = count + 1, True
    return count


def unescape(text):
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _pieces(message):
    if markdown := message.get("markdown_text"):
        return [("markdown", markdown)]
    if not message.get("blocks"):
        return [("plain", unescape(message.get("text") or ""))]
    return [
        ("markdown", b["text"])
        if b["type"] == "markdown"
        else ("plain", unescape(b["text"]["text"]))
        for b in message["blocks"]
        if "text" in b
    ]


def _leaves(tokens):
    for token in tokens:
        yield token
        yield from _leaves(token.children or ())


def source(message):
    return "".join(text for _, text in _pieces(message))


def shown(message):
    words, targets = [], []
    for kind, text in _pieces(message):
        if kind == "plain":
            words.append(text)
            continue
        for token in _leaves(MARKDOWN.parse(text)):
            targets += [token.attrs[name] for name in ("href", "src") if name in token.attrs]
            if token.type == "fence":
                targets += token.info.split()[:1]
            if not token.children:
                words.append(token.content)
            if token.block or token.type.endswith("break"):
                words.append("\n")
    return "\n".join(["".join(words).strip(), *targets])


def buttons(message):
    rows = [block for block in message.get("blocks") or () if block["type"] == "actions"]
    return [(row, button) for row in rows for button in row["elements"]]


def pings(message):
    """Errs on the side of a ping wherever Slack's documents leave it open."""
    found = re.findall(BRACKETED, message.get("text") or "")
    texts = [button["text"]["text"] for _, button in buttons(message)] + [message.get("title", "")]
    if message.get("link_names") or message.get("parse") == "full":
        texts.append(message.get("text") or "")
    for block in message.get("blocks") or ():
        if block["type"] == "section":
            found += re.findall(BRACKETED, block["text"]["text"])
    for kind, text in _pieces(message):
        if kind == "markdown":
            for token in _leaves(UNDECODED.parse(text)):
                if token.type in ("text", "code_block"):
                    texts.append(token.content)
                elif token.attrs.get("href", "").startswith(("!", "@")):
                    found.append(token.attrs["href"])
    return found + re.findall(f"{BRACKETED}|{BARE}", "\n".join(texts))
