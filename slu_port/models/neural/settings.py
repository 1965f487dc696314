"""What a user can choose about the neural model."""

import msgspec

DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class NeuralSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`encoder` is a Hugging Face name or a folder."""

    encoder: str = DEFAULT_ENCODER
