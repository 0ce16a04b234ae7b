"""What a tool is: a typed function, whose signature is its schema."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from core.context.tokens import CHARACTERS_PER_TOKEN, estimate_json
from core.task import Task
from memory.records.events import ACTING_TOOLS, Asked, Block, Call, Image
from memory.records.shapes import Input

_SHORTEST_PAGE = 500


class ToolError(Exception):
    """Tells the model what went wrong and what to do."""


@dataclass(frozen=True)
class ToolResult:
    """The fields of `Finished` that a tool decides."""

    text: str
    ok: bool = True
    images: tuple[Image, ...] = ()
    outside: bool = False
    sop: str = ""
    files: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()
    inputs: tuple[Input, ...] = ()
    revision: int = 0
    remarks: tuple[str, ...] = ()
    judge: str = ""
    shows_script: bool = False
    slip: bool = False
    cut: bool = False
    saved: str = ""


@dataclass(frozen=True)
class Context:
    """A tool call, its task, and how many tokens and characters its result may take."""

    task: Task
    step: int
    call: Call
    tokens: int
    characters: int

    def approval(self, question: str, topic: str, *, for_owner: bool = False) -> Asked | None:
        """The question to ask, or None if a person has already approved this call."""
        key = f"call:{self.step}:{topic}"
        asked = Asked("approval", question, ("Approve", "Deny"), key, for_owner)
        return None if key in self.task.grants() else asked

    async def paged(self, read: Callable[[int], Awaitable[ToolResult]]) -> ToolResult:
        """For a tool that pages by itself: read as many characters as the budget has room for."""
        limit = max(min(self.characters, self.tokens * CHARACTERS_PER_TOKEN), _SHORTEST_PAGE)
        result = await read(limit)
        if (used := estimate_json(result.text)) > self.tokens and limit > _SHORTEST_PAGE:
            # The text is denser than usual, so read less, with a tenth to spare.
            shorter = len(result.text) * self.tokens * 9 // (used * 10)
            result = await read(max(shorter, _SHORTEST_PAGE))
        return result


@dataclass(frozen=True)
class Tool:
    run: Callable[..., Awaitable[ToolResult | Asked]]
    limit: int = 2000
    """The most characters of a result that are shown."""

    @property
    def name(self) -> str:
        return self.run.__name__

    @cached_property
    def schema(self) -> Block:
        return lean_schema(self._arguments)

    def parse(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if "invalid_json" in arguments:
            raise ToolError("The arguments were not valid JSON. Nothing ran; send the call again.")
        given = {name: value for name, value in arguments.items() if value is not None}
        if self.name not in ACTING_TOOLS:
            given.pop("note", None)
        for name, value in given.items():
            # Pydantic would take true for 1.
            kind = self.schema["properties"].get(name, {}).get("type")
            if isinstance(value, bool) and kind in ("integer", "number"):
                raise ToolError(f"Nothing ran. {name} is a number, not true or false.")
        try:
            parsed = self._arguments.model_validate(given)
        except ValidationError as error:
            wrong, takes = describe_errors(error), ", ".join(self._arguments.model_fields)
            raise ToolError(f"Nothing ran. {wrong} {self.name} takes: {takes}.") from None
        return {name: value for name, value in parsed if name != "note"}

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        _, *parameters = inspect.signature(self.run).parameters.values()
        fields: dict[str, Any] = {
            p.name: (p.annotation, ... if p.default is p.empty else p.default) for p in parameters
        }
        if self.name in ACTING_TOOLS:
            fields["note"] = (str, "")
        config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)
        return create_model(self.name, __config__=config, **fields)


def describe_errors(error: ValidationError) -> str:
    return " ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}." for e in error.errors()[:5])


@cache
def lean_schema(model: type[BaseModel]) -> Block:
    """A pydantic model's JSON Schema, without the titles and defaults that only cost tokens."""
    whole = model.model_json_schema()

    def lean(node: Block) -> Block:
        if "$ref" in node:
            return lean(whole["$defs"][node["$ref"].rpartition("/")[2]])
        if "anyOf" in node:
            return lean(node["anyOf"][0])
        kept: Block = {key: node[key] for key in ("type", "enum") if key in node}
        if "items" in node:
            kept["items"] = lean(node["items"])
        if "properties" in node:
            kept["properties"] = {name: lean(each) for name, each in node["properties"].items()}
        return kept | ({"required": node["required"]} if "required" in node else {})

    return lean(whole)
