"""A Kneser-Ney model whose n-grams are trusted more or less by how they were seen.

Translations err in ways that counts give away: what one translator alone says is likelier a
mistake. Dev sets one weight for each such sign and order. It never adds a word or an n-gram.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, minimize

from slu_port.ngram.backoff import BackoffModel
from slu_port.ngram.counts import Counts
from slu_port.ngram.held_out import HeldOut
from slu_port.ngram.kneser_ney import adjusted_counts
from slu_port.ngram.trie import END, ROOT, START, Floats, Ints, Trie

_PENALTY = 2.0  # pulls towards plain Kneser-Ney, which matters when dev is small
_STEPS = 80
_MAX_WEIGHT = 2.0  # keeps the optimiser's trial steps from overflowing


def reweighted(merged: Counts, parts: Sequence[Counts], dev: HeldOut) -> BackoffModel:
    """The model of `merged`, reweighted. `parts` are its texts' own counts, on the same trie."""
    model = BackoffModel.estimate(merged)
    trie, masses = model.trie, _masses(model)
    signs = _signs(merged, parts)[merged.trie.locate(trie)]
    for level in trie.levels:  # centred signs converge sooner
        signs[level, 1:] -= signs[level, 1:].sum(axis=0) / max(level.stop - level.start, 1)
    weights = _Likelihood.of(trie, masses, signs, dev).maximise()
    for level, own in zip(trie.levels, weights, strict=True):
        masses[level] *= np.exp(signs[level] @ own)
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


def _signs(merged: Counts, parts: Sequence[Counts]) -> Floats:
    """For each node, what its counts and those of its neighbours say about it."""
    trie = merged.trie
    adjusted = adjusted_counts(merged).toarray()[:, 0]
    own = np.array([_occurrences(part) for part in parts])
    variety, frequency = np.log1p(adjusted), np.log1p(_occurrences(merged))
    disagreement = np.log1p(own).mean(axis=0) - np.log1p(own.mean(axis=0))
    after_context = [np.bincount(trie.parents, c, len(trie)) for c in (adjusted, adjusted > 0)]
    neighbours = (np.arange(len(trie)), trie.suffixes, trie.parents, 1 + trie.last_words)
    signs = [
        np.ones(len(trie)),
        *(adjusted == count for count in (0, 1, 2)),
        *(sign[nodes] for sign in (variety, frequency, disagreement) for nodes in neighbours),
        *(np.log1p(count[trie.parents]) for count in after_context),
        trie.last_words == END,
        trie.parents == 1 + START,
        (own > 0).sum(axis=0) == 1,
        *np.log1p(own),
        *(own > 0),
    ]
    return np.array(signs, float).T


def _occurrences(counts: Counts) -> Floats:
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
    def of(cls, trie: Trie, masses: Floats, signs: Floats, dev: HeldOut) -> "_Likelihood":
        suffixes = [dev.events]
        while len(suffixes) < trie.order:
            suffixes.append(dev.trie.suffixes[suffixes[-1]])
        nodes = trie.locate(dev.trie)
        ngrams, contexts = nodes[np.array(suffixes)], nodes[dev.trie.parents[np.array(suffixes)]]
        wanted = np.isin(trie.parents, contexts)
        wanted[[ROOT, trie.missing]] = False
        places = np.where(wanted, np.cumsum(wanted) - 1, wanted.sum())
        by_order = [signs[level][wanted[level]] for level in trie.levels]
        return cls(masses[wanted], by_order, trie.parents[wanted], places[ngrams], contexts)

    def maximise(self) -> Floats:
        """A row of weights for each order."""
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
