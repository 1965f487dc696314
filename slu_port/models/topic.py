"""Whether a text is like those that a model learned from, or off topic.

A model gives each text a few signals of familiarity, from its n-grams (`IntentClassifier.read`) or
from its sentence vector (`Neighbours`). Their weighted sum must reach what held-out rows reach.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
from msgspec.structs import replace

from slu_port.core.manifest import Files
from slu_port.models.weights import Floats, Indices, array_file, file_array

_FAINTEST = 1e-6  # however varied a corpus is, a text that shares nothing with it is off topic
_FOLDS = 5
_ENOUGH_HELD_OUT = 500
_FLAGGED_HELD_OUT, _FLAGGED_DEV, _SAFELY_FLAGGED = 0.07, 0.08, 0.05
_DEV_ROWS_WORTH_HALF = 60
_MOST_ANCHORS = 6_000

SAME_LANGUAGE, TRANSLATED, OTHER_LANGUAGE = 0.0, 0.12, 0.5
"""How much stranger than held-out training rows real input looks, in standard deviations."""


class Topic(msgspec.Struct, frozen=True):
    """The weight of each signal, and the sum below which a text is off topic."""

    weights: tuple[float, ...]
    threshold: float

    @classmethod
    def fit(cls, held_out: Floats, shares: Sequence[float], allowance: float) -> "Topic":
        """From the signals of held-out rows. `allowance` is one of the three above."""
        weights = np.array(shares) / np.maximum(held_out.std(axis=0), 1e-3)
        sums = held_out @ weights
        threshold = np.quantile(sums, _FLAGGED_HELD_OUT) - allowance * sums.std()
        return cls(tuple(weights.tolist()), float(threshold))

    def tuned(self, dev: Floats) -> "Topic":
        """Moved towards what the signals of on-topic dev rows call for, the more the further."""
        sums = np.sort(dev @ self.weights)
        trust = len(dev) / (len(dev) + _DEV_ROWS_WORTH_HALF)
        moved = self.threshold + trust * (np.quantile(sums, _FLAGGED_DEV) - self.threshold)
        # The k-th lowest of n sums flags k / (n + 1) of new rows, however small n is.
        safe = sums[: int(_SAFELY_FLAGGED * (len(dev) + 1))]
        return replace(self, threshold=float(safe.max(initial=moved)))

    def flags(self, signals: Floats) -> list[bool]:
        """Whether each text is off topic."""
        return (signals @ self.weights < max(self.threshold, _FAINTEST)).tolist()


def folds(groups: Sequence[Hashable]) -> Iterator[tuple[Indices, Indices]]:
    """Positions to learn from and to hold out, until enough were held out. A group stays whole."""
    group_ids = _numbered(groups)
    count = group_ids.max(initial=0) + 1
    fold_ids = np.random.default_rng(0).permutation(count)[group_ids] % _FOLDS
    for fold in range(min(_FOLDS, count) if count > 1 else 0):
        if fold * count < _FOLDS * _ENOUGH_HELD_OUT:
            yield np.flatnonzero(fold_ids != fold), np.flatnonzero(fold_ids == fold)


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Sentence vectors of training rows, compared where one intent's rows vary least."""

    whitener: Floats
    anchors: Floats
    middle: Floats
    centres: Floats
    """The direction from the `middle` to each intent's mean."""
    nearest: int = 5

    @classmethod
    def of(cls, vectors: Floats, intents: Indices) -> "Neighbours":
        """`intents` are numbered from zero."""
        members = np.eye(intents.max() + 1, dtype=np.float32)[intents]
        means = members.T @ vectors / np.maximum(members.sum(axis=0), 1)[:, None]
        scatter = vectors - means[intents]
        spreads, axes = np.linalg.eigh(scatter.T @ scatter / len(vectors))
        whitener = _halved(axes / np.sqrt(np.abs(spreads) + spreads.mean() + 1e-6))
        middle = vectors.mean(axis=0) @ whitener
        centres = _unit(means @ whitener - middle) * members.any(axis=0)[:, None]
        return cls(whitener, _halved(_unit(vectors @ whitener)), middle, _halved(centres))

    def signals(self, vectors: Floats) -> Floats:
        """For each vector, its likeness to its nearest anchors and to its nearest intent."""
        white = vectors @ self.whitener
        count = min(self.nearest, len(self.anchors))
        nearest = np.partition(_unit(white) @ self.anchors.T, -count, axis=1)[:, -count:]
        to_centres = _unit(white - self.middle) @ self.centres.T
        return np.stack([nearest.mean(axis=1), to_centres.max(axis=1)], axis=1)

    def files(self) -> Files:
        """Everything that `load` needs."""
        halves = {name: getattr(self, name).astype(np.float16) for name in _HALVED}
        arrays = {**halves, "middle": self.middle, "nearest": np.array(self.nearest)}
        return {f"{name}.npy": array_file(array) for name, array in arrays.items()}

    @classmethod
    def load(cls, files: Files) -> "Neighbours":
        """The inverse of `files`."""
        names = (*_HALVED, "middle")
        arrays = {name: file_array(files[f"{name}.npy"]).astype(np.float32) for name in names}
        return cls(**arrays, nearest=int(file_array(files["nearest.npy"])))


_HALVED = ("whitener", "anchors", "centres")


def fit_neighbours(
    vectors: Floats,
    intents: Sequence[Hashable],
    groups: Sequence[Hashable],
    allowance: float = SAME_LANGUAGE,
    heard: Sequence[bool] = (),
) -> tuple[Neighbours, Topic | None]:
    """From training rows' unit sentence vectors. Versions of one utterance share a group.

    `heard` tells the rows that are in the language that the model will hear, if only some are.
    """
    kept = np.random.default_rng(0).permutation(len(vectors))[:_MOST_ANCHORS]
    vectors, intent_ids = vectors[kept], _numbered([intents[at] for at in kept])
    is_heard = np.array(heard)[kept] if any(heard) else np.ones(len(kept), bool)
    signals = [
        Neighbours.of(vectors[learned], intent_ids[learned]).signals(vectors[held[is_heard[held]]])
        for learned, held in folds([groups[at] for at in kept])
    ]
    topic = Topic.fit(np.vstack(signals), (1, 0.5), allowance) if sum(map(len, signals)) else None
    return Neighbours.of(vectors, intent_ids), topic


def _numbered(names: Sequence[Hashable]) -> Indices:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.intp)


def _halved(array: Floats) -> Floats:
    """As it will be once it is saved in half precision."""
    return array.astype(np.float16).astype(np.float32)


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-6)
