"""How a job is made or changed: the agent proposes it, and its requester confirms it."""
