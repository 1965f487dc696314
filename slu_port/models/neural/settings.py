"""What a user can choose about the neural model."""

import math

import msgspec

from slu_port.core.errors import SettingsError

DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class NeuralSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """See docs/neural.md for what each is worth."""

    encoder: str = DEFAULT_ENCODER
    """A Hugging Face name or a folder."""
    epochs: float | None = None
    """Passes over the utterances; by default, from how many utterances and labels there are."""
    learning_rate: float | None = None
    """The encoder's peak rate; by default, from its width."""
    frozen_share: float = 0.34
    """The share of the encoder's layers, from the bottom, that stay as pretrained."""

    def __post_init__(self) -> None:
        for name, value in (("epochs", self.epochs), ("learning_rate", self.learning_rate)):
            if value is not None and not 0 < value < math.inf:
                raise SettingsError(f"neural {name} is {value}; use a number above 0")
        if not 0 <= self.frozen_share < 1:
            raise SettingsError(f"neural frozen_share is {self.frozen_share}; use 0 to under 1")
