"""What Worktop knows: facts (L2), SOPs (L3), the lessons that taught them, and L1."""
