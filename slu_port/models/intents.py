"""A text classifier on character n-grams and word pairs, for intents and for responses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
import numpy as np

from slu_port.core.manifest import Files
from slu_port.core.tokens import tokenize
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
_PAIR_DISTANCES = (1, 2)
_PAIR_WEIGHT = 1.3
_LONGEST_WORD = 40
_SHARPNESS = 4.0  # turns margins into roughly calibrated probabilities


@lru_cache(maxsize=1 << 15)
def _word_keys(word: str) -> Keys:
    padded = f" {unaccented(word)[:_LONGEST_WORD]} "
    ngrams = (padded[i : i + n] for n in _NGRAM_SIZES for i in range(len(padded) - n + 1))
    return keys_of([f"word{padded}", *ngrams])


def _pair_keys(sentences: Sentences) -> Keys:
    stems = keys_of(unaccented(word)[:_STEM_CHARS] for word in sentences.vocabulary)
    stems = stems[sentences.word_ids]
    return np.concatenate([conjoin(stems, sentences.shifted(stems, -n)) for n in _PAIR_DISTANCES])


class _Terms(NamedTuple):
    """A text is a bag of terms, its words and word pairs; a term is a bag of features."""

    n_terms: int
    n_word_keys: int
    occurrences: Indices
    texts: Indices
    """The text of each occurrence."""
    keys: Keys
    owners: Indices
    """The term of each key."""

    @classmethod
    def of(cls, texts: Sequence[str]) -> "_Terms":
        sentences = Sentences.of(map(tokenize, texts))
        by_word = [_word_keys(word) for word in sentences.vocabulary]
        pairs, pair_ids = np.unique(_pair_keys(sentences), return_inverse=True)
        sizes = np.array([*map(len, by_word), *[1] * len(pairs)], np.intp)
        return cls(
            n_terms=len(sizes),
            n_word_keys=sum(map(len, by_word)),
            occurrences=np.concatenate([sentences.word_ids, pair_ids + len(by_word)]),
            texts=np.tile(sentences.owners, 1 + len(_PAIR_DISTANCES)),
            keys=np.concatenate([*by_word, pairs]),
            owners=np.repeat(np.arange(len(sizes)), sizes),
        )

    def norms(self, owners: Indices, rarities: Floats, n_texts: int) -> Floats:
        """Each text's length as a vector, were no feature shared by two of its terms."""
        squares = np.bincount(owners, rarities**2, self.n_terms)[self.occurrences]
        return np.sqrt(np.bincount(self.texts, squares, n_texts)).clip(min=1)


def _vectorise(texts: Sequence[str]) -> tuple[Any, Keys, Floats]:
    """The TF-IDF matrix, and the key and inverse document frequency of each column."""
    from scipy import sparse

    def counts(rows: Indices, columns: Indices, shape: tuple[int, int]) -> Any:
        cells = rows.astype(np.int32), columns.astype(np.int32)
        return sparse.csr_array((np.ones(len(rows)), cells), shape)

    terms = _Terms.of(texts)
    keys, columns = np.unique(terms.keys, return_inverse=True)
    matrix = counts(terms.texts, terms.occurrences, (len(texts), terms.n_terms)) @ counts(
        terms.owners, columns, (terms.n_terms, len(keys))
    )
    rarities = 1 + np.log((1 + len(texts)) / (1 + np.bincount(matrix.indices, None, len(keys))))
    rarities[columns[terms.n_word_keys :]] *= _PAIR_WEIGHT
    norms = terms.norms(terms.owners, rarities[columns], len(texts))
    matrix.data *= rarities[matrix.indices] / norms.repeat(np.diff(matrix.indptr))
    return matrix, keys, rarities


@dataclass(frozen=True, eq=False)
class IntentClassifier:
    """A linear SVM for each of `labels`. Using it needs only NumPy."""

    labels: tuple[str, ...]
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
        weights = Weights.of(keys[cells.col], cells.row, cells.data * rarities[cells.col])
        kept = rarities[np.searchsorted(keys, weights.keys)].astype(np.float32)
        return cls(tuple(positives), weights, kept, biases)

    def scores(self, texts: Sequence[str]) -> Floats:
        """Margins, texts by labels; above zero, a label's own machine says yes."""
        terms = _Terms.of(texts)
        known, rows = self.weights.find(terms.keys)
        by_term = self.weights.add_up(rows, terms.owners[known], (terms.n_terms, len(self.labels)))
        sums = np.zeros((len(texts), len(self.labels)))
        order = np.argsort(terms.texts, kind="stable")
        worded, starts = np.unique(terms.texts[order], return_index=True)
        sums[worded] = np.add.reduceat(by_term[terms.occurrences[order]], starts)
        norms = terms.norms(terms.owners[known], self.rarities[rows], len(texts))
        return sums / norms[:, None] + self.biases

    def predict(self, texts: Sequence[str]) -> list[tuple[str, float]]:
        """Each text's best label, and its probability."""
        scores = self.scores(texts)
        totals = np.exp(_SHARPNESS * (scores - scores.max(axis=1, keepdims=True))).sum(axis=1)
        best = [self.labels[index] for index in scores.argmax(axis=1).tolist()]
        return list(zip(best, (1 / totals).tolist(), strict=True))

    def files(self) -> dict[str, bytes]:
        """Everything that `load` needs."""
        return {
            **self.weights.files(),
            "labels.json": msgspec.json.encode(self.labels),
            "rarities.npy": array_file(self.rarities),
            "biases.npy": array_file(self.biases),
        }

    @classmethod
    def load(cls, files: Files) -> "IntentClassifier":
        """The inverse of `files`."""
        return cls(
            msgspec.json.decode(files["labels.json"], type=tuple[str, ...]),
            Weights.load(files),
            file_array(files["rarities.npy"]),
            file_array(files["biases.npy"]),
        )
