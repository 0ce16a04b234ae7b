"""`code_run`: a script that the model wrote, or the replay of an SOP's."""

from typing import Literal

from core.sandbox.run import Script
from core.secrets.masking import has_mask
from core.tools.approvals import needed_approval
from core.tools.replays import REPLAY_TIMEOUT, replay
from core.tools.reruns import with_rerun_hint
from core.tools.shapes import run_and_compare
from core.tools.tool import Context, ToolError, ToolResult
from memory.records.events import Asked

DEFAULT_TIMEOUT = 120
LONGEST_TIMEOUT = 3600


async def code_run(
    context: Context,
    script: str = "",
    type: Literal["python", "bash"] = "python",
    args: tuple[str, ...] = (),
    timeout: float | None = None,
    sop: str = "",
    secrets: tuple[str, ...] = (),
    answer: bool = False,
    edits: tuple[str, ...] = (),
) -> ToolResult | Asked:
    """`next_move` reads `answer` from the call, and `written_out` has applied `edits`."""
    if bool(script.strip()) == bool(sop):
        raise ToolError("Give either `script` to run new code, or `sop` to replay a saved script.")
    if timeout is not None and not 0 < timeout <= LONGEST_TIMEOUT:
        raise ToolError(f"timeout is in seconds, above 0 and at most {LONGEST_TIMEOUT}.")
    if sop:
        return await replay(context, sop, args, timeout or REPLAY_TIMEOUT)
    if has_mask(script + "".join(args)):
        raise ToolError(
            "[secret:NAME] is only a mask. Pass the name in `secrets`, and read the value from "
            "the environment variable of that name."
        )
    code = Script(script, type, args)
    if pause := needed_approval(context, code):
        return pause
    result = await run_and_compare(context.task, code, timeout or DEFAULT_TIMEOUT, secrets)
    return with_rerun_hint(context, script, result)
