"""An SOP as one entry of a list."""

from bot.layout import line
from memory.knowledge.sops.procedure import Listing
from memory.scope import SHARED


def row(sop: Listing) -> str:
    marks = ", ".join(states(sop) if sop.usage is None else ["script", *states(sop)])
    return f"- `{sop.name}`{f' ({marks})' if marks else ''}: {line(sop.description, 100)}"


def summary(sop: Listing) -> dict[str, object]:
    listed = {name: getattr(sop, name) for name in Listing.__dataclass_fields__}
    people = {"teacher": sop.teacher.id, "author": sop.author.id}
    return listed | people | {"has_script": sop.usage is not None, "states": states(sop)}


def states(sop: Listing) -> list[str]:
    flags = {
        "unverified": not sop.verified,
        "on trial": sop.on_trial,
        "disabled": sop.disabled,
        "retired": sop.retired,
        "demoted": sop.demoted,
        "private": sop.scope != SHARED,
    }
    return [state for state, holds in flags.items() if holds]
