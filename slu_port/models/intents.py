"""A text classifier on character n-grams and word pairs, for intents and for responses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from slu_port.core.manifest import Files
from slu_port.models.linear import fit_exclusive, fit_one_vs_rest
from slu_port.models.sentences import Sentences, unaccented
from slu_port.models.weights import (
    Floats,
    Indices,
    Keys,
    Weights,
    array_file,
    conjoin,
    file_array,
    keys_of,
)

_NGRAM_SIZES = range(3, 6)
_STEM_CHARS = 4
_PAIR_OFFSETS = (-1, -2)
_PAIR_WEIGHT = 1.3
_LONGEST_WORD = 40
_SHARPNESS = 6.0  # turns margins into roughly calibrated probabilities
_BIAS_TRUST = 0.01


@lru_cache(maxsize=1 << 15)
def _word_keys(word: str) -> Keys:
    padded = f" {unaccented(word)[:_LONGEST_WORD]} "
    ngrams = (padded[i : i + n] for n in _NGRAM_SIZES for i in range(len(padded) - n + 1))
    return keys_of([f"word{padded}", *ngrams])


def _pair_keys(sentences: Sentences) -> Keys:
    stems = keys_of(unaccented(word)[:_STEM_CHARS] for word in sentences.vocabulary)
    stems = stems[sentences.word_ids]
    return conjoin(stems, sentences.around(stems, _PAIR_OFFSETS))


class _Features:
    """The features of texts. A word's n-grams are listed once, however often it occurs."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.sentences = sentences = Sentences(texts)
        by_word = [_word_keys(word) for word in sentences.vocabulary]
        pairs = _pair_keys(sentences)
        self.n_words, self.n_texts = len(by_word), len(texts)
        self.keys = np.concatenate([*by_word, *pairs])
        words = np.arange(self.n_words).repeat([len(keys) for keys in by_word])
        # A key belongs to a word or, numbered after the words, to a text.
        self.owners = np.concatenate([words, *[self.n_words + sentences.owners] * len(pairs)])

    def by_text(self, by_owner: Floats) -> Floats:
        """Add to each text's line the lines of its words."""
        sums, worded = by_owner[self.n_words :], self.sentences.lengths > 0
        starts = self.sentences.starts[worded]
        sums[worded] += np.add.reduceat(by_owner[self.sentences.word_ids], starts)
        return sums

    def norms(self, owners: Indices, rarities: Floats) -> Floats:
        """Each text's length as a vector, were no feature repeated in it."""
        squares = np.bincount(owners, rarities**2, self.n_words + self.n_texts).astype(float)
        return np.sqrt(np.maximum(self.by_text(squares), 1))


def _vectorise(texts: Sequence[str]) -> tuple[Any, Keys, Floats]:
    """The TF-IDF matrix, and the key and inverse document frequency of each column."""
    from scipy import sparse

    def counts(rows: Indices, columns: Indices, shape: tuple[int, int]) -> Any:
        cells = rows.astype(np.int32), columns.astype(np.int32)
        return sparse.csr_array((np.ones(len(rows)), cells), shape)

    seen = _Features(texts)
    keys, columns = np.unique(seen.keys, return_inverse=True)
    by_owner = counts(seen.owners, columns, (seen.n_words + len(texts), len(keys)))
    words = counts(seen.sentences.owners, seen.sentences.word_ids, (len(texts), seen.n_words))
    matrix = words @ by_owner[: seen.n_words] + by_owner[seen.n_words :]
    rarities = 1 + np.log((1 + len(texts)) / (1 + np.bincount(matrix.indices, None, len(keys))))
    rarities[columns[seen.owners >= seen.n_words]] *= _PAIR_WEIGHT
    norms = seen.norms(seen.owners, rarities[columns])
    matrix.data *= rarities[matrix.indices] / norms.repeat(np.diff(matrix.indptr))
    return matrix, keys, rarities


@dataclass(frozen=True, eq=False)
class IntentClassifier:
    """A linear SVM for each of `labels`. Using it needs only NumPy."""

    weights: Weights
    rarities: Floats
    """The inverse document frequency of each row of `weights`."""
    biases: Floats

    @classmethod
    def train(
        cls,
        texts: Sequence[str],
        labels: Sequence[str],
        *,
        seed: int = 0,
        cost: float = 1.0,
        exclusive: bool = False,
    ) -> "IntentClassifier":
        """Learn from `zip(texts, labels)`.

        A text given with several labels has them all, unless labels are `exclusive`.
        Exclusive labels train three times as fast, but only the gaps between margins have meaning.
        """
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        positives: dict[str, list[int]] = {label: [] for label in sorted(set(labels))}
        for text, label in zip(texts, labels, strict=True):
            positives[label].append(rows[text])
        matrix, keys, rarities = _vectorise(list(rows))
        fit = fit_exclusive if exclusive else fit_one_vs_rest
        table, biases = fit(matrix, list(positives.values()), seed=seed, cost=cost)
        cells = table.tocoo()
        weights = Weights.of(
            tuple(positives), keys[cells.col], cells.row, cells.data * rarities[cells.col]
        )
        kept = rarities[np.searchsorted(keys, weights.keys)].astype(np.float32)
        return cls(weights, kept, biases)

    @classmethod
    def mean(cls, classifiers: Sequence["IntentClassifier"]) -> "IntentClassifier":
        """The classifier whose weights are the mean of these classifiers'."""
        weights = Weights.pooled([each.weights for each in classifiers], mean=True)
        rarities, biases = np.zeros(len(weights.keys), np.float32), np.zeros(len(weights.labels))
        for each in classifiers:
            rarities[weights.keys.searchsorted(each.weights.keys)] = each.rarities
            biases[weights.columns_of(each.labels)] += each.biases / len(classifiers)
        return cls(weights, rarities, biases)

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels, in the order of `scores`."""
        return self.weights.labels

    def scores(self, texts: Sequence[str]) -> Floats:
        """Margins, texts by labels; above zero, a label's own machine says yes."""
        seen = _Features(texts)
        known, rows = self.weights.find(seen.keys)
        owners = seen.owners[known]
        sums = seen.by_text(self.weights.add_up(rows, owners, seen.n_words + seen.n_texts))
        return sums / seen.norms(owners, self.rarities[rows])[:, None] + self.biases

    def predict(self, texts: Sequence[str]) -> list[tuple[str, float]]:
        """Each text's best label, and its probability."""
        scores = self.scores(texts)
        # With no known feature only the biases speak, and they prove nothing.
        scores[(scores == self.biases).all(axis=1)] *= _BIAS_TRUST
        totals = np.exp(_SHARPNESS * (scores - scores.max(axis=1, keepdims=True))).sum(axis=1)
        best = [self.labels[index] for index in scores.argmax(axis=1).tolist()]
        return list(zip(best, (1 / totals).tolist(), strict=True))

    def files(self) -> dict[str, bytes]:
        """Everything that `load` needs."""
        return {
            **self.weights.files(),
            "rarities.npy": array_file(self.rarities),
            "biases.npy": array_file(self.biases),
        }

    @classmethod
    def load(cls, files: Files) -> "IntentClassifier":
        """The inverse of `files`."""
        return cls(
            Weights.load(files),
            file_array(files["rarities.npy"]),
            file_array(files["biases.npy"]),
        )
