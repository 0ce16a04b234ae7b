"""What a new request is shown of earlier work: SOPs, and its precedent."""
