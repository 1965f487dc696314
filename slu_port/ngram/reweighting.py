"""A Kneser-Ney model whose n-grams are trusted more or less by how they were seen.

Translations err in ways that counts give away: what one translator alone says is likelier a
mistake. Held-out text sets a weight for each such sign at each order, and adds no n-gram.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slu_port.ngram.backoff import BackoffModel
from slu_port.ngram.counts import NgramCounts
from slu_port.ngram.kneser_ney import adjusted_counts
from slu_port.ngram.perplexity import DevText
from slu_port.ngram.texts import TextPool
from slu_port.ngram.trie import END, ROOT, START, Floats, Ints, Trie
from slu_port.ngram.word_classes import stems

_PENALTY = 2.0  # pulls towards plain Kneser-Ney, which matters when dev is small
_STEPS = 80
_MAX_WEIGHT = 2.0  # keeps the optimiser's trial steps from overflowing

_Signs = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Reweighting:
    """A pool's plain model, taken apart into a mass and some signs for each n-gram."""

    trie: Trie
    masses: Floats
    signs: _Signs

    @classmethod
    def of(cls, pool: TextPool, foreign: Mapping[str, int], *, by_text: bool) -> "Reweighting":
        """`foreign` counts the source language's words. `by_text` lets each text have its say."""
        merged = pool.merged()
        model = BackoffModel.estimate(merged)
        own = np.array([_occurrences(pool.union([name])) for name in pool.times])
        signs = [*_ngram_signs(merged, own), *_word_signs(merged, foreign)]
        signs += [*np.log1p(own), *(own > 0)] if by_text else []
        table = np.array(signs, np.float32).T[merged.trie.locate(model.trie)]
        for level in model.trie.levels:  # centred signs converge sooner
            table[level, 1:] -= table[level, 1:].sum(axis=0) / max(level.stop - level.start, 1)
        return cls(model.trie, _masses(model), table)

    def fit(self, dev: DevText) -> Floats:
        """For each order, the weights of the signs that make `dev` likeliest."""
        return _Likelihood.of(self.trie, self.masses, self.signs, dev).maximise()

    def model(self, weights: Floats) -> BackoffModel:
        """The model under these weights, which may have been fitted on a part of the pool."""
        trie, masses = self.trie, self.masses.copy()
        for level, own in zip(trie.levels, weights, strict=True):
            masses[level] *= np.exp(self.signs[level] @ own)
        totals = np.bincount(trie.parents, masses, len(trie))
        for level in trie.levels:
            masses[level] += masses[trie.suffixes[level]]
            totals[level] += totals[trie.suffixes[level]]
        totals[trie.missing] = 1
        return BackoffModel.normalised(trie, masses / totals[trie.parents])


def _masses(model: BackoffModel) -> Floats:
    """Masses such that P(w | h) is in proportion to their sum over `h w` and its suffixes."""
    trie, scale = model.trie, np.ones(len(model.trie))
    for level in trie.levels:
        scale[level] = scale[trie.suffixes[level]] / model.backoffs[level]
    summed = model.listed * scale[trie.parents]
    return np.maximum(summed - summed[trie.suffixes], 0)


def _ngram_signs(merged: NgramCounts, own: Floats) -> list[NDArray[Any]]:
    """For each node, what its counts and those of its neighbours say about it."""
    trie = merged.trie
    adjusted = adjusted_counts(merged).toarray()[:, 0]
    variety, frequency = np.log1p(adjusted), np.log1p(_occurrences(merged))
    disagreement = np.log1p(own).mean(axis=0) - np.log1p(own.mean(axis=0))
    after_context = [np.bincount(trie.parents, c, len(trie)) for c in (adjusted, adjusted > 0)]
    neighbours = (np.arange(len(trie)), trie.suffixes, trie.parents, 1 + trie.last_words)
    return [
        np.ones(len(trie)),
        *(adjusted == count for count in (0, 1, 2)),
        *(sign[nodes] for sign in (variety, frequency, disagreement) for nodes in neighbours),
        *(np.log1p(count[trie.parents]) for count in after_context),
        trie.last_words == END,
        trie.parents == 1 + START,
        (own > 0).sum(axis=0) == 1,
        *(frequency[nodes] ** 2 / 8 for nodes in neighbours),
        frequency[trie.parents] * frequency[1 + trie.last_words] / 8,
    ]


def _word_signs(merged: NgramCounts, foreign: Mapping[str, int]) -> list[NDArray[Any]]:
    """For each node's last two words: whether they look untranslated, and how rich their kin is."""
    trie, words = merged.trie, merged.trie.vocabulary.words
    counts, stem = _occurrences(merged)[trie.levels[0]], stems(trie.vocabulary)
    ending = np.unique([word[-2:] for word in words], return_inverse=True)[1]
    in_source = np.array([foreign.get(word, 0) for word in words])
    signs: list[NDArray[Any]] = [
        in_source > 0,
        np.log1p(in_source) / (1 + np.log1p(counts)),
        np.log1p(np.bincount(stem, counts))[stem],
        np.log(np.bincount(stem))[stem],
        np.log(np.bincount(ending))[ending] / 2,
        np.log([len(word) for word in words]),
        np.array([word.isdigit() for word in words]),
    ]
    return [sign[at] for sign in signs for at in (trie.last_words, trie.last_words[trie.parents])]


def _occurrences(counts: NgramCounts) -> Floats:
    trie, found = counts.trie, counts.table.toarray()[:, 0]
    for level in reversed(trie.levels[1:]):
        found += np.bincount(trie.suffixes[level], found[level], len(trie))
    return found


@dataclass(frozen=True, eq=False)
class _Likelihood:
    """Dev's likelihood, over only the nodes whose context dev has."""

    masses: Floats
    signs: Sequence[Floats]
    """By order."""
    parents: Ints
    ngrams: Ints
    """For each order and event, its place in `masses`; one past the end if it has none."""
    contexts: Ints

    @classmethod
    def of(cls, trie: Trie, masses: Floats, signs: _Signs, dev: DevText) -> "_Likelihood":
        suffixes = [dev.events]
        while len(suffixes) < trie.order:
            suffixes.append(dev.trie.suffixes[suffixes[-1]])
        nodes = trie.locate(dev.trie)
        ngrams, contexts = nodes[np.array(suffixes)], nodes[dev.trie.parents[np.array(suffixes)]]
        wanted = np.isin(trie.parents, contexts)
        wanted[[ROOT, trie.missing]] = False
        places = np.where(wanted, np.cumsum(wanted) - 1, wanted.sum())
        by_order = [signs[level][wanted[level]].astype(float) for level in trie.levels]
        return cls(masses[wanted], by_order, trie.parents[wanted], places[ngrams], contexts)

    def maximise(self) -> Floats:
        """A row of weights for each order."""
        from scipy.optimize import Bounds, minimize

        start = np.zeros(len(self.signs) * self.signs[0].shape[1])
        limits = Bounds(-_MAX_WEIGHT, _MAX_WEIGHT)
        found = minimize(self._loss, start, jac=True, bounds=limits, options={"maxiter": _STEPS})
        return found.x.reshape(len(self.signs), -1)

    def _loss(self, weights: Floats) -> tuple[float, Floats]:
        by_order = zip(self.signs, weights.reshape(len(self.signs), -1), strict=True)
        masses = self.masses * np.exp(np.concatenate([signs @ own for signs, own in by_order]))
        found = np.r_[masses, 0][self.ngrams].sum(axis=0)
        by_context = np.bincount(self.parents, masses, self.contexts.max() + 1)
        totals = by_context[self.contexts].sum(axis=0)
        orders = len(self.signs)
        expected = np.bincount(self.contexts.ravel(), np.tile(1 / totals, orders))[self.parents]
        observed = np.bincount(self.ngrams.ravel(), np.tile(1 / found, orders), len(masses) + 1)
        stops = np.cumsum([len(signs) for signs in self.signs])
        slopes = np.split((expected - observed[:-1]) * masses, stops[:-1])
        gradient = np.concatenate(list(map(np.matmul, slopes, self.signs)))
        loss = _PENALTY * weights @ weights - np.log(found / totals).sum()
        return loss, gradient + 2 * _PENALTY * weights
