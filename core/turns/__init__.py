"""The parts of the loop: its next move, a model call, a step, and hearing people."""
