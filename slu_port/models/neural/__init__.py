"""The neural model and its settings: small networks on a frozen multilingual encoder.

`encoder.py` and `tagger.py` parse with ONNX Runtime. Only `export.py`, which converts the encoder,
and `network.py` and `fitting.py`, which train, import PyTorch.
"""

import math

import msgspec

from slu_port.core.errors import SettingsError


class NeuralSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The defaults suit any size of corpus."""

    encoder: str | None = None
    """A Hugging Face name or a folder; by default `$SLU_PORT_ENCODER`, or else LaBSE."""
    epochs: float | None = None
    """Passes over the utterances; by default, from how many there are."""
    learning_rate: float | None = None
    """The head's peak rate."""

    def __post_init__(self) -> None:
        for name, value in (("epochs", self.epochs), ("learning_rate", self.learning_rate)):
            if value is not None and not 0 < value < math.inf:
                raise SettingsError(f"neural {name} is {value}; use a number above 0")
