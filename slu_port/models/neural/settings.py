"""What a user can choose about the neural model."""

import math

import msgspec

from slu_port.core.errors import MissingDependencyError, SettingsError
from slu_port.core.extras import require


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


def why_unavailable(settings: NeuralSettings, language: str | None = None) -> str | None:
    """None if a model can be trained, for which the encoder is fetched now; else what to do.

    With a `language`, the encoder must know it.
    """
    from slu_port.models.neural.encoder import knows_language, why_no_encoder

    if language not in (None, "und") and not knows_language(str(language), settings.encoder):
        return f"the encoder was not trained on {language}"
    try:
        require_trainer()
    except MissingDependencyError as error:
        return str(error)
    return why_no_encoder(settings.encoder)


def require_trainer() -> None:
    """Parsing needs neither library."""
    require("torch", "onnx", purpose="training a neural model", extra="neural")
