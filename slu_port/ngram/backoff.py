"""A back-off model: what an ARPA file holds."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from slu_port.ngram.counts import NgramCounts
from slu_port.ngram.kneser_ney import KneserNey, uniform
from slu_port.ngram.trie import END, ROOT, START, Floats, Ints, Trie

_LEAST_MASS = 1e-12


@dataclass(frozen=True, eq=False)
class BackoffModel:
    """For each node, P(last word | the others), and its weight as a context to back off from."""

    trie: Trie
    listed: Floats
    backoffs: Floats

    @classmethod
    def estimate(cls, counts: NgramCounts) -> "BackoffModel":
        """The Kneser-Ney model of one column of counts."""
        trie, smoothed = counts.trie, KneserNey.estimate(counts)
        listed = smoothed.probabilities(trie, uniform(trie.vocabulary))[:, 0]
        seen = np.diff(smoothed.kept.indptr) > 0
        return cls.normalised(trie, listed).restricted(seen)

    @classmethod
    def normalised(cls, trie: Trie, listed: Floats) -> "BackoffModel":
        """The back-off weights that make the probabilities after every context sum to one."""
        listed = listed.copy()
        listed[[ROOT, 1 + START, trie.missing]] = 0
        listed[trie.levels[0]] /= listed[trie.levels[0]].sum()
        listed /= np.maximum(np.bincount(trie.parents, listed, len(trie)), 1)[trie.parents]
        left, left_below = _unlisted_mass(trie, listed)
        backoffs = left / left_below
        backoffs[[ROOT, trie.missing]] = 1
        return cls(trie, listed, backoffs)

    def __len__(self) -> int:
        return len(self.trie.keys)

    def probabilities(self, query: Trie, symbols: Ints) -> Floats:
        """P(last word | the others) for each node of `query`, whose words are our `symbols`."""
        nodes = self.trie.locate(query, symbols)
        result = np.zeros(len(query))
        for level in query.levels:
            lower = self.backoffs[nodes[query.parents[level]]] * result[query.suffixes[level]]
            result[level] = np.where(
                nodes[level] == self.trie.missing, lower, self.listed[nodes[level]]
            )
        return result

    def restricted(self, keep: NDArray[np.bool_]) -> "BackoffModel":
        """Only the unigrams and these n-grams, which must include each one's prefix and suffix."""
        trie = self.trie
        keep = keep.copy()
        keep[: trie.levels[0].stop] = keep[trie.missing] = True
        keys = (np.cumsum(keep) - 1)[trie.parents] * len(trie.vocabulary) + trie.last_words
        smaller = Trie(trie.vocabulary, keys[keep][1:-1], trie.order)
        return BackoffModel.normalised(smaller, self.listed[keep])

    def pruned(self, max_ngrams: int) -> "BackoffModel":
        """Without the n-grams whose loss changes the model least (Stolcke's relative entropy)."""
        trie, worth = self.trie, self._entropy_losses()
        for level in reversed(trie.levels[1:]):  # an n-gram needs its prefix and its suffix
            np.maximum.at(worth, trie.parents[level], worth[level])
            np.maximum.at(worth, trie.suffixes[level], worth[level])
        worth[trie.levels[0]] = np.inf  # and ties go to the shorter n-gram, which comes first
        keep = np.zeros(len(trie), bool)
        keep[1 + np.argsort(-worth[1:-1], kind="stable")[:max_ngrams]] = True
        return self.restricted(keep)

    def _entropy_losses(self) -> Floats:
        trie = self.trie
        joint = np.ones(len(trie))
        for level in trie.levels:
            joint[level] = joint[trie.parents[level]] * self.listed[level]
            joint[1 + START] = self.listed[1 + END]  # sentences start as often as they end
        longer = slice(trie.levels[0].stop, trie.missing)
        contexts = trie.parents[longer]
        own, lower = self.listed[longer], self.listed[trie.suffixes[longer]]
        left, left_below = (mass[contexts] for mass in _unlisted_mass(trie, self.listed))
        backoff = (left + own) / (left_below + lower)
        losses = np.zeros(len(trie))
        losses[longer] = joint[contexts] * (
            own * np.log(own / (backoff * lower)) + left * np.log(self.backoffs[contexts] / backoff)
        )
        return losses


def _unlisted_mass(trie: Trie, listed: Floats) -> tuple[Floats, Floats]:
    """For each context, what its listed words leave: after it, and after its suffix."""
    left = 1 - np.bincount(trie.parents, listed, len(trie))
    left_below = 1 - np.bincount(trie.parents, listed[trie.suffixes], len(trie))
    return np.maximum(left, _LEAST_MASS), np.maximum(left_below, _LEAST_MASS)
