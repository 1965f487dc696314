"""Interpolated modified Kneser-Ney (Chen and Goodman), for many models at once."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from slu_port.ngram.counts import NgramCounts
from slu_port.ngram.trie import Floats, Ints, Trie, Vocabulary

FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)


def estimate_discounts(counts: Floats) -> Floats:
    """What to take from counts of 1, 2 and more.

    Tiny or duplicated text has too few rare n-grams for the estimate, and gets fixed discounts.
    """
    having = np.bincount(np.minimum(counts, 5).astype(np.int64), minlength=6)[1:5]
    if having.all():
        ranks = np.arange(1, 4)
        share = having[0] / (having[0] + 2 * having[1])
        discounts = ranks - (ranks + 1) * share * having[1:] / having[:-1]
        if (discounts > 0).all():
            return discounts
    return np.array(FALLBACK_DISCOUNTS)


def uniform(vocabulary: Vocabulary) -> Floats:
    """The base that makes each word but `<s>` as likely as any other."""
    return np.full((len(vocabulary), 1), 1 / (len(vocabulary) - 1))


def adjusted_counts(counts: NgramCounts) -> csr_array:
    """The counts, where a shorter n-gram counts the distinct words that come before it."""
    trie, table = counts.trie, counts.table
    for level in reversed(trie.levels[1:]):
        seen = table[level].tocoo()
        shorter = (trie.suffixes[level][seen.row], seen.col)
        table = table + csr_array((np.ones(seen.nnz), shorter), table.shape)
    return table


@dataclass(frozen=True, eq=False)
class KneserNey:
    """P(w | h) = (kept[h w] + freed[h] P(w | h without its first word)) / totals[h]."""

    trie: Trie
    kept: csr_array
    freed: csr_array
    totals: csr_array

    @classmethod
    def estimate(cls, counts: NgramCounts) -> "KneserNey":
        """One model for each column. They share discounts, so that small ones borrow from all."""
        trie, adjusted = counts.trie, adjusted_counts(counts)
        taken = np.zeros(adjusted.nnz)
        for level in trie.levels:
            cells = slice(adjusted.indptr[level.start], adjusted.indptr[level.stop])
            amounts = adjusted.data[cells]
            taken[cells] = estimate_discounts(amounts)[np.minimum(amounts, 3).astype(np.int64) - 1]
        kept = adjusted.copy()
        kept.data -= taken
        contexts = (np.repeat(trie.parents, np.diff(adjusted.indptr)), adjusted.indices)
        freed = csr_array((taken, contexts), adjusted.shape)
        return cls(trie, kept, freed, csr_array((adjusted.data, contexts), adjusted.shape))

    def probabilities(self, query: Trie, base: NDArray[Any]) -> NDArray[Any]:
        """P(last word | the others), with a row for each node of `query` and a column a model.

        `base` has a row for each word of `query`: the distribution that unigrams back off to.
        """
        nodes = self.trie.locate(query)
        result = np.zeros((len(query), self.kept.shape[1]), base.dtype)
        for level in query.levels:
            result[level] = base if level.start == 1 else result[query.suffixes[level]]
            self._interpolate(result[level], nodes[level], nodes[query.parents[level]])
        return result

    def _interpolate(self, lower: NDArray[Any], ngrams: Ints, contexts: Ints) -> None:
        """In place, and only where a model has seen the context: most have not."""
        flat = lower.reshape(-1)
        context_places, context_cells = _entries(self.totals, contexts)
        places, cells = _entries(self.kept, ngrams)
        flat[context_places] *= self.freed.data[context_cells]
        flat[places] += self.kept.data[cells]
        flat[context_places] /= self.totals.data[context_cells]


def _entries(table: csr_array, rows: Ints) -> tuple[Ints, Ints]:
    """The entries of `table[rows]`: their places were it dense, and their places in `data`."""
    starts = table.indptr[rows]
    sizes = table.indptr[rows + 1] - starts
    cells = np.arange(sizes.sum()) + np.repeat(starts - np.cumsum(sizes) + sizes, sizes)
    return np.repeat(np.arange(len(rows)) * table.shape[1], sizes) + table.indices[cells], cells
