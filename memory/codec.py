"""Frozen dataclasses to JSON and back, and text that SQLite and UTF-8 can hold."""

import json
from dataclasses import is_dataclass
from typing import Any, TypeVar

from pydantic import TypeAdapter

T = TypeVar("T")
_adapters: dict[type, TypeAdapter[Any]] = {}


def storable(text: str) -> str:
    """The same text, with each lone surrogate replaced."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def encode(value: object) -> str:
    return storable(json.dumps(value, default=_fields, ensure_ascii=False, separators=(",", ":")))


def decode(kind: type[T], text: str) -> T:
    if kind not in _adapters:
        _adapters[kind] = TypeAdapter(kind)
    value: T = _adapters[kind].validate_python(json.loads(text))
    return value


def _fields(value: object) -> dict[str, Any]:
    if not is_dataclass(value):
        raise TypeError(f"cannot store a {type(value).__name__}")
    return vars(value)
