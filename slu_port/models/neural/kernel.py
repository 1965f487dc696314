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
    likeness: Floats
    """Intents by intents: the cosine of their rows' mean vectors."""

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
        standard = to_unit_length((vectors - middle) * scale)
        anchors = standard[np.sort(draws.argsort()[:_MOST_ANCHORS])]
        anchors = anchors.astype(np.float16).astype(np.float32)
        members = np.eye(count, dtype=np.float32)[intents]
        system = _RIDGE * _compare(anchors.astype(float), anchors)
        system[np.diag_indices_from(system)] += _JITTER
        targets = np.zeros((len(anchors), count))
        for start in range(0, len(vectors), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            roots = np.sqrt(weights[part, None])
            features = _compare(standard[part], anchors) * roots
            system += features.T @ features
            targets += features.T @ (members[part] * roots)
        solved = solve(system, targets, assume_a="pos", overwrite_a=True)
        centres = to_unit_length(members.T @ standard)
        return cls(middle, scale, anchors, solved.astype(np.float32), centres @ centres.T)

    def score(self, vectors: Floats) -> Floats:
        """Give the scores, vectors by intents."""
        standard = to_unit_length((vectors - self.middle) * self.scale)
        return _compare(standard, self.anchors) @ self.weights

    def files(self) -> Files:
        """Everything that `load` needs."""
        arrays = {**vars(self), "anchors": self.anchors.astype(np.float16)}
        return {f"{name}.npy": encode_array(array) for name, array in arrays.items()}

    @classmethod
    def load(cls, files: Files) -> "Kernel":
        """The inverse of `files`."""
        arrays = (decode_array(files[f"{each.name}.npy"]) for each in fields(cls))
        return cls(*(array.astype(np.float32) for array in arrays))


def _compare(vectors: Floats, anchors: Floats) -> Floats:
    return np.exp(vectors @ anchors.T - 1)
