"""Smoothed unigram models of many texts at once: equations 1 and 4 of Ravi and Artstein."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse, special

from slu_port.models.weights import Floats


def incidence(rows: Iterable[Sequence[int]], width: int) -> sparse.csr_array:
    """A matrix that counts, in each row, how often that row lists each column."""
    columns: list[int] = []
    ends = [0]
    for row in rows:
        columns.extend(row)
        ends.append(len(columns))
    counts = sparse.csr_array((np.ones(len(columns)), columns, ends), shape=(len(ends) - 1, width))
    counts.sum_duplicates()
    return counts


def vocabulary_of(texts: Iterable[Sequence[str]]) -> dict[str, int]:
    """A number for each word, in order of first use."""
    words = dict.fromkeys(word for text in texts for word in text)
    return {word: number for number, word in enumerate(words)}


def word_counts(texts: Iterable[Sequence[str]], vocabulary: Mapping[str, int]) -> sparse.csr_array:
    """Texts by words. An unknown word would make every product zero, so it is left out."""
    rows = ([vocabulary[word] for word in text if word in vocabulary] for text in texts)
    return incidence(rows, len(vocabulary))


class UnigramModels:
    """p(w) = λ·own frequency + (1 − λ)·corpus frequency, for each row of `counts`.

    The models are dense, but log p(w) is log((1 − λ)·corpus frequency), which all rows share,
    plus a gain that is zero unless the row holds w. Only the gains are stored.
    """

    def __init__(self, counts: sparse.csr_array, corpus: sparse.csr_array, weight: float) -> None:
        totals = corpus.sum(axis=0)
        lengths = np.maximum(counts.sum(axis=1), 1)
        self._own = sparse.csr_array(sparse.diags_array(weight / lengths) @ counts)
        self._background = totals / totals.sum()
        self._corpus_weight = 1 - weight

    @cached_property
    def _gains(self) -> sparse.csr_array:
        """Words by texts."""
        floor = self._corpus_weight * self._background
        return sparse.csr_array(self._own.multiply(1 / floor).log1p().T)

    def posterior(self, queries: sparse.csr_array) -> Floats:
        """Queries by texts: the product of p(q) over a query's words, scaled to sum to one."""
        return special.softmax((queries @ self._gains).toarray(), axis=1)

    def mixture(self, shares: Floats) -> Floats:
        """Queries by words: the models, averaged with each query's shares."""
        own = shares @ self._own
        # This is 1 − λ, except that a text without words gives its whole share to the corpus.
        return own + (1 - own.sum(axis=1, keepdims=True)) * self._background

    def nearness(self, distributions: Floats) -> Floats:
        """Queries by texts: D(P‖corpus) − D(P‖model), where D is Kullback-Leibler divergence."""
        return distributions @ self._gains + np.log(self._corpus_weight)
