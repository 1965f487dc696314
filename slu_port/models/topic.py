"""Whether a text is like those that a model learned from, or off topic.

A model gives each text a few signals of familiarity, from its n-grams (`IntentClassifier.read`) or
from its sentence vector (`Neighbours`). Their weighted sum must reach what held-out rows reach.
"""

import sys
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from slu_port.core.manifest import Files
from slu_port.models.weights import Floats, Indices, array_file, file_array

_FOLDS = 5
_ENOUGH_HELD_OUT = 500
_FLAGGED_HELD_OUT, _FLAGGED_DEV, _SAFELY_FLAGGED = 0.07, 0.08, 0.05
_DEV_ROWS_WORTH_HALF = 60
_SHARE_OF_GAP_WITH_DEV = 0.75
_LEAST_SPREAD = 0.02
_MOST_ANCHORS = 6_000
_VECTORS_AT_ONCE = 1_000
_HALVED = ("whitener", "anchors", "centres")


class Allowance(NamedTuple):
    """How much stranger than held-out training rows real input looks."""

    by_ngrams: float
    by_vectors: float
    """Both are in standard deviations. To an encoder, translations look the stranger."""
    share_of_gap: float
    """The threshold's highest place between unrelated text and the usual held-out row."""


SAME_LANGUAGE = Allowance(0.0, 0.0, 0.5)
TRANSLATED = Allowance(0.12, -0.1, 0.5)
OTHER_LANGUAGE = Allowance(0.5, 0.35, 0.4)

UNRELATED_TEXTS = (
    "My uncle painted the fence green last spring",
    "Who wrote the first dictionary",
    "The river froze before the geese had left",
    "I never understood long division",
    "How do volcanoes form",
    "She forgot her violin at the rehearsal",
    "Tell me why cats purr",
    "The referee stopped the match",
    "Is this shirt made of wool",
    "Our neighbours keep bees",
    "I want to learn to juggle",
    "Which planet has the most moons",
    "The king had three daughters",
    "Please sharpen these pencils",
    "My knee hurts when I climb stairs",
    "Do spiders have bones",
)
"""Most of these are off any topic. A multilingual encoder needs them in one language only."""


class Topic(msgspec.Struct, frozen=True):
    """The weight of each signal, and the sum below which a text is off topic."""

    weights: tuple[float, ...]
    threshold: float
    ceiling: float = sys.float_info.max
    """No dev set raises the threshold above this."""
    floor: float = 1e-6
    """However varied a corpus is, a text that shares nothing with it is off topic."""

    @classmethod
    def fit(
        cls,
        held_out: Floats,
        unrelated: Floats,
        shares: Sequence[float],
        deviations: float,
        share_of_gap: float,
    ) -> "Topic":
        """From the signals of held-out rows and of unrelated text, and from an `Allowance`.

        Rows from a template are far more alike than what people say, so the threshold also keeps
        to the lower part of the gap between the two.
        """
        weights = np.array(shares) / np.maximum(held_out.std(axis=0), _LEAST_SPREAD)
        sums, low = held_out @ weights, np.median(unrelated @ weights)
        threshold = np.quantile(sums, _FLAGGED_HELD_OUT) - deviations * sums.std()
        highest, ceiling = low + (np.median(sums) - low) * np.array(
            [share_of_gap, _SHARE_OF_GAP_WITH_DEV]
        )
        return cls(tuple(weights.tolist()), float(min(threshold, highest)), float(ceiling))

    def tuned(self, dev: Floats) -> "Topic":
        """Moved towards what the signals of on-topic dev rows call for; many rows move it far."""
        sums = np.sort(dev @ self.weights)
        trust = len(dev) / (len(dev) + _DEV_ROWS_WORTH_HALF)
        moved = self.threshold + trust * (np.quantile(sums, _FLAGGED_DEV) - self.threshold)
        # The k-th lowest of n sums flags k / (n + 1) of new rows, however small n is.
        safe = sums[: int(_SAFELY_FLAGGED * (len(dev) + 1))]
        threshold = float(safe.max(initial=moved))
        return replace(self, threshold=min(threshold, self.ceiling))

    def flags(self, signals: Floats) -> list[bool]:
        """Whether each text is off topic."""
        return (signals @ self.weights < max(self.threshold, self.floor)).tolist()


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
        sizes = np.bincount(intents).astype(np.float32)
        means = members.T @ vectors / np.maximum(sizes, 1)[:, None]
        scatter = vectors - means[intents]
        spreads, axes = np.linalg.eigh(scatter.T @ scatter / len(vectors))
        whitener = _halved(axes / np.sqrt(np.abs(spreads) + spreads.mean() + 1e-6))
        middle = vectors.mean(axis=0) @ whitener
        is_apart = (sizes > 0) & (sizes < len(vectors))
        centres = _unit(means @ whitener - middle) * is_apart[:, None]
        return cls(whitener, _halved(_unit(vectors @ whitener)), middle, _halved(centres))

    def signals(self, vectors: Floats) -> Floats:
        """For each vector, its likeness to its nearest anchors and to its nearest intent."""
        batches = np.array_split(vectors, 1 + len(vectors) // _VECTORS_AT_ONCE)
        return np.vstack([self._signals(batch @ self.whitener) for batch in batches])

    def _signals(self, white: Floats) -> Floats:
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


def fit_neighbours(
    vectors: Floats,
    intents: Sequence[Hashable],
    groups: Sequence[Hashable],
    allowance: Allowance = SAME_LANGUAGE,
    heard: Sequence[bool] = (),
    *,
    unrelated: Floats,
) -> tuple[Neighbours, Topic | None]:
    """From training rows' unit sentence vectors. Versions of one utterance share a group.

    `heard` tells the rows that are in the language that the model will hear, if only some are.
    `unrelated` holds the vectors of `UNRELATED_TEXTS`.
    """
    kept = np.random.default_rng(0).permutation(len(vectors))[:_MOST_ANCHORS]
    vectors, intent_ids = vectors[kept], _numbered([intents[at] for at in kept])
    is_heard = np.array(heard)[kept] if any(heard) else np.ones(len(kept), bool)
    signals = [
        Neighbours.of(vectors[learned], intent_ids[learned]).signals(vectors[held[is_heard[held]]])
        for learned, held in folds([groups[at] for at in kept])
    ]
    neighbours = Neighbours.of(vectors, intent_ids)
    if not sum(map(len, signals)):
        return neighbours, None
    far = neighbours.signals(unrelated)
    return neighbours, Topic.fit(
        np.vstack(signals), far, (1, 0.5), allowance.by_vectors, allowance.share_of_gap
    )


def _numbered(names: Sequence[Hashable]) -> Indices:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.intp)


def _halved(array: Floats) -> Floats:
    """As it will be once it is saved in half precision."""
    return array.astype(np.float16).astype(np.float32)


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-6)
