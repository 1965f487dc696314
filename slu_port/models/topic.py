"""Telling whether a text is like those that a model learned from, or off topic.

A model gives each text a few signals of familiarity, from its n-grams or from its sentence vector.
Their weighted sum must reach a threshold, which is high enough to flag most unrelated text, unless
that would flag too many held-out training rows. Assistants' models and characters both fit it here.
"""

import dataclasses
import random
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from importlib import resources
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
_FLAGGED_DEV, _SAFELY_FLAGGED = 0.08, 0.05
_DEV_ROWS_WORTH_HALF = 60
_SHARE_OF_GAP_WITH_DEV = 0.75
_LEAST_SPREAD = 0.02
_ORIGIN = np.float32(0)  # of the type that is read back, so that it is saved again as it was
_VECTORS_AT_ONCE = 1_000
_VECTOR_WEIGHTS = (1.0, 0.5, -0.5, 0.0)
"""Of the signals of `Neighbours`. The last is only for telling a form's answers."""


class Allowance(NamedTuple):
    """How much stranger than held-out training rows real input looks."""

    by_ngrams: float
    by_vectors: float
    """Both are in standard deviations. To an encoder, translations look the stranger."""
    share_of_gap: float
    """With n-grams, the threshold's highest place between zero and the usual held-out row."""
    unrelated: float = 0.95
    """With vectors, the share of the background that it is enough to flag."""
    held_out: float = 0.07
    """The greatest share of held-out rows that may be flagged."""
    by_sources: bool = False
    """Whether source rows count among them, since too few rows are in the new language."""


SAME_LANGUAGE = Allowance(0.0, 0.0, 0.5)
TRANSLATED = Allowance(0.12, -0.1, 0.5)
OTHER_LANGUAGE = Allowance(0.5, 0.35, 0.4, unrelated=0.9, by_sources=True)


class Background(msgspec.Struct, frozen=True):
    """Texts on many unrelated subjects, and answers such as any form might get."""

    unrelated: list[str]
    answers: list[str]

    @classmethod
    def read(cls) -> "Background":
        """Read the bundled texts."""
        content = resources.files(__package__).joinpath("background.json").read_bytes()
        return msgspec.json.decode(content, type=cls)


class Topic(msgspec.Struct, frozen=True):
    """The weight of each signal, and the sum below which a text is off topic."""

    weights: tuple[float, ...]
    threshold: float
    ceiling: float = sys.float_info.max
    """No dev set raises the threshold above this."""
    floor: float = 1e-6
    """However varied a corpus is, a text that shares nothing with it is off topic."""
    words_beside_answer: int = 2
    """How many other words each sign of a form's answer allows: see `form_answers.py`."""

    def tune(self, dev: Floats) -> "Topic":
        """Move the threshold towards what on-topic dev rows call for. Many rows move it far."""
        sums = np.sort(dev @ self.weights)
        trust = len(dev) / (len(dev) + _DEV_ROWS_WORTH_HALF)
        moved = self.threshold + trust * (np.quantile(sums, _FLAGGED_DEV) - self.threshold)
        # The k-th lowest of n sums flags k / (n + 1) of new rows, however small n is.
        safe = sums[: int(_SAFELY_FLAGGED * (len(dev) + 1))]
        threshold = float(safe.max(initial=moved))
        return replace(self, threshold=min(threshold, self.ceiling))

    def flag(self, signals: Floats, known_shares: Floats | float = 0.0) -> list[bool]:
        """Tell whether each text is off topic. The share of it that is known needs no evidence."""
        needed = np.maximum(self.threshold * (1 - known_shares), self.floor)
        return (signals @ self.weights < needed).tolist()


@dataclasses.dataclass(frozen=True, eq=False)
class Neighbours:
    """Sentence vectors of training rows, compared where one intent's rows vary least."""

    whitener: Floats
    anchors: Floats
    centres: Floats
    """The direction from the `middle` to each intent's mean."""
    unrelated: Floats | None = None
    answers: Floats | None = None
    """The vectors of the `Background`. Folders of release 0.3.0 have none."""
    middle: Floats | np.float32 = _ORIGIN
    """Only those folders have another."""
    nearest: int = 5

    @classmethod
    def of(cls, vectors: Floats, intents: Ints, unrelated: Floats, answers: Floats) -> "Neighbours":
        """Learn from unit vectors, and their intents numbered from zero."""
        members = np.eye(intents.max() + 1, dtype=np.float32)[intents]
        sizes = np.bincount(intents).astype(np.float32)
        means = members.T @ vectors / np.maximum(sizes, 1)[:, None]
        scatter = vectors - means[intents]
        spreads, axes = np.linalg.eigh(scatter.T @ scatter / len(vectors))
        whitener = _round_to_half(axes / np.sqrt(np.abs(spreads) + spreads.mean() + 1e-6))

        def place(own: Floats) -> Floats:
            return _round_to_half(to_unit_length(own @ whitener))

        return cls(whitener, place(vectors), place(means), place(unrelated), place(answers))

    def measure(self, vectors: Floats) -> Floats:
        """Measure each vector's likeness to the nearest anchors, intent and unrelated texts.

        The last signal is above zero if some answer is nearer than any unrelated text.
        """
        batches = np.array_split(vectors, 1 + len(vectors) // _VECTORS_AT_ONCE)
        return np.vstack([self._measure(batch @ self.whitener) for batch in batches])

    def _measure(self, white: Floats) -> Floats:
        unit = to_unit_length(white)
        signals = [
            _average_nearest(unit, self.anchors, self.nearest),
            _average_nearest(to_unit_length(white - self.middle), self.centres),
        ]
        if self.unrelated is not None and self.answers is not None:
            lead = _average_nearest(unit, self.answers) - _average_nearest(unit, self.unrelated)
            signals += [_average_nearest(unit, self.unrelated, self.nearest), lead]
        return np.stack(signals, axis=1)

    def measure_unrelated(self, vectors: Floats) -> Floats:
        """Measure the vectors of its own unrelated texts, each as if it were new."""
        assert self.unrelated is not None
        others = (np.delete(self.unrelated, at, axis=0) for at in range(len(vectors)))
        return np.vstack(
            [
                dataclasses.replace(self, unrelated=own).measure(vector[None])
                for vector, own in zip(vectors, others, strict=True)
            ]
        )

    def files(self) -> Files:
        """Everything that `load` needs."""
        arrays = {name: np.asarray(own) for name, own in vars(self).items() if own is not None}
        return {
            f"{name}.npy": encode_array(array.astype(np.float16) if array.ndim == 2 else array)
            for name, array in arrays.items()
        }

    @classmethod
    def load(cls, files: Files) -> "Neighbours":
        """The inverse of `files`."""

        def read(name: str) -> Floats:
            return decode_array(files[f"{name}.npy"]).astype(np.float32)

        has_background = "unrelated.npy" in files
        return cls(
            read("whitener"),
            read("anchors"),
            read("centres"),
            read("unrelated") if has_background else None,
            read("answers") if has_background else None,
            read("middle"),
            int(read("nearest")),
        )


def _average_nearest(vectors: Floats, anchors: Floats, count: int = 1) -> Floats:
    """Average each unit vector's cosines with the `count` nearest anchors."""
    count = min(count, len(anchors))
    return np.partition(vectors @ anchors.T, -count, axis=1)[:, -count:].mean(axis=1)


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
    weights = 1 / np.maximum(np.vstack(signals).std(axis=0), _LEAST_SPREAD)
    held_out = np.vstack(signals) @ weights
    lowered = np.quantile(held_out, allowance.held_out) - allowance.by_ngrams * held_out.std()
    # The background is in one language, so unrelated text is taken to share no n-grams.
    usual = float(np.median(held_out))
    threshold = float(min(lowered, usual * allowance.share_of_gap))
    return Topic(tuple(weights.tolist()), threshold, usual * _SHARE_OF_GAP_WITH_DEV), outcomes


def fit_vector_topic(
    embed: Callable[[Sequence[str]], Floats],
    utterances: Sequence[Sequence[TopicRow]],
    allowance: Allowance,
) -> tuple[Neighbours, Topic | None]:
    """Fit the topic of sentence vectors, from each utterance's source row and one translation.

    Rows from a template are far more alike than what people say, so the threshold goes no higher
    than is needed to flag most of the background. Only a sample of the utterances
    is used, since every text must be encoded.
    """
    sample = random.Random(0).sample(utterances, min(len(utterances), _MOST_UTTERANCES))
    distinct = list({row.text: row for own in sample for row in own}.values())
    order = np.random.default_rng(0).permutation(len(distinct))
    texts, labels, groups, translated = zip(*(distinct[at] for at in order), strict=True)
    vectors, label_ids = embed(texts), _number(labels)
    is_judged = np.array(translated) | (allowance.by_sources or not any(translated))
    unrelated, answers = map(embed, msgspec.structs.astuple(Background.read()))
    learn = partial(Neighbours.of, unrelated=unrelated, answers=answers)
    signals = [
        learn(vectors[learned], label_ids[learned]).measure(vectors[held[is_judged[held]]])
        for learned, held in split_folds(groups)
    ]
    neighbours = learn(vectors, label_ids)
    if not sum(map(len, signals)):
        return neighbours, None
    held_out = np.vstack(signals) @ _VECTOR_WEIGHTS
    lowered = np.quantile(held_out, allowance.held_out) - allowance.by_vectors * held_out.std()
    background = neighbours.measure_unrelated(unrelated) @ _VECTOR_WEIGHTS
    highest = float(np.quantile(background, allowance.unrelated))
    return neighbours, Topic(_VECTOR_WEIGHTS, min(float(lowered), highest), highest)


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
