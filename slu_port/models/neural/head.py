"""The layers on top of the encoder, as parsing runs them."""

from typing import NamedTuple

import numpy as np

from slu_port.core.manifest import Files
from slu_port.models.neural.pieces import Pieces
from slu_port.models.weights import Floats, array_file, file_array

_VARIANCE_FLOOR = 1e-5


class Head(NamedTuple):
    """Doubles throughout, so that rounding never shows in a confidence."""

    intent_weights: Floats
    tag_weights: Floats
    continuation: Floats
    """Added to the tag scores of a token that begins inside a piece."""
    affinity: Floats
    """What each intent adds to each tag's score."""
    transitions: Floats
    """Factors, not scores; zero where a tag cannot follow another."""

    @classmethod
    def load(cls, files: Files) -> "Head":
        """The inverse of `files`."""
        return cls(*(file_array(files[f"head/{name}.npy"]) for name in cls._fields))

    def files(self) -> Files:
        """One file for each array."""
        return {f"head/{name}.npy": array_file(array) for name, array in self._asdict().items()}

    def factors(self, pieces: Pieces, states: Floats, leanings: Floats) -> tuple[Floats, Floats]:
        """The probability of each intent, and given the best, each token's factor for each tag.

        `leanings` are added to the intents' scores.
        """
        centred = states - states.mean(1, float, keepdims=True)
        states = centred / np.sqrt(np.square(centred).mean(1, keepdims=True) + _VARIANCE_FLOOR)
        intents = _softmax(states.mean(0) @ self.intent_weights + leanings)
        tags = pieces.by_token(states) @ self.tag_weights + self.affinity[intents.argmax()]
        tags[pieces.continuations()] += self.continuation
        return intents, _softmax(tags)


def _softmax(scores: Floats) -> Floats:
    factors = np.exp(scores - scores.max(-1, keepdims=True))
    return factors / factors.sum(-1, keepdims=True)
