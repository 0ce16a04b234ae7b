"""The Messages API's format: building a request, and building a reply from streamed events."""

import json
import math
import re
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from core.model.failures import quotable
from core.model.history import accepted_id, blocks_of, for_messages_api
from core.nesting import too_deep
from memory.codec import storable
from memory.records.events import Block, Usage

# The cache is searched 20 blocks back from a marker; this leaves a margin.
_LOOKBACK = 16
_TEXT_DELTAS = ("text", "thinking", "signature", "partial_json")
# A reply is cut off when its last 600 deltas (about a token each) repeat a phrase of up to 200.
_LONGEST_PHRASE, _LONGEST_RUN = 200, 600
# Open models may name a tool as their template does, or run on into its control tokens.
_AROUND_NAME = re.compile(r"^functions\.|<\|.*", re.DOTALL)

REPEATING = "circling"
"""The stop reason of a reply that we cut off, because it repeated one phrase over and over."""
MALFORMED = "schema_enforcement_failed"
"""The stop reason where the server could not read its own model's tool call."""
ONLY_THINKING = "only_thinking"
"""The stop reason where thinking used all output tokens, and a second try was no better."""


@dataclass(frozen=True)
class Response:
    blocks: tuple[Block, ...]
    stop_reason: str
    usage: Usage
    model: str
    refusal: str = ""
    """Why the model declined, if the server said."""
    asked: str = ""
    """The name that the settings have for the model. `Model` fills it in."""


def encode(value: object) -> bytes:
    """JSON in valid UTF-8: surrogates that pair up are joined, and lone ones replaced."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), check_circular=False)
    try:
        return text.encode()
    except UnicodeEncodeError:
        return storable(text).encode()


def _finite(number: str) -> float | str:
    return value if math.isfinite(value := float(number)) else number


# NaN and infinity stay text, since JSON could not carry them back.
_decoder = json.JSONDecoder(strict=False, parse_constant=str, parse_float=_finite)


def decode(text: str) -> Block | None:
    """The JSON object in `text`, if that is what it holds."""
    try:
        value = _decoder.decode(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def prompt(system: str, tools: Sequence[Block], messages: Sequence[Block], cache: bool) -> Block:
    """The fields of a request that hold the prompt. Whatever gets a cache marker is copied."""
    listed = for_messages_api(messages)
    body: Block = {"system": blocks_of(system) if system.strip() else [], "tools": list(tools)}
    if cache:
        body["system"] = _with_cache_marker(body["system"])
        for index in _cache_points(listed):
            listed[index]["content"] = _with_cache_marker(listed[index]["content"])
    return {key: value for key, value in body.items() if value} | {"messages": listed}


def _with_cache_marker(blocks: Sequence[Block]) -> Sequence[Block]:
    for index in reversed(range(len(blocks))):
        if blocks[index]["type"] not in ("thinking", "redacted_thinking"):
            marked = {**blocks[index], "cache_control": {"type": "ephemeral"}}
            return [*blocks[:index], marked, *blocks[index + 1 :]]
    return blocks


def _cache_points(messages: list[Block]) -> list[int]:
    """The last message, and the end of the request before if that is too far back to be found."""
    last, distance = len(messages) - 1, 0
    for index in range(last, 0, -1):
        distance += len(messages[index]["content"])
        if messages[index]["role"] == "assistant":
            return [index - 1, last] if distance > _LOOKBACK else [last]
    return [last] if messages else []


class MessageBuilder:
    """Builds a message from its events. Plain dictionaries keep the blocks as they were sent."""

    def __init__(self) -> None:
        self.message: Block = {}
        self._usage: Block = {}
        self._blocks: dict[object, Block] = {}
        self._parts: dict[tuple[object, str], list[str]] = {}
        self._watched: list[str] = []

    def add(self, kind: str | None, event: Block) -> None:
        index, delta = event.get("index"), event.get("delta") or {}
        match kind:
            case "message" | "message_start":
                self.message = event.get("message", event)
                self._blocks = dict(enumerate(blocks_of(self.message.get("content") or [])))
                self._add_usage(self.message.get("usage"))
            case "message_delta":
                self.message |= {key: value for key, value in delta.items() if value}
                self._add_usage(event.get("usage"))
            case "content_block_start":
                self._blocks[index] = event["content_block"]
            case "content_block_delta":
                block = self._blocks.setdefault(index, {"type": "text"})
                if "citation" in delta:
                    block["citations"] = [*(block.get("citations") or []), delta["citation"]]
                for field in _TEXT_DELTAS:
                    if delta.get(field):
                        parts = self._parts.setdefault((index, field), [])
                        parts.append(delta[field])
                        if _is_repeating(parts):
                            self.message["stop_reason"] = REPEATING

    def put(self, index: object, block: Block) -> None:
        self._blocks[index] = block

    def watch(self, delta: str) -> None:
        """Look for repetition in a delta that is not given to `add`."""
        self._watched.append(delta)
        if _is_repeating(self._watched):
            self.message["stop_reason"] = REPEATING

    def _add_usage(self, usage: object) -> None:
        if isinstance(usage, dict):
            counts = {key: value for key, value in usage.items() if isinstance(value, int | float)}
            self._usage |= {key: int(value) for key, value in counts.items() if value > 0}

    def response(self, name: str, history: Iterable[Block]) -> Response:
        """`name` is the model that was asked for."""
        stop_reason = storable(str(self.message["stop_reason"]))
        model = storable(str(self.message.get("model") or name))
        if stop_reason == REPEATING:
            # The server's count never arrived, but each delta was at least a token.
            self._usage["output_tokens"] = sum(map(len, [self._watched, *self._parts.values()]))
        kinds = ("input", "output", "cache_read_input", "cache_creation_input")
        usage = Usage(*(self._usage.get(f"{kind}_tokens", 0) for kind in kinds))
        blocks = () if stop_reason == REPEATING else self._repaired(history)
        return Response(blocks, stop_reason, usage, model, self._refusal())

    def _refusal(self) -> str:
        details = self.message.get("stop_details")
        said = isinstance(details, dict) and (details.get("explanation") or details.get("category"))
        return quotable(str(said or ""))

    def _repaired(self, history: Iterable[Block]) -> tuple[Block, ...]:
        """The blocks, repaired only where the next request would be refused for them."""
        for (index, field), parts in self._parts.items():
            block = self._blocks[index]
            block[field] = (block.get(field) or "") + "".join(parts)
        earlier = (block for message in history for block in blocks_of(message["content"]))
        taken = {accepted_id(block["id"]) for block in earlier if "id" in block}
        kept = []
        for block in self._blocks.values():
            if block["type"] in ("tool_use", "server_tool_use"):
                block["input"] = _arguments(block.pop("partial_json", None) or block.get("input"))
                name = _AROUND_NAME.sub("", str(block.get("name") or "").strip())
                block["name"] = name or "unnamed"
                given = block.get("id")
                if not isinstance(given, str) or not given or accepted_id(given) in taken:
                    block["id"] = f"toolu_{uuid.uuid4().hex}"
                taken.add(accepted_id(block["id"]))
            if block["type"] != "text" or (block.get("text") or "").strip():
                kept.append(block)
        return tuple(json.loads(encode(kept)))


def _is_repeating(parts: list[str]) -> bool:
    if len(parts) < _LONGEST_RUN or len(parts) % 100:
        return False
    tail = parts[-_LONGEST_RUN:]
    return any(tail[length:] == tail[:-length] for length in range(1, _LONGEST_PHRASE + 1))


def _arguments(given: Any) -> Block:
    """Arguments that cannot be read keep their start, so that the model sees what went wrong."""
    parsed = given if isinstance(given, dict) else decode(_unwrapped(str(given or "").strip()))
    return {"invalid_json": str(given)[:200]} if parsed is None or too_deep(parsed) else parsed


def _unwrapped(text: str) -> str:
    """Weak models may put the arguments in a code fence, or encode them twice."""
    if text.startswith('"'):
        with suppress(ValueError):
            text = _decoder.decode(text)
    return text.removeprefix("```json").strip("` \n") if text not in ("", "null") else "{}"
