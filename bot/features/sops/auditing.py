"""How a change to an SOP stands in the audit."""

from bot.adapters.registry import traits
from bot.commands.command import Caller
from core.workspace import Workspace
from memory.knowledge.sops.procedure import Listing
from memory.scope import SHARED


def audit(caller: Caller, verb: str, sop: Listing) -> None:
    caller.audit(action(caller.workspace, verb, sop))


def action(workspace: Workspace, verb: str, sop: Listing) -> str:
    """Owners read the audit, so a private SOP goes by its id."""
    public = sop.scope == SHARED and not traits(workspace.name).private_workspaces
    return f"sops {verb} {sop.name if public else f'#{sop.id}'}"
