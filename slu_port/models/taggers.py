"""The kinds of tagger, each imported only when asked for."""

from pkgutil import resolve_name
from typing import Any

_CLASSES = {
    "crf": "slu_port.models.crf.tagger:CrfTagger",
    "two-level": "slu_port.models.two_level.tagger:TwoLevelTagger",
    "neural": "slu_port.models.neural.tagger:NeuralTagger",
}


def tagger_class(kind: str) -> Any:
    """The class that has this kind's `train` and `load`."""
    return resolve_name(_CLASSES[kind])
