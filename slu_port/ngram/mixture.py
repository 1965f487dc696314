"""Better models than plain Kneser-Ney, tuned on held-out text and mixed into one back-off model.

Translations err in ways that counts give away: what one translator alone says is likelier a
mistake. `Reweighting` learns a weight for each such sign, and adds no n-gram. Class models let a
word borrow the contexts of words like it. `merge` interpolates them all.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.sparse import csr_array

from slu_port.core.arrays import Floats, Ints
from slu_port.core.errors import CorpusError
from slu_port.lang.tokens import stem
from slu_port.ngram.backoff import BackoffModel, adjust_counts
from slu_port.ngram.counts import (
    END,
    MARKS,
    PAD,
    ROOT,
    START,
    UNKNOWN,
    NgramCounts,
    Sentence,
    TextPool,
    Trie,
    Vocabulary,
    pad_ngrams,
)

_EM_STEPS = 100
_CLUSTER_COUNTS = (20, 30, 50)
_CLUSTERING_STEPS = 20
_MOVING_SHARE = 0.6  # were all words to move at once, they would swing back and forth
_PENALTY = 2.0  # pulls towards plain Kneser-Ney, which matters when dev is small
_OPTIMISER_STEPS = 80
_MAX_WEIGHT = 2.0  # keeps the optimiser's trial steps from overflowing

_Signs = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Component:
    """One model of a mixture. Each of its symbols stands for one or more of the words."""

    model: BackoffModel
    symbols: Ints
    """Each word's symbol."""
    shares: Floats
    """P(word | its symbol)."""
    ngrams: Sequence[Ints]
    """The word n-grams that the mixture must list to show what this model knows."""

    @classmethod
    def of_words(cls, model: BackoffModel, vocabulary: Vocabulary) -> "Component":
        """A component whose symbols are words. Those that the model lacks share its `<unk>`."""
        symbols = model.trie.vocabulary.ids(vocabulary.words)
        words = vocabulary.ids(model.trie.vocabulary.words)
        ngrams = [words[rows] for rows in model.trie.ngrams()]
        return cls(model, symbols, 1 / np.bincount(symbols)[symbols], ngrams)

    def probabilities(self, query: Trie) -> Floats:
        """P(last word | the others) for each node of a trie over the mixture's words."""
        return self.model.probabilities(query, self.symbols) * self.shares[query.last_words]


def merge(
    components: Sequence[Component], weights: Floats, vocabulary: Vocabulary, order: int
) -> BackoffModel:
    """Interpolate the components. Listed n-grams get the exact mixture, and the rest back off."""
    ngrams = [rows for part in components for rows in part.ngrams if rows.shape[1] <= order]
    trie, _ = Trie.of(vocabulary, np.concatenate([pad_ngrams(rows, order) for rows in ngrams]))
    listed = np.zeros(len(trie))
    for weight, component in zip(weights, components, strict=True):
        listed += weight * component.probabilities(trie)
    return BackoffModel.normalised(trie, listed)


@dataclass(frozen=True, eq=False)
class DevText:
    """Text to try many models on. `events` has the node of each known word and sentence end."""

    trie: Trie
    events: Ints

    @classmethod
    def of(cls, sentences: Sequence[Sentence], vocabulary: Vocabulary, order: int) -> "DevText":
        """Index the sentences. Unknown words are left out, as they are of every perplexity."""
        if not sentences:
            raise CorpusError("the dev text has no words; give it some sentences, or leave it out")
        trie, nodes = Trie.of(vocabulary, vocabulary.windows(sentences, order))
        return cls(trie, nodes[trie.last_words[nodes] != UNKNOWN])


def fit_weights(chances: Floats) -> Floats:
    """Find the mixture of models (rows) that makes the events (columns) likeliest, by EM.

    Each model is given one event more, so that a small dev set cannot switch it off.
    """
    weights = np.full(len(chances), 1 / len(chances))
    for _ in range(_EM_STEPS):
        explained = weights * (chances @ (1 / (weights @ chances))) + 1
        weights = explained / explained.sum()
    return weights


def _number_stems(vocabulary: Vocabulary) -> Ints:
    """Give one number to the words that start alike, and one to all words of digits."""
    names = ["0" if word.isdigit() else stem(word) for word in vocabulary.words]
    return np.unique(names, return_inverse=True)[1]


def build_class_components(
    windows: Ints, unigrams: Floats, vocabulary: Vocabulary
) -> dict[str, Component]:
    """Model the text in `windows` by stems, and by clusters of words with similar neighbours."""
    chance = np.random.default_rng(0)
    views = {"stems": _number_stems(vocabulary)}
    for count in _CLUSTER_COUNTS:
        views[f"{count} clusters"] = _cluster_words(windows[:, -2:], len(vocabulary), count, chance)
    return {
        name: _build_class_component(windows, view, unigrams, chance)
        for name, view in views.items()
    }


def _cluster_words(pairs: Ints, n_words: int, count: int, chance: Generator) -> Ints:
    """Give each word the cluster that best predicts the clusters on both sides of it."""
    seen, numbered = np.unique(pairs, return_inverse=True)
    bigrams = csr_array((np.ones(len(pairs)), tuple(numbered.T)), (len(seen), len(seen))).log1p()
    clusters, words = chance.integers(count, size=len(seen)), np.arange(len(seen))
    for _ in range(_CLUSTERING_STEPS):
        members = csr_array((np.ones(len(seen)), (words, clusters)), (len(seen), count))
        after, before = bigrams @ members, bigrams.T @ members
        links = (members.T @ after).toarray() + 0.1
        fit = after @ np.log(links.T / links.sum(axis=1))
        fit += before @ np.log(links / links.sum(axis=0))
        clusters = np.where(chance.random(len(seen)) < _MOVING_SHARE, fit.argmax(axis=1), clusters)
    with_unseen = np.full(n_words, count)
    with_unseen[seen] = clusters
    return with_unseen


def _build_class_component(
    windows: Ints, classes: Ints, unigrams: Floats, chance: Generator
) -> Component:
    """Build an n-gram model over `classes`, which has each word's class. Marks keep their own."""
    distinct, numbers = np.unique(classes[len(MARKS) :], return_inverse=True)
    symbols = np.r_[np.arange(len(MARKS)), numbers + len(MARKS)]
    names = Vocabulary(map(str, range(len(distinct))))
    by_class = np.where(windows == PAD, PAD, symbols[windows])
    unigrams = np.maximum(unigrams, np.finfo(float).tiny)
    shares = unigrams / np.bincount(symbols, unigrams)[symbols]
    # Every pair of words cannot be listed. Drawing them from the classes finds the likely ones.
    bigrams = _draw_words(by_class[:, -2:], symbols, shares, chance)
    longer = np.c_[windows[:, -3:-1], _draw_words(by_class[:, -1], symbols, shares, chance)]
    model = BackoffModel.estimate(NgramCounts.of(names, by_class))
    return Component(model, symbols, shares, [bigrams, longer])


def _draw_words(classes: Ints, symbols: Ints, shares: Floats, chance: Generator) -> Ints:
    """Draw a word of each class at random, in proportion to its share."""
    words = np.argsort(symbols, kind="stable")
    # Shares add up to one in each class, so class c owns the stretch from c to c + 1.
    points = classes + chance.uniform(1e-6, 1 - 1e-6, classes.shape)
    return words[np.searchsorted(np.cumsum(shares[words]), points)]


@dataclass(frozen=True, eq=False)
class Reweighting:
    """A Kneser-Ney model, taken apart so that each n-gram can be trusted more or less.

    Each n-gram has a share of probability, its mass, and features of how it was seen, its signs.
    The weighted sum of the signs scales the mass.
    """

    trie: Trie
    masses: Floats
    signs: _Signs

    @classmethod
    def of(cls, pool: TextPool, foreign: Mapping[str, int], *, by_text: bool) -> "Reweighting":
        """Take the pool's plain model apart.

        `foreign` counts the source language's words. `by_text` adds each text's counts as signs.
        """
        merged = pool.without_repeats()
        model = BackoffModel.estimate(merged)
        own = np.array([_count_occurrences(pool.union([name])) for name in pool.times])
        signs = [*_list_ngram_signs(merged, own), *_list_word_signs(merged, foreign)]
        signs += [*np.log1p(own), *(own > 0)] if by_text else []
        table = np.array(signs, np.float32).T[merged.trie.locate(model.trie)]
        for level in model.trie.levels:  # centred signs converge sooner
            table[level, 1:] -= table[level, 1:].sum(axis=0) / max(level.stop - level.start, 1)
        return cls(model.trie, _compute_masses(model), table)

    def fit(self, dev: DevText) -> Floats:
        """Find, for each order, the weights of the signs that make `dev` likeliest."""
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


def _compute_masses(model: BackoffModel) -> Floats:
    """Find masses whose sum over `h w` and its suffixes is in proportion to P(w | h)."""
    trie, scale = model.trie, np.ones(len(model.trie))
    for level in trie.levels:
        scale[level] = scale[trie.suffixes[level]] / model.backoffs[level]
    summed = model.listed * scale[trie.parents]
    return np.maximum(summed - summed[trie.suffixes], 0)


def _list_ngram_signs(merged: NgramCounts, own: Floats) -> list[NDArray[Any]]:
    """List features of each node, from its own counts and those of its neighbours."""
    trie = merged.trie
    adjusted = adjust_counts(merged).toarray()[:, 0]
    variety, frequency = np.log1p(adjusted), np.log1p(_count_occurrences(merged))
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


def _list_word_signs(merged: NgramCounts, foreign: Mapping[str, int]) -> list[NDArray[Any]]:
    """List features of each node's last two words, such as being left untranslated."""
    trie, words = merged.trie, merged.trie.vocabulary.words
    counts, stem = _count_occurrences(merged)[trie.levels[0]], _number_stems(trie.vocabulary)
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


def _count_occurrences(counts: NgramCounts) -> Floats:
    """Count each n-gram, also where it is the end of a longer one."""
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
        """Find the best weights, with a row for each order."""
        from scipy.optimize import Bounds, minimize

        start = np.zeros(len(self.signs) * self.signs[0].shape[1])
        limits = Bounds(-_MAX_WEIGHT, _MAX_WEIGHT)
        found = minimize(
            self._compute_loss,
            start,
            jac=True,
            bounds=limits,
            options={"maxiter": _OPTIMISER_STEPS},
        )
        return found.x.reshape(len(self.signs), -1)

    def _compute_loss(self, weights: Floats) -> tuple[float, Floats]:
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
