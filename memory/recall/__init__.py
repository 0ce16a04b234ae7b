"""Finding text again, without embeddings."""
