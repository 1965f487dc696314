"""Opening a pretrained model's `tokenizer.json`."""

from typing import Any


def open_tokenizer(definition: bytes) -> Any:
    """A tokenizer that has `encode`, `decode`, `token_to_id` and `id_to_token`.

    Users have two generations of the library: transformers holds it under 1.0, and any other
    install gets the newest, in which only a compiled tokenizer has those methods.
    """
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_str(definition.decode())
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
