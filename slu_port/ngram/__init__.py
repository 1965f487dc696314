"""N-gram language models, from `counts` through `backoff` and `mixture` to `language_model`."""
