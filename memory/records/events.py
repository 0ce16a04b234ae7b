"""What the journal holds. Fields are stored by name: add ones with defaults, and rename none."""

from dataclasses import dataclass, field
from typing import Any, Literal

from memory.records.shapes import Input
from memory.records.tagged_reasoning import without_reasoning

Block = dict[str, Any]
"""A piece of a message or a tool's definition, exactly as the Messages API has it."""

ACTING_TOOLS = ("code_run", "file_read", "file_write", "file_patch", "web_scan", "web_execute_js")


def memory_path(path: object) -> list[str] | None:
    """The parts after `memory/` of a virtual path. `./memory` is an ordinary folder."""
    first, *rest = str(path).strip().strip("/").split("/")
    return [part for part in rest if part] if first == "memory" else None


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

    @property
    def observes(self) -> bool:
        """Whether it acts on the world or looks at it. A read of memory does neither."""
        return self.tool in ACTING_TOOLS and memory_path(self.arguments.get("path")) is None


Role = Literal["request", "answer", "steering"]
Pause = Literal["question", "approval", "stuck", "cap"]
Ending = Literal["done", "stopped", "failed", "refused"]


@dataclass(frozen=True)
class Framed:
    """The start of a view: a session's first, or a compaction. Later events extend it."""

    system: str
    tools: tuple[Block, ...]
    messages: tuple[Block, ...] = ()
    weight: int = 0
    """The estimated tokens of all three, before calibration."""
    scale: float = 1.0
    """Reported tokens for each estimated one, as last measured in this session."""
    known: tuple[str, ...] = ()
    """The entries of L1 in `system`."""
    guidance: tuple[str, ...] = ()
    """A digest of each piece of standing guidance in `system`."""


@dataclass(frozen=True)
class Said:
    """A person spoke."""

    role: Role
    person: str
    typed: str
    """Their own words, whole. Only these can be evidence."""
    shown: str
    """What the model gets: the words, with what was quoted and attached."""
    images: tuple[Image, ...] = ()
    in_result: bool = False
    """It answers `ask_user`, so the model sees it as that step's result."""
    grants: str = ""
    """The key of the pause that it consents to."""
    owner: bool = False
    """They were an owner when they spoke."""


@dataclass(frozen=True)
class Noted:
    """Code spoke to the model: the clock, pointers, or a demand."""

    text: str
    known: tuple[str, ...] = ()
    """The entries of L1 that it announces."""
    precedent: int = 0
    """The earlier task that it shows. The text is emptied if that task is hidden or erased."""
    sop: str = ""
    """The SOP that it shows whole, or whose script the attachments do not fit."""
    changed: tuple[str, ...] = ()
    """Each way in which the attachments differ in shape from what that script was proven on."""
    judge: bool = False
    """That SOP needs judgement at each run, so no script's output is its answer."""
    exchange: bool = False
    """It shows what was just said in other threads of a direct chat, and is emptied likewise."""
    guidance: tuple[str, ...] = ()
    """A digest of each piece of standing guidance that it announces."""
    demand: bool = False
    """It tells the model to change its strategy, which must come before a person is asked."""

    @property
    def shows_other_tasks(self) -> bool:
        return bool(self.precedent or self.exchange)


@dataclass(frozen=True)
class Replied:
    """The model spoke, or with no `model`, code queued a replay."""

    blocks: tuple[Block, ...]
    stop_reason: str
    model: str = ""
    usage: Usage = Usage()
    weight: int = 0
    """The estimated tokens of the request that it answers."""
    at: float = 0
    refusal: str = ""
    """Why the model declined, if the server said."""

    @property
    def text(self) -> str:
        """What it said. The blocks keep any reasoning, and this never has it."""
        texts = (block["text"] for block in self.blocks if block["type"] == "text")
        return without_reasoning("".join(texts))

    @property
    def calls(self) -> list[Call]:
        uses = (block for block in self.blocks if block["type"] == "tool_use")
        return [Call(use["id"], use["name"], use["input"]) for use in uses]

    @property
    def usable(self) -> bool:
        """Whether it enters the view. Nothing in an unusable reply ever runs."""
        if self.stop_reason == "max_tokens":
            return bool(self.text.strip()) and not self.calls
        broken = ("refusal", "schema_enforcement_failed", "model_context_window_exceeded")
        return self.stop_reason not in broken and bool(self.text.strip() or self.calls)


@dataclass(frozen=True)
class Started:
    """A step is about to run. With no `Finished` after a crash, its outcome is unknown."""

    step: int
    call: Call
    summary: str


@dataclass(frozen=True)
class Finished:
    step: int
    call_id: str
    ok: bool
    text: str
    images: tuple[Image, ...] = ()
    outside: bool = False
    """The step read the web or an outside tool."""
    sop: str = ""
    """The SOP that it read or replayed."""
    files: tuple[str, ...] = ()
    """What its script made or changed in the working folder."""
    changed: tuple[str, ...] = ()
    """For a replay: each way in which its inputs differ in shape from those it was proven on."""
    inputs: tuple[Input, ...] = ()
    """The shapes of what its script took in, where a lesson may yet prove the script on them."""
    revision: int = 0
    """The version of the SOP that was replayed."""
    remarks: tuple[str, ...] = ()
    """What code tells the model after `text`. They are no evidence, and no part of an answer."""
    judge: str = ""
    """For a replay: what its output still needs judged."""
    shows_script: bool = False
    """For a replay: its remarks show the saved script."""
    slip: bool = False
    """A replay failed for its arguments, through no fault of the script."""
    cut: bool = False
    """`text` lacks its middle."""
    saved: str = ""
    """The file that has the whole of a text that was cut."""


@dataclass(frozen=True)
class Skipped:
    """A call that never ran, and why."""

    call_id: str
    reason: str


@dataclass(frozen=True)
class Asked:
    """The task waits for a person."""

    pause: Pause
    text: str
    candidates: tuple[str, ...] = ()
    key: str = ""
    """What a yes would grant."""
    for_owner: bool = False
    secret: str = ""
    """The name and hosts of the credential that it asks for, as JSON."""


@dataclass(frozen=True)
class Ended:
    ending: Ending
    text: str
    """The answer, or what the user is told in its place."""
    files: tuple[str, ...] = ()
    """What the task made or changed in its working folder."""
    verbatim: bool = False
    """`text` is what a script printed, and so is not Markdown."""


Event = Framed | Said | Noted | Replied | Started | Finished | Skipped | Asked | Ended
