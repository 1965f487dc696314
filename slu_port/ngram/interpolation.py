"""The default method: which models are mixed, and with what weights."""

from collections.abc import Mapping, Sequence

import numpy as np

from slu_port.ngram.backoff import BackoffModel
from slu_port.ngram.held_out import HeldOut, fit_weights
from slu_port.ngram.mixture import Component, merge
from slu_port.ngram.pool import TextPool
from slu_port.ngram.word_classes import class_components

ALL_TEXTS = "all texts"
_UNFITTED_WEIGHT = 0.2
"""Without dev, the weight of everything that is added to the texts."""


def interpolate(
    pool: TextPool, others: Mapping[str, BackoffModel], dev: Sequence[str] | None
) -> tuple[BackoffModel, dict[str, float]]:
    """One model of the pool's texts and the other models, and each source's weight in it."""
    vocabulary, order = pool.index.trie.vocabulary, pool.index.trie.order
    added = {name: Component.of_words(model, vocabulary) for name, model in others.items()}
    if dev is None:
        whole = Component.of_words(BackoffModel.estimate(pool.merged()), vocabulary)
        parts = {ALL_TEXTS: whole, **added}
        shares = [_UNFITTED_WEIGHT / len(added) for _ in added]
        weights = np.array([1 - sum(shares), *shares])
    else:
        held_out = HeldOut.of(dev, vocabulary, order)
        parts = {**_views(pool, held_out), **added}
        chances = [part.probabilities(held_out.trie)[held_out.events] for part in parts.values()]
        weights = fit_weights(np.array(chances))
    model = merge(list(parts.values()), weights, vocabulary, order)
    return model, dict(zip(parts, weights.tolist(), strict=True))


def _views(pool: TextPool, dev: HeldOut) -> dict[str, Component]:
    """Models of the same texts that err differently."""
    from slu_port.ngram.reweighting import reweighted  # SciPy's optimiser is slow to import

    trie, words = pool.index.trie, pool.index.trie.vocabulary
    counts = {f"text {name}": pool.union([name]) for name in pool.times}
    whole = reweighted(pool.merged(), list(counts.values()), dev)
    models = {ALL_TEXTS: whole, **{name: BackoffModel.estimate(c) for name, c in counts.items()}}
    windows = words.windows(pool.sentences, trie.order)
    return {
        **{name: Component.of_words(model, words) for name, model in models.items()},
        **class_components(windows, whole.listed[trie.levels[0]], words),
    }
