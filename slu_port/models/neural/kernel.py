"""Telling intents by a sentence's likeness to the training rows: kernel ridge regression.

It carries over to another language better than a network on the same vectors, since no single
dimension can matter much to it.
"""

from dataclasses import dataclass, fields

import numpy as np

from slu_port.core.arrays import Floats, Ints, decode_array, encode_array, to_unit_length
from slu_port.core.manifest import Files

_MOST_ANCHORS = 3_000
_ROWS_AT_ONCE = 2_000
_RIDGE, _JITTER = 0.1, 1e-6


@dataclass(frozen=True, eq=False)
class Kernel:
    """Scores each intent from about 0 to 1. `anchors` are standardised training vectors."""

    middle: Floats
    scale: Floats
    anchors: Floats
    weights: Floats

    @classmethod
    def fit(cls, vectors: Floats, intents: Ints, trusts: Floats, count: int) -> "Kernel":
        """Learn `count` intents. A large corpus has only some of its rows as anchors."""
        from scipy.linalg import solve

        spread = vectors.std(0)
        middle, scale = vectors.mean(0), 1 / (spread + 0.1 * spread.mean() + 1e-6)
        sizes = np.bincount(intents, trusts, count)[intents]
        # A rare intent's rows weigh more, and are likelier to be anchors.
        weights = trusts * np.sqrt(sizes.mean() / sizes)
        weights *= trusts.sum() / weights.sum()
        draws = np.random.default_rng(0).exponential(size=len(vectors)) / weights
        chosen = vectors[np.sort(draws.argsort()[:_MOST_ANCHORS])]
        anchors = to_unit_length((chosen - middle) * scale).astype(np.float16).astype(np.float32)
        kernel = cls(middle, scale, anchors, np.zeros(0))
        system = _RIDGE * np.exp(anchors.astype(float) @ anchors.T - 1)
        system[np.diag_indices_from(system)] += _JITTER
        targets = np.zeros((len(anchors), count))
        for start in range(0, len(vectors), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            roots = np.sqrt(weights[part, None])
            likeness = kernel._compare(vectors[part]) * roots
            system += likeness.T @ likeness
            targets += likeness.T @ (np.eye(count)[intents[part]] * roots)
        solved = solve(system, targets, assume_a="pos", overwrite_a=True)
        return cls(middle, scale, anchors, solved.astype(np.float32))

    def score(self, vectors: Floats) -> Floats:
        """Give the scores, vectors by intents."""
        return self._compare(vectors) @ self.weights

    def _compare(self, vectors: Floats) -> Floats:
        return np.exp(to_unit_length((vectors - self.middle) * self.scale) @ self.anchors.T - 1)

    def files(self) -> Files:
        """Everything that `load` needs."""
        arrays = {**vars(self), "anchors": self.anchors.astype(np.float16)}
        return {f"{name}.npy": encode_array(array) for name, array in arrays.items()}

    @classmethod
    def load(cls, files: Files) -> "Kernel":
        """The inverse of `files`."""
        arrays = (decode_array(files[f"{each.name}.npy"]) for each in fields(cls))
        return cls(*(array.astype(np.float32) for array in arrays))
