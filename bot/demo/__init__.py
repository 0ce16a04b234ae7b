"""`worktop demo`: one task, three times, with a scripted model and everything else real."""
