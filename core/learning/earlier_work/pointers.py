"""How an SOP is shown beside a request: as a line that points to it, or whole."""

from core.context.clipping import fenced, one_line
from core.prompts import note
from memory.knowledge.sops.procedure import Listing, Sop

LONGEST_SHOWN = 1500


def pointer(sop: Listing, *, ask_for_script: bool = True) -> str:
    line = f"Procedure memory/sops/{sop.name}: {one_line(sop.description, 260).rstrip('.')}."
    judged = isinstance(sop, Sop) and sop.procedure.judge
    if sop.replayable:
        usage = one_line(sop.usage or "no arguments", 200)
        if not judged:
            return f"{line} {note('replay', name=sop.name, usage=usage)}"
        # The description tells of the whole job, so the script would seem to do all of it.
        rest = note("left to you", judge=one_line(judged, 300))
        return f"{line} {note('replay, then judge', name=sop.name, usage=usage)}\n{rest}"
    if ask_for_script and sop.verified:
        return f"{line} {note('read, then judge' if judged else 'read, then script')}"
    return line


def is_short_text(sop: Sop) -> bool:
    """Whether reading it would show nothing but a proven body that is cheaper than a call."""
    procedure = sop.procedure
    more = procedure.script or procedure.files or procedure.kept
    return sop.verified and not more and len(procedure.body) <= LONGEST_SHOWN


def whole(sop: Sop) -> str:
    judge = sop.procedure.judge
    how = [note("judge output", judge=judge), note("script the mechanical part")]
    heading = f"{pointer(sop, ask_for_script=False)} {note('whole procedure')}"
    return "\n".join([heading, sop.procedure.body, *(how if judge else [note("same job")])])


def for_repair(sop: Sop) -> str:
    """Its text and its script, as an early warning and a doubtful replay both show them."""
    body, script = sop.procedure.body, sop.procedure.script
    assert script is not None
    return f"{note('failed procedure', body=body)}\nIts script:\n{fenced(script.text)}"
