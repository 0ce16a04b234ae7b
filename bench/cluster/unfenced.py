"""`worktop`, with no fence before a step. It shows that the check for repeated steps can fail."""

import asyncio
import sys
from collections.abc import Awaitable

from bot.cli import main
from bot.cluster.owner.owned import OwnedWorkspace

_fence = OwnedWorkspace.sync


def _sync(workspace: OwnedWorkspace) -> Awaitable[None]:
    before_a_step = sys._getframe(1).f_code.co_name == "run_step"
    return asyncio.sleep(0) if before_a_step else _fence(workspace)


if __name__ == "__main__":
    OwnedWorkspace.sync = _sync
    main()
