"""What the model sees: how it is rendered, weighed, cut and compacted."""
