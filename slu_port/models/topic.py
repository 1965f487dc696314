"""Telling whether a text is like those that a model learned from, or off topic.

A model gives each text a few signals of familiarity, from its n-grams or from its sentence vector.
Their weighted sum must reach what training rows reach when they are held out. Assistants' models
and characters both fit that threshold here.
"""

import random
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from slu_port.core.arrays import Floats, Ints, decode_array, encode_array, to_unit_length
from slu_port.core.manifest import Files
from slu_port.models.intents import IntentClassifier

_FOLDS = 5
_MOST_UTTERANCES = 3_000
_ENOUGH_HELD_OUT = 500
_FLAGGED_HELD_OUT, _FLAGGED_DEV, _SAFELY_FLAGGED = 0.07, 0.08, 0.05
_DEV_ROWS_WORTH_HALF = 60
_SHARE_OF_GAP_WITH_DEV = 0.75
_LEAST_SPREAD = 0.02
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
"""These show how unrelated text scores. A multilingual encoder needs them in one language only.

Without them a corpus made from templates flags freer wordings; docs/results.md has the figures.
"""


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
        """Fit to the signals of held-out rows and of unrelated text, with an `Allowance`'s figures.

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

    def tune(self, dev: Floats) -> "Topic":
        """Move the threshold towards what on-topic dev rows call for. Many rows move it far."""
        sums = np.sort(dev @ self.weights)
        trust = len(dev) / (len(dev) + _DEV_ROWS_WORTH_HALF)
        moved = self.threshold + trust * (np.quantile(sums, _FLAGGED_DEV) - self.threshold)
        # The k-th lowest of n sums flags k / (n + 1) of new rows, however small n is.
        safe = sums[: int(_SAFELY_FLAGGED * (len(dev) + 1))]
        threshold = float(safe.max(initial=moved))
        return replace(self, threshold=min(threshold, self.ceiling))

    def flag(self, signals: Floats) -> list[bool]:
        """Tell whether each text is off topic."""
        return (signals @ self.weights < max(self.threshold, self.floor)).tolist()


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
    def of(cls, vectors: Floats, intents: Ints) -> "Neighbours":
        """Learn from unit vectors, and their intents numbered from zero."""
        members = np.eye(intents.max() + 1, dtype=np.float32)[intents]
        sizes = np.bincount(intents).astype(np.float32)
        means = members.T @ vectors / np.maximum(sizes, 1)[:, None]
        scatter = vectors - means[intents]
        spreads, axes = np.linalg.eigh(scatter.T @ scatter / len(vectors))
        whitener = _round_to_half(axes / np.sqrt(np.abs(spreads) + spreads.mean() + 1e-6))
        middle = vectors.mean(axis=0) @ whitener
        is_apart = (sizes > 0) & (sizes < len(vectors))
        centres = to_unit_length(means @ whitener - middle) * is_apart[:, None]
        return cls(
            whitener,
            _round_to_half(to_unit_length(vectors @ whitener)),
            middle,
            _round_to_half(centres),
        )

    def measure(self, vectors: Floats) -> Floats:
        """Measure each vector's likeness to its nearest anchors and to its nearest intent."""
        batches = np.array_split(vectors, 1 + len(vectors) // _VECTORS_AT_ONCE)
        return np.vstack([self._measure(batch @ self.whitener) for batch in batches])

    def _measure(self, white: Floats) -> Floats:
        count = min(self.nearest, len(self.anchors))
        nearest = np.partition(to_unit_length(white) @ self.anchors.T, -count, axis=1)[:, -count:]
        to_centres = to_unit_length(white - self.middle) @ self.centres.T
        return np.stack([nearest.mean(axis=1), to_centres.max(axis=1)], axis=1)

    def files(self) -> Files:
        """Everything that `load` needs."""
        halves = {name: getattr(self, name).astype(np.float16) for name in _HALVED}
        arrays = {**halves, "middle": self.middle, "nearest": np.array(self.nearest)}
        return {f"{name}.npy": encode_array(array) for name, array in arrays.items()}

    @classmethod
    def load(cls, files: Files) -> "Neighbours":
        """The inverse of `files`."""
        names = (*_HALVED, "middle")
        arrays = {name: decode_array(files[f"{name}.npy"]).astype(np.float32) for name in names}
        return cls(**arrays, nearest=int(decode_array(files["nearest.npy"])))


class TopicRow(NamedTuple):
    """A training text. Rows of one `group`, such as translations, are held out together."""

    text: str
    label: str | None
    group: str
    is_translation: bool = False


def fit_ngram_topic(
    train: Callable[[Sequence[str], Sequence[str]], IntentClassifier],
    rows: Sequence[TopicRow],
    allowance: Allowance,
) -> tuple[Topic | None, list[tuple[float, bool]]]:
    """Fit the topic of a classifier by cross-validating `train`. One group alone gives none.

    Also give the probability of each held-out row's best label, and whether that was right.
    """
    texts, labels, groups, _ = zip(*rows, strict=True)
    signals, outcomes = [], list[tuple[float, bool]]()
    for learned, held in split_folds(groups):
        classifier = train([texts[at] for at in learned], [labels[at] for at in learned])
        classified = classifier.classify([texts[at] for at in held])
        signals.append(classified.signals)
        for at, chances in zip(held, classified.probabilities, strict=True):
            outcomes.append((chances.max(), classifier.labels[chances.argmax()] == labels[at]))
    if not signals:
        return None, outcomes
    unrelated = np.zeros((1, 2))  # it shares next to nothing with any label
    margin, share = allowance.by_ngrams, allowance.share_of_gap
    return Topic.fit(np.vstack(signals), unrelated, (1, 1), margin, share), outcomes


def fit_vector_topic(
    embed: Callable[[Sequence[str]], Floats],
    utterances: Sequence[Sequence[TopicRow]],
    allowance: Allowance,
) -> tuple[Neighbours, Topic | None]:
    """Fit the topic of sentence vectors, from each utterance's source row and one translation.

    Only a sample is used, since every text must be encoded.
    """
    sample = random.Random(0).sample(utterances, min(len(utterances), _MOST_UTTERANCES))
    distinct = list({row.text: row for own in sample for row in own}.values())
    order = np.random.default_rng(0).permutation(len(distinct))
    texts, labels, groups, translated = zip(*(distinct[at] for at in order), strict=True)
    vectors, label_ids = embed(texts), _number(labels)
    # The model will hear the new language, but a few rows that people added cannot speak for it.
    is_judged = np.array(translated) | (allowance == OTHER_LANGUAGE or not any(translated))
    signals = [
        Neighbours.of(vectors[learned], label_ids[learned]).measure(vectors[held[is_judged[held]]])
        for learned, held in split_folds(groups)
    ]
    neighbours = Neighbours.of(vectors, label_ids)
    if not sum(map(len, signals)):
        return neighbours, None
    unrelated = neighbours.measure(embed(UNRELATED_TEXTS))
    margin, share = allowance.by_vectors, allowance.share_of_gap
    return neighbours, Topic.fit(np.vstack(signals), unrelated, (1, 0.5), margin, share)


def split_folds(groups: Sequence[Hashable]) -> Iterator[tuple[Ints, Ints]]:
    """Give positions to learn from and to hold out, until enough were held out."""
    group_ids = _number(groups)
    count = group_ids.max(initial=0) + 1
    fold_ids = np.random.default_rng(0).permutation(count)[group_ids] % _FOLDS
    for fold in range(min(_FOLDS, count) if count > 1 else 0):
        if fold * count < _FOLDS * _ENOUGH_HELD_OUT:
            yield np.flatnonzero(fold_ids != fold), np.flatnonzero(fold_ids == fold)


def _number(names: Sequence[Hashable]) -> Ints:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.intp)


def _round_to_half(array: Floats) -> Floats:
    """Round to half precision now, so that saving the array changes no answer."""
    return array.astype(np.float16).astype(np.float32)
