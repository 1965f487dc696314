"""A fine-tuned multilingual encoder, and its embeddings. Heavy libraries are imported late."""
