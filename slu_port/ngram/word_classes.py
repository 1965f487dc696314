"""Class n-gram models, through which a word borrows the contexts of words like it."""

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array

from slu_port.lang.tokens import stem
from slu_port.ngram.backoff import BackoffModel
from slu_port.ngram.counts import NgramCounts
from slu_port.ngram.mixture import Component
from slu_port.ngram.trie import MARKS, PAD, Floats, Ints, Vocabulary

_CLUSTER_COUNTS = (20, 30, 50)
_CLUSTERING_STEPS = 20
_MOVING_SHARE = 0.6  # were all words to move at once, they would swing back and forth


def stems(vocabulary: Vocabulary) -> Ints:
    """A number for each word's first letters. All numbers have one stem."""
    names = ["0" if word.isdigit() else stem(word) for word in vocabulary.words]
    return np.unique(names, return_inverse=True)[1]


def class_components(
    windows: Ints, unigrams: Floats, vocabulary: Vocabulary
) -> dict[str, Component]:
    """Models of the text in `windows` by stem, and by clusters of words that keep like company."""
    chance = np.random.default_rng(0)
    views = {"stems": stems(vocabulary)}
    for count in _CLUSTER_COUNTS:
        views[f"{count} clusters"] = _clusters(windows[:, -2:], len(vocabulary), count, chance)
    return {name: _component(windows, view, unigrams, chance) for name, view in views.items()}


def _clusters(pairs: Ints, n_words: int, count: int, chance: Generator) -> Ints:
    """Words move to the cluster that best predicts the clusters on both sides of them."""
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


def _component(windows: Ints, classes: Ints, unigrams: Floats, chance: Generator) -> Component:
    """`classes` holds each word's class; the marks stay apart."""
    distinct, numbers = np.unique(classes[len(MARKS) :], return_inverse=True)
    symbols = np.r_[np.arange(len(MARKS)), numbers + len(MARKS)]
    names = Vocabulary(map(str, range(len(distinct))))
    by_class = np.where(windows == PAD, PAD, symbols[windows])
    unigrams = np.maximum(unigrams, np.finfo(float).tiny)
    shares = unigrams / np.bincount(symbols, unigrams)[symbols]
    # Every pair of words cannot be listed. Drawing them from the classes finds the likely ones.
    bigrams = _draw(by_class[:, -2:], symbols, shares, chance)
    longer = np.c_[windows[:, -3:-1], _draw(by_class[:, -1], symbols, shares, chance)]
    model = BackoffModel.estimate(NgramCounts.of(names, by_class))
    return Component(model, symbols, shares, [bigrams, longer])


def _draw(classes: Ints, symbols: Ints, shares: Floats, chance: Generator) -> Ints:
    """A word of each class, at random."""
    words = np.argsort(symbols, kind="stable")
    # Shares add up to one in each class, so class c owns the stretch from c to c + 1.
    points = classes + chance.uniform(1e-6, 1 - 1e-6, classes.shape)
    return words[np.searchsorted(np.cumsum(shares[words]), points)]
