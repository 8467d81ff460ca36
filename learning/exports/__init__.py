"""A camera's predictions and embeddings on their way out."""
