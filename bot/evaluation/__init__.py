"""`worktop eval`: tasks, evolution and recall, run on the real product and checked by code."""
