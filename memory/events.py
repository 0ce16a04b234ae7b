"""What the journal holds. Fields are stored by name: add ones with defaults, and rename none."""

from dataclasses import dataclass, field
from typing import Any, Literal

Block = dict[str, Any]
"""A piece of a message or a tool's definition, exactly as the Messages API has it."""


@dataclass(frozen=True)
class Image:
    """A picture already sized for the model. `data` is base64."""

    media_type: str
    data: str
    width: int
    height: int


@dataclass(frozen=True)
class Usage:
    """The tokens of one model call, as the server reported them."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write


@dataclass(frozen=True)
class Call:
    """A tool call that the model asked for."""

    id: str
    tool: str
    arguments: dict[str, Any] = field(default_factory=dict)


Role = Literal["request", "answer", "steering"]
