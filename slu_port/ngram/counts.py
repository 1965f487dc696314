"""N-gram counts, indexed once so that any weighting of the sentences is one product."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from slu_port.ngram.trie import Floats, Ints, Sentence, Trie, Vocabulary, event_counts


@dataclass(frozen=True, eq=False)
class NgramCounts:
    """How often each n-gram (row) is the longest that ends at a word, in each model (column)."""

    trie: Trie
    table: csr_array

    @classmethod
    def of(cls, vocabulary: Vocabulary, windows: Ints) -> "NgramCounts":
        """One model's counts, from `Vocabulary.windows`."""
        trie, nodes = Trie.of(vocabulary, windows)
        return cls(trie, csr_array(np.bincount(nodes, minlength=len(trie))[:, None], dtype=float))


@dataclass(frozen=True, eq=False)
class IndexedText:
    """Sentences, each of which belongs to one of several models."""

    trie: Trie
    cells: csr_array
    """Which n-grams occur in which models."""
    occurrences: csr_array
    """For each of those cells, its count in each sentence."""

    @classmethod
    def of(
        cls,
        sentences: Sequence[Sentence],
        order: int,
        vocabulary: Vocabulary | None = None,
        models: Ints | None = None,
        width: int = 1,
    ) -> "IndexedText":
        """Index the sentences. `models` says to which of `width` models each belongs."""
        vocabulary = vocabulary or Vocabulary(chain.from_iterable(sentences))
        trie, nodes = Trie.of(vocabulary, vocabulary.windows(sentences, order))
        owners = np.repeat(np.arange(len(sentences)), event_counts(sentences))
        models = np.zeros(len(sentences), np.int64) if models is None else models
        distinct, cell_of = np.unique(nodes * width + models[owners], return_inverse=True)
        cells = csr_array((np.ones(len(distinct)), np.divmod(distinct, width)), (len(trie), width))
        shape = (len(distinct), len(sentences))
        return cls(trie, cells, csr_array((np.ones(len(nodes)), (cell_of, owners)), shape))

    def counts(self, times: Floats) -> NgramCounts:
        """The counts when each sentence is taken so many times."""
        table = self.cells.copy()
        table.data = self.occurrences @ times
        table.eliminate_zeros()
        return NgramCounts(self.trie, table)
